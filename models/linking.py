"""Decide which recent event, if any, each of a block's groups continues."""

from collections.abc import Sequence

import numpy as np

from hmg.matrices import ranks_within
from hmg.models.groups import Groups
from hmg.models.members import NONE
from hmg.models.memory import Memory
from hmg.models.merging import pair_examples, search_rows
from hmg.models.similarity import Pairs
from hmg.models.svm import Examples
from hmg.neighbours import best_matches

LINK_FEATURES = (
    *("word_profile", "word_best_large", "word_echo_large", "word_echo_small", "entity_profile"),
    *("encoder", "time", "separation", "size_large", "size_small"),
)
CANDIDATES = 5
FEW_POSTS = 5


def link_pairs(groups: Groups, recent: Sequence[Memory]) -> Pairs:
    """Likely pairs of a recent event (`large`) and one of `groups` (`small`), which come last."""
    both = Groups.concat([*(memory.groups for memory in recent if memory.groups), groups])
    rows, earlier = search_rows(both), len(both) - len(groups)
    found = best_matches(rows[earlier:], rows[:earlier], CANDIDATES)
    found.sort_indices()
    found = found.tocoo()
    return Pairs(both, found.col, found.row + earlier)


def choose_links(
    pairs: Pairs, scores: np.ndarray, recent: Sequence[Memory], threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each new group, the event number of its best pair above `threshold` or NONE, and that score."""
    events = np.concatenate([memory.events for memory in recent])
    count = len(pairs.groups) - len(events)
    sizes = pairs.groups.sizes[pairs.small]
    # A scrap is far likelier to be the tail of an event than an event of its own.
    bar = np.where(sizes < FEW_POSTS, threshold / 3, threshold)
    best = (ranks_within(pairs.small, scores) == 0) & (scores > bar)
    # An event goes on in one group, and in any scraps. Otherwise one day's wrong merge would be repeated.
    best &= (ranks_within(events[pairs.large], best * sizes * scores) == 0) | (sizes < FEW_POSTS)
    links, strength = np.full(count, NONE), np.zeros(count)
    links[pairs.small[best] - len(events)] = events[pairs.large[best]]
    strength[pairs.small[best] - len(events)] = scores[best]
    return links, strength


def link_examples(
    groups: Groups, labels: np.ndarray, recent: Sequence[Memory], features: Sequence[str]
) -> Examples:
    """The pairs of `link_pairs`, which match where the two groups have the same commonest label."""
    if not recent:
        return Examples.none(len(features))
    pairs = link_pairs(groups, recent)
    known = np.concatenate([*(memory.labels for memory in recent), labels])
    return pair_examples(pairs, features, known, np.ones(len(known)))
