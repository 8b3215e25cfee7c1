"""The rows of an input as they stand, with every column, to be written back."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from hmg.errors import InputError
from hmg.pipeline.readers.delimited import delimited_sheet
from hmg.pipeline.readers.envelopes import unwrap
from hmg.pipeline.readers.headers import Sheet
from hmg.pipeline.readers.json_values import json_values
from hmg.pipeline.readers.opening import Opened, files_in, open_all, seekable
from hmg.pipeline.readers.parquet import flat_frame
from hmg.pipeline.readers.read_log import Place, ReadLog, ReadOptions
from hmg.pipeline.readers.workbooks import use_sheets

_NO_TABLE = "so it cannot be annotated. Join the run's assignments.parquet to your data on `id`."


def own_rows(path: Path, options: ReadOptions) -> Iterator[tuple[Place, pd.DataFrame]]:
    """Each table behind `path`, indexed by line. `options` must ask for all columns."""
    files = files_in(path) if path.is_dir() else [path]
    is_parts = path.is_dir() and all(file.suffix in (".parquet", ".pq") for file in files)
    tables = (
        (Place(opened.name, sheet), table)
        for file in files
        for opened in open_all(file)
        for sheet, table in enumerate(_tables(opened, ReadLog(opened.name, options)))
    )
    if is_parts:
        yield Place(str(path), 0), numbered_rows(pd.concat([table for _, table in tables]))
    else:
        yield from tables


def _tables(opened: Opened, account: ReadLog) -> list[pd.DataFrame]:
    if opened.kind == "delimited":
        return [_of_sheet(delimited_sheet(opened.stream, account))]
    if opened.kind == "workbook":
        return use_sheets(opened.stream, account, lambda _, sheet: [_of_sheet(sheet)])
    if opened.kind == "json":
        return [of_records(json_values(opened.stream, account), opened.name)]
    if opened.kind == "parquet":
        with seekable(opened.stream) as file:
            return [numbered_rows(flat_frame(pq.ParquetFile(file, pre_buffer=False).read(use_threads=False)))]
    raise InputError(f"{opened.name} is not a table, {_NO_TABLE}")


def numbered_rows(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _of_sheet(sheet: Sheet) -> pd.DataFrame:
    """The surplus cells of a row that is too wide stay in its last column."""
    last = len(sheet.header) - 1
    rows = {
        line: [*row[:last], ",".join(row[last:])] if len(row) > last else row + [""] * (last + 1 - len(row))
        for line, row in sheet.rows
    }
    return pd.DataFrame(list(rows.values()), list(rows), sheet.header, object)


def of_records(records: Iterator[tuple[int, Any]], source: str) -> pd.DataFrame:
    rows: dict[int, dict[str, Any]] = {}
    for line, record in records:
        if line in rows or len(list(unwrap(record))) > 1:
            raise InputError(f"{source} holds pages or threads of posts, and no table, {_NO_TABLE}")
        rows[line] = record if isinstance(record, dict) else {}
    return pd.DataFrame(list(rows.values()), list(rows), dtype=object)
