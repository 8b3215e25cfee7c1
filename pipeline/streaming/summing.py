"""Gather changes to the sightings, and sum the parts of the events and developments that they touch."""

import numpy as np
import pandas as pd

from hmg.blocks import key_order
from hmg.pipeline.events.levels import EVENT, EVENTS_PER_PART, Level, event_of
from hmg.pipeline.events.tables import events_of
from hmg.pipeline.storage.manifest import Entry, Manifest
from hmg.store import Writer, part_name


def parts_of(numbers: np.ndarray, level: Level) -> np.ndarray:
    """Events are stored by number, and developments with their event, so that each lies in one part."""
    return (numbers if level is EVENT else event_of(numbers)) // EVENTS_PER_PART


class Sums:
    """One level's sightings. However many blocks change a part, `put` sums and names it once."""

    def __init__(self, store: Writer, manifest: Manifest, level: Level) -> None:
        self.store, self.manifest, self.level = store, manifest, level
        self.changed: dict[int, list[pd.DataFrame]] = {}
        self.known: dict[int, np.ndarray] = {}  # The numbers that those parts had when stored.

    def touch(self, part: int) -> list[pd.DataFrame]:
        """The pieces of a part, which will be summed again."""
        if part not in self.changed:
            name = part_name(self.level.sightings, part)
            self.changed[part] = [self.store.table(name)] if name in self.store.files else []
            self.known[part] = np.concatenate(
                [np.zeros(0, np.int64), *(each.number for each in self.changed[part])]
            )
            self.manifest.add_parts(self.level, [part])
        return self.changed[part]

    def touch_events(self, events: list[int]) -> list[pd.DataFrame]:
        parts = {event // EVENTS_PER_PART for event in events} & {*self.manifest.parts(self.level)}
        return [piece for part in sorted(parts) for piece in self.touch(part)]

    def add(self, entry: Entry, sightings: pd.DataFrame) -> None:
        parts = parts_of(sightings.number.to_numpy(), self.level)
        for part in np.unique(parts).tolist():
            self.touch(part).append(sightings if (parts == part).all() else sightings[parts == part])
            entry.add_parts(self.level, [part])

    def remove(self, entry: Entry, numbers: np.ndarray) -> None:
        """The block's sightings of these `numbers`."""
        for part in np.intersect1d(parts_of(numbers, self.level), entry.parts(self.level)).tolist():
            table = pd.concat(self.touch(part))
            self.changed[part] = [table[(table.block != entry.key) | ~table.number.isin(numbers)]]

    def emptied(self, entry: Entry) -> pd.Series:
        """Each number that the block has had and has no more, with the one that took its posts."""
        columns, found = ["number", "block", "posts", "merged_into"], [pd.Series(dtype="int64")]
        for part in entry.parts(self.level):
            name = part_name(self.level.sightings, part)
            for table in self.changed.get(part) or [self.store.table(name, columns)]:
                empty = table[(table.block == entry.key) & (table.posts == 0)]
                found.append(pd.Series(self.level.numbers(empty.merged_into), empty.number.to_numpy()))
        return pd.concat(found)

    def put(self) -> list[str]:
        """Stage the changed parts. Returns the ids that are new in them."""
        level, names, new = self.level, self.manifest.names, []
        for part, pieces in sorted(self.changed.items()):
            table = pd.concat(pieces)
            order = {key: at for at, key in enumerate(sorted(table.block.unique().tolist(), key=key_order))}
            table = table.iloc[np.argsort(table.block.map(order).to_numpy(), kind="stable")]
            summed = events_of(table := table.reset_index(drop=True), level)
            summed["name"] = summed[level.name].map(names).astype("str").fillna(summed["name"])
            self.store.put(part_name(level.sightings, part), table)
            self.store.put(part_name(level.table, part), summed)
            new += level.ids(np.setdiff1d(table.number[table.posts > 0], self.known[part])).tolist()
        self.changed, self.known = {}, {}
        return new
