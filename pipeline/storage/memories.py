"""Find the stored memories of the blocks that come before a new one."""

from typing import Any

import numpy as np

from hmg.blocks import Block, hours_of, key_order
from hmg.models.detectors.memory import EXPIRY_HOURS, REMEMBERED_BLOCKS, Memory
from hmg.pipeline.storage.run import memory_name
from hmg.store import Store, reading
from hmg.terms import HISTORY_BLOCKS

Entry = dict[str, Any]  # What a manifest says about one block.
REMEMBERED_GROUPS = 20_000


def entry_for(block: Block, part: int, memory: Memory, **more: Any) -> Entry:
    end = None if np.isnan(memory.end_hours) else float(memory.end_hours)
    return {"key": block.key, "part": part, "end_hours": end, **more}


class Memories:
    """Those of the blocks in `store`. A stream needs the same ones again and again, so it keeps the last."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.held: dict[int, Memory] = {}

    def of(self, entry: Entry) -> Memory:
        if entry["part"] not in self.held:
            with reading(self.store.path):
                self.held[entry["part"]] = Memory.from_arrays(self.store.arrays(memory_name(entry["part"])))
        return self.held[entry["part"]]

    def changed(self, entry: Entry) -> None:
        self.held.pop(entry["part"], None)

    def before(self, block: Block) -> list[Memory]:
        """A week of blocks and those of the last four days, and older ones as long as they are small."""
        entries, key = self.store.manifest.get("blocks", []), key_order(block.key)
        oldest, groups, past = hours_of(block.posts).min() - EXPIRY_HOURS, 0, {}
        for age, entry in enumerate(reversed([each for each in entries if key_order(each["key"]) < key]), 1):
            is_recent = age <= HISTORY_BLOCKS or (
                entry["end_hours"] is not None and entry["end_hours"] >= oldest
            )
            if is_recent or (age <= REMEMBERED_BLOCKS and groups < REMEMBERED_GROUPS):
                past[entry["part"]] = self.of(entry)
                groups += len(past[entry["part"]].events)
        self.held = past
        return list(past.values())[::-1]
