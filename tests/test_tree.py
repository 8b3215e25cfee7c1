from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from hmg.models import tree as trees
from hmg.models.groups import Groups
from hmg.models.network import NetworkConfig, fit_network
from hmg.models.svm import Examples
from hmg.posts import clean_posts

SEEDS = st.integers(0, 10_000)


def grown(points, floor=0):
    """Average linkage on the cosine, with every pair a candidate."""
    groups = Groups.of_posts(clean_posts(pd.DataFrame({"text": ["a"] * len(points)})), {"encoder": points})
    nothing = np.zeros(0, int), np.zeros(0, int)
    pairs = np.triu_indices(len(points), 1)
    return trees.build_tree(
        groups, pairs, lambda each: each.mean_cosine("encoder"), lambda *_: nothing, floor
    )


def random_points(seed, count):
    return normalize(np.random.default_rng(seed).random((count, 5)) ** 4).astype(np.float32)


def leaves_of(tree):
    leaves = {leaf: {leaf} for leaf in range(tree.leaves)}
    for large, small, joined in zip(tree.large, tree.small, tree.joined):
        leaves[joined] = leaves.get(joined, set()) | leaves[large] | leaves[small]
    return [leaves[node] for node in range(tree.nodes)]


@given(SEEDS, st.integers(2, 30))
def test_with_only_mutual_best_pairs_it_is_scipys_average_linkage(seed, count):
    points = random_points(seed, count)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trees, "NEAR_BEST", 1)
        patch.setattr(trees, "KEPT_PAIRS", count)
        tree = grown(points)

    expected = hierarchy.linkage(points, "average", "cosine")

    assert np.sort(1 - tree.scores) == pytest.approx(expected[:, 2], abs=1e-5)
    assert (
        adjusted_rand_score(tree.cut(tree.scores - 0.6), hierarchy.fcluster(expected, 0.4, "distance")) == 1
    )


@given(SEEDS, st.integers(1, 40), st.sampled_from([0, 0.7]))
def test_members_and_sizes_match_a_walk_up_the_joins(seed, count, floor):
    tree = grown(random_points(seed, count), floor)

    rows = tree.members(np.arange(tree.nodes)).toarray()

    assert [set(np.flatnonzero(row)) for row in rows] == leaves_of(tree)
    assert tree.sizes.tolist() == list(map(len, leaves_of(tree)))
    assert (tree.scores > floor).all()


@given(SEEDS, st.integers(2, 10))
def test_the_cut_gains_as_much_as_the_best_of_all_cuts(seed, count):
    tree = grown(random_points(seed, count))
    gains, leaves = np.random.default_rng(seed).normal(size=len(tree.scores)), leaves_of(tree)

    def is_a_cut(kept):
        """A kept join needs all the joins below it."""
        sides = [(leaves[tree.large[at]], leaves[tree.small[at]]) for at in np.flatnonzero(kept)]
        dropped = [leaves[joined] for joined in tree.joined[~kept]]
        return not any(below <= side for below in dropped for pair in sides for side in pair)

    choices = map(np.array, product([False, True], repeat=len(gains)))
    best = max(gains[kept].sum() for kept in choices if is_a_cut(kept))

    groups = tree.cut(gains)

    whole = [len(set(groups[[*leaves[a], *leaves[b]]])) == 1 for a, b in zip(tree.large, tree.small)]
    assert gains[whole].sum() == pytest.approx(best)


def test_the_network_learns_a_boundary_that_no_line_draws_and_takes_missing_values():
    features = np.random.default_rng(0).normal(size=(3000, 3)).astype(np.float32)
    matches = features[:, 0] * features[:, 1] > 0
    features[::2, 2] = np.nan
    examples = Examples(features[:2000], matches[:2000], np.ones(2000, np.float32), np.arange(2000))

    network = fit_network(examples, NetworkConfig())

    assert ((network(features[2000:]) > 0.5) == matches[2000:]).mean() > 0.9
