"""Which events and developments come first."""

import numpy as np
import pandas as pd

_FOCUS = 0.75  # The power with which focus counts. At 1, a crowd that puts one thing in many ways loses out.


def core_posts(table: pd.DataFrame) -> pd.Series:
    """Posts, discounted by how little they have in common: a theme or a lump counts for less than a story."""
    focus = table.focus if "focus" in table else pd.Series(np.nan, table.index)
    sizes = table.period_posts if "period_posts" in table else table.posts
    return sizes * focus.fillna(focus.median() if focus.notna().any() else 1) ** _FOCUS


def ranked(events: pd.DataFrame) -> pd.DataFrame:
    """Size counts by its logarithm and the score by its fourth power, so that spam needs more than bulk."""
    notability = (events.score**4 * np.log1p(core_posts(events))).fillna(-1)
    return events.iloc[np.argsort(-notability.to_numpy(), kind="stable")].reset_index(drop=True)
