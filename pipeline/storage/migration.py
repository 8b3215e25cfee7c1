"""Runs of format 1, which had no developments: read them as format 2, and rewrite them before they grow."""

from typing import Any

import numpy as np
import pandas as pd

from hmg.pipeline.events.levels import DEVELOPMENT, EVENT
from hmg.pipeline.events.tables import ASSIGNMENTS, events_of, no_sightings
from hmg.store import Store, Writer, part_name


def current_manifest(run: Store) -> dict[str, Any]:
    """A copy of the run's manifest, with all that format 2 holds. Its `format` is still the stored one."""
    if run.manifest["format"] > 1:
        return dict(run.manifest)
    blocks = [entry | {DEVELOPMENT.parts: []} for entry in run.manifest["blocks"]]
    return run.manifest | {"blocks": blocks, DEVELOPMENT.parts: [0]}


def current_part(run: Store, table: str, part: int) -> pd.DataFrame:
    """A part of one of the run's tables, as format 2 holds it."""
    if run.manifest["format"] > 1 or table not in (ASSIGNMENTS, DEVELOPMENT.sightings, DEVELOPMENT.table):
        return run.table(part_name(table, part))
    if table == ASSIGNMENTS:
        stored = run.table(part_name(table, part))
        return stored.assign(development=DEVELOPMENT.ids(np.full(len(stored), -1)))
    sightings = no_sightings(run.table(part_name(EVENT.sightings, 0)), DEVELOPMENT)
    return sightings if table == DEVELOPMENT.sightings else events_of(sightings, DEVELOPMENT)


def migrate(run: Writer, manifest: dict[str, Any]) -> None:
    """If the run has format 1, rewrite it in one commit, with a `manifest` made from `current_manifest`."""
    if run.manifest.get("format") != 1:
        return
    parts = [(ASSIGNMENTS, entry["part"]) for entry in manifest["blocks"]]
    for table, part in [*parts, (DEVELOPMENT.sightings, 0), (DEVELOPMENT.table, 0)]:
        run.put(part_name(table, part), current_part(run, table, part))
    run.commit(manifest)
