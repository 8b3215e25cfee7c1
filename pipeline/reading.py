"""Read posts and labels from the files that people have, and account for every record."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hmg.cleaning.cells import as_blocks, as_strings
from hmg.cleaning.columns import COLUMNS, header_key, name_columns
from hmg.cleaning.deletions import Deletions
from hmg.cleaning.fields import Fields, find_fields
from hmg.cleaning.repeats import merge_copies
from hmg.cleaning.row_errors import RowError
from hmg.cleaning.states import PRIVATE, STATE, states_of
from hmg.errors import InputError, listed, quoted
from hmg.pipeline.readers.collecting import Table, from_records
from hmg.pipeline.readers.notes import choice_notes, note_account
from hmg.pipeline.readers.opening import shown
from hmg.pipeline.readers.read_log import IN_MEMORY, Place, ReadLog, ReadOptions, Reject, log
from hmg.pipeline.readers.routing import files_of
from hmg.pipeline.readers.setting_aside import set_aside
from hmg.posts import clean_posts, clean_rows, with_index


def read_posts(
    paths: Sequence[Path],
    *,
    timezone: str = "UTC",
    labels: bool = True,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    include_private: bool = False,
) -> pd.DataFrame:
    """The clean posts of all files, known columns only. Without `labels`, `event` is all NA."""
    reader = Reader(
        ReadOptions(
            columns=columns or {}, encoding=encoding, date_order=date_order, include_private=include_private
        )
    )
    return reader.posts(paths, timezone=timezone, labels=labels)


def read_table(path: Path) -> pd.DataFrame:
    """The rows of a file, with the known columns under their standard names and no value converted.

    CSV cells are strings, "" when blank. An empty file has no columns. A broken record is an error.
    """
    return Reader(ReadOptions(all_columns=True)).table(path)


def labels_by_id(table: pd.DataFrame, name: str) -> pd.Series:
    """Each id's label, from a table with standard column names."""
    if missing := [column for column in ("event", "id") if column not in table]:
        raise InputError(f"There is no `{missing[0]}` column in {name}. Give a file with `id` and `event`.")
    pairs = pd.DataFrame({column: as_strings(table[column], source=name) for column in ("id", "event")})
    pairs = pairs.dropna().drop_duplicates()
    if pairs.id.duplicated().any():
        raise InputError(f"The id {pairs.id[pairs.id.duplicated()].iloc[0]!r} has two labels in {name}.")
    return pairs.set_index("id").event


