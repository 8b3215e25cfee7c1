"""Export a block for correction in a spreadsheet, and read what comes back.

Only the `hmg_row`, `hmg_run` and `event` cells are read back. A spreadsheet may do what it likes to the rest.
"""

import os
import re
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd

from hmg.blocks import Key
from hmg.cleaning.cells import as_strings
from hmg.cleaning.columns import header_key
from hmg.cleaning.row_errors import refuse_rows
from hmg.errors import InputError, quoted
from hmg.pipeline.listing import list_events
from hmg.pipeline.readers.lines import start_of
from hmg.pipeline.readers.read_log import ReadOptions
from hmg.pipeline.reading import Reader
from hmg.pipeline.sources import Inputs, paths_of
from hmg.pipeline.storage.run import POSTS, Run, opened
from hmg.pipeline.writers.files import Location
from hmg.pipeline.writers.sheets import write_sheet
from hmg.posts import NO_EVENT, text_or_tags
from hmg.store import part_name

ROW, RUN = "hmg_row", "hmg_run"
_PEEK_BYTES = 8192


def export_block(
    run: Run | Location, file: Location, *, block: Key | None = None, overwrite: bool = False
) -> Key:
    """Write the posts of `block`, by default the newest, event by event and then chatter. Returns its key."""
    run = opened(run)
    keys = {str(key): key for key in run.parts}
    if block is not None and str(block) not in keys:
        first, last = (quoted(list(keys)[at]) for at in (0, -1))
        raise InputError(f"There is no block {quoted(block)} in {run.path}. They go from {first} to {last}.")
    if Path(file).suffix.lower() != ".csv":
        raise InputError(f"A block is exported as CSV. End the name {file} in .csv.")
    key = (run.manifest.regular() or run.manifest.blocks)[-1].key if block is None else keys[str(block)]
    posts = next(run.posts(["text", "tags", "created_at", "author"], [key]))
    events = list_events(run, blocks=[key]).set_index("event")
    table = pd.DataFrame(
        {
            "event": posts.event.fillna(NO_EVENT),
            "event_name": posts.event.map(events["name"]).astype("str"),
            "text": text_or_tags(posts),
            "author": posts.author,
            "created_at": posts.created_at,
            ROW: _row_keys(posts, run.parts[key]),
            RUN: quote(os.fsencode(run.path.resolve())),
        }
    )
    order = np.argsort(events.index.get_indexer(posts.event) % (len(events) + 1), kind="stable")
    write_sheet(table.iloc[order], Path(file), overwrite=overwrite)
    return key


def _row_keys(posts: pd.DataFrame, part: int) -> pd.Series:
    """Like "p3-0f9a...": no number or date to a spreadsheet, and the same after the block has grown."""
    both = (posts.id + "\x1e" + posts.text).tolist()
    return pd.Series([f"p{part}-{blake2b(each.encode(), digest_size=8).hexdigest()}" for each in both])


def corrected(inputs: Inputs, run: Location | None, encoding: str | None) -> tuple[pd.DataFrame, Run] | None:
    """If `inputs` are exported blocks: their posts with the new labels, and their run, or else `run`."""
    sheets = _sheets(inputs, encoding)
    if not sheets:
        if run is not None:
            raise InputError(f"--run is for blocks from `hmg export`, and the input has no {ROW} column.")
        return None
    if all(sheet.empty for sheet in sheets.values()):
        raise InputError(f"There are no rows in {', '.join(sheets)}. Export the block again.")
    source = Run(run or _run_of(sheets))
    return _rejoined(sheets, source), source


def _sheets(inputs: Inputs, encoding: str | None) -> dict[str, pd.DataFrame]:
    """The inputs by name, if they are exported blocks."""
    if isinstance(inputs, pd.DataFrame):
        return {"the corrections": _named(inputs)} if ROW in _named(inputs) else {}
    paths = set(paths_of(inputs))
    sheets = {str(path): sheet for path in sorted(paths) if ROW in (sheet := _sheet(path, encoding))}
    if sheets and len(sheets) < len(paths):
        raise InputError(
            f"{min(sheets)} is a corrected block, and other inputs are not. Train on them one after the "
            "other, passing the first result as --model."
        )
    return sheets


