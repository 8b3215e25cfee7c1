"""Which blocks hold a post or an account, and which must never come back, under 64-bit hashes.

It is a stack of sorted files, each under half the size of the one before. New keys go on top and are merged
downwards now and then, so adding one costs about the same in a run of any length.
"""

import numpy as np
import pandas as pd
import pyarrow as pa

from hmg.arrays.lists import to_arrow
from hmg.arrays.matrices import spread
from hmg.store import Writer, part_name, reading
from hmg.terms import hash_strings

FORGOTTEN, SUPERSEDED = -1, -2  # In place of a block's part.
_MIX = np.uint64(0x9E3779B97F4A7C15)


def keys_of(kind: str, *columns: pd.Series | np.ndarray) -> np.ndarray:
    """A key for each row of `columns`: of texts, times, or the `hashes_of` such."""
    keys = hash_strings(pa.array([kind]))
    for column in columns:
        keys = pd.util.hash_array(
            keys * _MIX + (column if isinstance(column, np.ndarray) else hashes_of(column))
        )
    return keys


def hashes_of(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        return column.dt.as_unit("us").astype("int64").to_numpy().view(np.uint64)
    return hash_strings(to_arrow(column.astype("str").fillna("")))


class Index:
    """`sizes` is the manifest's list of the files' lengths, which `put` keeps up to date."""

    def __init__(self, store: Writer, sizes: list[int]) -> None:
        self.store, self.sizes = store, sizes
        self.loaded: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self.new: list[tuple[np.ndarray, np.ndarray]] = []

    def add(self, keys: np.ndarray, part: int) -> None:
        if len(keys):
            self.new.append((keys, np.full(len(keys), part, np.int32)))

    def find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each hit, its place in `keys` and its part. A block may since have lost the post."""
        self.put()
        order, rows, parts = np.argsort(keys), [np.zeros(0, np.int64)], [np.zeros(0, np.int32)]
        for stored, homes in map(self._file, range(len(self.sizes) if len(keys) else 0)):
            found, places = spread(
                *(np.searchsorted(stored, keys[order], side) for side in ("left", "right"))
            )
            rows.append(order[found])
            parts.append(homes[places])
        return np.concatenate(rows), np.concatenate(parts)

    def parts(self, *keys: np.ndarray) -> set[int]:
        """The blocks that have held any of `keys`."""
        return {part for part in np.unique(self.find(np.concatenate(keys))[1]).tolist() if part >= 0}

    def has(self, mark: int) -> bool:
        self.put()
        return any((self._file(number)[1] == mark).any() for number in range(len(self.sizes)))

    def marked(self, keys: np.ndarray, mark: int) -> np.ndarray:
        rows, parts = self.find(keys)
        return np.bincount(rows[parts == mark], minlength=len(keys)) > 0

    def put(self) -> None:
        if not self.new:
            return
        pieces, self.new = self.new, []
        while self.sizes and self.sizes[-1] <= 2 * sum(len(keys) for keys, _ in pieces):
            pieces.append(self._file(len(self.sizes) - 1))
            self.sizes.pop()
            self.store.drop(_name(len(self.sizes)))
            del self.loaded[len(self.sizes)]
        keys, parts = map(np.concatenate, zip(*pieces))
        order = np.argsort(keys, kind="stable")
        keys, parts = keys[order], parts[order]
        distinct = np.append(True, (keys[1:] != keys[:-1]) | (parts[1:] != parts[:-1]))
        self.store.put(_name(len(self.sizes)), {"keys": keys[distinct], "parts": parts[distinct]})
        self.sizes.append(int(distinct.sum()))

    def _file(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        if number not in self.loaded:
            arrays = self.store.arrays(_name(number))
            with reading(self.store.path):
                self.loaded[number] = arrays["keys"], arrays["parts"]
        return self.loaded[number]


def _name(number: int) -> str:
    return part_name("index", number, "safetensors")
