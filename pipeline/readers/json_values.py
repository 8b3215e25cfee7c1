"""JSON Lines, JSON arrays and indented objects, one value at a time."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

import orjson

from hmg.errors import InputError
from hmg.pipeline.readers.collecting import Table, from_records
from hmg.pipeline.readers.lines import lines_of
from hmg.pipeline.readers.read_log import MAX_RECORD_CHARACTERS, ReadLog

_PIECE = 2**18
_GAP = re.compile(r"[\s,\ufeff\x1e]*")
_ARRAY = re.compile(r"\[\s*(?:[{\]]|\Z)")
_BREAK = re.compile(r"\r\n?|\n")
_decode = json.JSONDecoder().raw_decode


def read_json(stream: IO[bytes], account: ReadLog) -> Iterator[Table]:
    return from_records(_Scanner(lines_of(stream, account, _PIECE), account).values(), account)


def _quickly(line: str) -> dict[str, Any] | None:
    """Nearly always a line is one object, which orjson reads faster. But it rounds an id over 64 bits."""
    try:
        value = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    return None if isinstance(value.get("id"), float) else value


class _Scanner:
    """`text[at:]` has been taken from `pieces` and not used yet. It starts on `line`."""

    def __init__(self, pieces: Iterator[str], account: ReadLog) -> None:
        self.pieces, self.account = pieces, account
        self.text, self.at, self.line, self.in_array = "", 0, 1, False
        self.indent: str | None = ""  # What is before `at` on its line, if that is only space.

    def values(self) -> Iterator[tuple[int, Any]]:
        for piece in self.pieces:
            if piece[0] == "{" and piece[-1] == "\n" and not self.in_array and (value := _quickly(piece)):
                yield self.line, value
                self.line, self.indent = self.line + 1, ""
                continue
            self.text, self.at = _BREAK.sub("\n", piece), 0
            yield from self._scan()
        if self.in_array:
            self.account.reject(self.line, "the file ends before its closing ]. Copy or download it again.")

    def _scan(self) -> Iterator[tuple[int, Any]]:
        while True:
            self._move(_GAP.match(self.text, self.at).end())  # type: ignore[union-attr]
            if self.at == len(self.text):
                return
            if _ARRAY.match(self.text, self.at) or (self.in_array and self.text[self.at] == "]"):
                self.in_array = self.text[self.at] == "["
                self._move(self.at + 1)
                continue
            try:
                value, end = _decode(self.text, self.at)
            except json.JSONDecodeError as error:
                is_cut = error.pos >= len(self.text) - 10 or error.msg.startswith("Unterminated")
                if not (is_cut and self._extend()):
                    self._skip(error.msg.removesuffix(" at"), error.pos, is_cut)
            except (RecursionError, ValueError):
                self._skip("nested too deeply, or a number too long", self.at, False)
            else:
                if isinstance(value, dict | list) or self.in_array:
                    yield from ((self.line, item) for item in (value if isinstance(value, list) else [value]))
                    self._move(end)
                else:
                    self._skip("expected an object", self.at, False)

    def _move(self, to: int) -> None:
        passed = self.text[self.at : to]
        self.line, self.at = self.line + passed.count("\n"), to
        _, newline, tail = passed.rpartition("\n")
        before = "" if newline else self.indent
        self.indent = None if before is None or tail.strip() or len(before) > 1000 else before + tail

    def _extend(self) -> bool:
        """Double what is at hand, if the file has more."""
        parts, size, more = [self.text[self.at :]], len(self.text) - self.at, 0
        if size > MAX_RECORD_CHARACTERS:
            raise self.account.too_long(self.line)
        while more <= min(size, MAX_RECORD_CHARACTERS - size) and (piece := next(self.pieces, "")):
            parts.append(_BREAK.sub("\n", piece))
            more += len(piece)
        if more:
            self.text, self.at = "".join(parts), 0
        return more > 0

    def _skip(self, problem: str, position: int, is_cut: bool) -> None:
        """Reject a broken record: its line or, if it is indented JSON, all up to the next one."""
        reason = f"is not valid JSON ({problem})."
        if self.indent is None and self.in_array and not is_cut and self.text[position] != "\n":
            # The rest of the line may be thousands of posts, and there is no telling where the next starts.
            raise InputError(f"Line {self.line} of {self.account.name} {reason}")
        is_indented = self.indent is not None and re.compile(r"\{ *\n *\"").match(self.text, self.at)
        stop = re.compile(rf"\n(?=[ \t]{{0,{len(self.indent or '')}}}[][{{])" if is_indented else "\n")
        while not (found := stop.search(self.text, self.at)) and self._extend():
            pass
        end = found.end() if found else len(self.text)
        self.account.reject(self.line, reason, self.text[self.at : end])
        self.in_array = self.in_array and self.indent is not None and end < len(self.text) + bool(found)
        self._move(end)
