"""Folders that change by whole commits: corpora, runs and models.

Files are written aside, and renaming the manifest commits them. Only then do they move into place, so
a plain reader such as pandas never meets a half-written or uncommitted file. If the writer dies during
the moves, `Store` finds the rest where they were written, and the next writer finishes the moves.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
from safetensors import SafetensorError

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
    """A folder as of its last commit."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self.kind = path, kind
        if not (path / MANIFEST).is_file():
            raise StoreError(f"There is no {kind} at {path}: it has no {MANIFEST}. Check the path.")
        with reading(path / MANIFEST):
            self.manifest: dict[str, Any] = json.loads((path / MANIFEST).read_bytes())
            if self.manifest["hmg"] != kind:
                raise StoreError(f"{path} holds a {self.manifest['hmg']!r}, not a {kind}. Check the path.")
            if self.manifest["format"] > FORMAT:
                raise StoreError(
                    f"{path} has format {self.manifest['format']}, newer than {FORMAT}. Upgrade hmg."
                )
            self.commits = int(self.manifest["commit"])

    def _staged(self, commit: int) -> Path:
        return self.path / _STAGING / str(commit)

    def file(self, name: str) -> Path:
        staged = self._staged(self.commits) / name
        return staged if staged.exists() else self.path / name

    def table(self, name: str, columns: list[str] | None = None) -> pd.DataFrame:
        with reading(self.path / name):
            table = pq.read_table(self.file(name), columns=columns)
            return table.to_pandas(types_mapper=lambda kind: pd.ArrowDtype(kind) if kind.num_fields else None)

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        with reading(self.path / name):
            return safetensors.numpy.load(self.file(name).read_bytes())


class Writer(Store):
    """The one process that may change a folder. Get it from `writing`. A new folder's manifest is empty."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self.kind, self.manifest, self.commits = path, kind, {}, 0
        names = {entry.name for entry in path.iterdir()} - {".DS_Store"}
        if kind_of(path) == kind:
            super().__init__(path, kind)
        elif MANIFEST in names or (names and _STAGING not in names):
            raise StoreError(
                f"{path} holds files that are not a readable {kind}. Choose a new or empty folder."
            )
        self._settle()

    def put(self, name: str, data: pd.DataFrame | dict[str, np.ndarray]) -> None:
        """Write a Parquet table or safetensors arrays, to appear with the next commit."""
        write_file(self._staged(self.commits + 1) / name, data)

    def commit(
        self, contents: dict[str, Any], stale: list[str] | None = None, *, version: int = FORMAT
    ) -> None:
        """Publish what has been put, with `contents` as the manifest, and delete the `stale` files.

        `version` is the format of the files, which is older only in a copy of an older folder.
        """
        manifest = contents | {
            "hmg": self.kind,
            "format": version,
            "commit": self.commits + 1,
            "stale": stale or [],
        }
        draft = self.path / _STAGING / MANIFEST
        write_file(draft, json.dumps(manifest, indent=1).encode())
        draft.replace(self.path / MANIFEST)
        _sync(self.path)
        self.manifest, self.commits = manifest, self.commits + 1
        self._settle()

    def _settle(self) -> None:
        staged = self._staged(self.commits)
        for file in sorted(file for file in staged.rglob("*") if file.is_file()):
            target = self.path / file.relative_to(staged)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
            _sync(target.parent)
        for name in self.manifest.get("stale", []):
            if (self.path / name).resolve().is_relative_to(self.path.resolve()):
                (self.path / name).unlink(missing_ok=True)
        staging = self.path / _STAGING
        staging.mkdir(exist_ok=True)
        for entry in staging.iterdir():
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        if self.commits:  # Until there is a manifest, it marks the folder as ours.
            staging.rmdir()


@contextmanager
def writing(path: Path, kind: str) -> Iterator[Writer]:
    """Lock a folder for writing. The system drops the lock when the process ends, however it ends."""
    is_new = not path.exists()
    try:
        if not is_new and not path.is_dir():
            raise StoreError(f"{path} is a file. Name a new or empty folder for the {kind}.")
        path.mkdir(parents=True, exist_ok=True)
        with _opened(path) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise StoreError(f"Another hmg command is writing to {path}. Wait for it to end.") from None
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


def write_file(path: Path, data: pd.DataFrame | dict[str, np.ndarray] | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        if isinstance(data, pd.DataFrame):
            # pandas cannot read back its own notes on list columns, and the plain types need none.
            notes = {"PANDAS_ATTRS": json.dumps(data.attrs)} if data.attrs else None
            table = pa.Table.from_pandas(data, preserve_index=False).replace_schema_metadata(notes)
            pq.write_table(table, file, compression="zstd")
        elif isinstance(data, dict):
            file.write(safetensors.numpy.save({name: np.array(a, order="C") for name, a in data.items()}))
        else:
            file.write(data)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _sync(folder: Path) -> None:
    with _opened(folder) as descriptor:
        os.fsync(descriptor)
