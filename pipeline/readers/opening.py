"""Find the files behind a path, and unpack them within limits."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import pyarrow as pa

from hmg.errors import InputError, quoted
from hmg.pipeline.readers.lines import start_of
from hmg.pipeline.readers.read_log import REJECTS_NAME, log
from hmg.store import kind_of

MAX_EXPANSION = 500  # Times a file's own size. Posts shrink about tenfold.
FREE_BYTES = 32 * 2**20
MAX_LAYERS = 3
DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    pa.ArrowException,
)
_LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}  # As Reddit's dumps need.
_UNPACKERS: dict[bytes | tuple[bytes, ...], Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): lambda file: zstd.open(file, options=_LONG_WINDOW),
    tuple(b"BZh%d" % level for level in range(1, 10)): bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x04\x22\x4d\x18": lambda file: pa.CompressedInputStream(_View(file.read), "lz4"),
}
_PACKED = (".gz", ".zst", ".zstd", ".bz2", ".xz", ".lz4", ".zip")
_SUFFIXES = {
    "delimited": (".csv", ".tsv", ".tab"),
    "json": (".json", ".jsonl", ".ndjson"),
    "parquet": (".parquet", ".pq"),
    "workbook": (".xlsx", ".xlsm"),
    "xml": (".xml", ".rss", ".atom"),
    "array": (".npy",),
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes}
_OPENINGS = {"PAR1": "parquet", "\ufffdNUMPY": "array", "<": "xml"}
_JSON = re.compile(r"""\{|\[\s*([]["{]|$)|window\.YTD\.|event: |:\)\s*\n""")
_ARCHIVED_TWEETS = re.compile(r"(deleted-|community-)?tweets?(-part\d+)?\.js")  # Of all that X's archive has.


class Opened(NamedTuple):
    name: str
    kind: str
    stream: IO[bytes]
    beside: Callable[[str], IO[bytes]]  # Opens another file of its folder or archive, or raises.


@dataclass
class _Budget:
    name: str
    file: IO[bytes]
    reached: int = 0
    spent: int = 0

    def spend(self, count: int) -> None:
        """Count unpacked bytes against those of `file` that were read to get them."""
        self.spent, self.reached = self.spent + count, max(self.reached, self.file.tell())
        if self.spent > FREE_BYTES + MAX_EXPANSION * self.reached:
            raise InputError(
                f"{self.name} unpacks to over {MAX_EXPANSION} times its size, which posts do not. "
                "If you trust it, unpack it first."
            )


class _View(io.RawIOBase):
    """Reads through `read`, tells `spend` how much, and closes nothing."""

    def __init__(self, read: Callable[[int], bytes], spend: Callable[[int], object] = int) -> None:
        self._read, self._spend = read, spend

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        self._spend(len(data))
        buffer[: len(data)] = data
        return len(data)


def shown(path: object) -> str:
    return "standard input" if str(path) == "-" else str(path) if str(path).isprintable() else repr(str(path))


def kind_by_name(path: PurePath) -> str | None:
    while path.suffix.lower() in _PACKED:
        path = path.with_suffix("")
    return "json" if _ARCHIVED_TWEETS.fullmatch(path.name) else _KINDS.get(path.suffix.lower())


def files_in(folder: Path) -> list[Path]:
    """The files of posts at any depth, less hidden ones and hmg's own output."""
    found = sorted(folder.rglob("*"))
    ours = {path for path in found if path.is_dir() and kind_of(path)}
    names = [path.relative_to(folder) for path in found if path.is_file() and ours.isdisjoint(path.parents)]
    return [folder / name for name in _readable(names, shown(folder))]


def _readable(paths: list[Any], place: str) -> list[Any]:
    visible = [
        path
        for path in paths
        if not any(part.startswith((".", "__MACOSX", "_SUCCESS", "_temporary", "~$")) for part in path.parts)
        and not REJECTS_NAME.search(path.name)
    ]
    known = {path for path in visible if kind_by_name(path) or path.suffix.lower() in _PACKED}
    if not known and len(visible) != 1:
        raise InputError(f"{place} holds no files of posts, such as .csv, .jsonl or .parquet files.")
    if known and (left := [path for path in visible if path not in known]):
        log.info(f"Left out {len(left):,} file(s) of other kinds in {place}, such as {quoted(left[0])}.")
    return [path for path in visible if path in known] or visible


def open_all(path: Path) -> Iterator[Opened]:
    """The one file at `path`, or each file inside it. Use each before asking for the next."""
    if str(path) != "-" and not path.exists():
        raise InputError(f"There is no file {shown(path)}. Check the path.")
    with _source(path) as source, seekable(source) as file:
        _try_start(_Budget(shown(path), file))
        yield from _unpack(
            shown(path),
            path,
            file,
            _Budget(shown(path), file),
            0,
            lambda name: path.with_name(name).open("rb"),
        )


def _try_start(budget: _Budget) -> None:
    """Unpack the start of a file and drop it: a bomb shows in a moment, where parsing would take minutes."""
    if unpacker := _unpacker(budget.file.peek(8)):  # type: ignore[attr-defined]
        with suppress(*DAMAGE), unpacker(budget.file) as inner:
            while budget.spent < 4 * FREE_BYTES and (data := inner.read(2**20)):
                budget.spend(len(data))
    budget.file.seek(0)


@contextmanager
def _source(path: Path) -> Iterator[IO[bytes]]:
    if str(path) != "-":
        with path.open("rb") as file:
            yield file
    elif sys.stdin is None or sys.stdin.isatty():
        raise InputError("Nothing is piped to standard input. Name a file in place of '-'.")
    else:
        with _copied(sys.stdin.buffer) as copy:
            yield copy


@contextmanager
def _copied(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


def seekable(stream: IO[bytes]) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(stream) if stream.seekable() else _copied(stream)


def _unpacker(head: bytes) -> Callable[[Any], Any] | None:
    return next((unpacker for magic, unpacker in _UNPACKERS.items() if head.startswith(magic)), None)


def _unpack(
    name: str, path: PurePath, stream: Any, budget: _Budget, layer: int, beside: Callable[[str], IO[bytes]]
) -> Iterator[Opened]:
    if layer > MAX_LAYERS:
        raise InputError(f"{name} is packed more than {MAX_LAYERS} times over. Unpack it first.")
    head = stream.peek(512)[:512]
    if unpacker := _unpacker(head):
        with unpacker(stream) as inner:
            metered = io.BufferedReader(_View(getattr(inner, "read1", inner.read), budget.spend))
            yield from _unpack(name, path, metered, budget, layer + 1, beside)
    elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with seekable(stream) as file:
            yield from _unzip(name, file, budget, layer)
    elif head.startswith((b"\xd0\xcf\x11\xe0", b"\x80")) or head[257:262] == b"ustar":
        raise InputError(
            f"{name} is an old or locked workbook, a pickle or a tar archive, which hmg does not read. "
            "Save or unpack the posts as .csv, .xlsx, .jsonl or .parquet."
        )
    elif head:
        start = start_of(head).lstrip()
        by_content = next((kind for opening, kind in _OPENINGS.items() if start.startswith(opening)), None)
        yield Opened(
            name,
            kind_by_name(path) or by_content or ("json" if _JSON.match(start) else "delimited"),
            stream,
            beside,
        )


def _unzip(name: str, file: IO[bytes], budget: _Budget, layer: int) -> Iterator[Opened]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            budget.spend(sum(member.file_size for member in members))  # zipfile reads no more than these.
            if "xl/workbook.xml" in archive.namelist():
                yield Opened(name, "workbook", file, archive.open)
                return
            wanted = set(_readable([PurePath(member.filename) for member in members], name))
            for member in members:
                if (path := PurePath(member.filename)) in wanted:
                    beside = partial(_member_beside, archive, path)
                    with archive.open(member) as inner:
                        yield from _unpack(f"{name}/{shown(path)}", path, inner, budget, layer + 1, beside)
    except RuntimeError as error:  # A password, or a method that Python lacks.
        raise InputError(f"Cannot unpack {name}: {quoted(error, 200)}. Unpack it first.") from None


def _member_beside(archive: zipfile.ZipFile, path: PurePath, name: str) -> IO[bytes]:
    return archive.open(path.with_name(name).as_posix())
