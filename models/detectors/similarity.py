"""The second paper's system as a detector: a learned similarity, and one pass over each block."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hmg.blocks import hours_of
from hmg.errors import InputError
from hmg.models.detectors.contract import Clustering, InOrder, LabelledStream
from hmg.models.detectors.memory import REMEMBERED_TERMS, Memory, unexpired
from hmg.models.groups import Groups
from hmg.models.incremental import IncrementalClassifier
from hmg.models.members import NONE, renumber
from hmg.models.sampling import PAPER_FEATURES, SimilarityConfig, post_groups, sample_examples
from hmg.models.single_pass import single_pass
from hmg.models.state import Arrays
from hmg.models.svm import Svm

THRESHOLDS = expit(np.array([-3.0, -2, -1, -0.5, 0, 0.5, 1, 2, 3]))
_TRIAL_POSTS = 300


class SimilarityDetector(InOrder):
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

    def link(self, posts: pd.DataFrame, past: Sequence[Memory], granularity: float) -> Clustering:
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
