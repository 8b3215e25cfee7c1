"""Average linkage on embeddings, and what a block's graph and labels say about each join. Quadratic."""

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from hmg.arrays.matrices import row_dots, unit_rows
from hmg.errors import InputError
from hmg.labels import CHATTER
from hmg.models.svm import Examples
from hmg.models.tree import Tree

MAX_POSTS = 20_000
CUTS = np.geomspace(0.002, 1, 40).tolist()
_LEAST_SPREAD = 0.02  # As a share of the widest direction's. It keeps rounding noise from being magnified.


def check_size(posts: int) -> None:
    if posts > MAX_POSTS:
        raise InputError(
            f"A block has {posts:,} posts, and clustering embeddings alone is limited to {MAX_POSTS:,}. "
            "Use shorter blocks, or the default preset."
        )


def _linkage(embeddings: np.ndarray) -> np.ndarray:
    check_size(len(embeddings))
    return hierarchy.linkage(pdist(unit_rows(embeddings), "sqeuclidean") / 2, "average")


def best_nmi(embeddings: np.ndarray, labels: np.ndarray) -> float:
    """The NMI over the event posts at the best of CUTS, which are mean cosine distances."""
    # Deferred: detection does without it, and starts a second sooner.
    from sklearn.metrics import normalized_mutual_info_score

    linkage, in_event = _linkage(embeddings), labels >= 0
    cuts = np.unique([hierarchy.fcluster(linkage, cut, "distance")[in_event] for cut in CUTS], axis=0)
    return float(max(normalized_mutual_info_score(labels[in_event], found) for found in cuts))


def half_whitened(embeddings: np.ndarray) -> np.ndarray:
    """Centred, with each principal direction's spread brought down to about its square root.

    A block's embeddings share an offset, and its largest event takes up the widest direction. Both differ
    from block to block, and both hide the small events from a cosine.
    """
    centred = embeddings - embeddings.mean(axis=0, dtype=np.float64)
    directions, spreads, _ = np.linalg.svd(centred, full_matrices=False)
    return directions * spreads / np.sqrt(spreads + _LEAST_SPREAD * spreads[0]).clip(min=1e-9)


def linkage_tree(embeddings: np.ndarray, edges: sparse.coo_array) -> Tree:
    """The tree of two or more posts, from their embeddings alone.

    Each join's score is its density: the mean weight of `edges` over the pairs of posts that it unites.
    """
    posts, linkage = len(embeddings), _linkage(half_whitened(embeddings))
    joins, sides = np.arange(posts - 1), linkage[:, :2].astype(np.int64)
    sizes = np.append(np.ones(posts), linkage[:, 3])[sides]
    large, small = np.where(sizes[:, 0] < sizes[:, 1], sides.T[::-1], sides.T)
    # With join numbers for heights, the cophenetic distance of two posts is the join that unites them.
    linkage[:, 2] = joins
    low, high = np.sort(np.stack([edges.row, edges.col], dtype=np.int64), axis=0)
    united_by = hierarchy.cophenet(linkage)[posts * low - low * (low + 3) // 2 + high - 1].astype(np.int64)
    density = np.bincount(united_by, edges.data, len(joins)) / (2 * sizes.prod(axis=1))
    return Tree(posts, large, small, posts + joins, density, [slice(at, at + 1) for at in range(posts - 1)])


def join_features(tree: Tree) -> np.ndarray:
    return np.log(tree.scores + 1e-3, dtype=np.float32)[:, None]


def join_examples(tree: Tree, labels: np.ndarray) -> Examples:
    """Each join as a match and as a non-match, weighed by the shares of its labelled pairs that are."""
    rows = np.flatnonzero(labels >= 0)
    kinds = np.unique(labels[rows], return_inverse=True)[1]
    events = sparse.csr_array((np.ones(len(rows)), (rows, kinds)), (tree.leaves, len(rows) + 1))
    same = row_dots(tree.members(np.arange(tree.nodes)) @ events, tree.large, tree.small)
    known, chatter = (tree.totals(kind.astype(float)) for kind in (labels >= CHATTER, labels == CHATTER))
    judged = known[tree.large] * known[tree.small] - chatter[tree.large] * chatter[tree.small]
    weights = (np.stack([judged - same, same]) / np.sqrt(judged.clip(min=1))).astype(np.float32)
    matches, joins = np.nonzero(weights > 0)
    return Examples(join_features(tree)[joins], matches == 1, weights[matches, joins], joins)
