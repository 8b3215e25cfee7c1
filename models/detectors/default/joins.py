"""Describe each join of a tree for the network that decides where to cut, and collect its examples.

Features are mostly ratios: a join against the joins below and above it, and the likeness between its sides
against that within them and to the rest of the block. Those mean the same for headlines and for tweets.
Statistics of the whole block are left out: the network would know each corpus by them.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from hmg.arrays.matrices import chunks, row_dots
from hmg.arrays.threads import in_threads
from hmg.labels import CHATTER
from hmg.models.groups import Groups
from hmg.models.similarity import Pairs
from hmg.models.svm import Examples
from hmg.models.tree import Tree

PAIR_FEATURES = (
    *("size_large", "size_small", "word_profile", "word_echo_large", "word_echo_small", "word_top"),
    *("word_head_large", "word_head_small", "entity_profile", "entity_top_large", "entity_top_small"),
    *("entity_head_large", "entity_head_small"),
)
CUT_FEATURES = (
    "similarity",
    *("height", "height_large", "height_small", "height_above", "drop_large", "drop_small", "drop_above"),
    *PAIR_FEATURES,
    *(
        f"{view}_{name}"
        for view in ("terms", "encoder")
        for name in ("between", "cosine", "within_large", "within_small", "kept_large", "kept_small")
    ),
    *("outside_large", "outside_small"),
    *(f"{view}_{name}" for view in ("word", "entity") for name in ("shared", "owned", "commonest", "key")),
)
LARGE_BLOCK_POSTS = 3000  # Larger blocks count as this, since few labelled ones are.
LOWEST_JOIN = 0.025  # No cut of a labelled corpus keeps a lower one, and they are the costliest to describe.
WEIGHT_POWER = 0.65
# Labels do not say whether two posts of chatter are about the same thing. Most are not, so such a pair counts
# this much as one that does not match.
CHATTER_APART = 0.5


def _log(similarity: np.ndarray) -> np.ndarray:
    return np.log(similarity.clip(min=0) + 0.003)


def _over_pairs(
    describe: Callable[[Pairs], np.ndarray], tree: Tree, singles: Groups, large: np.ndarray, small: np.ndarray
) -> np.ndarray:
    """A row for each pair of nodes. Few are taken at a time, as the sums of all would dwarf the block."""
    block, new = singles.merge(np.zeros(len(singles), int)), ~pd.Series(large).duplicated().to_numpy()

    def some(part: slice) -> np.ndarray:
        nodes, places = np.unique(np.append(large[part], small[part]), return_inverse=True)
        first, second = np.split(places, 2)
        return describe(Pairs(singles.add_up(tree.members(nodes)), first, second, block))

    return np.vstack(in_threads(some, chunks(10 * (tree.sizes[small] + new * tree.sizes[large]))))


def describe_joins(tree: Tree, singles: Groups, compared: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Per join of `LOWEST_JOIN` or more, the pair features `compared`, and `CUT_FEATURES` after the first."""
    if not (judged := tree.scores >= LOWEST_JOIN).any():
        return np.zeros((0, len(compared)), np.float32), np.zeros((0, len(CUT_FEATURES) - 1), np.float32)

    def describe(pairs: Pairs) -> np.ndarray:
        return np.hstack([pairs.features(compared), _of_pairs(pairs)])

    table = _over_pairs(describe, tree, singles, tree.large[judged], tree.small[judged])
    return table[:, : len(compared)].copy(), np.hstack([_of_tree(tree)[judged], table[:, len(compared) :]])


def _of_tree(tree: Tree) -> np.ndarray:
    above = _log(np.where(tree.parents == np.arange(tree.nodes), 0, tree.heights[tree.parents]))
    own = _log(tree.scores)
    around = [_log(tree.heights[tree.large]), _log(tree.heights[tree.small]), above[tree.joined]]
    return np.stack([own, *around, *(own - other for other in around)], axis=1, dtype=np.float32)


def _of_pairs(pairs: Pairs) -> np.ndarray:
    columns = [*pairs.features(PAIR_FEATURES).T]
    for view in ("terms", "encoder"):
        between, counts = _log(pairs.mean_cosine(view)), pairs.groups.counts[view]
        within = _log((pairs.norms(view) ** 2 - counts) / np.where(counts > 1, counts * (counts - 1), np.nan))
        sides = within[pairs.large], within[pairs.small]
        columns += [between, _log(pairs.centroid_cosine(view)), *sides, *(between - side for side in sides)]
    columns += _to_the_rest(pairs)
    for view in ("word_posts", "entity_posts"):
        columns += _shared_terms(pairs, view)
    return np.stack(columns, axis=1, dtype=np.float32)


