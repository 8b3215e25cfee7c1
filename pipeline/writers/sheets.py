"""Tables as CSV that a spreadsheet shows as text, or as JSON. Both are safe to print."""

import json
from pathlib import Path

import pandas as pd

from hmg.errors import InputError
from hmg.pipeline.writers.files import refuse_existing, replace_file
from hmg.posts import NO_EVENT

FORMATS = ("csv", "json")
_CONTROLS = "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]+"
SIGNS = "[-=+@＝＋－＠]"


def csv_text(table: pd.DataFrame) -> str:
    """A line per row. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    cells = {name: _cells(column) for name, column in table.items()}
    return pd.DataFrame(cells).to_csv(index=False, lineterminator="\n")


def _cells(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "M":
        return _times(column)
    if column.dtype.kind in "iufb":
        return column
    texts = (
        column.map(lambda items: ", ".join(map(str, items))) if column.dtype == object else column
    ).astype("str")
    return guarded(texts.str.replace(_CONTROLS, " ", regex=True).str.strip())


def guarded(texts: pd.Series) -> pd.Series:
    """With an apostrophe before what a spreadsheet would run as a formula."""
    texts = texts.mask(texts.str.match(f'["\\s]*{SIGNS}') & (texts != NO_EVENT), "'" + texts)
    # Where lists are written with semicolons, a spreadsheet starts a cell after each, in spite of quotes.
    return texts.str.replace(f';([" ]*{SIGNS}[^) ])', r";'\1", regex=True)


def _times(column: pd.Series) -> pd.Series:
    return column.dt.strftime("%Y-%m-%dT%H:%M:%SZ")


def json_text(table: pd.DataFrame) -> str:
    """An array of objects, in ASCII, so that the text is kept exactly and none of it acts on a terminal."""
    table = table.assign(**{name: _times(each) for name, each in table.items() if each.dtype.kind == "M"})
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    return "[" + ",".join(f"\n{json.dumps(record)}" for record in records) + "\n]\n"


def sheet_text(table: pd.DataFrame, form: str) -> str:
    return csv_text(table) if form == "csv" else json_text(table)


def write_sheet(table: pd.DataFrame, file: Path, form: str | None = None, *, overwrite: bool = False) -> None:
    """`form` is "csv" or "json"; by default the file's name tells."""
    form = form or file.suffix.lower().lstrip(".")
    if form not in FORMATS:
        raise InputError(f"Cannot tell how to write {file}. End its name in .csv or .json.")
    refuse_existing(file, overwrite=overwrite)
    # Without the mark, Excel does not take a file for UTF-8.
    replace_file(file, sheet_text(table, form).encode("utf-8-sig" if form == "csv" else "ascii"))
