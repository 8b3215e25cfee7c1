"""A user's own table, written back so that a spreadsheet neither runs nor changes its cells."""

import io
import json
import re
from typing import Any

import numpy as np
import pandas as pd

from hmg.pipeline.writers.sheets import SIGNS, guarded

_UNSEEN = "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]"  # Terminals act on these, and XML forbids them.
_SAFE_NUMBER = (
    r"-?(0|[1-9][0-9]{0,10})(\.[0-9]+)?"  # A spreadsheet rounds a longer one, and drops leading zeros.
)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """An apostrophe precedes whatever a spreadsheet would run as a formula, or round as a number."""

    def cells(values: pd.Series) -> pd.Series:
        texts = _texts(values)
        is_digits = texts.str.fullmatch(r"-?[0-9]+(\.0)?|[0-9]+[eE][0-9]+")
        safe = guarded(texts).mask(is_digits, "'" + texts).mask(texts.str.fullmatch(_SAFE_NUMBER), texts)
        return safe.str.replace(f'([\t\r\n][" ]*)({SIGNS}[^) ])', r"\1'\2", regex=True)

    body = pd.DataFrame({at: cells(values) for at, (_, values) in enumerate(table.items())})
    header = cells(pd.Series(table.columns, dtype=object)).tolist()
    return body.to_csv(index=False, header=header, lineterminator="\r\n").encode("utf-8-sig")


def workbook_bytes(table: pd.DataFrame) -> bytes:
    """Each cell is marked as a number or as text, so nothing needs an apostrophe."""
    import openpyxl  # Deferred: few runs need it, and it takes a while.
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("posts")

    def cell(text: str) -> Any:
        if not text or (len(text) < 16 and re.fullmatch(_SAFE_NUMBER, text)):
            return float(text) if text else None
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"
        return made

    sheet.append([cell(name) for name in _texts(pd.Series(table.columns, dtype=object))])
    for row in zip(*(_texts(values).tolist() for _, values in table.items())):
        sheet.append([cell(text) for text in row])
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def _texts(values: pd.Series) -> pd.Series:
    if not isinstance(values.dtype, pd.StringDtype):
        values = pd.Series([_text(value) for value in values.tolist()], values.index, "str")
    return values.fillna("").str.replace(_UNSEEN, " ", regex=True)


def _text(value: Any) -> str:
    if isinstance(value, dict | list | tuple | np.ndarray):
        value = json.dumps(
            value.tolist() if isinstance(value, np.ndarray) else value, ensure_ascii=False, default=str
        )
    return "" if pd.isna(value) else str(value).encode(errors="replace").decode()
