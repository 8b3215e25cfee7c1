"""Merge tight groups into events by the learned similarity, and collect the examples that it learns from."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from hmg.heterograph import CHATTER, UNKNOWN
from hmg.matrices import scale_rows, top_per_row, unit_rows
from hmg.models.agglomeration import Couples, agglomerate
from hmg.models.groups import Groups
from hmg.models.judge import Judge
from hmg.models.similarity import Pairs, head_terms
from hmg.models.svm import Examples
from hmg.models.tight import SHARED_TERM_POSTS, Grouping
from hmg.neighbours import best_matches

LIKENESSES = (
    *("encoder", "encoder_mean", "word_profile", "word_echo_large", "word_echo_small", "word_top"),
    *("entity_profile", "entity_top_large", "entity_top_small"),
    *("user", "user_mean", "time", "hours", "own_place", "vector"),
)
MERGE_FEATURES = (
    *LIKENESSES,
    *("cohesion_large", "cohesion_small", "word_best_large", "word_best_small"),
    *("word_head_small", "entity_head_large", "loose", "size_large", "size_small"),
)
CANDIDATES = 8
SEARCH_TERMS = 40
SIZE_POWER = 0.5
MIN_HEAD_SHARE = 0.25  # Of a group's posts that hold its most telling word.
EXPLORING_THRESHOLD = 0.25
NO_PAIRS = (np.zeros(0, np.int64), np.zeros(0, np.int64))


def search_rows(groups: Groups) -> sparse.csr_array:
    """Each group's strongest words and entities, as the rows that candidates are searched by."""
    rows = sparse.hstack(
        [unit_rows(groups.sums["word"]), 0.7 * unit_rows(groups.sums["entity"])], format="csr"
    )
    return top_per_row(rows, SEARCH_TERMS)


def _search(groups: Groups, among: np.ndarray) -> Couples:
    rows = search_rows(groups)
    # The slight lead keeps large groups on the short list of a term that many small ones use.
    found = best_matches(rows[among], scale_rows(rows, groups.sizes**0.1), CANDIDATES + 1).tocoo()
    return among[found.row], found.col


def merge(
    groups: Groups, score: Callable[[Pairs], np.ndarray], threshold: float
) -> tuple[np.ndarray, Groups]:
    """Each tight group's number among the merged groups, and those."""
    return agglomerate(
        groups, NO_PAIRS, score, threshold=threshold, floor=threshold / 10, near_best=0.95, search=_search
    )


def _untaught(pairs: Pairs) -> np.ndarray:
    """Plain average linkage on words, scaled so that 0.5 is a usual cut."""
    cosine = np.nan_to_num(pairs.mean_cosine("word"))
    return cosine / (cosine + 0.05)


def similarity(judge: Judge, pairs: Pairs) -> np.ndarray:
    scores = judge.svm(pairs.features(judge.features)) if judge.svm else _untaught(pairs)
    return np.where(_ruled_out(pairs), 0, scores)


def _ruled_out(pairs: Pairs) -> np.ndarray:
    """A heap resembles everything and would swallow it. Sites are too rare in labelled data to be learned."""
    return _is_heap(pairs.groups, pairs.heads("word_posts")[1])[pairs.large] | pairs.at_two_sites()


def _is_heap(groups: Groups, head_shares: np.ndarray) -> np.ndarray:
    """Whether a group is about nothing: even its most telling word is on few of its posts."""
    worded = groups.counts["word"].clip(min=1)
    return (head_shares[:, 0] * (groups.sizes + 1) + SHARED_TERM_POSTS) / worded < MIN_HEAD_SHARE


def merge_judged(tight: Grouping, judge: Judge, threshold: float) -> Grouping:
    """Merge by the learned similarity. A heap falls back into its tight groups, among which are events."""
    merged, groups = merge(tight.groups, partial(similarity, judge), threshold)
    freed = _is_heap(groups, head_terms(groups, "word_posts")[1])[merged]
    if freed.any():
        merged = np.unique(
            np.where(freed, len(groups) + np.arange(len(merged)), merged), return_inverse=True
        )[1]
        groups = tight.groups.merge(merged)
    return Grouping(merged[tight.members], groups)


def pair_examples(pairs: Pairs, features: Sequence[str], labels: np.ndarray, purity: np.ndarray) -> Examples:
    """The pairs whose two groups have labels. Errors between large groups cost more, so they weigh more."""
    large, small, sizes = pairs.large, pairs.small, pairs.groups.sizes
    matches = (labels[large] == labels[small]) & (labels[small] >= 0) & (purity[large] * purity[small] > 0.25)
    known = (labels[large] != UNKNOWN) & (labels[small] != UNKNOWN) & ~_ruled_out(pairs)
    weights = (sizes[large] * sizes[small]) ** SIZE_POWER
    # Labels do not say whether two groups of chatter are about the same thing.
    known &= (labels[large] != CHATTER) | (labels[small] != CHATTER)
    return Examples(
        pairs.features(features)[known], matches[known], weights[known], small[known].astype(np.int64)
    )


def merge_examples(
    groups: Groups, members: np.ndarray, labels: np.ndarray, judge: Judge, *, guided: bool
) -> Examples:
    """The pairs met while merging too far, with answers from the `labels` of the groups' `members`.

    Following the judge shows it its own mistakes. `guided` follows the labels, which shows it whole events.
    """
    seen: list[Examples] = []
    counts: list[int] = []
    kinds = np.append(UNKNOWN, np.unique(labels[labels != UNKNOWN]))

    def score(pairs: Pairs) -> np.ndarray:
        tally = pairs.groups.sums["labels"]
        top = top_per_row(tally.sorted_indices(), 1)
        leading = kinds[(top.sign() @ np.arange(len(kinds))).astype(int)]
        purity = top.sum(axis=1) / tally.sum(axis=1).clip(min=1)
        if len(counts) > 1 and counts[-1] > 0.8 * counts[-2]:  # The last round added little that is new.
            del seen[-1], counts[-1]
        seen.append(pair_examples(pairs, judge.features, leading, purity))
        counts.append(len(pairs.groups))
        if guided:
            same = (leading[pairs.large] == leading[pairs.small]) & (leading[pairs.small] >= 0)
            return np.where(same, 0.3 + np.nan_to_num(pairs.centroid_cosine("word")), 0.1)
        return similarity(judge, pairs)

    # Column 0 is UNKNOWN and stays empty, so it leads only in a group with no label.
    known = labels != UNKNOWN
    at = members[known], 1 + np.searchsorted(kinds[1:], labels[known])
    tallies = sparse.csr_array((np.ones(known.sum()), at), (len(groups), len(kinds)))
    merge(replace(groups, sums=groups.sums | {"labels": tallies}), score, EXPLORING_THRESHOLD)
    return sum(seen[guided:], Examples.none(len(judge.features)))
