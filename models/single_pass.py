"""The second paper's system alone: each post joins its most similar event, or opens a new one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hmg.blocks import hours_of
from hmg.errors import InputError
from hmg.matrices import squared_norms
from hmg.models.arrays import Arrays
from hmg.models.contract import Clustering, LabelledStream
from hmg.models.groups import Groups
from hmg.models.incremental import IncrementalClassifier
from hmg.models.members import NONE, renumber
from hmg.models.memory import REMEMBERED_TERMS, Memory, unexpired
from hmg.models.sampling import PAPER_FEATURES, SimilarityConfig, post_groups, sample_examples
from hmg.models.similarity import Pairs
from hmg.models.svm import Svm

OPEN_EVENTS = 1000
THRESHOLDS = expit(np.array([-3.0, -2, -1, -0.5, 0, 0.5, 1, 2, 3]))
_CHUNK_POSTS = 32
_TRIAL_POSTS = 300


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


class SimilarityDetector:
    def __init__(self, config: SimilarityConfig, *, seed: int = 0, encoder: object = None) -> None:
        if encoder is not None:
            raise InputError("The similarity preset has no encoder to replace. Choose another preset.")
        self.config = config
        self.classifier = IncrementalClassifier(
            PAPER_FEATURES, config.svm, capacity=max(20_000, 2 * config.examples)
        )
        self.threshold_scores = np.zeros(len(THRESHOLDS))

    @property
    def svm(self) -> Svm:
        assert isinstance(self.classifier.fitted, Svm)
        return self.classifier.fitted

    @property
    def is_trained(self) -> bool:
        return self.classifier.fitted is not None

    def cluster(self, posts: pd.DataFrame, past: Sequence[Memory], granularity: float) -> Clustering:
        groups, counts = post_groups(posts, [memory.counts for memory in past])
        events, known = None, np.zeros(0, np.int64)
        if recent := unexpired(past, hours_of(posts).min()):
            known, rows = np.unique(np.concatenate([memory.events for memory in recent]), return_inverse=True)
            events = Groups.concat([memory.groups for memory in recent if memory.groups]).merge(rows)
        tied = THRESHOLDS[self.threshold_scores == self.threshold_scores.max()]
        threshold = expit(logit(tied[len(tied) // 2]) + logit(granularity))
        members, numbers = pd.factorize(single_pass(groups, self.svm, threshold, events))
        links = np.append(known, NONE)[numbers.clip(max=len(known))]
        sizes = np.bincount(members)
        real = (sizes > 1) | (links != NONE)
        members = renumber(members, real)
        found = groups.merge(members).trimmed(REMEMBERED_TERMS)
        return Clustering(members, 1 - 1 / sizes[real].clip(min=2), links[real], found, counts)

    def embed(self, posts: pd.DataFrame, past: Sequence[Memory]) -> np.ndarray:
        raise InputError("The similarity preset makes no embeddings. Choose another preset.")

    def learn(self, streams: Sequence[LabelledStream], seed: int) -> None:
        from sklearn.metrics import adjusted_rand_score  # Deferred: detection does without it.

        rng = np.random.default_rng(seed)
        for stream in streams:
            posts = pd.concat([posts for posts, _ in stream.blocks], ignore_index=True)
            labels = np.concatenate([labels for _, labels in stream.blocks])
            groups = post_groups(posts, [memory.counts for memory in stream.past])[0]
            # Earlier events are wrong answers too, and the only ones in a block that has a single event.
            wrong = [
                memory.groups.take(np.flatnonzero((memory.labels >= 0) & ~np.isin(memory.labels, labels)))
                for memory in stream.past
                if memory.groups
            ]
            others = Groups.concat(wrong) if wrong else None
            self.classifier.partial_fit([sample_examples(groups, labels, self.config, rng, others)], rng)
            trial = np.sort(rng.permutation(np.flatnonzero(labels >= 0))[:_TRIAL_POSTS])
            if self.classifier.fitted and len(np.unique(labels[trial])) > 1:
                passes = (single_pass(groups.take(trial), self.svm, each) for each in THRESHOLDS)
                self.threshold_scores += [adjusted_rand_score(labels[trial], found) for found in passes]

    def downweight_past(self) -> None:
        self.classifier.downweight_past()
        self.threshold_scores /= max(self.threshold_scores.max(), 1)

    def to_arrays(self) -> Arrays:
        return self.classifier.to_arrays() | {"threshold_scores": self.threshold_scores}

    def restore(self, arrays: Arrays) -> None:
        self.classifier.restore(arrays)
        self.threshold_scores = arrays["threshold_scores"].copy()
