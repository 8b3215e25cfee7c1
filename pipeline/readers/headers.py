"""Find the header of a sheet of cells, if it has one, and the rows that belong under it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hmg.cleaning.columns import header_key
from hmg.cleaning.profiles import TIME_KINDS, kind_of_value
from hmg.errors import InputError, quoted
from hmg.pipeline.readers.collecting import Table, from_rows
from hmg.pipeline.readers.read_log import ReadLog

MAX_TITLE_LINES = 50
FIX = 'Put double quotes around any text that holds a separator, a line break or a quote (written "").'
_VALUES = {*TIME_KINDS, "number", "link"}  # No column has such a name.
Row = tuple[int, list[str]]  # With its line.


class Sheet(NamedTuple):
    header: list[str]  # Positions from 1, if the file has none.
    rows: Iterator[Row]  # Of any width.


def known_fields(cells: Sequence[str], account: ReadLog) -> set[str]:
    fields = account.options.fields
    keys = (header_key(cell) for cell in cells if len(cell) < 200 and not cell.isdecimal())
    return {fields[key] for key in keys if key in fields}


def find_header(rows: Sequence[Sequence[str]], account: ReadLog) -> int | None:
    """Which of a sheet's first rows is the header, if any is."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    known = {at: known_fields(rows[at], account) for at in filled}
    counts = {at: sum(map(bool, rows[at])) for at in filled}
    # One known name alone could be a title, or a word in a post.
    for at in filled:
        is_first = at == filled[0] and counts[at] > 1 and not any("text" in known[i] for i in filled[1:3])
        if "text" in known[at] and (len(known[at]) > 1 or is_first):
            return at
    usual = Counter(counts.values()).most_common(1)[0][0] if filled else 0
    wide = [at for at in filled if counts[at] >= 0.7 * usual or len(known[at]) > 1]
    kinds = {at: _kinds(rows[at]) for at in wide}
    names = [at for at in wide if _VALUES.isdisjoint(kinds[at]) or _is_numbered(rows[at])]
    if named := [at for at in names if known[at]]:
        return max(named, key=lambda at: len(known[at]))
    first_post = next((at for at in wide if at not in names), len(rows))
    above = [at for at in names if at < first_post and (first_post < len(rows) or "prose" not in kinds[at])]
    if first_post < len(rows):
        return max(reversed(above), key=counts.__getitem__, default=None)
    return above[0] if above and above[0] == wide[0] else None


def _kinds(row: Sequence[str]) -> list[str]:
    return [kind_of_value(cell.strip()) if cell else "" for cell in row]


def _is_numbered(row: Sequence[str]) -> bool:
    """As pandas names columns that have no names."""
    cells = [cell for cell in row if cell]
    return len(cells) > 1 and cells == list(map(str, range(len(cells))))


def posts_above(rows: Sequence[Sequence[str]], header: int, account: ReadLog) -> list[Row]:
    """The rows above the header that are like those below it, as after sorting. The others are titles."""
    if not header:
        return []
    below = [_kinds(row) for row in rows[header + 1 :]]
    posts = []
    for at, row in enumerate(rows[:header]):
        kinds = _kinds(row)
        if "prose" in kinds and not _VALUES.isdisjoint(kinds) and kinds in below:
            posts.append((at + 1, list(row)))
        else:
            account.others += any(row)
    return posts


def numbered(width: int) -> list[str]:
    return [str(at + 1) for at in range(width)]


def tables_of(sheet: Sheet, account: ReadLog) -> Iterator[Table]:
    header = sheet.header
    if header:
        yield from from_rows(header, _fitted(sheet.rows, header, account), account)
    if header and not account.posts and not account.rejects and not known_fields(header, account):
        raise InputError(f"{account.name} has no posts, only {quoted(header[0])}.")


def _fitted(rows: Iterable[Row], header: list[str], account: ReadLog) -> Iterator[Row]:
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
            account.reject(line, f"has {len(row)} cell(s), but the table has {width}. {FIX}")


def _filled(row: list[str]) -> int:
    """The number of cells up to the last that holds something."""
    return max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0)
