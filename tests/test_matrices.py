import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from hmg.arrays.matrices import distinct_pairs, ranks_within, row_dots, unit_rows
from hmg.arrays.neighbours import best_matches, nearest_neighbours


@given(st.integers(0, 1000))
def test_row_dots_match_the_dense_product_for_rows_of_any_length(seed):
    rng = np.random.default_rng(seed)
    dense = (rng.random((12, 90)) * (rng.random((12, 90)) < rng.choice([0, 0.02, 0.9], (12, 1)))).astype("f")
    left, right = rng.integers(12, size=(2, 50))

    for matrix in (dense, sparse.csr_array(dense)):
        np.testing.assert_allclose(row_dots(matrix, left, right), (dense @ dense.T)[left, right], rtol=1e-5)


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([0, 0.5, 1e-9, 7e9]))))
def test_ranks_count_the_larger_and_the_earlier_equal_values(rows):
    keys, values = np.array([key for key, _ in rows], int), np.array([value for _, value in rows])

    expected = [
        sum(k == key and (v, -j) > (value, -i) for j, (k, v) in enumerate(rows))
        for i, (key, value) in enumerate(rows)
    ]

    assert ranks_within(keys, values).tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))))
def test_distinct_pairs_are_the_set_of_unordered_pairs(pairs):
    left, right = np.array(pairs, int).reshape(-1, 2).T

    assert list(zip(*distinct_pairs(left, right))) == sorted(
        {(min(p), max(p)) for p in pairs if p[0] != p[1]}
    )


def test_bounded_search_finds_twins_under_a_term_that_is_on_every_row():
    rows = np.arange(2000)
    own = sparse.csr_array((np.ones(2000, "f"), (rows, rows % 1000)))
    matrix = unit_rows(sparse.hstack([own, np.full((2000, 1), 0.5, "f")], format="csr"))

    found = nearest_neighbours(matrix, 3)

    assert (found.argmax(axis=1) == (rows + 1000) % 2000).all()
    np.testing.assert_allclose(found.max(axis=1).toarray(), 1, rtol=1e-5)
    assert (best_matches(matrix[:1000], matrix[1000:], 1).indices == rows[:1000]).all()
