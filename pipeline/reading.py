"""Read posts and labels from Parquet, CSV, TSV and JSON files."""

import csv
import io
import json
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from hmg.errors import InputError
from hmg.posts import (
    ALIASES,
    COLUMNS,
    MAX_TEXT_CHARACTERS,
    as_blocks,
    clean_posts,
    drop_repeats,
    header_key,
    name_columns,
)
from hmg.times import quoted

_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")
_PARQUET = (".parquet", ".pq")
_JSON = (".json", ".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv", ".tab", ".txt")
_HEADER_KEYS = {header_key(name) for name in [*COLUMNS, *" ".join(ALIASES.values()).split()]}
_MAX_TITLE_LINES = 20
_SPACE = re.compile(r"\s*")


def read_posts(paths: Sequence[Path], *, timezone: str = "UTC", labels: bool = True) -> pd.DataFrame:
    """The clean posts of all files, known columns only. Without `labels`, `event` is all NA."""
    parts: dict[str, pd.DataFrame] = {}
    for path in paths:
        table = read_table(path)
        if not labels and "event" in table:
            table = table.assign(event=None)  # Not dropped, or an alias would take its place.
        posts = clean_posts(table, timezone=timezone, source=_name(path))
        if len(posts):
            parts[_name(path)] = posts[[name for name in COLUMNS if name in posts]]
    if len(parts) <= 1:
        return next(iter(parts.values())) if parts else clean_posts(pd.DataFrame(), timezone=timezone)

    blocked = {"block" in part: name for name, part in parts.items()}
    if len(blocked) == 2:
        raise InputError(
            f"There is a block column in {blocked[True]} but not in {blocked[False]}. "
            "Give it to every file or to none."
        )
    posts = pd.concat(parts.values(), ignore_index=True)
    if "block" in posts:
        posts["block"] = as_blocks(posts["block"])
    names = list(parts)
    return drop_repeats(posts, source=" and ".join(names) if len(names) == 2 else f"the {len(names)} files")


def read_table(path: Path) -> pd.DataFrame:
    """The rows of a file, with the known columns under their standard names and no value converted.

    CSV cells are strings, "" when blank. JSON values are Python objects. An empty file has no columns.
    """
    path = Path(path)
    name, suffix = _name(path), (Path(path.stem) if path.suffix in _COMPRESSED else path).suffix.lower()
    try:
        if not path.exists():
            raise InputError(f"There is no file {name}. Check the path.")
        if path.is_file() and path.stat().st_size == 0:
            return pd.DataFrame()
        if path.is_dir() or suffix in _PARQUET:
            table = _read_parquet(path)
        elif suffix in _JSON + _DELIMITED:
            with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig", newline="") as file:
                table = _read_json(file.read(), name) if suffix in _JSON else _read_delimited([*file], name)
        else:
            raise InputError(
                f"Cannot tell how to read {name}. Save the posts as .csv, .tsv, .jsonl, .json or .parquet; "
                f"text files may be compressed as {', '.join(_COMPRESSED)}."
            )
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8 (in Excel, 'CSV UTF-8').") from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"Cannot read {name}: {quoted(error, 300)}. Check that it is complete and is what its name says."
        ) from None
    return name_columns(table, name)


def _name(path: Path) -> str:
    return str(path) if str(path).isprintable() else repr(str(path))


def _read_parquet(path: Path) -> pd.DataFrame:
    dataset = ds.dataset(path, format="parquet", partitioning="hive")
    if not dataset.files:
        raise InputError(f"The folder {_name(path)} holds no Parquet files. Name the files of posts instead.")
    if path.is_dir():  # Arrow would keep only the columns of the first part.
        schemas = [dataset.schema, *(part.physical_schema for part in dataset.get_fragments())]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        dataset = ds.dataset(path, format="parquet", partitioning="hive", schema=schema)
    return dataset.to_table().to_pandas(ignore_metadata=True, types_mapper=_exact_dtype)


