"""Decide which recent event, if any, each of a block's groups continues."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from hmg.heterograph import CHATTER, UNKNOWN
from hmg.matrices import ranks_within, top_per_row, unit_rows
from hmg.models.groups import Groups
from hmg.models.incremental import IncrementalClassifier
from hmg.models.members import NONE, commonest
from hmg.models.memory import Memory
from hmg.models.similarity import Pairs
from hmg.models.svm import Examples
from hmg.neighbours import best_matches

CANDIDATES = 5
SEARCH_TERMS = 40


def search_rows(groups: Groups) -> sparse.csr_array:
    """Each group's strongest words and entities, as the rows that candidates are searched by."""
    rows = sparse.hstack(
        [unit_rows(groups.sums["word"]), 0.7 * unit_rows(groups.sums["entity"])], format="csr"
    )
    return top_per_row(rows, SEARCH_TERMS)


@dataclass(frozen=True)
class RecentEvents:
    """Each event that can go on, as the sum of its recent groups: one day's may be a single post."""

    groups: Groups
    numbers: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, recent: Sequence[Memory]) -> "RecentEvents":
        rows, numbers = pd.factorize(np.concatenate([memory.events for memory in recent]))
        groups = Groups.concat([memory.groups for memory in recent if memory.groups]).merge(rows)
        return cls(
            groups, numbers, commonest(rows, np.concatenate([each.labels for each in recent]), len(numbers))
        )


def link_pairs(groups: Groups, recent: RecentEvents) -> Pairs:
    """Likely pairs of a recent event (`large`) and one of `groups` (`small`), which come last."""
    both = Groups.concat([recent.groups, groups])
    rows, earlier = search_rows(both), len(both) - len(groups)
    found = best_matches(rows[earlier:], rows[:earlier], CANDIDATES)
    found.sort_indices()
    found = found.tocoo()
    return Pairs(both, found.col, found.row + earlier)


def remembered(groups: Groups) -> Groups:
    """The views that can be compared across blocks."""
    return groups.only(*groups.sums.keys() - {"terms"})


def link_scores(linker: IncrementalClassifier, pairs: Pairs) -> np.ndarray:
    if linker.fitted:
        return linker.fitted(pairs.features(linker.features))
    cosine = np.nan_to_num(pairs.mean_cosine("word"))  # No labels have spanned two blocks yet.
    return cosine / (cosine + 0.05)


def choose_links(pairs: Pairs, scores: np.ndarray, events: np.ndarray, threshold: float) -> np.ndarray:
    """For each new group, the number among `events` of its best pair above `threshold`, or NONE."""
    best = (ranks_within(pairs.small, scores) == 0) & (scores > threshold)
    # The cut has told these groups apart, and a link must not join them again.
    best &= ranks_within(pairs.large, best * pairs.groups.sizes[pairs.small] * scores) == 0
    links = np.full(len(pairs.groups) - len(events), NONE)
    links[pairs.small[best] - len(events)] = events[pairs.large[best]]
    return links


def link_examples(
    groups: Groups, labels: np.ndarray, recent: Sequence[Memory], features: Sequence[str]
) -> Examples:
    """The pairs of `link_pairs`, which match where the two groups have the same commonest label."""
    if not recent:
        return Examples.none(len(features))
    events = RecentEvents.of(recent)
    pairs, known = link_pairs(groups, events), np.append(events.labels, labels)
    earlier, later, sizes = known[pairs.large], known[pairs.small], pairs.groups.sizes
    # Labels do not say whether two groups of chatter are about the same thing.
    judged = (earlier != UNKNOWN) & (later != UNKNOWN) & ((earlier != CHATTER) | (later != CHATTER))
    weights = (sizes[pairs.large] * sizes[pairs.small]) ** 0.25
    table = pairs.features(features)
    return Examples(
        table[judged], (earlier == later)[judged], weights[judged], pairs.small[judged].astype(np.int64)
    )
