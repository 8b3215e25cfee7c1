"""The second paper's system alone: each post joins its most similar event, or opens a new one."""

import numpy as np
from scipy.special import logit

from hmg.arrays.matrices import squared_norms
from hmg.models.groups import Groups
from hmg.models.members import NONE
from hmg.models.sampling import PAPER_FEATURES
from hmg.models.similarity import Pairs
from hmg.models.svm import Svm

OPEN_EVENTS = 1000
_CHUNK_POSTS = 32


def single_pass(posts: Groups, svm: Svm, threshold: float, events: Groups | None = None) -> np.ndarray:
    """Each post's event. Those of `events` come first, and new ones are numbered on from there.

    Only the OPEN_EVENTS that grew last are compared, which keeps the cost linear.
    """
    events = events or posts.take(np.arange(0))
    numbers, found = np.arange(len(events)), np.empty(len(posts), np.int64)
    grown, opened = np.zeros(len(events)), len(events)
    for start in range(0, len(posts), _CHUNK_POSTS):
        rows = np.arange(start, min(start + _CHUNK_POSTS, len(posts)))
        both = Groups.concat([events, posts.take(rows)])
        target = _pass_chunk(both, len(events), svm, threshold)
        fresh = np.flatnonzero(target == np.arange(len(both)))[len(events) :]
        numbers = np.append(numbers, np.full(len(rows), NONE))
        numbers[fresh] = opened + np.arange(len(fresh))
        opened += len(fresh)
        found[rows] = numbers[target[len(events) :]]
        grown = np.append(grown, np.full(len(rows), -1))
        grown[target[len(events) :]] = rows + 1
        kept = np.sort(np.argsort(-grown, kind="stable")[: min(OPEN_EVENTS, len(events) + len(fresh))])
        position = np.full(len(both), NONE)
        position[kept] = np.arange(len(kept))
        events, numbers, grown = both.merge(position[target]), numbers[kept], grown[kept]
    return found


def _pass_chunk(both: Groups, first: int, svm: Svm, threshold: float) -> np.ndarray:
    """The row that each row ends up in, where the rows from `first` on are posts."""
    # Dense sums can grow in place. Only the posts' own terms matter, and one column keeps the lengths right.
    tags = both.sums["tags"]
    local = tags[:, np.unique(tags[first:].indices)].toarray()
    rest = np.sqrt((squared_norms(tags) - squared_norms(local)).clip(min=0))
    sums = {name: both.sums[name].copy() for name in ("time", "place")} | {"tags": np.c_[local, rest]}
    live = Groups(both.sizes, sums, {name: both.counts[name].copy() for name in sums}, {})
    target = np.arange(len(both))
    for post in range(first, len(both)):
        events = np.flatnonzero(target[:post] == np.arange(post))
        scores = svm.logits(Pairs(live, events, np.full(len(events), post)).features(PAPER_FEATURES))
        if len(events) and scores.max() > logit(threshold):
            target[post] = events[scores.argmax()]
            for table in (*live.sums.values(), *live.counts.values()):
                table[target[post]] += table[post]
    return target
