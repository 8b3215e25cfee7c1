"""Give each event the posts that the tree left astray.

A join is final, so a post that met a stranger first can no longer reach its event through the tree.
"""

import numpy as np

from hmg.arrays.matrices import squared_norms, top_per_row, unit_rows
from hmg.arrays.neighbours import best_matches
from hmg.models.detectors.contract import ScoredGroups
from hmg.models.detectors.default.config import StraysConfig
from hmg.models.detectors.default.developments import CENTROID_TERMS
from hmg.models.groups import Groups


def gather_strays(
    singles: Groups, members: np.ndarray, scored: ScoredGroups, config: StraysConfig
) -> tuple[np.ndarray, ScoredGroups]:
    """`members` and `scored` after the moves. What an event takes in does not change its score."""
    is_small = scored.groups.sizes <= config.posts
    strays = np.flatnonzero(is_small)
    hosts = np.flatnonzero(~is_small & scored.are_events & (scored.purities > config.purity))
    if not len(strays) or not len(hosts):
        return members, scored
    sums = singles.only("terms").merge(members).sums["terms"]
    rows, own = unit_rows(top_per_row(sums, CENTROID_TERMS)), squared_norms(sums) ** 0.5 / scored.groups.sizes
    near, targets = best_matches(rows[strays], rows[hosts], 1).tocoo(), np.arange(len(is_small))
    shares = np.where(scored.are_events[strays[near.row]], config.event_share, config.chatter_share)
    moving = near.data > np.maximum(config.cosine, shares * own[hosts[near.col]])
    targets[strays[near.row[moving]]] = hosts[near.col[moving]]
    targets = np.unique(targets, return_inverse=True)[1]
    return targets[members], scored.merge(targets)
