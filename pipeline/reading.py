"""Read posts and labels from the files that people have, and account for every record."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hmg.cleaning.cells import as_blocks, as_strings
from hmg.cleaning.columns import choose_columns, header_key, name_columns
from hmg.cleaning.deletions import Deletions
from hmg.cleaning.repeats import drop_repeats
from hmg.cleaning.row_errors import RowError
from hmg.errors import InputError, listed, quoted
from hmg.pipeline.readers.collecting import Table, written
from hmg.pipeline.readers.delimited import read_delimited
from hmg.pipeline.readers.json_values import read_json
from hmg.pipeline.readers.npy import read_array
from hmg.pipeline.readers.opening import DAMAGE, files_in, open_all, shown
from hmg.pipeline.readers.parquet import read_parquet, read_parts
from hmg.pipeline.readers.read_log import ReadLog, ReadOptions, Reject, log
from hmg.pipeline.readers.workbooks import read_workbook
from hmg.pipeline.readers.xml_photos import read_photos
from hmg.posts import bare, clean_posts, clean_rows, with_index

_READERS = {
    "delimited": read_delimited,
    "json": read_json,
    "parquet": read_parquet,
    "workbook": read_workbook,
    "xml": read_photos,
    "array": read_array,
}


def read_posts(
    paths: Sequence[Path],
    *,
    timezone: str = "UTC",
    labels: bool = True,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
) -> pd.DataFrame:
    """The clean posts of all files, known columns only. Without `labels`, `event` is all NA."""
    reader = Reader(ReadOptions(columns=columns or {}, encoding=encoding, date_order=date_order))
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
    """Reads the inputs of one call, and keeps what was rejected."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.rejects: list[Reject] = []
        self.deletions = Deletions()
        self._names: dict[str, None] = {}  # Of every column met.
        self._choices: set[str] = set()

    def table(self, path: Path) -> pd.DataFrame:
        frames = []
        for account, tables in self._files(Path(path)):
            if account.rejects:
                raise InputError(account.first_reject())
            frames += [self.named(table.frame, account.name, table.names) for table in tables]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def rows(self, frame: pd.DataFrame, *, timezone: str, labels: bool) -> pd.DataFrame:
        """A clean post for each row of a caller's frame, repeats included. A bad row is an error."""
        frame, source = with_index(frame), "the posts"
        named = self.named(frame, source)
        self._refuse_unknown_columns()
        return self._clean(named if labels else named.assign(event=None), list(frame), timezone, source)

    def posts(self, paths: Sequence[Path], *, timezone: str, labels: bool) -> pd.DataFrame:
        parts: list[tuple[str, pd.DataFrame]] = []
        accounts, platforms = [], set()
        named = set(map(shown, map(Path, paths)))
        for account, tables in (file for path in paths for file in self._files(Path(path))):
            in_folder = account.name not in named
            for table in tables:
                frame = self.named(table.frame, account.name, table.names)
                if in_folder and {"id", "event"} <= set(frame) and {"text", "tags"}.isdisjoint(frame):
                    log.info("Left out %s, which holds labels and no posts.", account.name)
                    account.set_aside(len(frame))
                    continue
                self._note_choice(table, account.name, labels)
                rows = self._usable(frame if labels else frame.assign(event=None), table, account, timezone)
                if rows.created_at.notna().any():
                    rows = _without_notes(rows, account)
                parts += [(account.name, rows)] if len(rows) else []
                platforms.add(table.platform)
            account.refuse_if_broken()
            accounts.append(account)
        self._refuse_unknown_columns()
        posts = _joined(parts) if parts else clean_posts(pd.DataFrame(), timezone=timezone)
        self.rejects += [reject for account in accounts for reject in account.rejects]
        _note_account(len(posts), accounts, sorted(filter(None, platforms)))
        return posts

    def _files(self, path: Path) -> Iterator[tuple[ReadLog, list[Table]]]:
        account = ReadLog(shown(path), self.options)
        try:
            is_folder = str(path) != "-" and path.is_dir()
            files = files_in(path) if is_folder else [path]
            if is_folder and all(file.suffix in (".parquet", ".pq") for file in files):
                yield account, list(read_parts(path, files, account))
                return
            for file in files:
                account = ReadLog(shown(file), self.options)
                for name, kind, stream in open_all(file):
                    account = ReadLog(name, self.options)
                    yield account, list(_READERS[kind](stream, account))
        except DAMAGE as error:
            raise InputError(
                f"Cannot read {account.name}: {quoted(error, 300)}. "
                "Check that it is complete and is what its name says."
            ) from None

    def named(self, frame: pd.DataFrame, source: str, others: Sequence[str] = ()) -> pd.DataFrame:
        """`frame` with standard column names. `others` are columns that were not kept."""
        self._names |= dict.fromkeys([*others, *frame.columns])
        return name_columns(frame, source, self.options.columns)

    def _refuse_unknown_columns(self) -> None:
        """A file that lacks a column of --column goes by its own names, but some file must have it."""
        met = {"", *map(header_key, self._names)}
        for field, name in self.options.columns.items():
            if self._names and header_key(name) not in met:
                raise InputError(
                    f"There is no column {quoted(name)} for {field}; found {listed(self._names)}."
                )

    def _note_choice(self, table: Table, source: str, labels: bool) -> None:
        names = table.frame.columns
        chosen = {
            field: " + ".join(quoted(names[at], 30) for at in positions)
            for field, positions in choose_columns(names, self.options.columns, source).items()
            if labels or field != "event"
        }
        choice = ", ".join(
            field if name == repr(field) else f"{field}={name}" for field, name in chosen.items()
        )
        if choice and not table.platform and choice not in self._choices:
            self._choices.add(choice)
            log.info("Columns of %s: %s.", source, choice)

    def _clean(self, frame: pd.DataFrame, names: Sequence[str], timezone: str, source: str) -> pd.DataFrame:
        if "text" not in frame and len(frame) and "text" in self.options.columns:
            self._refuse_unknown_columns()
        known, order = bare(frame), self.options.date_order
        return clean_rows(known, timezone=timezone, date_order=order, source=source, names=pd.Index(names))

    def _usable(self, frame: pd.DataFrame, table: Table, account: ReadLog, timezone: str) -> pd.DataFrame:
        """The clean rows of `frame`, less those with a bad value. Each round removes one kind of fault."""
        while True:
            try:
                return self._clean(frame, table.names, timezone, account.name)
            except RowError as error:
                rows = error.values.index.to_numpy()
                if error.whole_column:
                    raise InputError(error.at(f"{account.unit} {frame.index[rows[0]]}")) from None
                account.posts -= len(rows)
                bad = frame.iloc[rows]
                for line, value, cells in zip(
                    bad.index, error.values, bad.itertuples(index=False, name=None)
                ):
                    account.reject(line, error.reason(value), written(dict(zip(frame.columns, cells))))
                frame = frame.iloc[np.setdiff1d(np.arange(len(frame)), rows)]


