"""The highest ordinal that each event has given to a development, so that none is given twice.

They are stored in parts, as events are, and a block touches only the parts of its own events.
"""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from hmg.pipeline.events.levels import EVENTS_PER_PART, event_of, ordinal_of, packed
from hmg.store import Store, Writer, part_name, reading

COUNTER_PARTS = "counter_parts"  # In a manifest.
Used = Callable[[np.ndarray], np.ndarray]  # For some events, the highest ordinal that each has given out.


def counter_name(part: int) -> str:
    return part_name("counters", part, "safetensors")


def next_numbers(events: np.ndarray, used: Used) -> np.ndarray:
    """For each of `events` in turn, the number of its next development."""
    return packed(events, used(events) + 1 + pd.Series(events).groupby(events).cumcount().to_numpy())


class Counters:
    """Those in the `stored` parts of `store`, and what has been noted since."""

    def __init__(self, store: Store, stored: Collection[int] = ()) -> None:
        self.store, self.stored = store, set(stored)
        self.loaded: dict[int, np.ndarray] = {}
        self.changed: set[int] = set()

    def used(self, events: np.ndarray) -> np.ndarray:
        """0 for an event that has had no development."""
        parts, places = np.divmod(events, EVENTS_PER_PART)
        used = np.zeros(len(events), np.int64)
        for part in np.unique(parts).tolist():
            used[parts == part] = self._part(part)[places[parts == part]]
        return used

    def note(self, developments: np.ndarray) -> None:
        developments = pd.unique(developments[developments >= 0])
        parts, places = np.divmod(event_of(developments), EVENTS_PER_PART)
        for part in np.unique(parts).tolist():
            np.maximum.at(self._part(part), places[parts == part], ordinal_of(developments[parts == part]))
            self.changed.add(part)

    def take(self, events: np.ndarray) -> np.ndarray:
        """A new development's number in each of `events`."""
        self.note(numbers := next_numbers(events, self.used))
        return numbers

    def put(self, writer: Writer) -> list[int]:
        """Stage the changes, and return the parts that the manifest must list."""
        for part in sorted(self.changed):
            writer.put(counter_name(part), {"ordinals": self.loaded[part]})
        self.stored, self.changed = self.stored | self.changed, set()
        return sorted(self.stored)

    def _part(self, part: int) -> np.ndarray:
        if part not in self.loaded:
            self.loaded[part] = np.zeros(EVENTS_PER_PART, np.int64)
            if part in self.stored:
                with reading(self.store.path):
                    self.loaded[part][:] = self.store.arrays(counter_name(part))["ordinals"]
        return self.loaded[part]


def used_ordinals(store: Store, events: np.ndarray) -> np.ndarray:
    """As of the last commit of a training's checkpoint."""
    return Counters(store, store.manifest.get(COUNTER_PARTS, [])).used(events)


def put_counters(writer: Writer, developments: np.ndarray) -> dict[str, list[int]]:
    """Stage a checkpoint's counters as they stand after `developments`, and return its manifest's part."""
    counters = Counters(writer, writer.manifest.get(COUNTER_PARTS, []))
    counters.note(developments)
    return {COUNTER_PARTS: counters.put(writer)}
