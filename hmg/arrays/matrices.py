"""Row-wise operations on sparse or dense matrices that never form a rows-by-rows product."""

from typing import Any

import numpy as np
from scipy import sparse

from hmg.arrays.threads import in_threads

Matrix = Any  # A scipy CSR array or a two-dimensional NumPy array.

_CHUNK_VALUES, _FEW_VALUES = 1_000_000, 100_000
_CACHED_ROWS = 256  # Dense rows that stay in the processor's cache between being gathered and multiplied.


def squared_norms(matrix: Matrix) -> np.ndarray:
    if sparse.issparse(matrix):
        filled, norms = np.flatnonzero(np.diff(matrix.indptr)), np.zeros(matrix.shape[0], matrix.dtype)
        norms[filled] = np.add.reduceat(matrix.data**2, matrix.indptr[filled])
        return norms
    return np.einsum("ij,ij->i", matrix, matrix)


def scale_rows(matrix: Matrix, factors: np.ndarray) -> Matrix:
    factors = factors.astype(matrix.dtype)
    if sparse.issparse(matrix):
        data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
        return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)
    return matrix * factors[:, None]


def unit_rows(matrix: Matrix) -> Matrix:
    """Scale rows to length one; rows of zeros stay so."""
    return scale_rows(matrix, 1 / np.sqrt(squared_norms(matrix).clip(min=1e-20)))


def row_dots(matrix: Matrix, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Dot products of the rows `left[i]` and `right[i]`, at a cost set by the shorter of each two."""
    dots = np.zeros(len(left), np.float32)
    if not sparse.issparse(matrix):

        def multiply(pairs: slice) -> None:
            for start in range(pairs.start, pairs.stop, _CACHED_ROWS):
                part = slice(start, min(start + _CACHED_ROWS, pairs.stop))
                dots[part] = np.vecdot(matrix.take(left[part], axis=0), matrix.take(right[part], axis=0))

        in_threads(multiply, chunks(np.full(len(left), matrix.shape[1] // 4 + 1)))
        return dots
    matrix.sum_duplicates()
    lengths = np.diff(matrix.indptr)
    swap = lengths[left] > lengths[right]
    short, long = np.where(swap, right, left), np.where(swap, left, right)
    # Merging two rows is the fastest way, unless one is so long that searching it is cheaper.
    skewed = (lengths[long] > 16 * lengths[short]) & (lengths[long].sum() > _FEW_VALUES)
    ones = np.ones(matrix.shape[1], matrix.dtype)

    def merge(pairs: np.ndarray) -> None:
        dots[pairs] = matrix[short[pairs]].multiply(matrix[long[pairs]]) @ ones

    def search(pairs: np.ndarray) -> None:
        dots[pairs] = _search_dots(matrix, short[pairs], long[pairs]) @ ones

    even = np.flatnonzero(~skewed & (lengths[short] > 0))
    in_threads(merge, [even[part] for part in chunks(lengths[long[even]])])
    uneven = np.flatnonzero(skewed & (lengths[short] > 0))
    if len(uneven):
        uneven = uneven[np.argsort(long[uneven], kind="stable")]
        in_threads(search, [uneven[part] for part in chunks(lengths[short[uneven]])])
    return dots


def _search_dots(matrix: sparse.csr_array, short: np.ndarray, long: np.ndarray) -> sparse.csr_array:
    distinct, position = np.unique(long, return_inverse=True)
    products, searched, width = matrix[short], matrix[distinct], matrix.shape[1]
    keys = row_numbers(searched) * width + searched.indices
    wanted = position[row_numbers(products)] * width + products.indices
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    products.data *= np.where(keys[at] == wanted, searched.data[at], 0)
    return products


def chunks(costs: np.ndarray) -> list[slice]:
    """Consecutive slices that each cost about a million."""
    if costs.sum() < _CHUNK_VALUES:
        return [slice(0, len(costs))] if len(costs) else []
    starts = np.flatnonzero(np.diff(costs.cumsum() // _CHUNK_VALUES, prepend=-1)).tolist()
    return [slice(start, end) for start, end in zip(starts, [*starts[1:], len(costs)])]


def row_numbers(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def ranks_within(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Rank non-negative `values`, largest first, among those with the same key. Ties keep their order."""
    # Non-negative floats sort as their bits do. Two plain sorts of integers that carry a position in their
    # low half are several times faster than one stable argsort.
    places = np.arange(len(keys), dtype=np.int32)
    order = _sorted_places(-np.abs(values).astype(np.float32).view(np.int32), places)
    order = order[_sorted_places(keys[order], places)]
    counts, ranks = np.bincount(keys), np.empty(len(keys), np.int64)
    ranks[order] = places - np.repeat((counts.cumsum() - counts).astype(np.int32), counts)
    return ranks


def _sorted_places(keys: np.ndarray, places: np.ndarray) -> np.ndarray:
    packed = keys.astype(np.int64)
    packed <<= 32
    packed += places
    packed.sort()
    return packed.astype(np.int32)  # The low half.


def is_among_best(keys: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Whether each of `values` ranks below `count` within its key. Keys with no more are not sorted."""
    best = (np.bincount(keys) <= count)[keys]
    crowded = np.flatnonzero(~best)
    best[crowded] = ranks_within(keys[crowded], values[crowded]) < count
    return best


def best_within(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each key in ascending order, the first position of its largest non-negative value."""
    best = np.flatnonzero(ranks_within(keys, values) == 0)
    return best[np.argsort(keys[best])]


def spread(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every position from a start up to its end: the number of that span, and the position."""
    counts = ends - starts
    spans = np.repeat(np.arange(len(starts)), counts)
    return spans, (ends - counts.cumsum())[spans] + np.arange(len(spans))


def totals(values: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The sum of `values` from each start up to its end."""
    running = np.concatenate([np.zeros(1, values.dtype), values]).cumsum()
    return running[ends] - running[starts]


def values_at(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The matrix's value for each row and column, and 0 where either is -1."""
    known, values = np.flatnonzero((rows >= 0) & (columns >= 0)), np.zeros(len(rows))
    if len(known) and matrix.nnz:
        matrix.sum_duplicates()  # In order, a row is searched by halves.
        values[known] = matrix[rows[known], columns[known]]
    return values


def keep_values(matrix: sparse.csr_array, keep: np.ndarray) -> sparse.csr_array:
    """Drop the stored values where `keep` is false."""
    indptr = np.concatenate([[0], keep.cumsum()])[matrix.indptr].astype(matrix.indices.dtype)
    return sparse.csr_array((matrix.data[keep], matrix.indices[keep], indptr), matrix.shape)


def top_per_row(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    return keep_values(matrix, is_among_best(row_numbers(matrix), matrix.data, count))


def membership(labels: np.ndarray) -> sparse.csr_array:
    """The (labels, rows) matrix that sums the rows of each label. Rows labelled -1 are left out."""
    rows = np.flatnonzero(labels >= 0)
    starts = np.append(0, np.bincount(labels[rows]).cumsum()).astype(np.int32)
    arrays = np.ones(len(rows), np.float32), _sorted_places(labels[rows], rows), starts
    return sparse.csr_array(arrays, (len(starts) - 1, len(labels)))


def distinct_pairs(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unordered pair of different rows once, in sorted order, with the lower row first."""
    keys = np.minimum(left, right).astype(np.int64, copy=False)
    keys <<= 32
    keys += np.maximum(left, right)
    keys.sort()
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    keys = keys[is_first]
    lower, higher = (keys >> 32).astype(np.int32), keys.astype(np.int32)
    return lower[lower != higher], higher[lower != higher]