def _without_notes(rows: pd.DataFrame, account: ReadLog) -> pd.DataFrame:
    """Among posts with times, a row with no time, author, text or tags is a total or a note."""
    is_note = rows.created_at.isna() & rows.author.isna() & (rows.text == "") & (rows.tags.list.len() == 0)
    account.set_aside(int(is_note.sum()))
    return rows[~is_note]


def _joined(parts: list[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    blocked = {"block" in part: name for name, part in parts}
    if len(blocked) == 2:
        raise InputError(
            f"There is a block column in {blocked[True]} but not in {blocked[False]}. "
            "Give it to every file, or ignore it with --column block=."
        )
    posts = pd.concat([part for _, part in parts], ignore_index=True)
    if "block" in posts:
        posts["block"] = as_blocks(posts["block"])
    return drop_repeats(posts)


def _note_account(kept: int, accounts: list[ReadLog], platforms: list[str]) -> None:
    place = accounts[0].name if len(accounts) == 1 else f"{len(accounts):,} files"
    place += f" ({', '.join(platforms)})" if platforms else ""
    repeats = sum(account.posts for account in accounts) - kept
    others, rejects = sum(each.others for each in accounts), sum(len(each.rejects) for each in accounts)
    if not kept + others:
        return
    log.info(
        f"Read {kept:,} post(s) from {place}; "
        f"{repeats:,} duplicate, {others:,} not a post, {rejects:,} rejected."
    )
    if rejects:
        log.warning("First rejected: %s", next(each for each in accounts if each.rejects).first_reject())