class Reader:
    """Reads the inputs of one call, and keeps what was rejected and what they ask to be deleted."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.rejects: list[Reject] = []
        self.deletions = Deletions()
        self._ids = pd.Series(dtype="str")
        self._lines: list[tuple[Place, pd.Index]] = []
        self._names: dict[str, None] = {}  # Of every column met.
        self._choices: set[str] = set()

    @property
    def ids(self) -> pd.Series:
        """By file, sheet and line, the id of each post that was read. It is NA if the post was set aside."""
        rows = [(*place, line) for place, lines in self._lines for line in lines.tolist()]
        return self._ids.set_axis(pd.MultiIndex.from_tuples(rows, names=["file", "sheet", "line"]))

    def table(self, path: Path) -> pd.DataFrame:
        frames = []
        for account, tables in files_of(Path(path), self.options):
            if account.rejects:
                raise InputError(account.first_reject())
            frames += [self.named(table.frame, account.name, table.names) for table in tables]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def given(
        self, data: pd.DataFrame | list[Any], *, timezone: str, labels: bool
    ) -> tuple[pd.DataFrame, pd.Series]:
        """The posts of a caller's frame or records, and each row's id. A bad row is an error."""
        account = ReadLog(IN_MEMORY, self.options, "Row", is_strict=True)
        lines = pd.RangeIndex(1, len(data) + 1)
        if isinstance(data, pd.DataFrame):
            frame = with_index(data).set_axis(lines)
            account.posts, tables = len(frame), [Table(frame, list(frame))]
        else:
            tables = list(from_records(zip(lines, data), account))
        posts = self._read(iter([(account, tables)]), timezone, labels, {IN_MEMORY})
        ids = self._ids.set_axis(np.concatenate([lines[:0], *(each for _, each in self._lines)]))
        ids = ids[~ids.index.duplicated()].reindex(lines)
        return posts, ids.set_axis(data.index if isinstance(data, pd.DataFrame) else lines - 1)

    def posts(self, paths: Sequence[Path], *, timezone: str, labels: bool) -> pd.DataFrame:
        files = (file for path in paths for file in files_of(Path(path), self.options))
        return self._read(files, timezone, labels, {shown(Path(path)) for path in paths})

    def _read(
        self, files: Iterator[tuple[ReadLog, list[Table]]], timezone: str, labels: bool, named: set[str]
    ) -> pd.DataFrame:
        """Files that are not `named` were found in a folder."""
        parts: list[tuple[Place, pd.DataFrame]] = []
        accounts, platforms = [], set()
        for account, tables in files:
            for table in tables:
                frame, fields = self._standard(table, account.name)
                is_labels = {"id", "event"} <= set(frame) and "tags" not in frame
                if account.name not in named and is_labels and fields and not fields.is_named("text"):
                    log.info("Left out %s, which holds labels and no posts.", account.name)
                    account.set_aside(len(frame))
                    continue
                rows = self._usable(frame if labels else frame.assign(event=None), table, account, timezone)
                if rows.created_at.notna().any() and not account.is_strict:
                    rows = _without_notes(rows, account)
                if len(rows):
                    self._note_choice(fields, rows, table, account.name, labels)
                    parts.append((Place(account.name, table.sheet), rows))
                platforms.add(table.platform)
            account.refuse_if_broken()
            accounts.append(account)
        self._refuse_unknown_columns()
        rows = (
            _joined(parts) if parts else clean_posts(pd.DataFrame(), timezone=timezone).assign(**{STATE: ""})
        )
        notices = [notice for account in accounts for notice in account.notices]
        found = set_aside(rows, notices, include_private=self.options.include_private)
        self._ids = found.rows.id.reindex(rows.index)
        self._lines = [(place, part.index) for place, part in parts]
        self.deletions = found.deletions
        self.rejects += [reject for account in accounts for reject in account.rejects]
        posts = merge_copies(found.rows.reset_index(drop=True))
        note_account(len(posts), found, accounts, sorted(filter(None, platforms)))
        return posts

    def named(self, frame: pd.DataFrame, source: str, others: Sequence[str] = ()) -> pd.DataFrame:
        """`frame` with standard names, going by names alone. `others` are columns that were not kept."""
        self._names |= dict.fromkeys([*others, *frame.columns])
        return name_columns(frame, source, self.options.columns)

    def _standard(self, table: Table, source: str) -> tuple[pd.DataFrame, Fields | None]:
        """The known columns and each row's `STATE`; and how they were found, unless a platform says."""
        if table.platform:
            named, fields = self.named(table.frame, source), None
        else:
            fields = find_fields(table.frame, source, self.options.columns)
            named = fields.named(table.frame)
            self._names |= dict.fromkeys([*table.names, *(column.name for column in fields.columns)])
            self._names |= {
                name: None for field, name in self.options.columns.items() if field in fields.asked
            }
        kept = [name for name in self.options.keep if fields and name in table.frame and name not in COLUMNS]
        known = pd.concat([named[[name for name in COLUMNS if name in named]], table.frame[kept]], axis=1)
        return known.assign(**{STATE: states_of(table.frame, fields.columns if fields else []).array}), fields

    def _refuse_unknown_columns(self) -> None:
        """A file that lacks a column of --column goes by its own names, but some file must have it."""
        met = {"", *map(header_key, self._names)}
        for field, name in self.options.columns.items():
            if self._names and header_key(name) not in met:
                raise InputError(
                    f"There is no column {quoted(name)} for {field}; found {listed(self._names)}."
                )

    def _note_choice(
        self, fields: Fields | None, rows: pd.DataFrame, table: Table, source: str, labels: bool
    ) -> None:
        described = (
            [fields.described(name) for name in fields.chosen if labels or name != "event"] if fields else []
        )
        if (choice := table.platform or ", ".join(described)) not in self._choices:
            self._choices.add(choice)
            if fields:
                log.info("Columns of %s: %s.", source, choice)
            for level, note in choice_notes(fields, rows, table.names, source):
                log.log(level, note)

    def _usable(self, frame: pd.DataFrame, table: Table, account: ReadLog, timezone: str) -> pd.DataFrame:
        """The clean rows, by line, less those with a bad value. Each round removes one kind of fault."""
        if "text" not in frame and len(frame) and "text" in self.options.columns:
            self._refuse_unknown_columns()
        names, order = pd.Index(table.names), self.options.date_order
        while True:
            try:
                rows = clean_rows(
                    frame, timezone=timezone, date_order=order, source=account.name, names=names
                )
                return rows.set_axis(frame.index)
            except RowError as error:
                bad = frame.iloc[error.values.index]
                if error.whole_column or account.is_strict:
                    raise InputError(error.at(f"{account.unit} {bad.index[0]}")) from None
                account.posts -= len(bad)
                for line, value, state in zip(bad.index, error.values, bad[STATE]):
                    account.reject(
                        line, error.problem, None if state == PRIVATE else value, error.values.name
                    )
                frame = frame.iloc[np.setdiff1d(np.arange(len(frame)), error.values.index)]


def _without_notes(rows: pd.DataFrame, account: ReadLog) -> pd.DataFrame:
    """Among posts with times, a row with no time, author, text or tags is a total or a note."""
    is_note = rows.created_at.isna() & rows.author.isna() & (rows.text == "") & (rows.tags.list.len() == 0)
    account.set_aside(int(is_note.sum()))
    return rows[~is_note]


def _joined(parts: list[tuple[Place, pd.DataFrame]]) -> pd.DataFrame:
    blocked = {"block" in part: place.file for place, part in parts}
    if len(blocked) == 2:
        raise InputError(
            f"There is a block column in {blocked[True]} but not in {blocked[False]}. "
            "Give it to every file, or ignore it with --column block=."
        )
    posts = pd.concat([part for _, part in parts], ignore_index=True)
    if "block" in posts:
        posts["block"] = as_blocks(posts["block"])
    return posts
