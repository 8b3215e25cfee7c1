"""Single stored files: their bytes, their checksums, and holding on to one while it is replaced."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

type Data = pd.DataFrame | dict[str, np.ndarray] | bytes | pa.Buffer


def encoded(data: Data) -> bytes | pa.Buffer:
    """A table as Parquet, and arrays as safetensors."""
    if isinstance(data, dict):
        return safetensors.numpy.save({name: np.array(a, order="C") for name, a in data.items()})
    if not isinstance(data, pd.DataFrame):
        return data
    # pandas cannot read back its own notes on list columns, and the plain types need none.
    notes = {"PANDAS_ATTRS": json.dumps(data.attrs)} if data.attrs else None
    table = pa.Table.from_pandas(data, preserve_index=False).replace_schema_metadata(notes)
    sink = pa.BufferOutputStream()
    # Parts are read whole, and zstd finds the repeats. Dictionaries and statistics would only cost time.
    plain = {"use_dictionary": False, "write_statistics": False}
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True, **plain)
    return sink.getvalue()


def checksum(content: bytes | pa.Buffer) -> str:
    """The size and the CRC-32. Parquet's own checksums leave out the headers and the footer."""
    return f"{len(content)}:{zlib.crc32(content):08x}"


def write_file(path: Path, data: Data, *, durable: bool = True) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(data))
    if durable:
        sync(path)


@contextmanager
def opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sync(path: Path) -> None:
    with opened(path) as descriptor:
        os.fsync(descriptor)


class HeldFile:
    """A file mapped into memory. It reads nothing until used, and outlasts the file's name."""

    # A process can map only some 65,000 files, so readers of one run share their maps.
    _all: ClassVar[WeakValueDictionary[tuple[int, ...], HeldFile]] = WeakValueDictionary()

    def __init__(self, path: Path) -> None:
        with pa.memory_map(os.fspath(path)) as file:
            status, self._content = os.fstat(file.fileno()), file.read_buffer()
        self.path, self.version = path, _version(status)

    @classmethod
    def at(cls, path: Path) -> HeldFile:
        if (held := cls._all.get(_version(path.stat()))) is None:
            held = cls(path)
            cls._all[held.version] = held
        return held

    def content(self) -> pa.Buffer:
        now = _version(self.path.stat()) if self.path.exists() else ()
        if now[:2] == self.version[:2] and now[2] < self.version[2]:  # Reading past its end would crash.
            raise ValueError("the file was cut short")
        return self._content


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