def _exact_dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    """By default, pandas turns integers into floats when one is null."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or pa.types.is_nested(kind) else None


def _read_json(text: str, name: str) -> pd.DataFrame:
    """Objects, or arrays of objects, one after another: this covers JSON Lines and a JSON array."""
    decode = json.JSONDecoder().raw_decode
    records, end = [], 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = decode(text, start)
            items = value if isinstance(value, list) else [value]
            if not all(isinstance(item, dict) for item in items):
                raise ValueError("expected an object")
        except (ValueError, RecursionError) as error:
            position = start if text[start] != "[" else getattr(error, "pos", start)
            line = text.count("\n", 0, position) + 1
            raise InputError(
                f"Line {line} of {name} is not a post in JSON ({getattr(error, 'msg', error)}): "
                f'{quoted(text[position : position + 61])}. Write each post like {{"text": "..."}}.'
            ) from None
        records += items
    # Keys are matched one by one, since files joined from several exports spell them in several ways.
    spellings: dict[str, str] = {}
    found = dict.fromkeys(chain.from_iterable(records))
    keys = {key: spellings.setdefault(header_key(key), key) for key in found}
    if len(spellings) < len(keys):
        merged = [{keys[key]: value for key, value in record.items()} for record in records]
        records = merged if list(map(len, merged)) == list(map(len, records)) else records
    return pd.DataFrame(records, dtype=object)


def _read_delimited(lines: list[str], name: str, *, quotes: bool = True) -> pd.DataFrame:
    skipped, delimiter = _find_header(lines[:_MAX_TITLE_LINES])
    rows = csv.reader(
        lines[skipped:],
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=bool(lines) and f"{delimiter} " in lines[skipped],
        strict=True,
    )
    header: list[str] = []
    cells: list[str] = []
    line = skipped + 1
    fix = 'Put double quotes around any text that holds a separator, a line break or a quote (written "").'
    try:
        for row in rows:
            if not any(map(str.strip, row)) or (row == header and len(row) > 1):
                pass  # A blank row, or the header of the next of several files joined end to end.
            elif not header:
                header = row
            elif len(row) == len(header):
                cells += row
            elif len(row) >= _width(header) and _width(row) <= len(header):
                cells += (row + [""] * len(header))[: len(header)]
            else:
                raise InputError(
                    f"Line {line} of {name} has {len(row)} cell(s), but the header has {len(header)}: "
                    f"{quoted(delimiter.join(row))}. {fix}"
                )
            line = skipped + rows.line_num + 1
    except csv.Error as error:
        if delimiter == "\t" and quotes and "expected after" in str(error):  # Plain TSV has no quoting.
            return _read_delimited(lines, name, quotes=False)
        if "field limit" in str(error):
            problem = f"a cell over {MAX_TEXT_CHARACTERS:,} characters long. Shorten it, or close its quote."
        else:
            problem = f"a stray or unclosed quote. {fix}"
        raise InputError(f"Line {line} of {name} has {problem}") from None
    if header and not cells and not _HEADER_KEYS & set(map(header_key, header)):
        raise InputError(f"{name} has no header, only {quoted(header[0])}. Add a first line like 'id,text'.")
    columns = {i: pd.Series(cells[i :: len(header)], dtype="str") for i in range(len(header))}
    return pd.DataFrame(columns).set_axis(header, axis=1)


def _width(row: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0)


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The number of title lines above the header, and the separator that shows the most known names."""
    for number, line in enumerate(lines):
        splits = {d: [cell.strip().strip('"') for cell in line.split(d)] for d in ",\t;|"}
        known = {d: sum(header_key(cell) in _HEADER_KEYS for cell in cells) for d, cells in splits.items()}
        best = max(known, key=known.__getitem__)
        # Below a line of text, one known name could be a word in a post.
        if known[best] >= (2 if "".join(lines[:number]).strip() else 1):
            return number, best
    return 0, max(",\t;|", key="".join(lines[:1]).count)
