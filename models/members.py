"""Arrays that give each post the number of its group."""

import numpy as np
import pandas as pd

from hmg.labels import UNKNOWN

NONE = -1  # In place of a group or event number.


def leaders(members: np.ndarray, values: np.ndarray) -> pd.Series:
    """By group, the commonest of its posts' `values`. The group with the most of its own comes first."""
    posts = pd.DataFrame({"group": members, "value": values})[members >= 0]
    tally = posts.groupby(["group", "value"]).size().sort_values(ascending=False, kind="stable")
    return tally.reset_index(name="posts").drop_duplicates("group").set_index("group").value


def commonest(members: np.ndarray, values: np.ndarray, count: int, missing: int = UNKNOWN) -> np.ndarray:
    """For each of `count` groups, its posts' commonest value other than `missing`; by default, label."""
    known = values != missing
    top, found = leaders(members[known], values[known]), np.full(count, missing)
    found[top.index] = top
    return found


def renumber(members: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """Number the groups to `keep` from 0, and give the members of the others NONE."""
    return np.where(keep, keep.cumsum() - 1, NONE)[members]
