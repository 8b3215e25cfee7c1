"""Gather rows and records into compact tables, keeping only the columns that can be used."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from hmg.cleaning.cells import TAGS_DTYPE
from hmg.cleaning.columns import LIST_COLUMNS, header_key
from hmg.errors import quoted
from hmg.pipeline.readers.platforms import Shape, shape_of, unwrap
from hmg.pipeline.readers.platforms.post import Record, dig
from hmg.pipeline.readers.read_log import ReadLog

BATCH_RECORDS = 20_000
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_LABELS = ("event", "event_id", "label", "block")  # What people add to a platform's records.


class Table(NamedTuple):
    frame: pd.DataFrame  # Indexed by line.
    names: Sequence[str]  # All that the file has.
    platform: str | None = None  # Whose columns have their standard names already.


class Batches:
    """Records, moved out of Python objects a batch at a time."""

    def __init__(self) -> None:
        self.lines: list[int] = []
        self.records: list[Any] = []
        self.frames: list[pd.DataFrame] = []

    def add(self, line: int, record: Any) -> None:
        self.lines.append(line)
        self.records.append(record)
        if len(self.lines) == BATCH_RECORDS:
            self._flush()

    def _flush(self) -> None:
        frame = pd.DataFrame(self.records, index=self.lines, dtype=object)
        self.frames.append(pd.DataFrame({name: _compact(frame[name]) for name in frame}, index=frame.index))
        self.lines, self.records = [], []

    def frame(self) -> pd.DataFrame:
        if self.lines or not self.frames:
            self._flush()
        return pd.concat(self.frames)


def _compact(values: pd.Series) -> Any:
    with suppress(UnicodeError, pa.ArrowException):
        if values.name in LIST_COLUMNS and all(isinstance(value, list) for value in values):
            return pd.array(pa.array(values.tolist(), TAGS_DTYPE.pyarrow_dtype), dtype=TAGS_DTYPE)
        if pd.api.types.infer_dtype(values) == "string" or values.isna().all():
            return values.astype("str")
    return values


def written(record: Any) -> str:
    try:
        return json.dumps(record, ensure_ascii=False, default=str)
    except RecursionError:
        return quoted(record)


def _snake_case(name: str) -> str:
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def from_rows(header: list[str], rows: Iterator[tuple[int, list[str]]], account: ReadLog) -> Iterator[Table]:
    """`rows` are as wide as `header`."""
    keys = list(map(_snake_case, header))
    if shape_of(dict.fromkeys(keys, "")):
        yield from from_records(((line, dict(zip(keys, row))) for line, row in rows), account)
        return
    positions, batches = [at for at, name in enumerate(header) if account.options.wants(name)], Batches()
    for line, row in rows:
        batches.add(line, [row[at] for at in positions])
        account.posts += 1
    frame = batches.frame().reindex(columns=range(len(positions)))
    yield Table(frame.set_axis([header[at] for at in positions], axis=1), header)


def from_records(records: Iterable[tuple[int, Any]], account: ReadLog) -> Iterator[Table]:
    """A table for each platform among `records`, and one for those of no known shape."""
    collector = _Collector(account)
    for line, record in records:
        try:
            items = list(unwrap(record))
        except _MISSHAPEN:
            account.reject(line, "is not a page of posts as the platforms write them.", written(record))
            continue
        account.others += not items
        for item, shape in items:
            if shape:
                collector.add_post(line, item, shape)
            elif isinstance(item, dict):
                collector.add_plain(line, item)
            else:
                account.reject(
                    line, f'{quoted(item)} is not an object like {{"text": "..."}}.', written(item)
                )
    yield from collector.tables()


class _Collector:
    def __init__(self, account: ReadLog) -> None:
        self.account, self.options = account, account.options
        self.platforms: dict[str, Batches] = {}
        self.plain = Batches()
        self.spellings: dict[str, str] = {}
        self.kept_as: dict[str, str | None] = {}
        self.paths = {
            name: (name.split("."), _snake_case(name)) for name in self.options.columns.values() if name
        }

    def _asked(self, record: Record) -> dict[str, Any]:
        """The values that --column names, which may lie inside others."""
        values = {
            name: record.get(name, record.get(key, dig(record, *path)))
            for name, (path, key) in self.paths.items()
        }
        return {name: value for name, value in values.items() if value is not None}

    def add_post(self, line: int, record: Record, shape: Shape) -> None:
        try:
            post = shape.post(record)
        except _MISSHAPEN as error:
            reason = f"looks like a {shape.platform} post, but a part is missing or odd: {quoted(error)}."
            self.account.reject(line, reason, written(record))
            return
        if post is None:
            self.account.others += 1
            return
        if shape.platform not in self.platforms:
            self.platforms[shape.platform] = Batches()
        added = {name: record[name] for name in _LABELS if name in record}
        self.platforms[shape.platform].add(
            line, {**post, "read_as": shape.platform, **added, **self._asked(record)}
        )
        self.account.posts += 1

    def add_plain(self, line: int, record: Record) -> None:
        row = {}
        for key, value in chain(record.items(), self._asked(record).items()):
            if key not in self.kept_as:  # Files joined from several exports spell a key in several ways.
                is_wanted = self.options.wants(key)
                self.kept_as[key] = self.spellings.setdefault(header_key(key), key) if is_wanted else None
            if (name := self.kept_as[key]) and (value is not None or name not in row):
                row[name] = value
        self.plain.add(line, row)
        self.account.posts += 1

    def tables(self) -> Iterator[Table]:
        for platform, batches in self.platforms.items():
            frame = batches.frame()
            # Twitter sends times only when asked, but its ids hold them.
            if frame["created_at"].isna().all():
                frame = frame.drop(columns="created_at")
            yield Table(frame, list(frame), platform)
        frame = self.plain.frame()
        is_post = frame.notna().any(axis=1)
        # Notices, errors and counts come between a platform's posts.
        if self.platforms or self.account.others:
            texts = [name for name in frame if self.options.fields.get(header_key(name)) == "text"]
            is_post = frame[[name for name in texts if header_key(name) != "title"]].notna().any(axis=1)
        elif not is_post.any():
            is_post[:] = True  # For the error that lists their keys.
        self.account.set_aside(int((~is_post).sum()))
        if is_post.any():
            yield Table(frame[is_post.to_numpy()], list(self.kept_as))
