"""Read a run of format 1 as one of format 2. `streaming.rewriting` rewrites it so before it changes."""

import numpy as np
import pandas as pd

from hmg.cleaning.columns import LATER_COLUMNS
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT
from hmg.pipeline.events.tables import ASSIGNMENTS, events_of, no_sightings, with_later_columns
from hmg.pipeline.storage.manifest import Manifest
from hmg.store import Store, part_name, reading


def current_manifest(run: Store) -> Manifest:
    with reading(run.path):
        manifest = Manifest.from_json(run.manifest)
        for entry, stored in zip(manifest.blocks, run.manifest["blocks"]):
            if "posts" not in stored:
                entry.posts = len(run.table(part_name(ASSIGNMENTS, entry.part), ["score"]))
    return manifest


def current_part(run: Store, table: str, part: int) -> pd.DataFrame:
    """A part of one of the run's tables, as format 2 holds it."""
    if run.manifest["format"] > 1 or table == EVENT.sightings:
        return run.table(part_name(table, part))
    if table == EVENT.table:
        return with_later_columns(run.table(part_name(table, part)))
    if table == ASSIGNMENTS:
        stored = run.table(part_name(table, part))
        return stored.assign(development=DEVELOPMENT.ids(np.full(len(stored), -1)))
    sightings = no_sightings(run.table(part_name(EVENT.sightings, 0)), DEVELOPMENT)
    return sightings if table == DEVELOPMENT.sightings else events_of(sightings, DEVELOPMENT)


def current_columns(posts: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """These `columns` of stored posts. Those that format 1 lacks are blank."""
    lacking = {name: LATER_COLUMNS[name] for name in columns if name not in posts}
    return posts.assign(**{name: pd.Series(index=posts.index, dtype=lacking[name]) for name in lacking})[
        columns
    ]
