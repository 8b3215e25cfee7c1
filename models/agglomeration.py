"""Merge groups in rounds, along candidate pairs only."""

from collections.abc import Callable

import numpy as np

from hmg.matrices import distinct_pairs
from hmg.models.groups import Groups
from hmg.models.similarity import Pairs

Couples = tuple[np.ndarray, np.ndarray]
MAX_ROUNDS = 60


def agglomerate(
    groups: Groups,
    candidates: Couples,
    score: Callable[[Pairs], np.ndarray],
    *,
    threshold: float,
    floor: float,
    near_best: float,
    search: Callable[[Groups, np.ndarray], Couples] | None = None,
) -> tuple[np.ndarray, Groups]:
    """Merge until no pair scores above `threshold`. Return each group's new number, and the new groups.

    In a round, a group joins its best partner if that is the larger of the two, is not itself moving, and
    scores this pair at least `near_best` of its own best. A pair that scores below `floor` is forgotten,
    unless one side has just grown and there is a `search`, which finds more candidates for such groups.
    """
    labels, grown = np.arange(len(groups)), np.arange(len(groups))
    left, right = candidates
    for _ in range(MAX_ROUNDS):
        if search:
            more = search(groups, grown)
            left, right = np.concatenate([left, more[0]]), np.concatenate([right, more[1]])
        left, right = distinct_pairs(left, right)
        swap = groups.sizes[left] < groups.sizes[right]
        large, small = np.where(swap, right, left), np.where(swap, left, right)
        scores = score(Pairs(groups, large, small)).astype(np.float32)
        passed = scores > threshold
        if not passed.any():
            break
        moving, staying = _moves(large[passed], small[passed], scores[passed], len(groups), near_best)
        target = np.arange(len(groups))
        target[moving] = staying
        renumber = (np.cumsum(target == np.arange(len(groups))) - 1)[target]
        groups, labels, grown = groups.merge(renumber), renumber[labels], np.unique(renumber[staying])
        left, right = renumber[left], renumber[right]
        keep = scores > floor
        if search:
            keep |= np.isin(left, grown) | np.isin(right, grown)
        left, right = left[keep], right[keep]
    return labels, groups


def _moves(large: np.ndarray, small: np.ndarray, scores: np.ndarray, count: int, near_best: float) -> Couples:
    best = np.zeros(count, np.float32)
    np.maximum.at(best, large, scores)
    np.maximum.at(best, small, scores)
    chosen = (scores >= best[small]) & (scores >= near_best * best[large])
    moving, first = np.unique(small[chosen], return_index=True)
    staying = large[chosen][first]
    settled = ~np.isin(staying, moving)
    return moving[settled], staying[settled]
