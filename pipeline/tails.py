"""Cut growing inputs into pieces that can be read as files of their own."""

import csv
import json
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from hmg.errors import InputError
from hmg.pipeline.readers.opening import files_in, kind_by_name, shown
from hmg.pipeline.readers.read_log import MAX_RECORD_CHARACTERS

PIECE_BYTES = 32 * 2**20  # Read at a time, from all inputs together.
OPENING_RECORDS = 20
QUIET_SECONDS = 2  # After which a file that is not made of lines is taken to be whole.
LAST_LINE_SECONDS = 10  # After which a last line is read though it has no end.
_READ_BYTES = 2**16


@dataclass(frozen=True)
class Piece:
    path: Path
    records: bytes | None = None  # None stands for the whole file.
    opening: bytes = b""  # The first records of the input, which show how to read later ones.
    lines_before: int = 0  # In the input, before `records`.


class Tail:
    """The bytes of one input that have not been handed on."""

    def __init__(self, path: Path) -> None:
        self.path, self.rest, self.opening = path, b"", list[bytes]()
        self.lines, self.offset = 0, 0
        self.latest = b""  # The bytes just before `offset`.
        self.tried = b""  # The last line that was handed on without its end.

    @property
    def first_line(self) -> bytes:
        start = self.opening[0] if self.opening else self.rest
        return start.removeprefix(b"\xef\xbb\xbf").lstrip().partition(b"\n")[0].rstrip()

    @property
    def has_lines(self) -> bool:
        """Whether its records are lines of a table or of JSON, unlike those of Parquet or one JSON array."""
        line = self.first_line
        if b"\0" in self.rest[: 0 if self.opening else 512] or kind_by_name(self.path) not in (
            None,
            "delimited",
            "json",
        ):
            return False
        if line[:1] == b"{":
            return bool(self.opening) or line.endswith(b"}") or b"\n" not in self.rest
        return line[:1] not in (b"[", b"<")

    def feed(self, data: bytes) -> None:
        self.rest, self.offset = self.rest + data, self.offset + len(data)
        self.latest = (self.latest + data[-256:])[-256:]

    def take(self, *, is_quiet: bool = False, has_ended: bool = False) -> Piece | None:
        """The whole records so far. A last line that looks whole is also kept, as it may yet go on."""
        records = [self.rest] if has_ended else self._records(self.rest)
        self.rest = self.rest[sum(map(len, records)) :]
        if len(self.rest) > MAX_RECORD_CHARACTERS:
            raise InputError(f"A record of {shown(self.path)} has no end. Write one post per line.")
        last = self.rest if is_quiet and self.rest != self.tried and self._looks_whole(self.rest) else b""
        piece = Piece(self.path, b"".join([*records, last]), b"".join(self.opening), self.lines)
        self.opening += [each for each in records[:OPENING_RECORDS] if each.strip()][
            : OPENING_RECORDS - len(self.opening)
        ]
        self.lines, self.tried = self.lines + sum(each.count(b"\n") for each in records), last or self.tried
        return piece if piece.records and piece.records.strip() else None

    def _records(self, data: bytes) -> list[bytes]:
        lines = data[: data.rfind(b"\n") + 1].splitlines(keepends=True)
        if self.first_line[:1] == b"{":
            return lines
        # A quoted cell may hold line ends. One that is still open swallows the line that is added here.
        ends = [end for end, _ in self._rows([*lines, b"\n"]) if end <= len(lines)]
        return [b"".join(lines[start:end]) for start, end in zip([0, *ends], ends)]

    def _rows(self, lines: list[bytes]) -> Iterator[tuple[int, list[str]]]:
        delimiter = max(",;\t|", key=self.first_line.decode("latin-1").count)
        csv.field_size_limit(MAX_RECORD_CHARACTERS)
        rows = csv.reader((line.decode("latin-1") for line in lines), delimiter=delimiter)
        return ((rows.line_num, row) for row in rows)

    def _looks_whole(self, line: bytes) -> bool:
        if self.first_line[:1] == b"{":
            with suppress(ValueError):
                return bool(json.loads(line))
            return False
        sizes = [
            len(row) for _, row in self._rows([*self.opening[:1], *line.splitlines(keepends=True), b"\n"])
        ]
        return len(sizes) == 3 and sizes[0] == sizes[1]


class Files:
    """Some files, and the files that are or will be in some folders."""

    has_ended = False

    def __init__(self, paths: list[Path]) -> None:
        if missing := [path for path in paths if not path.exists()]:
            raise InputError(f"There is no file {shown(missing[0])}. Check the path.")
        self.paths, self.tails = paths, dict[Path, Tail]()
        self.read_whole: dict[Path, tuple[int, int]] = {}

    def pieces(self, *, is_last: bool = False) -> list[Piece]:
        found, room = [], PIECE_BYTES
        for path in self._files():
            with suppress(FileNotFoundError):  # It is being replaced.
                if room > 0 and (piece := self._piece(path, room, is_last)):
                    found.append(piece)
                    room -= len(piece.records) if piece.records else path.stat().st_size
        return found

    def _files(self) -> Iterator[Path]:
        for path in self.paths:
            with suppress(InputError):  # A folder may have no files of posts yet.
                yield from files_in(path) if path.is_dir() else [path]

    def _piece(self, path: Path, room: int, is_last: bool) -> Piece | None:
        status = path.stat()
        quiet, version = time.time() - status.st_mtime, (status.st_size, status.st_mtime_ns)
        if path not in self.read_whole:
            tail = self.tails.setdefault(path, Tail(path))
            with path.open("rb") as file:
                file.seek(tail.offset - len(tail.latest))
                if file.read(len(tail.latest)) != tail.latest:  # It was written anew.
                    tail = self.tails[path] = Tail(path)
                file.seek(tail.offset)
                tail.feed(file.read(room))
            if tail.has_lines:
                return tail.take(
                    is_quiet=tail.offset >= status.st_size and (is_last or quiet > LAST_LINE_SECONDS)
                )
            self.read_whole[path] = (-1, -1)
            del self.tails[path]
        if self.read_whole[path] == version or (0 <= quiet < QUIET_SECONDS and not is_last):
            return None
        self.read_whole[path] = version
        return Piece(path)


class StandardInput:
    """A thread keeps reading, so that the program that writes is not held up while posts are clustered."""

    def __init__(self) -> None:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Name a file in place of '-'.")
        self.tail, self.has_ended, self._is_closed = Tail(Path("-")), False, False
        self._data, self._room = bytearray(), threading.Condition()
        # Unbuffered, since Python cannot exit while a thread waits inside a buffered read.
        stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
        threading.Thread(target=self._read, args=(stream,), daemon=True).start()

    def _read(self, stream: IO[bytes]) -> None:
        with suppress(OSError):
            while data := stream.read(_READ_BYTES):
                with self._room:
                    self._room.wait_for(lambda: len(self._data) < PIECE_BYTES)
                    self._data += data
        self._is_closed = True

    def pieces(self, *, is_last: bool = False) -> list[Piece]:
        with self._room:
            self.has_ended = self._is_closed
            self.tail.feed(bytes(self._data))
            self._data.clear()
            self._room.notify()
        if not self.tail.has_lines:
            raise InputError("Only CSV or JSON lines can be followed on standard input. Unpack them first.")
        return [piece] if (piece := self.tail.take(is_quiet=is_last, has_ended=self.has_ended)) else []
