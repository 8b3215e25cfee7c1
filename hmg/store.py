"""Folders that change by whole commits: corpora, runs and models.

Files are written aside, and renaming the manifest commits them. Only then do they move into place, so
a plain reader such as pandas never meets a half-written or uncommitted file. If the writer dies during
the moves, `Store` finds the rest where they were written, and the next writer finishes the moves.
The manifest lists every file with its checksum.
"""

import fcntl
import json
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
from safetensors import SafetensorError

from hmg.disk import Data, HeldFile, checksum, encoded, opened, sync, write_file
from hmg.errors import StoreError

FORMAT = 2
MANIFEST = "manifest.json"
_STAGING = ".hmg-staging"
_DAMAGE = (
    OSError,
    ValueError,
    KeyError,
    IndexError,
    TypeError,
    RuntimeError,
    pa.ArrowException,
    SafetensorError,
)


def kind_of(path: Path) -> str | None:
    """Whether `path` is a "corpus", a "run" or a "model". None if it is anything else."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((path / MANIFEST).read_bytes())["hmg"])
    return None


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report whatever goes wrong while stored data is decoded as damage to `path`."""
    try:
        yield
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0][:200]
        raise StoreError(
            f"{path} is damaged ({type(error).__name__}: {cause}). Restore it from a copy, or make it again."
        ) from error


def part_name(table: str, number: int, suffix: str = "parquet") -> str:
    return f"{table}/part-{number:06}.{suffix}"


class Store:
    """A folder as of its last commit. The files in the `held` folders stay so, whatever is written later."""

    def __init__(self, path: Path, kind: str, held: tuple[str, ...] = ()) -> None:
        self.path, self.kind = path, kind
        if not (path / MANIFEST).is_file():
            raise StoreError(f"There is no {kind} at {path}: it has no {MANIFEST}. Check the path.")
        self._held: dict[str, HeldFile] = {}
        seen = None
        while seen != (seen := self._manifest_bytes()):  # Until no commit has come in between.
            self._open(seen)
            names = [name for name in self.files if name.startswith(held)]
            self._held = {name: file for name in names if (file := self._hold(name))}
        self.require(set(names) - set(self._held))

    def _manifest_bytes(self) -> bytes:
        with reading(self.path / MANIFEST):
            return (self.path / MANIFEST).read_bytes()

    def _open(self, manifest: bytes) -> None:
        with reading(self.path / MANIFEST):
            self.manifest: dict[str, Any] = json.loads(manifest)
            if self.manifest["hmg"] != self.kind:
                raise StoreError(
                    f"{self.path} holds a {self.manifest['hmg']!r}, not a {self.kind}. Check the path."
                )
            if self.manifest["format"] > FORMAT:
                raise StoreError(
                    f"{self.path} has format {self.manifest['format']}, newer than {FORMAT}. Upgrade hmg."
                )
            self.commits = int(self.manifest["commit"])
            # By name, each file's checksum. Format 1 has none.
            self.files: dict[str, str | None] = dict(self.manifest.get("files") or self._found())

    def _found(self) -> dict[str, None]:
        return {
            file.relative_to(folder).as_posix(): None
            for folder in (self.path, self._staged(self.commits))
            for pattern in ("*/part-*", "*.safetensors")
            for file in sorted(folder.glob(pattern))
        }

    def _staged(self, commit: int) -> Path:
        return self.path / _STAGING / str(commit)

    def _hold(self, name: str) -> HeldFile | None:
        for folder in (self._staged(self.commits), self.path):  # The order in which a file moves.
            with reading(self.path / name), suppress(FileNotFoundError):
                return HeldFile.at(folder / name)
        return None

    def file(self, name: str) -> Path:
        staged = self._staged(self.commits) / name
        return staged if staged.exists() else self.path / name

    def require(self, names: Iterable[str]) -> None:
        """Refuse a folder in which one of these files is missing or has another size."""
        for name in names:
            with reading(self.path / name):
                size, known = (self.path / name).stat().st_size, self.files[name]
                if known and not known.startswith(f"{size}:"):
                    raise ValueError("the file has changed in size")

    def content(self, name: str) -> bytes | pa.Buffer:
        with reading(self.path / name):
            content = self._held[name].content() if name in self._held else self.file(name).read_bytes()
            if (known := self.files.get(name)) is None or known == checksum(content):
                return content
            if name not in self._held and json.loads(self._manifest_bytes())["commit"] != self.commits:
                raise StoreError(f"{self.path} was changed while it was being read. Try again.")
            raise ValueError("the file does not match its checksum")

    def table(self, name: str, columns: list[str] | None = None) -> pd.DataFrame:
        """Those of `columns` that the table has, or all."""
        with reading(self.path / name):
            table = pq.ParquetFile(pa.BufferReader(self.content(name))).read(columns)
            return table.to_pandas(types_mapper=lambda kind: pd.ArrowDtype(kind) if kind.num_fields else None)

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        with reading(self.path / name):
            return safetensors.numpy.load(bytes(self.content(name)))


