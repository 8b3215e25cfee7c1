"""Find the most similar rows of a sparse matrix at a cost that is linear in its size."""

import sys

import numpy as np
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

from hmg.arrays.matrices import is_among_best, keep_values, row_dots, row_numbers, top_per_row
from hmg.arrays.threads import threads

RUN_POSTS = 128
_THREAD_ROWS = 2000


def all_neighbours(rows: sparse.csr_array) -> sparse.csr_array:
    """The dot product of every two different rows that share a term. Quadratic in a term's posts."""
    return _without_diagonal(rows @ rows.T)


def nearest_neighbours(rows: sparse.csr_array, count: int) -> sparse.csr_array:
    """For each row, its dot products with up to `count` of the most similar other rows.

    Each term's rows are cut, in order, into runs, and rows meet only within a run. That bounds the
    cost of a term that is on every post. Where no term fills a run, the result is exact.
    """
    by_term = rows.tocsc()
    sizes = np.diff(by_term.indptr)
    length = max(RUN_POSTS, 2 * count)
    runs = np.maximum(-(-sizes // length), 1)
    term = np.repeat(np.arange(len(runs)), runs)
    nth = np.arange(len(term)) - (runs.cumsum() - runs)[term]
    starts = by_term.indptr[term] + sizes[term].astype(np.int64) * nth // runs[term]
    indptr = np.append(starts, by_term.nnz).astype(by_term.indices.dtype)
    by_run = sparse.csr_array((by_term.data, by_term.indices, indptr), (len(term), rows.shape[0]))

    exact = len(term) == len(runs)
    found = _without_diagonal(_top_products(by_run.T.tocsr(), by_run, count + 1 if exact else 2 * count + 1))
    if not exact:
        found.data = row_dots(rows, row_numbers(found), found.indices)
    return top_per_row(found, count)


def best_matches(queries: sparse.csr_array, targets: sparse.csr_array, count: int) -> sparse.csr_array:
    """For each query, up to `count` likely best targets. Each term offers only its strongest targets."""
    targets = keep_values(
        targets, (np.bincount(queries.indices, minlength=targets.shape[1]) > 0)[targets.indices]
    )
    strongest = keep_values(targets, is_among_best(targets.indices, targets.data, RUN_POSTS))
    return _top_products(queries, strongest.T.tocsr(), count)


def _top_products(left: sparse.csr_array, right: sparse.csr_array, count: int) -> sparse.csr_array:
    if not left.nnz or not right.nnz:
        return sparse.csr_array((left.shape[0], right.shape[1]), dtype=np.float32)
    # The library holds the interpreter's lock, so only its own threads help. On macOS, its OpenMP and torch's
    # are two, and crash when both run.
    cores = threads() if sys.platform == "linux" and left.shape[0] > _THREAD_ROWS else 1
    return sparse.csr_array(
        sp_matmul_topn(sparse.csr_matrix(left), sparse.csr_matrix(right), count, n_threads=cores)
    )


def _without_diagonal(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix.sort_indices()
    return keep_values(matrix, row_numbers(matrix) != matrix.indices)
