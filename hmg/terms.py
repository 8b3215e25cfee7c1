"""Sparse term matrices under stable hashes, and their weights from this block and earlier ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from hmg.arrays.lists import flatten
from hmg.arrays.matrices import unit_rows

HISTORY_BLOCKS = 7
MAX_TERM_SHARE = 0.7
# Both allowances keep the shared words of a small block about one event from passing for stop words.
SPARE_POSTS = 10
PRIOR_POSTS = 100


@dataclass(frozen=True)
class Terms:
    """A (rows, terms) matrix whose columns are named by sorted 64-bit hashes."""

    matrix: sparse.csr_array
    hashes: np.ndarray

    @classmethod
    def stack(cls, parts: Sequence[Terms]) -> Terms:
        """The rows of all `parts`, over all of their columns."""
        columns, hashes = pd.factorize(np.concatenate([part.hashes for part in parts]), sort=True)
        own = np.split(columns.astype(np.int32), np.cumsum([len(part.hashes) for part in parts]))
        matrices = [part.matrix for part in parts]
        indices = np.concatenate([new[matrix.indices] for new, matrix in zip(own, matrices)])
        indptr = np.concatenate([[0], *(np.diff(matrix.indptr) for matrix in matrices)]).cumsum(
            dtype=np.int32
        )
        data = np.concatenate([matrix.data for matrix in matrices])
        return cls(sparse.csr_array((data, indices, indptr), (len(indptr) - 1, len(hashes))), hashes)


@dataclass(frozen=True)
class TermCounts:
    """How many of a block's `posts` hold each term. This is all that later blocks learn of its terms."""

    hashes: np.ndarray
    counts: np.ndarray
    posts: int

    @classmethod
    def of(cls, terms: Terms) -> TermCounts:
        counts = np.bincount(terms.matrix.indices, minlength=len(terms.hashes))
        return cls(terms.hashes, counts, terms.matrix.shape[0])

    def lookup(self, hashes: np.ndarray) -> np.ndarray:
        if not len(self.hashes):
            return np.zeros(len(hashes))
        at = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        return np.where(self.hashes[at] == hashes, self.counts[at], 0)


History = Sequence[Mapping[str, TermCounts]]  # Per earlier block, oldest first, the counts by relation.


def counts_of(terms: Mapping[str, Terms]) -> dict[str, TermCounts]:
    return {relation: TermCounts.of(found) for relation, found in terms.items()}


def recent_counts(history: History, relation: str) -> list[TermCounts]:
    return [block[relation] for block in history[-HISTORY_BLOCKS:] if relation in block]


def hash_strings(values: pa.Array) -> np.ndarray:
    if not len(values):
        return np.zeros(0, np.uint64)
    coded = values.dictionary_encode()
    distinct = coded.dictionary.to_numpy(zero_copy_only=False)
    return pd.util.hash_array(distinct, categorize=False)[coded.indices.to_numpy()]


def from_hashes(rows: np.ndarray, hashes: np.ndarray, length: int, values: np.ndarray | None = None) -> Terms:
    """Sum `values` (ones by default) into a matrix of `length` rows."""
    columns, distinct = pd.factorize(hashes, sort=True)
    data = np.ones(len(rows), np.float32) if values is None else values.astype(np.float32)
    index = (rows.astype(np.int32), columns.astype(np.int32))
    return Terms(sparse.csr_array((data, index), shape=(length, len(distinct))), distinct)


def count_terms(*columns: pd.Series) -> Terms:
    """Count the items of list columns, per post."""
    rows, values = zip(*map(flatten, columns))
    return from_hashes(np.concatenate(rows), hash_strings(pa.concat_arrays(values)), len(columns[0]))


def inverse_frequency(counts: Sequence[TermCounts], max_share: float = MAX_TERM_SHARE) -> np.ndarray:
    """IDF of the last block's terms over all blocks; zero for those on over `max_share` of the posts."""
    seen = np.sum([block.lookup(counts[-1].hashes) for block in counts], axis=0)
    posts = sum(block.posts for block in counts)
    weights = np.log((posts + PRIOR_POSTS) / seen.clip(min=1))
    return np.where(seen > max_share * posts + SPARE_POSTS, 0, weights).astype(np.float32)


def weigh(terms: Terms, weights: np.ndarray) -> Terms:
    """Sublinear TF-IDF rows of length one, or zero for a post with no terms."""
    matrix = terms.matrix.copy()
    matrix.data = (1 + np.log(matrix.data)) * weights[matrix.indices]
    matrix.eliminate_zeros()
    return Terms(unit_rows(matrix), terms.hashes)


def term_vectors(hashes: np.ndarray, width: int) -> np.ndarray:
    """A (terms, width) unit vector of signs drawn from each hash, so that all blocks share one space."""
    words = [
        pd.util.hash_array(hashes + np.uint64(salt), categorize=False) for salt in range(-(-width // 64))
    ]
    bits = np.unpackbits(np.stack(words, axis=1).view(np.uint8), axis=1)[:, :width]
    return np.array([-1, 1], np.float32)[bits] / np.float32(width**0.5)
