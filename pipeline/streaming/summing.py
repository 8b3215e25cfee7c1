"""Store one block's sightings, and sum again the parts of the events and developments that they touch."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hmg.blocks import key_order
from hmg.models.members import leaders
from hmg.pipeline.events.levels import EVENT, EVENTS_PER_PART, Level, event_of
from hmg.pipeline.events.tables import events_of, no_sightings
from hmg.pipeline.storage.memories import Entry
from hmg.store import Store, Writer, part_name

Sighted = Mapping[Level, pd.DataFrame | None]


def put_sightings(
    writer: Writer, entry: Entry, sighted: Sighted, *, replacing: bool
) -> dict[Level, set[int]]:
    """Add to the sightings of the block of `entry`, or replace them. Returns the parts that took some.

    All that the block ever had has a sighting, if only an empty one, so no other part changes.
    """
    touched = {}
    for level, sightings in sighted.items():
        stored = writer.manifest.get(level.parts, [])
        tables = {} if sightings is None else _by_part(sightings, level)
        touched[level] = set(tables)
        if not stored and 0 not in tables:  # pandas needs a part to open, if only an empty one.
            tables[0] = no_sightings(sighted[EVENT], level)
        for part, table in tables.items():
            if part in stored:
                kept = writer.table(part_name(level.sightings, part))
                table = pd.concat([kept[kept.block != entry["key"]] if replacing else kept, table])
            order = {key: at for at, key in enumerate(sorted(table.block.unique().tolist(), key=key_order))}
            table = table.iloc[np.argsort(table.block.map(order).to_numpy(), kind="stable")]
            table = table.reset_index(drop=True)
            writer.put(part_name(level.sightings, part), table)
            writer.put(part_name(level.table, part), events_of(table, level))
    return touched


def _by_part(sightings: pd.DataFrame, level: Level) -> dict[int, pd.DataFrame]:
    """Events are stored by number, and developments with their event, so that each lies in one part."""
    events = sightings.number.to_numpy() if level is EVENT else event_of(sightings.number.to_numpy())
    return {int(part): table for part, table in sightings.groupby(events // EVENTS_PER_PART)}


def gone_from(
    store: Store, entry: Entry, level: Level, earlier: np.ndarray, now: np.ndarray
) -> dict[int, int]:
    """Each number that the block of `entry` has had and has no more, with the one that took its posts."""
    present = np.unique(now)
    moved = leaders(earlier, now).drop(present, errors="ignore").to_dict()
    gone: dict[int, int] = {}
    for part in entry[level.parts]:
        seen = store.table(part_name(level.sightings, part), ["number", "block", "posts", "merged_into"])
        seen = seen[(seen.block == entry["key"]) & (seen.posts == 0) & ~seen.number.isin(present)]
        gone |= dict(zip(seen.number.tolist(), level.numbers(seen.merged_into).tolist()))
    # Those that went earlier follow the ones that took them in.
    return {old: moved.get(into, into) for old, into in gone.items()} | moved
