"""JSON that is not written one record to a line, streamed by ijson."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import ijson
import numpy as np

from hmg.errors import InputError, quoted
from hmg.pipeline.readers.read_log import MAX_RECORD_CHARACTERS, ReadLog, log

MAX_DEPTH = 1000
_CHUNK = 2**16
_HEAD_CHUNKS = 16
_PAGE_RECORDS = 1000
# What Python writes and reads, but JSON does not allow: NaN, and half of an emoji.
_NAN = re.compile(rb'(?<!\\)(": ?)(?:NaN|-?Infinity)')
_ESCAPES = re.compile(rb"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")
_HALF = re.compile(rb"\\u[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]..\\u[dD])[c-fC-F])")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


class _TooLong(Exception):
    pass


class _Feed:
    """The file that ijson reads. It keeps the limits, which ijson would spend all memory to pass."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.chunks, self.depth, self.in_string = chunks, 0, False
        self.pending: list[bytes] = []  # Read since the last record.
        self.size, self.has_ended = 0, False

    def read(self, size: int) -> bytes:
        if not size:
            return b""
        if self.size > MAX_RECORD_CHARACTERS:
            raise _TooLong
        chunk = next(self.chunks, b"")
        self.pending.append(chunk)
        self.size, self.has_ended = self.size + len(chunk), not chunk
        parts = chunk.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE).split(b'"')
        brackets = np.frombuffer(b"".join(parts[self.in_string :: 2]), np.uint8)
        depths = self.depth + np.append(0, np.where(brackets & 2, 1, -1).cumsum())  # [ and { have that bit.
        self.depth, self.in_string = depths[-1], self.in_string == len(parts) % 2
        if depths.max() > MAX_DEPTH:
            raise ijson.JSONError("nested too deeply")
        return chunk

    def values(self, prefix: str) -> Iterator[Any]:
        for value in ijson.items(self, prefix, multiple_values=True):
            self.pending, self.size = [], 0
            yield value


def document_values(pieces: Iterator[str], account: ReadLog) -> Iterator[tuple[int, Any]]:
    """The items of an array, or objects one after another. A file that breaks off keeps its whole records."""
    account.unit, number = "Record", 0
    chunks = _chunks(pieces)
    try:
        start = next(chunks, b"")
        is_array, feed = start.lstrip().startswith(b"["), _Feed(chain([start], chunks))
        try:
            for number, value in enumerate(feed.values("item" if is_array else ""), 1):
                yield number, value
        except _TooLong:
            if is_array or number:
                raise
            feed = _Feed(chain(feed.pending, chunks))
            yield from ((1, page) for page in _pages(feed, account))
    except _TooLong:
        raise account.too_long(number + 1) from None
    except (ijson.JSONError, ValueError) as error:
        if not feed.has_ended:
            problem = quoted(str(error).partition("\n")[0].rpartition("error: ")[2].rstrip("."), 100)
            raise InputError(
                f"Record {number + 1} of {account.name} is not valid JSON ({problem}). Mend it, or write one "
                "post per line, so that a broken one costs only itself."
            ) from None
        account.reject(number + 1, "the file breaks off here. Copy or download it again.")


def _chunks(pieces: Iterator[str]) -> Iterator[bytes]:
    """Strict JSON in UTF-8, cut before commas, so that no escape or number is cut."""
    held: list[str] = []
    size = 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size > MAX_RECORD_CHARACTERS and "," not in piece:
            raise _TooLong
        if size >= _CHUNK and "," in piece:
            text, at = "".join(held), 0
            while (end := text.find(",", at + _CHUNK)) > 0 or (end := text.rfind(",", at + 1)) > 0:
                yield _strict(text[at:end])
                at = end
            held, size = [text[at:]], size - at
    if size:
        yield _strict(re.sub(r",\s*\]\s*\Z", "]", "".join(held)))  # Scripts put a comma after every item.


def _strict(text: str) -> bytes:
    data = text.encode()
    if b"NaN" in data or b"Infinity" in data:
        data = _NAN.sub(rb"\1null", data)
    if _HALF.search(data):
        data = _ESCAPES.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)
    return data


def _pages(feed: _Feed, account: ReadLog) -> Iterator[Any]:
    """An envelope too long to hold, many times over with a part of its long list in each."""
    head = list(islice(feed.chunks, _HEAD_CHUNKS))
    feed.chunks = chain(head, feed.chunks)
    builder, lists = ijson.ObjectBuilder(), []
    with suppress(ijson.IncompleteJSONError):
        for prefix, event, value in ijson.parse(b"".join(head)):
            builder.event(event, value)
            if event == "start_array":
                lists.append(prefix)
            elif event == "end_array":
                lists.pop()
    if not lists:
        raise _TooLong
    log.info("Of %s, which is too long to hold, only the list %s is read.", account.name, quoted(lists[0]))
    *outer, last = lists[0].split(".")
    holder = builder.value
    for key in outer:
        holder = holder[key]
    items = feed.values(f"{lists[0]}.item")
    while page := list(islice(items, _PAGE_RECORDS)):
        holder[last] = page
        yield builder.value
