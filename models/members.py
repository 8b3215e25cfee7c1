"""Arrays that give each post the number of its group."""

import numpy as np
import pandas as pd

from hmg.arrays.matrices import best_within
from hmg.labels import UNKNOWN

NONE = -1  # In place of a group or event number.


def _tally(members: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each group, its posts' commonest value (the lowest, in a tie), and how many of them have it."""
    kinds, kind = np.unique(values[members >= 0], return_inverse=True)
    pairs, counts = np.unique(members[members >= 0].astype(np.int64) * len(kinds) + kind, return_counts=True)
    groups, kind = np.divmod(pairs, max(len(kinds), 1))
    best = best_within(np.unique(groups, return_inverse=True)[1], counts)
    return groups[best], kinds[kind[best]], counts[best]


def leaders(members: np.ndarray, values: np.ndarray) -> pd.Series:
    """By group, the commonest of its posts' `values`. The group with the most of its own comes first."""
    groups, found, counts = _tally(members, values)
    return pd.Series(found, groups).iloc[np.argsort(-counts, kind="stable")]


def commonest(members: np.ndarray, values: np.ndarray, count: int, missing: int = UNKNOWN) -> np.ndarray:
    """For each of `count` groups, its posts' commonest value other than `missing`; by default, label."""
    known, found = values != missing, np.full(count, missing)
    groups, top, _ = _tally(members[known], values[known])
    found[groups] = top
    return found


def renumber(members: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """Number the groups to `keep` from 0, and give the members of the others NONE."""
    return np.where(keep, keep.cumsum() - 1, NONE)[members]
