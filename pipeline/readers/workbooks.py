"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from hmg.errors import InputError, quoted
from hmg.pipeline.readers.collecting import Table
from hmg.pipeline.readers.delimited import MAX_TITLE_LINES, below_header, find_header, known_fields
from hmg.pipeline.readers.read_log import ReadLog, log

MAX_ROWS = 2**20  # Excel's own limit.


def read_workbook(stream: IO[bytes], account: ReadLog) -> Iterator[Table]:
    """The visible sheets that have a text column, or else the first that holds anything."""
    import openpyxl  # Deferred: few runs need it, and it takes a while.

    account.unit = "Row"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which are not read.
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            tops = {sheet: list(islice(_rows(sheet), MAX_TITLE_LINES)) for sheet in sheets}
            filled = [sheet for sheet in sheets if any(map(any, tops[sheet]))]
            chosen = [s for s in filled if any("text" in known_fields(row, account) for row in tops[s])]
            chosen = chosen or filled[:1]
            tables = [table for sheet in chosen for table in _sheet(sheet, tops[sheet], account)]
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part causes.
        raise InputError(
            f"Cannot read {account.name} as a workbook: {quoted(error, 200)}. Save it again as .xlsx or CSV."
        ) from None
    if len(book.worksheets) > 1:
        log.info("Sheets read from %s: %s.", account.name, ", ".join(quoted(sheet.title) for sheet in chosen))
    yield from tables


def _sheet(sheet: Any, top: list[list[str]], account: ReadLog) -> Iterator[Table]:
    at = find_header(top, account)
    width = len(top[at])  # A cell beside the table is a note: unlike in CSV, it has moved no other.
    rows = ((row + [""] * width)[:width] for row in islice(_rows(sheet), at, MAX_ROWS))
    return below_header(enumerate(rows, at + 1), account)


def _rows(sheet: Any) -> Iterator[list[str]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs state them wrongly.
    for row in sheet.iter_rows(values_only=True):
        yield ["" if cell is None else unescape(str(cell)) for cell in row]
