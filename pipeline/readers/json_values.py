"""JSON Lines, and JSON documents such as arrays, one value at a time."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import orjson

from hmg.pipeline.readers.collecting import Table, from_records
from hmg.pipeline.readers.json_documents import document_values
from hmg.pipeline.readers.lines import as_text, lines_of, pieces_of
from hmg.pipeline.readers.read_log import MAX_RECORD_CHARACTERS, ReadLog

SCRIPT = re.compile(r"window\.YTD\.(\w+)\.part\d+ *= *")  # How the files of X's archive start.
STREAM = re.compile(r"event: |data: |:\)|:thump")  # Server-sent events, as Mastodon streams them.
_PIECE, _BLOCK = 2**23, 2**16
_AROUND = " \t\r\n\ufeff\x1e"


def read_json(stream: IO[bytes], account: ReadLog) -> Iterator[Table]:
    values = json_values(stream, account)
    if account.includes:
        values = ((line, {"data": value, "includes": account.includes}) for line, value in values)
    return from_records(values, account)


def json_values(stream: IO[bytes], account: ReadLog) -> Iterator[tuple[int, Any]]:
    """Each record of a file, with its line or, in a document, its number."""
    text = as_text(stream, account.options)
    pieces, blocks = lines_of(text, account, _PIECE), pieces_of(text, account, partial(text.read, _BLOCK))
    top = list(islice(pieces, 3))
    if script := SCRIPT.match("".join(top[:1])):
        values = document_values(chain([top[0][script.end() :]], top[1:], blocks), account)
        is_deleted = script[1].startswith("deleted_tweet")
        return ((number, {"delete": value}) for number, value in values) if is_deleted else values
    if _is_lines(top):
        return _line_values(chain(top, pieces), account)
    return document_values(chain(top, blocks), account)


def _is_lines(top: list[str]) -> bool:
    """Whether the first line is a record, or is broken and followed by one. An array may have one a line."""
    lines = [line.strip(_AROUND) for line in top if line.strip(_AROUND)]
    if not lines or STREAM.match(lines[0]):
        return True
    if lines[0] == "[":
        lines = [line.removesuffix(",") for line in lines[1:2]]
    for line in lines:
        with suppress(ValueError, RecursionError):
            if isinstance(json.loads(line), dict) and (
                line is lines[0] or line is not lines[-1] or len(top) < 3
            ):
                return True
    return False


def _line_values(pieces: Iterator[str], account: ReadLog) -> Iterator[tuple[int, Any]]:
    event, in_array, number = "", False, 0
    for number, line in enumerate(pieces, 1):
        while len(line) % _PIECE == 0 and line[-1] not in "\r\n" and (more := next(pieces, "")):
            if len(line := line + more) > MAX_RECORD_CHARACTERS:
                raise account.too_long(number)
        if line[0] == "{" and (value := _quickly(line)):
            yield number, value
            continue
        line = line.strip(_AROUND + ",")
        if line in ("[", "]"):
            in_array = line == "["
        elif STREAM.match(line):
            field, _, content = line.partition(": ")
            event = content if field == "event" else event
            if field == "data":
                yield number, {"stream": [], "event": event, "payload": content}
        elif line:
            if in_array and line.endswith("}]") and line.startswith("{"):
                in_array, line = False, line[:-1]
            yield from ((number, value) for value in _slowly(line, number, account))
    if in_array:
        account.reject(number, "the file ends before its closing ]. Copy or download it again.")


def _quickly(line: str) -> dict[str, Any] | None:
    """Nearly always a line is one object, which orjson reads faster. But it rounds an id over 64 bits."""
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    return None if isinstance(value.get("id"), float) else value


def _slowly(line: str, number: int, account: ReadLog) -> Iterator[Any]:
    """Python's own parser also takes NaN, half an emoji, and one value after another."""
    at, decode = 0, json.JSONDecoder().raw_decode
    try:
        while at < len(line):
            value, at = decode(line, at)
            yield value
            at += len(re.match(r"[\s,]*", line[at : at + 100])[0])  # type: ignore[index]
    except json.JSONDecodeError as error:
        account.reject(number, f"is not valid JSON ({error.msg.removesuffix(' at')}).")
    except RecursionError, ValueError:
        account.reject(number, "is not valid JSON (nested too deeply, or a number too long).")
