"""The second paper's leave-one-out accuracy, by SVM, sampling, examples, kernel and features."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.corpora import Places
from benchmarks.scores import MEAN
from hmg.blocks import Block
from hmg.labels import LabelNumbers
from hmg.models.sampling import PAPER_FEATURES, SimilarityConfig, leave_one_out
from hmg.models.svm import SvmConfig
from hmg.pipeline.reading import read_posts
from hmg.text.extraction import extract

SVMS = ("ranking", "standard")
AS_LIBSVM: dict[str, Any] = {"standardise": False, "loss": "hinge"}  # The paper's settings.
SETTINGS = {
    "nearest sampling, 500 examples, linear": {},
    **{f"{sampling} sampling": {"sampling": sampling} for sampling in ("time", "random")},
    **{f"{examples:,} examples": {"examples": examples} for examples in (10, 100, 2000)},
    "RBF kernel": {"kernel": "rbf"},
    **{
        f"only {' and '.join(features)}": {"features": features}
        for count in (1, 2)
        for features in combinations(PAPER_FEATURES, count)
    },
}


def _with_only(posts: pd.DataFrame, features: tuple[str, ...]) -> pd.DataFrame:
    nothing = pd.Series([[]] * len(posts), dtype=posts.words.dtype)
    blanks = {
        "time": {"created_at": posts.created_at.where(np.zeros(len(posts), bool))},
        "place": {"lat": np.nan},
        "tags": {"words": nothing, "hashtags": nothing},
    }
    return posts.assign(**{k: v for name in blanks if name not in features for k, v in blanks[name].items()})


def accuracies(places: Places, corpus: str, seed: int) -> Iterator[pd.DataFrame]:
    posts = extract(Block.of(0, read_posts([places.file(corpus)])).posts)
    labels = LabelNumbers()(posts.event)
    for name, settings in SETTINGS.items():
        options = dict(settings)
        kernel, features = options.pop("kernel", "linear"), options.pop("features", PAPER_FEATURES)
        if features != PAPER_FEATURES and "place" in features and posts.lat.isna().all():
            continue
        for svm in SVMS:
            config = SimilarityConfig(svm=SvmConfig(svm=svm, kernel=kernel, **AS_LIBSVM), **options)
            accuracy = leave_one_out(_with_only(posts, features), labels, config, seed).accuracy.mean()
            keys = {"system": name, "corpus": f"{corpus}, {svm}", "seed": seed, "block": MEAN}
            yield pd.DataFrame([keys | {"accuracy": accuracy}])
