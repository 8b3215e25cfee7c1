"""Find the stored memories of the blocks that come before a new one."""

from typing import Any

import numpy as np

from hmg.blocks import Block, hours_of, key_order
from hmg.models.memory import EXPIRY_HOURS, Memory
from hmg.pipeline.run import memory_name
from hmg.store import Store, reading
from hmg.terms import HISTORY_BLOCKS

Entry = dict[str, Any]  # What a manifest says about one block.


def entry_for(block: Block, part: int, memory: Memory, **more: Any) -> Entry:
    end = None if np.isnan(memory.end_hours) else float(memory.end_hours)
    return {"key": block.key, "part": part, "end_hours": end, **more}


def recall(store: Store, entry: Entry) -> Memory:
    with reading(store.path):
        return Memory.from_arrays(store.arrays(memory_name(entry["part"])))


def past_of(store: Store, block: Block) -> list[Memory]:
    """The memories that can bear on `block`: a fixed number of blocks, and any whose events are alive."""
    before = [
        entry for entry in store.manifest.get("blocks", []) if key_order(entry["key"]) < key_order(block.key)
    ]
    oldest = hours_of(block.posts).min() - EXPIRY_HOURS
    return [
        recall(store, entry)
        for age, entry in zip(range(len(before), 0, -1), before)
        if age <= HISTORY_BLOCKS or (entry["end_hours"] is not None and entry["end_hours"] >= oldest)
    ]