class Writer(Store):
    """The one process that may change a folder. Get it from `writing`. A new folder's manifest is empty.

    It reads what it has put, committed or not.
    """

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self.kind, self.manifest, self.commits = path, kind, {}, 0
        self.files, self._held = {}, {}
        self._new: set[str] = set()
        self._stale: set[str] = set()
        names = {entry.name for entry in path.iterdir()} - {".DS_Store"}
        if kind_of(path) == kind:
            super().__init__(path, kind)
        elif MANIFEST in names or (names and _STAGING not in names):
            raise StoreError(
                f"{path} holds files that are not a readable {kind}. Choose a new or empty folder."
            )
        self._settle()

    def file(self, name: str) -> Path:
        return self._staged(self.commits + 1) / name if name in self._new else self.path / name

    def put(self, name: str, data: Data) -> None:
        """Write a Parquet table or safetensors arrays, to appear with the next commit."""
        content = encoded(data)
        self.files[name] = checksum(content)
        self._new.add(name)
        self._stale.discard(name)
        write_file(self.file(name), content, durable=False)

    def drop(self, name: str) -> None:
        """Delete a file with the next commit."""
        if name in self._new:
            self.file(name).unlink()
            self._new.remove(name)
        self.files.pop(name, None)
        self._stale.add(name)

    def commit(self, contents: dict[str, Any], stale: Iterable[str] = (), *, version: int = FORMAT) -> None:
        """Publish what has been put, with `contents` as the manifest, and delete the `stale` files.

        `version` is the format of the files, which is older only in a copy of an older folder.
        """
        for name in stale:
            self.drop(name)
        self.files = {name: known or checksum(self.content(name)) for name, known in self.files.items()}
        own = {"hmg": self.kind, "format": version, "commit": self.commits + 1, "stale": sorted(self._stale)}
        manifest = contents | own | ({"files": dict(sorted(self.files.items()))} if version > 1 else {})
        staged, draft = self._staged(self.commits + 1), self.path / _STAGING / MANIFEST
        staged.mkdir(parents=True, exist_ok=True)
        new = sorted(map(self.file, self._new))
        for path in dict.fromkeys([*new, *(file.parent for file in new), staged, staged.parent]):
            sync(path)
        write_file(draft, json.dumps(manifest, indent=1).encode())
        draft.replace(self.path / MANIFEST)
        sync(self.path)
        self.manifest, self.commits, self._new, self._stale = manifest, self.commits + 1, set(), set()
        self._settle()

    def _settle(self) -> None:
        """Finish the last commit if its folder of staged files is still there, and clear all others."""
        staged, changed = self._staged(self.commits), set()
        for file in sorted(file for file in staged.rglob("*") if file.is_file()):
            target = self.path / file.relative_to(staged)
            target.parent.mkdir(parents=True, exist_ok=True)
            changed.add(file.replace(target).parent)
        for name in self.manifest.get("stale", []) if staged.exists() else []:
            if (file := self.path / name).resolve().is_relative_to(self.path.resolve()) and file.exists():
                file.unlink()
                changed.add(file.parent)
        for folder in sorted(changed):
            sync(folder)
        staging = self.path / _STAGING
        staging.mkdir(exist_ok=True)
        for entry in staging.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        if self.commits:  # Until there is a manifest, it marks the folder as ours.
            staging.rmdir()


def _lock(descriptor: int, path: Path, wait_seconds: float) -> None:
    deadline = time.monotonic() + wait_seconds
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if time.monotonic() >= deadline:
            raise StoreError(f"Another hmg command is writing to {path}. Wait for it to end.")
        time.sleep(0.05)


@contextmanager
def writing(path: Path, kind: str, *, wait_seconds: float = 0) -> Iterator[Writer]:
    """Lock a folder for writing. The system drops the lock when the process ends, however it ends."""
    is_new = not path.exists()
    try:
        if not is_new and not path.is_dir():
            raise StoreError(f"{path} is a file. Name a new or empty folder for the {kind}.")
        path.mkdir(parents=True, exist_ok=True)
        with opened(path) as lock:
            _lock(lock, path, wait_seconds)
            writer = Writer(path, kind)
            try:
                yield writer
            finally:
                with suppress(OSError):
                    if kind_of(path) == kind:
                        Writer(path, kind)  # Clears what was not committed.
                    elif [entry.name for entry in path.iterdir()] == [_STAGING]:
                        shutil.rmtree(path if is_new else path / _STAGING)
    except OSError as error:
        raise StoreError(
            f"Cannot write to {path}: {error.strerror or error}. What was finished is kept; "
            "fix the cause and run the same command again."
        ) from error
