"""Excel workbooks."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from hmg.errors import InputError, quoted
from hmg.pipeline.readers.collecting import Table
from hmg.pipeline.readers.headers import (
    MAX_TITLE_LINES,
    Sheet,
    find_header,
    known_fields,
    numbered,
    posts_above,
    tables_of,
)
from hmg.pipeline.readers.read_log import ReadLog, log

MAX_ROWS = 2**20  # Excel's own limit.


def read_workbook(stream: IO[bytes], account: ReadLog) -> Iterator[Table]:
    def tables(number: int, sheet: Sheet) -> Iterator[Table]:
        return (table._replace(sheet=number) for table in tables_of(sheet, account))

    return iter(use_sheets(stream, account, tables))


def use_sheets[Made](
    stream: IO[bytes], account: ReadLog, use: Callable[[int, Sheet], Iterable[Made]]
) -> list[Made]:
    """What `use` makes of the visible sheets that have a text column, or else of the one with most words."""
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
            chosen = chosen or sorted(filled, key=lambda sheet: -len(str(tops[sheet])))[:1]
            made = [
                each
                for at, sheet in enumerate(chosen)
                for each in use(at, _sheet(sheet, tops[sheet], account))
            ]
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part causes.
        raise InputError(
            f"Cannot read {account.name} as a workbook: {quoted(error, 200)}. Save it again as .xlsx or CSV."
        ) from None
    if len(book.worksheets) > 1:
        log.info("Sheets read from %s: %s.", account.name, ", ".join(quoted(sheet.title) for sheet in chosen))
    return made


def _sheet(sheet: Any, top: list[list[str]], account: ReadLog) -> Sheet:
    at = find_header(top, account)
    header = numbered(max(map(len, top))) if at is None else [name.strip() for name in top[at]]
    start, width = 0 if at is None else at + 1, len(header)
    rows = chain(
        posts_above(top, at or 0, account), enumerate(islice(_rows(sheet), start, MAX_ROWS), start + 1)
    )
    # A cell beside the table is a note: unlike in CSV, it has moved no other.
    return Sheet(header, ((line, (row + [""] * width)[:width]) for line, row in rows))


def _rows(sheet: Any) -> Iterator[list[str]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs state them wrongly.
    for row in sheet.iter_rows(values_only=True):
        yield ["" if cell is None else unescape(str(cell)) for cell in row]
