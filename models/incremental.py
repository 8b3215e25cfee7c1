"""A classifier together with a bounded sample of all its examples, so that it can learn more."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from hmg.models.network import Network, NetworkConfig, fit_network
from hmg.models.state import Arrays, prefixed, under
from hmg.models.svm import Examples, Svm, SvmConfig, fit_svm

OLD_SHARE = 0.5  # What an adapted model's old examples weigh, as a share of the user's first ones.
FIT_FACTOR = 8  # A fit sees up to this many times the examples that are kept.


class IncrementalClassifier:
    """An SVM or a network. Its examples are rows of statistics, with no term, account or post."""

    def __init__(self, features: Sequence[str], config: SvmConfig | NetworkConfig, capacity: int) -> None:
        self.features, self.config, self.capacity = features, config, capacity
        self.examples = Examples.none(len(features))
        self.fitted: Svm | Network | None = None
        self.yielding = False

    def partial_fit(self, examples: Sequence[Examples], rng: np.random.Generator) -> None:
        known, new = self.examples, reduce(add, examples, Examples.none(len(self.features)))
        if not len(new):
            return
        # Labels without chatter or links say nothing about those, but every join is an answer.
        telling = isinstance(self.config, NetworkConfig) or 0 < new.matches.sum() < len(new)
        if self.yielding and telling:
            factor = min(1, OLD_SHARE * new.weights.sum() / known.weights.sum())
            known, self.yielding = replace(known, weights=known.weights * np.float32(factor)), False
        self.examples = (known + new).thinned(self.capacity, rng)
        seed = int(rng.integers(2**31))
        if isinstance(self.config, NetworkConfig):
            more = (known + new).thinned(FIT_FACTOR * self.capacity, rng)
            self.fitted = fit_network(more, self.config, seed) or self.fitted
        else:
            self.fitted = fit_svm(self.examples, self.config, seed) or self.fitted

    def downweight_past(self) -> None:
        """Let the next telling examples outweigh all those so far."""
        self.yielding = len(self.examples) > 0

    def _kind(self) -> tuple[str, type[Svm] | type[Network]]:
        return ("network", Network) if isinstance(self.config, NetworkConfig) else ("svm", Svm)

    def to_arrays(self) -> Arrays:
        fitted = prefixed(self._kind()[0], self.fitted.to_arrays()) if self.fitted else {}
        return (
            prefixed("examples", self.examples.to_arrays()) | fitted | {"yielding": np.array([self.yielding])}
        )

    def restore(self, arrays: Arrays) -> None:
        self.examples = Examples(**under(arrays, "examples"))
        self.yielding = bool(arrays["yielding"][0])
        name, kind = self._kind()
        self.fitted = kind(**fitted) if (fitted := under(arrays, name)) else None
        if self.fitted:
            self.fitted(self.examples.features[:1])  # Fails now, not later, if the shapes disagree.
