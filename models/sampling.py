"""The second paper's balanced examples, and its leave-one-out accuracy."""

from dataclasses import dataclass, field
from itertools import permutations

import numpy as np
import pandas as pd

from hmg.arrays.matrices import membership
from hmg.errors import InputError
from hmg.models.groups import Groups
from hmg.models.similarity import Pairs
from hmg.models.svm import Examples, SvmConfig, fit_svm
from hmg.terms import History, TermCounts, count_terms, inverse_frequency, recent_counts, weigh

PAPER_FEATURES = ("time", "place", "tags")
SAMPLINGS = ("random", "time", "nearest")
MAX_EVENTS = 1000


@dataclass(frozen=True, kw_only=True)
class SimilarityConfig:
    svm: SvmConfig = field(default_factory=SvmConfig)
    sampling: str = "nearest"
    examples: int = 500  # Matching examples per training; as many others are added.

    def __post_init__(self) -> None:
        if self.sampling not in SAMPLINGS:
            raise InputError(f"There is no sampling {self.sampling!r}. Choose from {', '.join(SAMPLINGS)}.")
        if self.examples < 1:
            raise InputError(f"examples={self.examples} leaves nothing to learn from. Try 500.")


def post_groups(posts: pd.DataFrame, history: History = ()) -> tuple[Groups, dict[str, TermCounts]]:
    """Each extracted post as a group of one, and the term counts. As in the paper, words count as tags."""
    terms = count_terms(posts.words, posts.hashtags)
    counts = TermCounts.of(terms)
    tags = weigh(terms, inverse_frequency([*recent_counts(history, "tags"), counts]))
    return Groups.of_posts(posts, {"tags": tags}), {"tags": counts}


def features_against(posts: Groups, events: Groups) -> np.ndarray:
    """The (posts, events, PAPER_FEATURES) similarities of every post to every event's centroid."""
    post, event = np.divmod(np.arange(len(posts) * len(events)), len(events))
    pairs = Pairs(Groups.concat([events, posts]), event, post + len(events))
    return pairs.features(PAPER_FEATURES).reshape(len(posts), len(events), len(PAPER_FEATURES))


def sample_examples(
    posts: Groups,
    labels: np.ndarray,
    config: SimilarityConfig,
    rng: np.random.Generator,
    others: Groups | None = None,
) -> Examples:
    """For each of some posts, which are in time order: its own event, without it, and one wrong event.

    "random" draws the posts and the wrong events at random. "time" takes the first posts. So does
    "nearest", with the wrong event whose similarities have the highest sum. `others` are more wrong events.
    """
    own = np.where(labels >= 0, pd.factorize(np.where(labels >= 0, labels, np.nan))[0], -1)
    events = Groups.concat([posts.merge(own), *([others] if others else [])])
    usable = np.flatnonzero((own >= 0) & (np.bincount(own + 1)[own + 1] > 1))
    if len(events) < 2 or not len(usable):
        return Examples.none(len(PAPER_FEATURES))
    chosen = (rng.permutation(usable) if config.sampling == "random" else usable)[: config.examples]
    rows = np.arange(len(chosen))

    against = features_against(posts.take(chosen), events)
    closeness = np.nansum(against, axis=2) if config.sampling == "nearest" else rng.random(against.shape[:2])
    closeness[rows, own[chosen]] = -np.inf
    rest = membership(own)[own[chosen]]
    rest[rows, chosen] = 0
    rest.eliminate_zeros()
    right = Pairs(Groups.concat([posts.add_up(rest), posts.take(chosen)]), rows, rows + len(rows))
    features = np.vstack([right.features(PAPER_FEATURES), against[rows, closeness.argmax(axis=1)]])
    matches = np.repeat([True, False], len(rows))
    return Examples(features, matches, np.ones(len(matches), np.float32), np.tile(rows, 2))


def leave_one_out(
    posts: pd.DataFrame, labels: np.ndarray, config: SimilarityConfig, seed: int = 0
) -> pd.DataFrame:
    """Train on each chronological third and test on the other two: a row per pair, with its `accuracy`.

    One post is held out of each event that has two or more, and must score highest against the centroid
    of the rest of its event. A tie shares the credit. `posts` are extracted and in time order.
    """
    rng = np.random.default_rng(seed)
    thirds = np.array_split(np.flatnonzero(labels >= 0), 3)
    if any(len(np.unique(labels[third])) in (0, 1, len(third)) for third in thirds):
        raise InputError(
            "Leave-one-out needs two or more events, one of two posts, in each third of the posts."
        )
    svms, tests = [], []
    for third in thirds:
        groups, truth = post_groups(posts.iloc[third])[0], pd.factorize(labels[third])[0]
        svms.append(fit_svm(sample_examples(groups, truth, config, rng), config.svm, seed))
        shuffled = rng.permutation(len(truth))
        held = shuffled[np.unique(truth[shuffled], return_index=True)[1]]
        held = rng.permutation(held[np.bincount(truth) > 1])[:MAX_EVENTS]
        number = np.full(truth.max() + 1, -1)
        number[truth[held]] = np.arange(len(held))
        remaining = number[truth]
        remaining[held] = -1
        tests.append(features_against(groups.take(held), groups.merge(remaining)))
    results = []
    for trained, tested in permutations(range(3), 2):
        svm, features = svms[trained], tests[tested]
        assert svm is not None
        scores = svm.logits(features.reshape(-1, len(PAPER_FEATURES))).reshape(features.shape[:2])
        best = scores == scores.max(axis=1, keepdims=True)
        results.append((trained + 1, tested + 1, len(best), (best.diagonal() / best.sum(axis=1)).mean()))
    return pd.DataFrame(results, columns=["trained_on", "tested_on", "events", "accuracy"])
