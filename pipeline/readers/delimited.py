"""CSV and TSV, and the header of any sheet of cells."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO

from hmg.cleaning.columns import header_key
from hmg.errors import InputError, quoted
from hmg.pipeline.readers.collecting import Table, from_rows
from hmg.pipeline.readers.lines import lines_of
from hmg.pipeline.readers.read_log import MAX_RECORD_CHARACTERS, ReadLog

MAX_TITLE_LINES = 50
MAX_ROW_CHARACTERS = 1_000_000  # Also how far an unclosed quote is followed.
_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\x1f"  # Stands in for the separator of a file that has none.
_FIX = 'Put double quotes around any text that holds a separator, a line break or a quote (written "").'


def read_delimited(stream: IO[bytes], account: ReadLog) -> Iterator[Table]:
    lines = _whole(lines_of(stream, account, MAX_RECORD_CHARACTERS), account)
    top = list(islice(lines, MAX_TITLE_LINES))
    if not "".join(top).strip():
        return
    splits = [
        [[cell.strip().strip('"') for cell in line.split(d, 1000)] for d in _DELIMITERS] for line in top
    ]
    best = [max(ways, key=lambda cells: (len(known_fields(cells, account)), len(cells))) for ways in splits]
    at = find_header(best, account)
    delimiter = _DELIMITERS[splits[at].index(best[at])] if len(best[at]) > 1 else _ONE_COLUMN
    rows = _rows(chain(top[at:], lines), at + 1, delimiter, f"{delimiter} " in top[at], account)
    yield from below_header(rows, account)


def known_fields(cells: Sequence[str], account: ReadLog) -> set[str]:
    fields = account.options.fields
    return {fields[key] for cell in cells if len(cell) < 200 and (key := header_key(cell)) in fields}


def find_header(rows: Sequence[Sequence[str]], account: ReadLog) -> int:
    """Which of a sheet's first rows is the header. Those above it are titles, and count as not posts."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    known = {at: known_fields(rows[at], account) for at in filled}
    # One known name alone could be a title, or a word in a post.
    named = (at for at in filled if "text" in known[at])
    sure = (at for at in named if len(known[at]) > 1 or (at == filled[0] and sum(map(bool, rows[at])) > 1))
    header = next(sure, max(filled, key=lambda at: len(known[at]), default=0))
    account.others += sum(at < header for at in filled)
    return header


def below_header(rows: Iterator[tuple[int, list[str]]], account: ReadLog) -> Iterator[Table]:
    """The table of `rows`, of which the first is the header."""
    _, header = next(rows, (0, []))
    header = [name.strip() for name in header]
    if header:
        yield from from_rows(header, _fitted(rows, header, account), account)
    if header and not account.posts and not account.rejects and not known_fields(header, account):
        raise InputError(
            f"{account.name} has no header, only {quoted(header[0])}. Add a line like 'id,text'."
        )


def _fitted(
    rows: Iterator[tuple[int, list[str]]], header: list[str], account: ReadLog
) -> Iterator[tuple[int, list[str]]]:
    width = len(header)
    for line, row in rows:
        if not any(map(str.strip, row)):
            continue
        if (
            width > 1
            and row[1:2] == header[1:2]
            and list(map(header_key, row)) == list(map(header_key, header))
        ):
            account.others += 1  # The header of the next of several files joined end to end.
        elif len(row) == width:
            yield line, row
        elif len(row) >= _filled(header) and _filled(row) <= width:
            yield line, (row + [""] * width)[:width]
        else:
            account.reject(line, f"has {len(row)} cell(s), but the header has {width}. {_FIX}", ",".join(row))


def _filled(row: list[str]) -> int:
    """The number of cells up to the last that holds something."""
    return max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0)


def _whole(lines: Iterator[str], account: ReadLog) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) >= MAX_RECORD_CHARACTERS - 1:
            raise account.too_long(number)
        yield line


def _rows(
    lines: Iterator[str], number: int, delimiter: str, spaced: bool, account: ReadLog
) -> Iterator[tuple[int, list[str]]]:
    """Rows with the lines they start on. The lines that an unclosed quote swallowed are read again."""
    taken: list[str] = []
    again: deque[str] = deque()
    may_lack_quoting, separators = delimiter in ("\t", _ONE_COLUMN), -1

    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))

    def feed() -> Iterator[str]:
        size = 0
        while line := again.popleft() if again else next(lines, ""):
            size = len(line) + (size if taken else 0)
            taken.append(line)
            if size > MAX_ROW_CHARACTERS:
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
                account.reject(number, f"is over {MAX_ROW_CHARACTERS:,} characters long.", first)
            elif may_lack_quoting and first.count(delimiter) == separators:
                yield number, first.split(delimiter)
            else:
                account.reject(number, f"has a stray or unclosed quote. {_FIX}", first)
            if separators < 0:
                raise InputError(f"The header cannot be read. {account.first_reject()}") from None
            again.extendleft(reversed(taken[1:]))
            number += 1
            taken.clear()
