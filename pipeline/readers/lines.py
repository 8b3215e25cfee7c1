"""Bytes as lines of text."""

import io
from collections.abc import Iterator
from typing import IO

from hmg.errors import InputError
from hmg.pipeline.readers.read_log import ReadLog


def lines_of(stream: IO[bytes], account: ReadLog, limit: int) -> Iterator[str]:
    """The lines of a file, in pieces of at most `limit`. One that breaks off keeps its whole lines."""
    encoding, number = account.options.encoding or "utf-8", 1
    text = io.TextIOWrapper(stream, encoding, account.options.errors, newline="")
    wrong = InputError(
        f"{account.name} is not {encoding.upper()} text. Name its encoding, like --encoding cp1252 or "
        "--encoding utf-16, or save it as UTF-8 (in Excel, 'CSV UTF-8')."
    )
    try:
        line = text.readline(limit).removeprefix("\ufeff")
        if "\0" in line[:16]:  # UTF-16, even behind a byte-order mark that `errors` has escaped.
            raise wrong
        while line:
            yield line
            number += line[-1] in "\r\n"
            line = text.readline(limit)
    except (EOFError, UnicodeError) as error:
        if isinstance(error, UnicodeError) and getattr(error, "reason", "") != "unexpected end of data":
            raise wrong from None
        account.reject(number, "the file breaks off here. Copy or download it again.")
