"""The highest ordinal that each event has given to a development, so that none is given twice.

They are stored in parts, as events are, and a block touches only the parts of its own events.
"""

import numpy as np

from hmg.pipeline.events.levels import EVENTS_PER_PART, event_of, ordinal_of
from hmg.store import Store, Writer, part_name, reading

COUNTER_PARTS = "counter_parts"  # In a manifest.


def counter_name(part: int) -> str:
    return part_name("counters", part, "safetensors")


def used_ordinals(store: Store, events: np.ndarray) -> np.ndarray:
    """0 for an event that has had no development."""
    parts, places = np.divmod(events, EVENTS_PER_PART)
    used = np.zeros(len(events), np.int64)
    for part in np.unique(parts).tolist():
        used[parts == part] = _counters(store, part)[places[parts == part]]
    return used


def put_counters(writer: Writer, developments: np.ndarray) -> dict[str, list[int]]:
    """Stage the counters as they stand after `developments`, and return what the manifest must hold."""
    developments = np.unique(developments[developments >= 0])
    parts, places = np.divmod(event_of(developments), EVENTS_PER_PART)
    for part in np.unique(parts).tolist():
        counters = _counters(writer, part)
        np.maximum.at(counters, places[parts == part], ordinal_of(developments[parts == part]))
        writer.put(counter_name(part), {"ordinals": counters})
    return {COUNTER_PARTS: sorted({*writer.manifest.get(COUNTER_PARTS, []), *parts.tolist()})}


def _counters(store: Store, part: int) -> np.ndarray:
    if part not in store.manifest.get(COUNTER_PARTS, []):
        return np.zeros(EVENTS_PER_PART, np.int64)
    with reading(store.path):
        return store.arrays(counter_name(part))["ordinals"].copy()
