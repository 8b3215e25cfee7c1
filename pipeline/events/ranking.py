"""Which events and developments come first."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import to_arrow


def core_posts(table: pd.DataFrame) -> pd.Series:
    """Posts, less the repeats of the busiest account, and discounted by how little they have in common.

    So a theme, a lump or one account's daily column counts for less than a story.
    """
    focus = table.focus.fillna(table.focus.median() if table.focus.notna().any() else 1)
    counts, busiest = to_arrow(table.top_author_posts).cast(pa.list_(pa.int64())), np.ones(len(table))
    np.maximum.at(busiest, pc.list_parent_indices(counts).to_numpy(), counts.flatten().to_numpy())
    sizes = table.period_posts if "period_posts" in table else table.posts
    return sizes * (1 - (busiest - 1) / table.posts.clip(lower=1)) * focus


def ranked(events: pd.DataFrame) -> pd.DataFrame:
    """Size counts by its logarithm and the score by its fourth power, so that spam needs more than bulk."""
    notability = (events.score**4 * np.log1p(core_posts(events))).fillna(-1)
    return events.iloc[np.argsort(-notability.to_numpy(), kind="stable")].reset_index(drop=True)