def _sheet(path: Path, encoding: str | None) -> pd.DataFrame:
    """The table of a file that may be an exported block. Of other text files, only the start is read."""

    # Excel saves in a local code page. The keys are ASCII, and escapes keep different labels different.
    reader = Reader(ReadOptions(encoding=encoding, errors="backslashreplace", all_columns=True))
    with suppress(OSError):  # Training will say what is wrong with the file.
        if path.suffix.lower() == ".xlsx":
            with suppress(InputError):
                return _named(reader.table(path))
        elif path.is_file():
            with path.open("rb") as file:
                head = file.read(_PEEK_BYTES)
            if re.search(r"(?i)\bhmg[ _-]?row\b", start_of(head, encoding)):
                return _named(reader.table(path))
    return pd.DataFrame()


def _named(table: pd.DataFrame) -> pd.DataFrame:
    own = {header_key(name): name for name in (ROW, RUN, "event")}
    return table.rename(columns=lambda name: own.get(header_key(name), name)).reset_index(drop=True)


def _run_of(sheets: dict[str, pd.DataFrame]) -> str:
    columns = [as_strings(sheet[RUN]).dropna() for sheet in sheets.values() if RUN in sheet]
    paths = sorted({unquote(path, errors="surrogateescape") for each in columns for path in each.unique()})
    if len(paths) > 1:
        raise InputError(
            f"The corrections come from several runs, such as {paths[0]} and {paths[1]}. "
            "Train on one run's at a time, or name their run with --run."
        )
    if not paths or not os.path.isdir(paths[0]):
        where = f", which was at {paths[0]}" if paths else ""
        raise InputError(f"Cannot find the run of {', '.join(sheets)}{where}. Name it with --run.")
    return paths[0]


def _rejoined(sheets: dict[str, pd.DataFrame], run: Run) -> pd.DataFrame:
    """The whole blocks that `sheets` come from, labelled as they say. A post that has no row is unknown."""
    labels = {name: _labels(sheet, name) for name, sheet in sheets.items()}
    every = pd.concat(labels.values())
    wanted = set(every[ROW].str.extract(r"^p([0-9]+)-")[0].dropna())
    blocks = {
        part: run.store.table(part_name(POSTS, part)) for part in run.parts.values() if str(part) in wanted
    }
    keys = pd.concat([pd.Series(dtype="str"), *(_row_keys(posts, part) for part, posts in blocks.items())])
    for name, table in labels.items():
        problem = f"is no post of {run.path}. Leave that column as it was exported, or give the right --run."
        refuse_rows(~table[ROW].isin(keys), table[ROW], problem, name)
    every = every.dropna().drop_duplicates()
    if every.empty:
        raise InputError(f"No row of {', '.join(sheets)} has an event. Fill in that column.")
    if len(twice := every[ROW][every[ROW].duplicated()]):
        first, second = map(quoted, every.event[every[ROW] == twice.iloc[0]].iloc[:2])
        raise InputError(f"The row {twice.iloc[0]} is given twice, as {first} and as {second}. Keep one.")
    posts = pd.concat(blocks.values(), ignore_index=True)
    # A run's ids need only be distinct within a block, and its row keys always are.
    return posts.assign(id=keys.array, event=keys.map(every.set_index(ROW).event).array)


def _labels(sheet: pd.DataFrame, name: str) -> pd.DataFrame:
    if any(list(sheet.columns).count(column) != 1 for column in ("event", ROW)):
        raise InputError(f"{name} needs one `event` and one `{ROW}` column, as it was exported.")
    keys = as_strings(sheet[ROW], source=name).str.lower()
    # Spreadsheets capitalise what is typed, and show numbers as their locale does.
    events = as_strings(sheet.event, source=name).str.lower().str.lstrip("'")
    events = events.mask(events.str.fullmatch(r"[-–] ?1([.,]0*)?|\(1([.,]0*)?\)"), NO_EVENT)
    problem = f"has no {ROW}, so its post cannot be found. Remove the row, or restore that cell."
    refuse_rows(keys.isna() & events.notna(), events, problem, name)
    return pd.DataFrame({ROW: keys, "event": events})[keys.notna()]
