"""Tell the times that a wrong clock gave, such as 1970 or 2042, from those of a stream.

A stream is given as stretches in order of time, such as blocks or days: the hours since 1970 of each one's
first and last post, and its number of posts.
"""

import time

import numpy as np
import pandas as pd

STRAY_SHARE = 0.05  # Of the usual number of posts in a stretch of time.
STRAY_POSTS = 2  # So few can be strays however thin the stream is.
EARLY_HOURS = 30 * 24
LATE_HOURS = 48
LATE_GAPS = 4  # Times the long gaps that the stream has had.


def early_strays(starts: np.ndarray, ends: np.ndarray, sizes: np.ndarray) -> int:
    """How many stretches at the start are a few posts, a month before the next. Later ones play no part."""
    few = sizes.cumsum()[:-1] <= np.maximum(STRAY_POSTS, STRAY_SHARE * sizes[1:])
    return int(np.flatnonzero(few & (starts[1:] - ends[:-1] > EARLY_HOURS)).max(initial=-1)) + 1


def regular(starts: np.ndarray, ends: np.ndarray, sizes: np.ndarray) -> slice:
    """The stretches that are not strays.

    Late strays follow a gap unlike the stream's own. They are few, or else a minority dated in the future.
    """
    first, gaps = early_strays(starts, ends, sizes), starts[1:] - np.maximum.accumulate(ends)[:-1]
    for at in np.flatnonzero(gaps[first:] > LATE_HOURS) + first + 1:
        before, after = sizes[first:at], sizes[at:].sum()
        if starts[at] > time.time() / 3600 + LATE_HOURS > ends[at - 1] and after < before.sum():
            return slice(first, at)
        if 4 * after <= before.sum() and after <= max(STRAY_POSTS, STRAY_SHARE * np.median(before)):
            long_gap = np.quantile([0, *gaps[first : at - 1]], 0.9, method="nearest")
            if gaps[at - 1] > LATE_GAPS * long_gap:
                return slice(first, at)
    return slice(first, len(sizes))


def regular_span(hours: pd.Series) -> tuple[float, float]:
    """The first and last of some posts' times that are not strays, or NaN."""
    days = hours.groupby(hours // 24).agg(["min", "max", "size"])
    kept = days.iloc[regular(*days.to_numpy(float).T)]
    return kept["min"].min(), kept["max"].max()
