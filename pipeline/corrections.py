"""Export a block for correction in a spreadsheet, and train on what comes back.

Only the `hmg_row`, `hmg_run` and `event` cells are read back. A spreadsheet may do what it likes to the rest.
"""

import codecs
import os
import re
import tempfile
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd

from hmg.blocks import Key
from hmg.cells import as_strings
from hmg.columns import header_key
from hmg.errors import InputError
from hmg.lists import flatten
from hmg.pipeline.listing import list_events, opened
from hmg.pipeline.naming import joined
from hmg.pipeline.readers.account import ReadOptions
from hmg.pipeline.reading import Reader
from hmg.pipeline.run import POSTS, Run
from hmg.pipeline.settings import PRETRAINED
from hmg.pipeline.sheets import write_sheet
from hmg.pipeline.sources import Inputs, Location
from hmg.posts import NO_EVENT
from hmg.store import part_name, writing
from hmg.times import quoted, refuse_rows

ROW, RUN = "hmg_row", "hmg_run"
_PEEK_BYTES = 8192
_READING_OPTIONS = ("columns", "encoding", "date_order")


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
    key = list(keys.values())[-1] if block is None else keys[str(block)]
    posts = next(run.posts(["text", "tags", "created_at", "author"], [key]))
    events = list_events(run, blocks=[key]).set_index("event")
    table = pd.DataFrame(
        {
            "event": posts.event.fillna(NO_EVENT),
            "event_name": posts.event.map(events["name"]).astype("str"),
            "text": posts.text.mask(posts.text == "", joined(*flatten(posts.tags), len(posts), ", ")),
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


def train(inputs: Inputs, output: Location, *, run: Location | None = None, **options: Any) -> Any:
    """Train a model, and save it in the folder `output`. See `pipeline.training.train` for the `options`.

    `inputs` are labelled posts, or corrected blocks from `export_block`. Those take their posts and settings
    from their run, or from `run` if it has moved, and by default go on from its model.
    """
    from hmg.pipeline import training  # Deferred, since exporting needs no torch.

    sheets = _sheets(inputs, options.get("encoding"))
    if not sheets:
        if run is not None:
            raise InputError(f"--run is for blocks from `hmg export`, and the input has no {ROW} column.")
        return training.train(inputs, output, **options)
    if all(sheet.empty for sheet in sheets.values()):
        raise InputError(f"There are no rows in {', '.join(sheets)}. Export the block again.")
    if options.get("labels") is not None:
        raise InputError("A corrected block has its own labels. Leave out --labels.")
    source = Run(str(run) if run else _run_of(sheets))
    given = {name: value for name, value in options.items() if value is not None}
    kept = {name: source.settings[name] for name in ("lang", *PRETRAINED)}
    options = kept | {name: value for name, value in given.items() if name not in _READING_OPTIONS}
    posts = rejoined(sheets, source)
    with tempfile.TemporaryDirectory() as folder:
        if not {"model", "preset"} & given.keys():
            options["model"] = _model_of(source, Path(folder), options.get("encoder"))
        return training.train(posts, output, **options)


def _sheets(inputs: Inputs, encoding: str | None) -> dict[str, pd.DataFrame]:
    """The inputs by name, if they are exported blocks."""
    if isinstance(inputs, pd.DataFrame):
        return {"the corrections": _named(inputs)} if ROW in _named(inputs) else {}
    paths = {Path(path) for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)}
    sheets = {str(path): sheet for path in sorted(paths) if ROW in (sheet := _sheet(path, encoding))}
    if sheets and len(sheets) < len(paths):
        raise InputError(
            f"{min(sheets)} is a corrected block, and other inputs are not. Train on them one after the "
            "other, passing the first result as --model."
        )
    return sheets


def _sheet(path: Path, encoding: str | None) -> pd.DataFrame:
    """The table of a file that may be an exported block. Of other text files, only the start is read."""

    def read(encoding: str | None) -> pd.DataFrame:
        return _named(Reader(ReadOptions(encoding=encoding, all_columns=True)).table(path))

    with suppress(OSError):  # Training will say what is wrong with the file.
        if path.suffix.lower() == ".xlsx":
            with suppress(InputError):
                return read(None)
        elif path.is_file():
            with path.open("rb") as file:
                head = file.read(_PEEK_BYTES)
            if re.search(rb"(?i)\bhmg[ _-]?row\b", head.replace(b"\0", b"")):
                if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                    return read("utf-16")
                with suppress(InputError):
                    return read(encoding)
                # Excel saves in a local code page. What is read back is ASCII or a label, so any will do.
                return read(encoding or "latin-1")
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


def rejoined(sheets: dict[str, pd.DataFrame], run: Run) -> pd.DataFrame:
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


def _model_of(run: Run, folder: Path, encoder: Any) -> Path:
    """Put the model that `run` uses into `folder`."""
    from hmg.pipeline.appending import model_name
    from hmg.pipeline.model import Model

    number = run.store.manifest["model"]
    model = Model.read(run.store, run.store.manifest["models"][number], model_name(number), encoder)
    with writing(folder, "model") as writer:
        writer.commit({"model": model.put(writer)})
    return folder
