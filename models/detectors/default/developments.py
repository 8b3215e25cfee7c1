"""The developments inside a block's events, and the earlier ones that they continue."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from hmg.arrays.matrices import membership, ranks_within, row_numbers, top_per_row, unit_rows
from hmg.arrays.neighbours import best_matches
from hmg.models.detectors.default.config import DevelopmentsConfig
from hmg.models.detectors.default.joins import join_weights
from hmg.models.detectors.memory import Developments
from hmg.models.groups import Groups
from hmg.models.members import NONE, commonest
from hmg.models.tree import Tree
from hmg.terms import from_hashes

ROUNDS = 2
CENTROID_TERMS = 100
CANDIDATES = 3


def find_developments(
    tree: Tree, singles: Groups, members: np.ndarray, config: DevelopmentsConfig
) -> np.ndarray:
    """Each leaf's development, numbered from 0, or NONE. `members` gives its event.

    The branches of the tree at one height are a first guess. They leave out posts that met a stranger
    first, so each post then moves to the nearest branch of its event, as in k-means.
    """
    developments, sizes = np.full(len(members), NONE), np.bincount(members)[members]
    inside = np.flatnonzero(sizes >= config.event_posts)
    if not len(inside):
        return developments
    events, least = members[inside], (sizes[inside] ** config.posts_power).round()
    heights = np.maximum(config.height, config.lift * _mean_heights(tree, members))
    branches = tree.cut((tree.scores - heights) * join_weights(tree))[inside]
    found = pd.factorize(events * tree.leaves + branches)[0]
    rows = _per_event(singles.sums["terms"][inside], events)
    for _ in range(ROUNDS):
        found = _reassigned(rows, found, np.bincount(found)[found] >= least, config)
    words = _per_event(singles.sums["word"][inside].sign(), events)
    kept = (np.bincount(found)[found] >= least) & (_own_word(words, found, sizes[inside]) >= config.own_word)
    developments[inside[kept]] = pd.factorize(found[kept])[0]
    return developments


def _mean_heights(tree: Tree, members: np.ndarray) -> np.ndarray:
    """For each join, the mean height at which two posts of its event meet; 0 if it is not within one."""
    events, small = members[tree.first_leaves[tree.large]], members[tree.first_leaves[tree.small]]
    return np.nan_to_num(tree.mean_within(members, tree.scores))[events] * (events == small)


def _own_word(words: sparse.csr_array, found: np.ndarray, event_sizes: np.ndarray) -> np.ndarray:
    """Per post: the most by which a word's share in its development passes that in its event's others."""
    sizes, uses = np.bincount(found), membership(found) @ words
    rows, others = row_numbers(uses), commonest(found, event_sizes, len(sizes)) - sizes
    rest = (words.sum(axis=0)[uses.indices] - uses.data) / others[rows].clip(min=1)
    uses.data = (uses.data / sizes[rows] - rest) * (others[rows] > 0) * (uses.data > 1)
    best = np.zeros(len(sizes))
    np.maximum.at(best, rows, uses.data)
    return best[found]


def _per_event(rows: sparse.csr_array, events: np.ndarray) -> sparse.csr_array:
    """Give each event columns of its own, so that rows of different events never meet."""
    numbers = row_numbers(rows)
    return from_hashes(numbers, events[numbers] * rows.shape[1] + rows.indices, len(events), rows.data).matrix


def _reassigned(
    rows: sparse.csr_array, found: np.ndarray, is_large: np.ndarray, config: DevelopmentsConfig
) -> np.ndarray:
    centroids = unit_rows(top_per_row(membership(np.where(is_large, found, NONE)) @ rows, CENTROID_TERMS))
    near = best_matches(rows, centroids, CANDIDATES).tocoo()
    # A small branch has a sharp centroid, and would otherwise draw the posts of a broad one.
    best = ranks_within(near.row, near.data * np.bincount(found)[near.col] ** config.size_power) == 0
    best &= near.data > config.cosine
    found = found.copy()
    found[near.row[best]] = near.col[best]
    return found


def link_developments(
    groups: Groups, events: np.ndarray, recent: Sequence[Developments], cosine: float
) -> np.ndarray:
    """For each of `groups`, the number of the development that it continues, or NONE.

    `events` gives the earlier event that each lies in, or NONE. A development goes on in one group at most.
    """
    links = np.full(len(groups), NONE)
    if not recent or (events == NONE).all():
        return links
    numbers = np.concatenate([each.numbers for each in recent])
    homes = np.concatenate([*(each.events for each in recent), events])
    both = Groups.concat([*(each.groups for each in recent), groups])
    rows = _per_event(unit_rows(both.sums["word"]), homes)
    # The words that many of an event's developments have say little about which one goes on.
    rows.data *= (rows.max(axis=0).toarray() / rows.sum(axis=0))[rows.indices]
    rows = unit_rows(rows)
    near = best_matches(rows[len(numbers) :], rows[: len(numbers)], 1).tocoo()
    claims = (near.data > cosine) * near.data * groups.sizes[near.row]
    best = (claims > 0) & (ranks_within(pd.factorize(numbers)[0][near.col], claims) == 0)
    links[near.row[best]] = numbers[near.col[best]]
    return links
