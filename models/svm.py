"""Ranking and standard SVMs that score rows of features from 0 to 1, and are stored as plain arrays."""

import warnings
from dataclasses import asdict, dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from hmg.errors import InputError
from hmg.models.state import Arrays

_CHUNK_ROWS = 8192


@dataclass(frozen=True, kw_only=True)
class SvmConfig:
    svm: str = "ranking"  # Or "standard".
    kernel: str = "linear"  # Or "rbf".
    c: float = 1.0
    gamma: float = 1.0  # Over the number of features.
    landmarks: int = 200  # Of the RBF kernel's feature map.
    # Unless these two are set, the linear kernel has standardised features and the "squared_hinge" loss. The
    # RBF kernel has libsvm's raw features and "hinge" loss: standardising would stretch a feature that barely
    # varies in training so far that every new row is unlike all the examples.
    standardise: bool | None = None
    loss: str | None = None

    def __post_init__(self) -> None:
        if self.svm not in ("ranking", "standard") or self.kernel not in ("linear", "rbf"):
            raise InputError(
                f"No {self.svm!r} SVM with a {self.kernel!r} kernel. Try 'ranking' and 'linear'."
            )
        if self.loss not in (None, "squared_hinge", "hinge"):
            raise InputError(f"There is no loss {self.loss!r}. Choose 'squared_hinge' or 'hinge'.")
        if min(self.c, self.gamma, self.landmarks) <= 0:
            raise InputError("c, gamma and landmarks must be above 0.")


@dataclass(frozen=True)
class Examples:
    """Rows of features, whether each is a match, its weight, and the query whose candidate it is."""

    features: np.ndarray
    matches: np.ndarray
    weights: np.ndarray
    queries: np.ndarray

    @classmethod
    def none(cls, features: int) -> Examples:
        return cls(
            np.zeros((0, features), np.float32), np.zeros(0, bool), np.zeros(0, np.float32), np.zeros(0, int)
        )

    def __len__(self) -> int:
        return len(self.matches)

    def __add__(self, other: Examples) -> Examples:
        queries = other.queries + self.queries.max(initial=-1) + 1
        return Examples(
            np.vstack([self.features, other.features]),
            np.concatenate([self.matches, other.matches]),
            np.concatenate([self.weights, other.weights]),
            np.concatenate([self.queries, queries], dtype=np.int32),
        )

    def thinned(self, rows: int, rng: np.random.Generator) -> Examples:
        """`rows` rows that stand for all: heavy ones are kept, and light ones sampled and reweighted."""
        if len(self) <= rows:
            return self
        # Priority sampling: unbiased, and exactly `rows` long.
        priority = self.weights / (1 - rng.random(len(self)))
        bar = np.partition(priority, -rows - 1)[-rows - 1]
        keep = priority > bar
        weights = np.maximum(self.weights[keep], bar).astype(np.float32)
        queries = np.unique(self.queries[keep], return_inverse=True)[1].astype(np.int32)
        return Examples(self.features[keep], self.matches[keep], weights, queries)

    def to_arrays(self) -> Arrays:
        return asdict(self)


