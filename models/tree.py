"""A block's whole linkage tree, built along candidate pairs at linear cost, and the best cut through it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from hmg.arrays.matrices import distinct_pairs, ranks_within
from hmg.models.groups import Groups
from hmg.models.similarity import Pairs

IndexPairs = tuple[np.ndarray, np.ndarray]
MAX_ROUNDS = 80
NEAR_BEST = 0.85
KEPT_PAIRS = 8
SEARCH_GROWTH = 3


@dataclass(frozen=True)
class Tree:
    """A forest. Nodes are numbered from the leaves up, and a join puts `small` beside `large` in `joined`.

    Several small nodes may join one large node at once. Joins are in order of `joined`.
    """

    leaves: int
    large: np.ndarray
    small: np.ndarray
    joined: np.ndarray
    scores: np.ndarray  # Each join's linkage similarity.
    rounds: list[slice]  # Of joins. Those of one round do not depend on each other.

    @property
    def nodes(self) -> int:
        return int(self.joined.max(initial=self.leaves - 1)) + 1

    @cached_property
    def parents(self) -> np.ndarray:
        """A root is its own parent."""
        parents = np.arange(self.nodes)
        parents[self.large], parents[self.small] = self.joined, self.joined
        return parents

    def totals(self, values: np.ndarray) -> np.ndarray:
        """For each node, the sum of its leaves' `values`."""
        totals = np.zeros((self.nodes, *values.shape[1:]), values.dtype)
        totals[: self.leaves] = values
        for part in self.rounds:
            totals[self.joined[part]] = totals[self.large[part]]
            np.add.at(totals, self.joined[part], totals[self.small[part]])
        return totals

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.totals(np.ones(self.leaves, np.int64))

    @cached_property
    def heights(self) -> np.ndarray:
        """The mean score of the joins that made each node, and 1 for a leaf."""
        weights = self.sizes[self.small]
        heights = np.bincount(self.joined, self.scores * weights, self.nodes)
        heights = heights / np.bincount(self.joined, weights, self.nodes).clip(min=1)
        heights[: self.leaves] = 1
        return heights

    @cached_property
    def _layout(self) -> tuple[np.ndarray, np.ndarray]:
        """An order of the leaves in which each node's are side by side, and where each node starts."""
        starts, roots = np.zeros(self.nodes, np.int64), self.parents == np.arange(self.nodes)
        starts[roots] = self.sizes[roots].cumsum() - self.sizes[roots]
        before = self.sizes[self.small].cumsum() - self.sizes[self.small]
        offsets = self.sizes[self.large] + before - before[np.searchsorted(self.joined, self.joined)]
        for part in reversed(self.rounds):
            starts[self.large[part]] = starts[self.joined[part]]
            starts[self.small[part]] = starts[self.joined[part]] + offsets[part]
        return np.argsort(starts[: self.leaves]).astype(np.int32), starts

    @cached_property
    def first_leaves(self) -> np.ndarray:
        """For each node, the leaf that its large sides lead down to."""
        order, starts = self._layout
        return order[starts]

    def members(self, nodes: np.ndarray) -> sparse.csr_array:
        """The (nodes, leaves) matrix with a 1 for each leaf of each node."""
        (order, starts), sizes = self._layout, self.sizes[nodes]
        ends = sizes.cumsum()
        picks = np.repeat(starts[nodes] + sizes - ends, sizes) + np.arange(sizes.sum())
        arrays = np.ones(len(picks), np.float32), order[picks], np.append(0, ends).astype(np.int32)
        return sparse.csr_array(arrays, (len(nodes), self.leaves))

    def mean_within(self, groups: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Per group of leaves: over its pairs of leaves, the mean value of the join that they meet in."""
        own, other = groups[self.first_leaves[self.large]], groups[self.first_leaves[self.small]]
        pairs, count = (own == other) * self.sizes[self.large] * self.sizes[self.small], groups.max() + 1
        total = np.bincount(own, pairs, count)
        return np.bincount(own, pairs * values, count) / np.where(total > 0, total, np.nan)

    def cut(self, gains: np.ndarray) -> np.ndarray:
        """Each leaf's group, numbered from 0, in the cut whose joins gain the most in sum.

        A join can be kept only if its large side is one group, and likewise its small side.
        """
        whole, best = np.zeros(self.nodes), np.zeros(self.nodes)
        united, kept = np.zeros(self.nodes, bool), np.zeros(len(gains), bool)
        for part in self.rounds:
            large, small, joined = self.large[part], self.small[part], self.joined[part]
            added = whole[small] + gains[part]
            kept[part] = added > best[small]
            whole[joined], best[joined], partly = whole[large], best[large], np.zeros(self.nodes)
            partly[joined] = whole[large]
            np.add.at(whole, joined, added)
            np.add.at(best, joined, best[small])
            np.add.at(partly, joined, np.maximum(added, best[small]))
            united[joined] = partly[joined] > best[joined]
            best[joined] = np.maximum(best[joined], partly[joined])
        group, forced = np.arange(self.nodes), np.zeros(self.nodes, bool)
        for part in reversed(self.rounds):
            large, small, joined = self.large[part], self.small[part], self.joined[part]
            forced[large] = forced[joined] | united[joined]
            forced[small] = forced[joined] | (united[joined] & kept[part])
            for side in (large, small):
                group[side] = np.where(forced[side], group[joined], side)
        return np.unique(group[: self.leaves], return_inverse=True)[1]


def build_tree(
    groups: Groups,
    candidates: IndexPairs,
    score: Callable[[Pairs], np.ndarray],
    search: Callable[[Groups, np.ndarray], IndexPairs],
    floor: float,
) -> Tree:
    """Join `groups` in rounds, until no candidate pair scores above `floor`.

    In a round, a group joins its best partner if that is the larger of the two, is not itself moving, and
    scores this pair nearly as high as its own best. Each group keeps only its best pairs, and `search`
    finds it new ones whenever it has grown severalfold.
    """
    leaves, nodes, searched = len(groups), np.arange(len(groups)), groups.sizes
    (left, right), scores = candidates, np.full(len(candidates[0]), np.nan, np.float32)
    joins: list[tuple[np.ndarray, ...]] = []
    rounds, count = [slice(0, 0)], leaves
    for _ in range(MAX_ROUNDS):
        stale = np.isnan(scores)
        fresh = _by_size(groups, *distinct_pairs(left[stale], right[stale]))
        large, small = np.append(left[~stale], fresh[0]), np.append(right[~stale], fresh[1])
        scores = np.append(scores[~stale], score(Pairs(groups, *fresh)).astype(np.float32).clip(min=0))
        ranks = ranks_within(np.append(large, small), np.tile(scores, 2)).reshape(2, -1)
        is_best, keep, leading = ranks == 0, ranks.min(axis=0) < KEPT_PAIRS, np.zeros(len(groups), np.float32)
        del ranks, fresh, left, right  # In the first round of a million posts, they take half a gigabyte.
        for ends, best in zip((large, small), is_best):
            leading[ends[best]] = scores[best]
        chosen = np.flatnonzero(is_best[1] & (scores > floor) & (scores >= NEAR_BEST * leading[large]))
        chosen = chosen[~np.isin(large[chosen], small[chosen])]
        if not len(chosen):
            break
        chosen = chosen[np.argsort(large[chosen], kind="stable")]
        staying, moving = large[chosen], small[chosen]
        grown, place = np.unique(staying, return_inverse=True)
        joins.append((nodes[staying], nodes[moving], count + place, scores[chosen]))
        rounds.append(slice(rounds[-1].stop, rounds[-1].stop + len(chosen)))
        nodes[grown], count = count + np.arange(len(grown)), count + len(grown)

        target = np.arange(len(groups))
        target[moving] = staying
        stays = target == np.arange(len(groups))
        renumber, changed = (stays.cumsum(dtype=np.int32) - 1)[target], np.isin(target, grown)
        groups, nodes, searched = groups.merge(renumber), nodes[stays], searched[stays]
        left, right = renumber[large[keep]], renumber[small[keep]]
        scores = np.where(changed[large] | changed[small], np.float32(np.nan), scores)[keep]
        due = np.flatnonzero(groups.sizes >= SEARCH_GROWTH * searched)
        if len(due):
            more, searched[due] = search(groups, due), groups.sizes[due]
            left, right = np.append(left, more[0]), np.append(right, more[1])
            scores = np.append(scores, np.full(len(more[0]), np.nan, np.float32))
    nothing = (*[np.zeros(0, np.int64)] * 3, np.zeros(0, np.float32))
    large, small, joined, scores = map(np.concatenate, zip(nothing, *joins))
    return Tree(leaves, large, small, joined, scores, rounds[1:])


def _by_size(groups: Groups, left: np.ndarray, right: np.ndarray) -> IndexPairs:
    swap = groups.sizes[left] < groups.sizes[right]
    return np.where(swap, right, left), np.where(swap, left, right)
