"""What a run folder holds, and how to read it."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hmg.arrays.lists import to_arrow
from hmg.blocks import Key
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT, EVENTS_PER_PART, LEVELS, Level
from hmg.pipeline.events.ranking import ranked
from hmg.pipeline.events.tables import ASSIGNMENTS
from hmg.pipeline.storage.manifest import Manifest
from hmg.pipeline.storage.migration import current_columns, current_manifest, current_part
from hmg.pipeline.writers.files import Location
from hmg.pipeline.writers.predictions import TRAINED_BLOCKS
from hmg.store import Store, part_name, reading

POSTS = "posts.parquet"
_TABLES = (POSTS, ASSIGNMENTS, *(name for level in LEVELS for name in (level.table, level.sightings)))
Keys = Collection[Key] | None  # Some of a run's blocks, or None for all.


class Run:
    """The run as of the moment when it was opened. Open it again to see later changes."""

    def __init__(self, path: Location) -> None:
        self.path, self.store = Path(path), Store(Path(path), "run", held=_TABLES)
        self.manifest = manifest = current_manifest(self.store)
        with reading(self.path):
            self.settings: dict[str, Any] = dict(manifest.settings)
            self.last_added = manifest.last_added  # By the last call that added posts.
            self.names = manifest.names  # Those that the user gave, by id.
            self.parts = {entry.key: int(entry.part) for entry in manifest.blocks}
            self.trained_blocks = [entry.key for entry in manifest.blocks if entry.trained_on]
            # The times of the first and last post, for the blocks that have times.
            self.spans = {
                entry.key: (_time(entry.start_hours), _time(entry.end_hours))
                for entry in manifest.blocks
                if entry.start_hours is not None and entry.end_hours is not None
            }
            self.stray_blocks = [entry.key for entry in manifest.strays()]
        times = [time for key, span in self.spans.items() if key not in self.stray_blocks for time in span]
        self._tables: dict[tuple, pd.DataFrame] = {}
        # The times of the first and last post. Any outside them are strays.
        self.oldest: pd.Timestamp | None = min(times, default=None)
        self.newest: pd.Timestamp | None = max(times, default=None)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def assignments(self, blocks: Keys = None) -> pd.DataFrame:
        """A row per post: `id`, `block`, `event` or null, `score`, and `development` or null."""
        parts = [current_part(self.store, ASSIGNMENTS, self.parts[key]) for key in self._keys(blocks)]
        table = pd.concat(parts or [current_part(self.store, ASSIGNMENTS, 0)[:0]], ignore_index=True)
        table.attrs[TRAINED_BLOCKS] = self.trained_blocks
        return table

    def events(self) -> pd.DataFrame:
        """A row per event, the most notable first."""
        return with_plain_lists(ranked(self.table(EVENT)))

    def developments(self) -> pd.DataFrame:
        """A row per development, in order of time."""
        return with_plain_lists(in_order_of_time(self.table(DEVELOPMENT)))

    def table(self, level: Level, blocks: Keys = None) -> pd.DataFrame:
        """The events or developments of `blocks`, among others that are stored with them."""
        return self._read(level.table, level, blocks)

    def row(self, name: str) -> pd.Series | None:
        """That of an id such as "e12" or "e12.3", if the run has it. Only its own part is read."""
        level, number = DEVELOPMENT if "." in name else EVENT, re.fullmatch(r"e([0-9]{1,9})(\.[0-9]+)?", name)
        if not number or (part := int(number[1]) // EVENTS_PER_PART) not in self.manifest.parts(level):
            return None
        table = current_part(self.store, level.table, part)
        return next((row for _, row in table[table[level.name] == name].iterrows()), None)

    def sightings(self, level: Level, blocks: Keys = None) -> pd.DataFrame:
        """The sightings, in any block, of all that `table` gives."""
        return self._read(level.sightings, level, blocks)

    def _read(self, table: str, level: Level, blocks: Keys) -> pd.DataFrame:
        entries = [entry for entry in self.manifest.blocks if blocks is None or entry.key in blocks]
        parts = {part for entry in entries for part in entry.parts(level)} or {0}
        key = table, *sorted(parts)
        if key not in self._tables:  # A listing asks for one table several times.
            self._tables[key] = pd.concat(
                [current_part(self.store, table, part) for part in sorted(parts)], ignore_index=True
            )
        return self._tables[key].copy(deep=False)

    def posts(self, columns: Sequence[str], blocks: Keys = None) -> Iterator[pd.DataFrame]:
        """Block by block, the assignments with more `columns` of their posts."""
        for key in self._keys(blocks):
            posts = self.store.table(part_name(POSTS, self.parts[key]), ["id", *columns])
            yield pd.concat([self.assignments([key]), current_columns(posts, list(columns))], axis=1)

    def _keys(self, blocks: Keys) -> list[Key]:
        return [key for key in self.parts if blocks is None or key in blocks]


def in_order_of_time(developments: pd.DataFrame) -> pd.DataFrame:
    """By peak. Those without times come last, in order of id."""
    by_id = developments.iloc[np.argsort(DEVELOPMENT.numbers(developments.development))]
    return by_id.sort_values("peak", kind="stable", ignore_index=True)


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


def required_files(manifest: Manifest) -> list[str]:
    """What a run of any format holds for its blocks, events and models."""
    parts = [entry.part for entry in manifest.blocks]
    return [
        *(part_name(table, part) for table in (POSTS, ASSIGNMENTS) for part in parts),
        *(
            part_name(table, part)
            for table in (EVENT.sightings, EVENT.table)
            for part in manifest.event_parts
        ),
        *map(memory_name, parts),
        *map(model_name, range(len(manifest.models))),
    ]


def files_of(manifest: dict[str, Any]) -> list[str]:
    """The names of all that a run holds beside its stored `manifest`."""
    return list(manifest.get("files") or required_files(Manifest.from_json(manifest)))