@dataclass(frozen=True)
class Svm:
    """A fitted SVM. A missing (NaN) feature counts as typical, and raises a flag that is a feature too."""

    centre: np.ndarray
    scale: np.ndarray  # Zero for a feature that did not vary in training.
    limits: np.ndarray  # (2, features): values are held to the range seen in training.
    landmarks: np.ndarray  # (landmarks, features) for the RBF kernel; none for the linear one.
    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Calibrated probability that each row is a match."""
        return expit(self.logits(features))

    def logits(self, features: np.ndarray) -> np.ndarray:
        logits = np.empty(len(features))
        for start in range(0, len(features), _CHUNK_ROWS):
            rows = _with_flags(features[start : start + _CHUNK_ROWS]).clip(*self.limits)
            mapped = _kernel(np.nan_to_num((rows - self.centre) * self.scale), self.landmarks)
            logits[start : start + _CHUNK_ROWS] = mapped @ self.weights
        return logits + self.bias[0]

    def to_arrays(self) -> Arrays:
        return asdict(self)


def _with_flags(features: np.ndarray) -> np.ndarray:
    return np.hstack([features, np.isnan(features)], dtype=np.float64)


def _kernel(rows: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    if not len(landmarks):
        return rows
    exponent = rows @ (2 * landmarks.T)
    exponent -= (rows**2).sum(axis=1, keepdims=True)
    exponent -= (landmarks**2).sum(axis=1)
    return np.exp(exponent, out=exponent)


def fit_svm(examples: Examples, config: SvmConfig, seed: int = 0) -> Svm | None:
    """Fit and calibrate an SVM, or return None if the examples do not hold both kinds.

    The ranking SVM learns from the differences between a query's matches and its other candidates, with
    no intercept. The RBF kernel is a Nystroem feature map applied before those differences are taken.
    """
    # Deferred: detection does without scikit-learn, and starts a second sooner.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    matches = examples.matches
    if matches.all() or not matches.any():
        return None
    standardise = config.kernel == "linear" if config.standardise is None else config.standardise
    loss = config.loss or ("squared_hinge" if config.kernel == "linear" else "hinge")
    raw = np.ma.masked_invalid(_with_flags(examples.features))
    weights = examples.weights.astype(np.float64) / examples.weights.mean()
    centre, deviation = raw.mean(axis=0).filled(0), raw.std(axis=0).filled(0)
    count = examples.features.shape[1]
    scale = np.where(deviation > 1e-6, 1 / deviation.clip(min=1e-6) if standardise else 1.0, 0)
    scale[count:] = scale[count:] > 0  # A rare flag would dwarf everything else if it were standardised.
    landmarks, mixing = np.zeros((0, len(scale))), np.eye(len(scale))
    if config.kernel == "rbf":
        scale *= np.sqrt(config.gamma / max(np.count_nonzero(scale[:count]) if standardise else count, 1))
    rows = ((raw - centre) * scale).filled(0)
    if config.kernel == "rbf":
        feature_map = Nystroem(gamma=1, n_components=min(config.landmarks, len(rows)), random_state=seed).fit(
            rows
        )
        landmarks, mixing = feature_map.components_, feature_map.normalization_.T
    mapped = _kernel(rows, landmarks) @ mixing

    ranking = config.svm == "ranking"
    problem = _differences(mapped, examples, weights) if ranking else (mapped, matches, weights)
    if not len(problem[0]):
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The calibration absorbs what is left.
        svm = LinearSVC(
            C=config.c,
            loss=loss,
            dual=loss == "hinge",
            fit_intercept=not ranking,
            tol=1e-3,
            random_state=seed,
        ).fit(*problem)
    margins = mapped @ svm.coef_[0]
    spread = margins.std() or 1.0
    platt = LogisticRegression(alpha=0.1).fit(margins[:, None] / spread, matches, sample_weight=weights)
    limits = np.stack([raw.min(axis=0).filled(0), raw.max(axis=0).filled(0)])
    slope = platt.coef_[0, 0] / spread
    return Svm(centre, scale, limits, landmarks, mixing @ svm.coef_[0] * slope, platt.intercept_)


def _differences(
    mapped: np.ndarray, examples: Examples, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Match minus non-match within each query, and the same negated, as two classes."""
    rows = np.arange(len(examples))
    shape = (len(rows), examples.queries.max() + 1)
    good, bad = (
        sparse.csr_array((np.ones(kind.sum()), (rows[kind], examples.queries[kind])), shape)
        for kind in (examples.matches, ~examples.matches)
    )
    better, worse = (good @ bad.T).nonzero()
    difference, weight = mapped[better] - mapped[worse], np.sqrt(weights[better] * weights[worse]) / 2
    return np.vstack([difference, -difference]), np.repeat([True, False], len(better)), np.tile(weight, 2)
