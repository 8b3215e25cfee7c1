"""Bytes as text."""

import codecs
import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

from hmg.errors import InputError
from hmg.pipeline.readers.read_log import ReadLog, ReadOptions

_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


class _Borrowed(io.TextIOWrapper):
    def __del__(self) -> None:
        """Whoever opened the stream closes it."""


def as_text(stream: IO[bytes], options: ReadOptions) -> io.TextIOWrapper:
    """The one place where input is decoded: as its byte-order mark says, or else --encoding, or UTF-8."""
    head = stream.peek(3)  # type: ignore[attr-defined]
    encoding = _MARKS.get(head[:3]) or _MARKS.get(head[:2]) or options.encoding or "utf-8"
    return _Borrowed(stream, encoding, options.errors, newline="")


def start_of(head: bytes, encoding: str | None = None) -> str:
    """The first bytes of a file that may not be text at all."""
    return as_text(
        io.BufferedReader(io.BytesIO(head)), ReadOptions(encoding=encoding, errors="replace")
    ).read()


def lines_of(text: io.TextIOWrapper, account: ReadLog, limit: int) -> Iterator[str]:
    """The lines of a file, in pieces of at most `limit`. One that breaks off keeps its whole lines."""
    return pieces_of(text, account, partial(text.readline, limit))


def pieces_of(text: io.TextIOWrapper, account: ReadLog, read: Callable[[], str]) -> Iterator[str]:
    number = 0
    try:
        for number, piece in enumerate(iter(read, ""), 1):
            if number == 1 and "\0" in piece[:16]:
                raise UnicodeError
            yield piece
    except (EOFError, UnicodeError) as error:
        if isinstance(error, EOFError) or getattr(error, "reason", "") in (
            "unexpected end of data",
            "truncated data",
        ):
            account.reject(number + 1, "the file breaks off here. Copy or download it again.")
            return
        raise InputError(
            f"{account.name} is not {text.encoding.upper().removesuffix('-SIG')} text. Name its encoding, "
            "like --encoding cp1252, or save it as UTF-8 (in Excel, 'CSV UTF-8')."
        ) from None
