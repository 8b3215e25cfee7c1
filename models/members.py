"""Arrays that give each post the number of its group."""

import numpy as np
import pandas as pd

from hmg.heterograph import UNKNOWN

NONE = -1  # In place of a group or event number.


def commonest(members: np.ndarray, values: np.ndarray, count: int, missing: int = UNKNOWN) -> np.ndarray:
    """For each of `count` groups, its posts' commonest value other than `missing`; by default, label."""
    known = (members >= 0) & (values != missing)
    tally = pd.DataFrame({"group": members[known], "value": values[known]}).groupby(["group", "value"]).size()
    top = tally.sort_values(ascending=False, kind="stable").reset_index(name="n").drop_duplicates("group")
    found = np.full(count, missing)
    found[top.group] = top.value
    return found


def renumber(members: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """Number the groups to `keep` from 0, and give the members of the others NONE."""
    return np.where(keep, keep.cumsum() - 1, NONE)[members]
