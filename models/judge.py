"""An SVM together with a bounded sample of all that it was taught, so that it can be taught more."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from hmg.models.arrays import Arrays, prefixed, under
from hmg.models.svm import Examples, Svm, SvmConfig, fit_svm

OLD_SHARE = 0.5  # What an adapted model's old examples weigh, as a share of the user's first ones.


class Judge:
    """Examples are rows of similarities and statistics. They hold no term, account or post."""

    def __init__(
        self, features: Sequence[str], config: SvmConfig, capacity: int, rising: Sequence[str] = ()
    ) -> None:
        """More of a `rising` feature never counts against a match, if the kernel is linear."""
        self.rising = np.isin(features, rising) & (config.kernel == "linear")
        self.features, self.config, self.capacity = features, config, capacity
        self.examples = Examples.none(len(features))
        self.svm: Svm | None = None
        self.yielding = False

    def teach(self, examples: Sequence[Examples], rng: np.random.Generator) -> None:
        known, new = self.examples, reduce(add, examples, Examples.none(len(self.features)))
        if not len(new):
            return
        if self.yielding and new.matches.any() and not new.matches.all():
            factor = min(1, OLD_SHARE * new.weights.sum() / known.weights.sum())
            known, self.yielding = replace(known, weights=known.weights * np.float32(factor)), False
        self.examples = (known + new).thinned(self.capacity, rng)
        self.svm = self._fit(int(rng.integers(2**31))) or self.svm

    def _fit(self, seed: int) -> Svm | None:
        """A wrong sign only offsets a related feature, which does not carry over to other collections."""
        examples = self.examples
        while (svm := fit_svm(examples, self.config, seed)) and self.rising.any():
            wrong = self.rising & (svm.weights[: len(self.rising)] < 0)
            if not wrong.any():
                break
            examples = replace(examples, features=np.where(wrong, np.float32(0), examples.features))
        return svm

    def make_room(self) -> None:
        """Let the next examples that hold both answers outweigh all those so far."""
        self.yielding = len(self.examples) > 0

    def to_arrays(self) -> Arrays:
        fitted = prefixed("svm", self.svm.to_arrays()) if self.svm else {}
        return (
            prefixed("examples", self.examples.to_arrays()) | fitted | {"yielding": np.array([self.yielding])}
        )

    def restore(self, arrays: Arrays) -> None:
        self.examples = Examples(**under(arrays, "examples"))
        self.yielding = bool(arrays["yielding"][0])
        self.svm = Svm(**fitted) if (fitted := under(arrays, "svm")) else None
        if self.svm:
            self.svm(self.examples.features[:1])  # Fails now, not later, if the shapes disagree.
