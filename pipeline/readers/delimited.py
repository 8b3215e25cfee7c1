"""CSV and TSV."""

import csv
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

from hmg.errors import InputError
from hmg.pipeline.readers.collecting import Table
from hmg.pipeline.readers.headers import (
    FIX,
    MAX_TITLE_LINES,
    Sheet,
    find_header,
    known_fields,
    numbered,
    posts_above,
    tables_of,
)
from hmg.pipeline.readers.lines import as_text, lines_of
from hmg.pipeline.readers.read_log import MAX_RECORD_CHARACTERS, ReadLog

MAX_ROW_CHARACTERS = 1_000_000  # Also how far an unclosed quote is followed.
_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\x1f"  # Stands in for the separator of a file that has none.


def read_delimited(stream: IO[bytes], account: ReadLog) -> Iterator[Table]:
    return tables_of(delimited_sheet(stream, account), account)


def delimited_sheet(stream: IO[bytes], account: ReadLog) -> Sheet:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    lines = lines_of(as_text(stream, account.options), account, MAX_RECORD_CHARACTERS)
    top = [_whole(line, number, account) for number, line in enumerate(islice(lines, MAX_TITLE_LINES), 1)]
    if not "".join(top).strip():
        return Sheet([], iter(()))
    delimiter = _delimiter(top, account)
    cells = [_cells(line, delimiter) for line in top]
    at = find_header(cells, account)
    if at is None:
        rows = _rows(chain(top, lines), 1, delimiter, False, account, _usual_width(top, delimiter)[0] - 1)
        return Sheet(numbered(_usual_width(top, delimiter)[0]), rows)
    delimiter = delimiter if len(cells[at]) > 1 else _ONE_COLUMN
    rows = _rows(chain(top[at:], lines), at + 1, delimiter, f"{delimiter} " in top[at], account)
    header = [name.strip() for name in next(rows, (0, []))[1]]
    return Sheet(header, chain(posts_above(cells, at, account), rows))


def _whole(line: str, number: int, account: ReadLog) -> str:
    if len(line) >= MAX_RECORD_CHARACTERS - 1:
        raise account.too_long(number)
    return line


def _cells(line: str, delimiter: str) -> list[str]:
    row = next(csv.reader([line[:MAX_ROW_CHARACTERS]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in row]


def _delimiter(top: list[str], account: ReadLog) -> str:
    """The one that gives a line several known names, or else that gives most rows the same width."""

    def merit(delimiter: str) -> tuple[int, bool, bool, int]:
        rows = (_cells(line, delimiter) for line in top if delimiter in line)
        known = max((len(known_fields(row, account)) for row in rows), default=0)
        width, share = _usual_width(top, delimiter)
        # In sentences a space follows each comma.
        is_table = (
            width > 1
            and share > 0.5
            and not all(line.count(f"{delimiter} ") == line.count(delimiter) for line in top)
        )
        is_headed = delimiter in top[0] and bool(known_fields(_cells(top[0], delimiter), account))
        return known if known > 1 else 0, is_table or is_headed, is_table and share > 0.9, width

    best = max(_DELIMITERS, key=merit)
    has_name = any(
        known_fields(row, account)
        for line in top
        if len(row := _cells(line, best)) > 1 and max(map(len, row)) < 40
    )
    return best if any(merit(best)[:2]) or has_name else _ONE_COLUMN


def _usual_width(top: list[str], delimiter: str) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows with it."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        widths.update(len(row) for row in csv.reader(top, delimiter=delimiter) if row)
    width, count = max(widths.items(), key=lambda each: each[::-1], default=(1, 0))
    return width, count / max(widths.total(), 1)


def _rows(
    lines: Iterator[str], number: int, delimiter: str, spaced: bool, account: ReadLog, separators: int = -1
) -> Iterator[tuple[int, list[str]]]:
    """Rows with the lines they start on. The lines that an unclosed quote swallowed are read again."""
    taken: list[str] = []
    again: deque[str] = deque()
    may_lack_quoting = delimiter in ("\t", _ONE_COLUMN)

    def feed() -> Iterator[str]:
        size = 0
        while line := again.popleft() if again else next(lines, ""):
            size = len(line) + (size if taken else 0)
            taken.append(line)
            if size > MAX_ROW_CHARACTERS:
                _whole(line, number + len(taken) - 1, account)
                raise csv.Error("The row is too long.")
            yield line

    while True:
        try:
            for row in csv.reader(feed(), delimiter=delimiter, skipinitialspace=spaced, strict=True):
                if (
                    len(taken) > 1
                    and delimiter == "\t"
                    and all(t.count("\t") == separators > 0 for t in taken)
                ):
                    raise csv.Error("Each line is a whole row, so its quotes are part of the text.")
                separators = len(row) - 1 if separators < 0 else separators
                yield number, row
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            first = taken[0].rstrip("\r\n")
            if len(taken[0]) > MAX_ROW_CHARACTERS:
                account.reject(number, f"is over {MAX_ROW_CHARACTERS:,} characters long.")
            elif may_lack_quoting and first.count(delimiter) == separators:
                yield number, first.split(delimiter)
            else:
                account.reject(number, f"has a stray or unclosed quote. {FIX}")
                if account.options.all_columns and separators >= 0:
                    yield number, first.split(delimiter)
            if separators < 0:
                raise InputError(f"The header cannot be read. {account.first_reject()}") from None
            again.extendleft(reversed(taken[1:]))
            number += 1
            taken.clear()
