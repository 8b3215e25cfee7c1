"""Average linkage on embeddings by cosine, and the cut that suits some labels best. Quadratic."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from hmg.arrays.matrices import unit_rows
from hmg.errors import InputError

MAX_POSTS = 20_000
CUTS = np.geomspace(0.002, 1, 40).tolist()


def check_size(posts: int) -> None:
    if posts > MAX_POSTS:
        raise InputError(
            f"A block has {posts:,} posts, and clustering embeddings alone is limited to {MAX_POSTS:,}. "
            "Use shorter blocks, or the default preset."
        )


def cut_linkage(embeddings: np.ndarray, cuts: Sequence[float]) -> list[np.ndarray]:
    """For each cut (a mean cosine distance), the group number of each row."""
    check_size(len(embeddings))
    if len(embeddings) < 2:
        return [np.zeros(len(embeddings), np.int64) for _ in cuts]
    tree = hierarchy.linkage(pdist(unit_rows(embeddings), "sqeuclidean") / 2, "average")
    return [hierarchy.fcluster(tree, cut, "distance") - 1 for cut in cuts]


def cut_scores(embeddings: np.ndarray, labels: np.ndarray, metric: str) -> np.ndarray:
    """The "nmi" or "ari" over the event posts at each of CUTS."""
    from sklearn import metrics  # Deferred: detection does without it, and starts a second sooner.

    score = {"nmi": metrics.normalized_mutual_info_score, "ari": metrics.adjusted_rand_score}[metric]
    in_event = labels >= 0
    return np.array([score(labels[in_event], found[in_event]) for found in cut_linkage(embeddings, CUTS)])


def best_cut(scores: np.ndarray) -> float:
    """The lowest of equals: one that only just keeps the training events apart would join new ones."""
    return CUTS[scores.argmax()]
