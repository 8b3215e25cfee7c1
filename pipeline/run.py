"""What a run folder holds, and how to read it."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hmg.blocks import Key
from hmg.errors import StoreError
from hmg.lists import to_arrow
from hmg.pipeline.exports import TRAINED_BLOCKS
from hmg.pipeline.files import Location
from hmg.store import Store, part_name, reading

ASSIGNMENTS, EVENTS = "assignments.parquet", "events.parquet"
POSTS, SIGHTINGS = "posts.parquet", "sightings.parquet"
EVENTS_PER_PART = 1000
Keys = Collection[Key] | None  # Some of a run's blocks, or None for all.


class Run:
    """The run as of its last whole block."""

    def __init__(self, path: Location) -> None:
        self.path, self.store = Path(path), Store(Path(path), "run")
        with reading(self.path):
            manifest = self.store.manifest
            self.settings: dict[str, Any] = dict(manifest["settings"])
            self.last_added: list[Key] = list(manifest["last_added"])  # By the last call that added posts.
            entries = {entry["key"]: entry for entry in manifest["blocks"]}
            self.parts = {key: int(entry["part"]) for key, entry in entries.items()}
            self.trained_blocks = [key for key, entry in entries.items() if entry["trained_on"]]
            # The times of the first and last post, for the blocks that have times.
            self.spans = {
                key: (_time(entry["start_hours"]), _time(entry["end_hours"]))
                for key, entry in entries.items()
                if entry["end_hours"] is not None
            }
            self._event_parts = {key: set(entry["event_parts"]) for key, entry in entries.items()}

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def newest(self) -> pd.Timestamp | None:
        """The time of the last post."""
        return max((end for _, end in self.spans.values()), default=None)

    def assignments(self, blocks: Keys = None) -> pd.DataFrame:
        """A row per post: `id`, `block`, `event` or null, and `score`."""
        parts = [self.store.table(part_name(ASSIGNMENTS, self.parts[key])) for key in self._keys(blocks)]
        table = pd.concat(parts, ignore_index=True)
        table.attrs[TRAINED_BLOCKS] = self.trained_blocks
        return table

    def events(self) -> pd.DataFrame:
        """A row per event, the most notable first."""
        return with_plain_lists(ranked(self.event_table(EVENTS)))

    def event_table(self, name: str, blocks: Keys = None) -> pd.DataFrame:
        """The parts of `EVENTS` or `SIGHTINGS` that hold the events of `blocks`, among others."""
        parts = {part for key in self._keys(blocks) for part in self._event_parts[key]} or {0}
        tables = [self.store.table(part_name(name, part)) for part in sorted(parts)]
        return pd.concat(tables, ignore_index=True)

    def posts(self, columns: Sequence[str], blocks: Keys = None) -> Iterator[pd.DataFrame]:
        """Block by block, the assignments with more `columns` of their posts."""
        for key in self._keys(blocks):
            assigned = self.assignments([key])
            posts = self.store.table(part_name(POSTS, self.parts[key]), ["id", *columns])
            if not posts.pop("id").equals(assigned.id):
                raise StoreError(f"Posts were added to {self.path} while it was being read. Try again.")
            yield pd.concat([assigned, posts], axis=1)

    def _keys(self, blocks: Keys) -> list[Key]:
        return [key for key in self.parts if blocks is None or key in blocks]


def ranked(events: pd.DataFrame, size: str = "posts") -> pd.DataFrame:
    """Size counts by its logarithm and the score by its fourth power, so that spam needs more than bulk."""
    notability = (events.score**4 * np.log1p(events[size])).fillna(-1)
    return events.iloc[np.argsort(-notability.to_numpy(), kind="stable")].reset_index(drop=True)


def with_plain_lists(table: pd.DataFrame) -> pd.DataFrame:
    """Python lists in place of Arrow's, which pandas cannot read back once it has saved them."""
    names = [name for name, kind in table.dtypes.items() if isinstance(kind, pd.ArrowDtype)]
    lists = {name: [each or [] for each in to_arrow(table[name]).to_pylist()] for name in names}
    return table.assign(**{name: pd.Series(each, table.index, object) for name, each in lists.items()})


def _time(hours: float) -> pd.Timestamp:
    return pd.Timestamp(round(hours * 3_600_000_000), unit="us", tz="UTC")


def opened(run: Run | Location) -> Run:
    return run if isinstance(run, Run) else Run(run)


def memory_name(part: int) -> str:
    return part_name("memory", part, "safetensors")


def model_name(number: int) -> str:
    return part_name("models", number, "safetensors")


def files_of(manifest: dict[str, Any]) -> list[str]:
    """The names of all that a run holds beside its manifest."""
    parts = [entry["part"] for entry in manifest["blocks"]]
    return [
        *(part_name(table, part) for table in (POSTS, ASSIGNMENTS) for part in parts),
        *(part_name(table, part) for table in (SIGHTINGS, EVENTS) for part in manifest["event_parts"]),
        *map(memory_name, parts),
        *map(model_name, range(len(manifest["models"]))),
    ]
