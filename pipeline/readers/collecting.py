"""Gather rows and records into compact tables, keeping only the columns that can be used."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from hmg.cleaning.cells import TAGS_DTYPE
from hmg.cleaning.columns import LIST_COLUMNS, header_key
from hmg.cleaning.fields import position_of, weigh_fields
from hmg.cleaning.nested import Keys, value_at
from hmg.cleaning.profiles import SAMPLE_ROWS, Column
from hmg.cleaning.states import ACCOUNT_MARKS, mark_of
from hmg.pipeline.readers.envelopes import Item, unwrap
from hmg.pipeline.readers.platforms import shape_of
from hmg.pipeline.readers.platforms.post import Notice, Record, Shape
from hmg.pipeline.readers.read_log import ReadLog, ReadOptions

BATCH_RECORDS = 10_000
MAX_LISTS = 20  # Of different keys in one file. Any more are read together.
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_LABELS = ("event", "event_id", "label", "block")  # What people add to a platform's records.


class Table(NamedTuple):
    frame: pd.DataFrame  # Indexed by line.
    names: Sequence[str]  # All that the file has.
    platform: str | None = None  # Whose columns have their standard names already.
    sheet: int = 0


class Batches:
    """Records, moved out of Python objects a batch at a time."""

    def __init__(self) -> None:
        self.lines: list[int] = []
        self.records: list[Record] = []
        self.frames: list[pd.DataFrame] = []

    def add(self, line: int, record: Record) -> None:
        self.lines.append(line)
        self.records.append(record)
        if len(self.lines) == BATCH_RECORDS:
            self._flush()

    def _flush(self) -> None:
        names = dict.fromkeys(chain.from_iterable(dict.fromkeys(map(tuple, self.records))))
        columns = {name: _compact(name, [record.get(name) for record in self.records]) for name in names}
        self.frames.append(pd.DataFrame(columns, pd.RangeIndex(len(self.lines))).set_axis(self.lines))
        self.lines, self.records = [], []

    def frame(self) -> pd.DataFrame:
        if self.lines or not self.frames:
            self._flush()
        return pd.concat(self.frames)


def _compact(name: object, values: list[Any]) -> pd.Series:
    with suppress(UnicodeError, pa.ArrowException):
        if name in LIST_COLUMNS and all(isinstance(value, list) for value in values):
            return pd.Series(pa.array(values, TAGS_DTYPE.pyarrow_dtype), dtype=TAGS_DTYPE)
        return pd.Series(pa.array(values, pa.large_string(), from_pandas=True), dtype="str")
    return pd.Series(values, dtype=object)


def _snake_case(name: str) -> str:
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def with_positions(names: Sequence[str], options: ReadOptions) -> list[str]:
    """`names`, in which a column that is blank, or that --column counts to, is named by its position."""
    asked = {position_of(name, names) for name in options.columns.values()}
    return [str(at + 1) if at in asked or not name else name for at, name in enumerate(names)]


def useful_columns(sample: pd.DataFrame, options: ReadOptions) -> list[Column]:
    """Those that may turn out to hold a field, judging by the first rows."""
    fields = weigh_fields(sample, options.columns)
    found = {*chain.from_iterable(fields.chosen.values()), *fields.ties.values()}
    columns = dict.fromkeys([*fields.columns, *found])
    return [each for each in columns if each in found or options.wants(each.name)]


def from_rows(header: list[str], rows: Iterator[tuple[int, list[str]]], account: ReadLog) -> Iterator[Table]:
    """`rows` are as wide as `header`."""
    keys = list(map(_snake_case, header))
    if shape_of(dict.fromkeys(keys, "")):
        yield from from_records(((line, dict(zip(keys, row))) for line, row in rows), account)
        return
    names, first = with_positions(header, account.options), list(islice(rows, SAMPLE_ROWS))
    sample = pd.DataFrame([row for _, row in first], columns=names, dtype=object)
    useful = {column.at for column in useful_columns(sample, account.options)}
    positions = [at for at, name in enumerate(names) if at in useful or account.options.wants(name)]
    frames: list[pd.DataFrame] = []
    rows = chain(first, rows)
    while (batch := list(islice(rows, BATCH_RECORDS))) or not frames:
        account.posts += len(batch)
        columns = {at: _compact(at, [row[at] for _, row in batch]) for at in positions}
        frames.append(pd.DataFrame(columns, pd.RangeIndex(len(batch))).set_axis([line for line, _ in batch]))
    frame = pd.concat(frames)
    yield Table(frame.set_axis([names[at] for at in positions], axis=1), names)


def from_records(records: Iterable[tuple[int, Any]], account: ReadLog) -> Iterator[Table]:
    """A table for each platform among `records`, and for each list of records of no known shape."""
    collector = _Collector(account)
    for line, record in records:
        try:
            items = list(unwrap(record))
        except _MISSHAPEN:
            account.reject(
                line, "is not a page of posts as the platforms write them, or is nested too deeply."
            )
            continue
        account.others += not items
        for item in items:
            collector.add(line, item)
    yield from collector.tables()


class _Collector:
    def __init__(self, account: ReadLog) -> None:
        self.account, self.options = account, account.options
        self.platforms: dict[str, Batches] = {}
        self.plain: dict[str, _PlainRecords] = {}
        self.paths = {
            name: (tuple(name.split(".")), _snake_case(name))
            for name in self.options.columns.values()
            if name
        }

    def add(self, line: int, item: Item) -> None:
        record, shape, under = item
        if shape:
            self._add_post(line, record, shape)
        elif isinstance(record, dict):
            if under not in self.plain:
                under = under if len(self.plain) < MAX_LISTS else ""
                self.plain.setdefault(under, _PlainRecords(self.options))
            self.plain[under].add(line, record)
            self.account.posts += 1
        else:
            self.account.reject(line, 'is not an object like {"text": "..."}.', record)

    def _add_post(self, line: int, record: Record, shape: Shape) -> None:
        try:
            post: Any = shape.post(record)
        except _MISSHAPEN:
            self.account.reject(line, f"looks like a {shape.platform} post, but a part is missing or odd.")
            return
        if post is None or isinstance(post, Notice):
            self.account.others += 1
            self.account.notices += [post] if post else []
            return
        if shape.platform not in self.platforms:
            self.platforms[shape.platform] = Batches()
        post.setdefault("read_as", shape.platform)
        for name in _LABELS:
            if name in record:
                post[name] = record[name]
        for name, (path, key) in self.paths.items():
            if (value := record.get(name, record.get(key, value_at(record, path)))) is not None:
                post[name] = value
        self.platforms[shape.platform].add(line, post)
        self.account.posts += 1

    def tables(self) -> Iterator[Table]:
        for platform, batches in self.platforms.items():
            frame = batches.frame()
            yield Table(frame, list(frame), platform)
        tables = [records.table() for records in self.plain.values()]
        has_text = [
            len(tables) == 1 or "text" in weigh_fields(each.frame, self.options.columns).chosen
            for each in tables
        ]
        for (frame, names, *_), is_posts in zip(tables, has_text):
            is_post = frame.notna().any(axis=1)
            if self.platforms or self.account.others:  # Between a platform's posts come errors and counts.
                keys = [
                    key for key, field in self.options.fields.items() if field == "text" and key != "title"
                ]
                is_post = frame[[name for name in frame if header_key(name) in keys]].notna().any(axis=1)
            elif not is_posts and any(has_text):
                is_post[:] = False
            elif not is_post.any():
                is_post[:] = True  # For the error that lists their keys.
            self.account.set_aside(int((~is_post).sum()))
            if is_post.any():
                yield Table(frame[is_post.to_numpy()], names)


class _PlainRecords:
    """Records of no known shape. The first ones show which of their values, at any depth, to keep."""

    def __init__(self, options: ReadOptions) -> None:
        self.options, self.batches = options, Batches()
        self.first: list[tuple[int, Record]] | None = []
        self.spellings: dict[str, str] = {}
        self.kept_as: dict[str, str | None] = {}
        self.inner: dict[str, Keys] = {}

    def add(self, line: int, record: Record) -> None:
        if self.first is not None:
            self.first.append((line, record))
            if len(self.first) == SAMPLE_ROWS:
                self._choose()
            return
        row = {}
        for key, value in record.items():
            if key not in self.kept_as:  # Files joined from several exports spell a key in several ways.
                is_wanted = self.options.wants(key)
                self.kept_as[key] = self.spellings.setdefault(header_key(key), key) if is_wanted else None
            if (name := self.kept_as[key]) and (value is not None or name not in row):
                row[name] = value
        for name, keys in self.inner.items():
            row[name] = value_at(record, keys)
        self.batches.add(line, row)

    def _choose(self) -> None:
        first, self.first = self.first or [], None
        sample = pd.DataFrame([record for _, record in first], dtype=object)
        keys = list(sample.columns)
        sample.columns = with_positions(list(map(str, keys)), self.options)
        useful = useful_columns(sample, self.options)
        for column in useful:
            key = keys[column.at]
            if column.keys:
                self.inner[column.name] = (key, *column.keys)
            else:
                self.kept_as[key] = self.spellings.setdefault(header_key(column.name), column.name)
        for name, path in list(self.inner.items()):
            if not self.options.all_columns:
                self.kept_as.setdefault(path[0], None)
            # Some tools write such a mark only where it is true, which may be after the first records.
            marks = {f"{name.rpartition('.')[0]}.{mark}": (*path[:-1], mark) for mark in ACCOUNT_MARKS}
            self.inner |= {name: keys for name, keys in marks.items() if mark_of(name)}
        for line, record in first:
            self.add(line, record)

    def table(self) -> Table:
        if self.first is not None:
            self._choose()
        return Table(self.batches.frame(), [*map(str, self.kept_as), *self.inner])