def _to_the_rest(pairs: Pairs) -> list[np.ndarray]:
    """The sum of each side's cosines with the other posts of the block, against that of the join."""
    sizes, inside = pairs.groups.sizes, np.nan_to_num(pairs.dots("terms"))
    others = pairs.groups.sums["terms"] @ pairs.totals("terms") - pairs.norms("terms") ** 2
    both = sizes[pairs.large] + sizes[pairs.small]
    rest = pairs.block.sizes.sum() - both + 20
    means = [(others[side] - inside).clip(min=0) / sizes[side] / rest for side in (pairs.large, pairs.small)]
    join = np.nan_to_num(pairs.mean_cosine("terms")) * both
    return [np.log((mean * rest.clip(max=LARGE_BLOCK_POSTS) + 0.1) / (join + 0.01)) for mean in means]


def _shared_terms(pairs: Pairs, view: str) -> list[np.ndarray]:
    """How many terms a post of each side share, and whether the rest of the block uses those too."""
    uses, sizes, count = pairs.groups.sums[view], pairs.groups.sizes, len(pairs.large)
    if not pairs.totals(view).any():
        return [np.full(count, np.nan)] * 4
    small = uses[pairs.small].tocoo()
    large = uses[pairs.large[small.row], small.col] if small.nnz else small.data
    chances = large * small.data / (sizes[pairs.large] * sizes[pairs.small])[small.row]
    owned = (large + small.data) / pairs.totals(view)[small.col]
    shared, commonest, key = np.bincount(small.row, chances, count), np.zeros(count), np.zeros(count)
    np.maximum.at(commonest, small.row, np.sqrt(chances, dtype=float))
    np.maximum.at(key, small.row, np.sqrt(chances, dtype=float) * owned)
    mean_owned = np.bincount(small.row, chances * owned, count) / np.where(shared > 0, shared, np.nan)
    return [_log(shared), mean_owned, commonest, key]


def join_weights(tree: Tree) -> np.ndarray:
    """Roughly how many posts' worth of BCubed score hang on each join."""
    large, small = tree.sizes[tree.large], tree.sizes[tree.small]
    return large * small / (large + small)


def _answers(
    tree: Tree, large: np.ndarray, small: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Per pair of nodes, the share of its pairs of posts that the leaves' `labels` match, and its weight."""
    rows = np.flatnonzero(labels >= 0)
    kinds = np.unique(labels[rows], return_inverse=True)[1]
    events = sparse.csr_array((np.ones(len(rows), np.float32), (rows, kinds)), (tree.leaves, len(rows) + 1))
    same = row_dots(tree.members(np.arange(tree.nodes)) @ events, large, small)
    known, chatter = (tree.totals(kind.astype(float)) for kind in (labels >= CHATTER, labels == CHATTER))
    judged = known[large] * known[small] - (1 - CHATTER_APART) * chatter[large] * chatter[small]
    a, b = tree.sizes[large], tree.sizes[small]
    weights = (a * b / (a + b)) ** WEIGHT_POWER * judged / (a * b)
    return (same / judged.clip(min=1e-9)).astype(np.float32), weights.astype(np.float32)


def cut_examples(tree: Tree, features: np.ndarray, labels: np.ndarray) -> Examples:
    large, small = (side[tree.scores >= LOWEST_JOIN] for side in (tree.large, tree.small))
    shares, weights = _answers(tree, large, small, labels)
    known = weights > 0
    return Examples(features[known], shares[known], weights[known], small[known])


def similarity_examples(tree: Tree, singles: Groups, features: Sequence[str], labels: np.ndarray) -> Examples:
    """A node is a query, and its candidates are the node that it joined and the one that they joined next."""
    partners = np.full(tree.nodes, -1)
    partners[tree.large], partners[tree.small] = tree.small, tree.large
    joins = np.flatnonzero(partners[tree.joined] >= 0)
    candidates = np.stack([tree.large[joins], partners[tree.joined[joins]]], axis=1)
    queries = np.repeat(tree.small[joins], 2)
    shares, weights = (each.reshape(-1, 2) for each in _answers(tree, candidates.ravel(), queries, labels))
    telling = np.repeat(((shares > 0.5).sum(axis=1) == 1) & weights.all(axis=1), 2)
    if not telling.any():
        return Examples.none(len(features))
    table = _over_pairs(
        lambda pairs: pairs.features(features), tree, singles, candidates.ravel()[telling], queries[telling]
    )
    return Examples(table, shares.ravel()[telling] > 0.5, weights.ravel()[telling], queries[telling])
