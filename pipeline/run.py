"""A run folder, for reading."""

from pathlib import Path

import pandas as pd

from hmg.pipeline.exports import TRAINED_BLOCKS
from hmg.store import Store, part_name, reading

ASSIGNMENTS, EVENTS = "assignments.parquet", "events.parquet"
POSTS, SIGHTINGS = "posts.parquet", "sightings.parquet"
EVENTS_PER_PART = 1000


class Run:
    """The run as of its last whole block."""

    def __init__(self, path: str | Path) -> None:
        self.store = Store(Path(path), "run")
        with reading(self.store.path):
            self.parts = {entry["key"]: int(entry["part"]) for entry in self.store.manifest["blocks"]}
            self.trained_blocks = [
                entry["key"] for entry in self.store.manifest["blocks"] if entry["trained_on"]
            ]
            self.event_parts = sorted(self.store.manifest["event_parts"])

    def assignments(self) -> pd.DataFrame:
        """A row per post: `id`, `block`, `event` or null, and `score`."""
        parts = [self.store.table(part_name(ASSIGNMENTS, part)) for part in self.parts.values()]
        table = pd.concat(parts, ignore_index=True)
        table.attrs[TRAINED_BLOCKS] = self.trained_blocks
        return table

    def events(self) -> pd.DataFrame:
        """A row per event, the likeliest and then the largest first."""
        table = pd.concat([self.store.table(part_name(EVENTS, part)) for part in self.event_parts])
        table = table.assign(rounded=table.score.round(2))
        ranked = table.sort_values(["rounded", "posts"], ascending=False, kind="stable", ignore_index=True)
        return ranked.drop(columns="rounded")
