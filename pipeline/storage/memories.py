"""Find the stored memories of the blocks that come before a new one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hmg.blocks import Block, key_order, span_of
from hmg.models.detectors.memory import EXPIRY_HOURS, REMEMBERED_BLOCKS, Memory
from hmg.pipeline.storage.manifest import Entry, stretches
from hmg.pipeline.storage.run import memory_name
from hmg.store import Store, Writer, reading
from hmg.stray_times import early_strays
from hmg.terms import HISTORY_BLOCKS

REMEMBERED_GROUPS = 20_000
FIRST_BLOCKS = 50  # Among which early strays are looked for.


def entry_of(block: Block, part: int = -1) -> Entry:
    start, end = (None if np.isnan(each) else float(each) for each in span_of(block.posts))
    return Entry(key=block.key, part=part, posts=len(block.posts), start_hours=start, end_hours=end)


def entry_for(block: Block, part: int, memory: Memory, **more: Any) -> dict[str, Any]:
    """What a training's checkpoint says about a block."""
    return vars(entry_of(block, part)) | more


def first_regular(entries: Sequence[Entry]) -> int:
    """How many of these blocks, which have posts, are early strays that later blocks learn nothing from."""
    return early_strays(*stretches(list(entries[:FIRST_BLOCKS])))


class Memories:
    """Those of the blocks in `store`. A stream needs the same ones again and again, so it keeps the last."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.held: dict[int, Memory] = {}

    def of(self, entry: Entry) -> Memory:
        if entry.part not in self.held:
            with reading(self.store.path):
                self.held[entry.part] = Memory.from_arrays(self.store.arrays(memory_name(entry.part)))
        return self.held[entry.part]

    def put(self, writer: Writer, entry: Entry, memory: Memory) -> None:
        writer.put(memory_name(entry.part), memory.to_arrays())
        self.held.pop(entry.part, None)

    def before(self, block: Block, earlier: Sequence[Entry] | None = None) -> list[Memory]:
        """A week of blocks and those of the last four days, and older ones as long as they are small.

        The `earlier` blocks are by default those that the store has committed.
        """
        if earlier is None:
            stored = map(Entry.from_json, self.store.manifest.get("blocks", []))
            earlier = [entry for entry in stored if key_order(entry.key) < key_order(block.key)]
        earlier, own = [entry for entry in earlier if entry.posts], entry_of(block)
        oldest, groups, past = (own.start_hours or np.nan) - EXPIRY_HOURS, 0, {}
        for age, entry in enumerate(reversed(earlier[first_regular([*earlier, own]) :]), 1):
            is_recent = age <= HISTORY_BLOCKS or (entry.end_hours is not None and entry.end_hours >= oldest)
            if is_recent or (age <= REMEMBERED_BLOCKS and groups < REMEMBERED_GROUPS):
                past[entry.part] = self.of(entry)
                groups += len(past[entry.part].events)
        self.held = past
        return list(past.values())[::-1]
