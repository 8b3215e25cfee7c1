"""The fixed similarity that a block's tree is built on. It is never learned, so it cannot snowball."""

import numpy as np

from hmg.arrays.matrices import scale_rows, top_per_row
from hmg.arrays.neighbours import best_matches
from hmg.models.groups import Groups
from hmg.models.similarity import Pairs
from hmg.models.tree import IndexPairs, Tree, build_tree

ENCODER_SHARE = 0.18
TIME_SHARE, TIME_SCALE_HOURS = 0.5, 2.0
# 0 would be average linkage, in which a broad event resembles nothing, and 1 the cosine of the centroids,
# in which any two large groups look alike.
CENTROID_POWER = 0.45
FLOOR = 0.004
SEARCH_TERMS, SEARCH_GROUPS = 40, 12


def linkage_tree(singles: Groups, edges: IndexPairs) -> Tree:
    return build_tree(singles.only("terms", "word", "encoder", "time", "place"), edges, _score, search, FLOOR)


def _score(pairs: Pairs) -> np.ndarray:
    """The mean cosine between the two groups' posts, damped by their distance in time and place."""
    sizes, lengths = pairs.groups.sizes, pairs.norms("terms") / pairs.groups.sizes
    terms = np.nan_to_num(pairs.dots("terms"))
    terms /= (lengths[pairs.large] * lengths[pairs.small]).clip(min=1e-4) ** CENTROID_POWER
    alike = (1 - ENCODER_SHARE) * terms + ENCODER_SHARE * np.nan_to_num(pairs.dots("encoder"))
    near = np.nan_to_num(1 / (1 + pairs.distance_hours() / TIME_SCALE_HOURS), nan=0.5)
    near = (1 - TIME_SHARE + TIME_SHARE * near) * np.nan_to_num(pairs.own_place(), nan=1)
    return alike / (sizes[pairs.large] * sizes[pairs.small]) * near


def search(groups: Groups, among: np.ndarray) -> IndexPairs:
    """More candidates for the groups `among`, whose posts' own neighbours may all lie within them."""
    rows = top_per_row(scale_rows(groups.sums["word"], 1 / groups.sizes), SEARCH_TERMS)
    found = best_matches(rows[among], rows, SEARCH_GROUPS + 1).tocoo()
    return among[found.row], found.col
