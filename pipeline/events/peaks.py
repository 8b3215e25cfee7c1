"""When each event or development was at its busiest."""

import numpy as np
import pandas as pd

from hmg.arrays.matrices import ranks_within
from hmg.cleaning.times import TIME_DTYPE
from hmg.pipeline.events.levels import Level

PEAK_POSTS = 5  # Fewer in one stretch of time may be chance.
_STRETCHES = 8


def ticks_of(times: pd.Series, level: Level) -> pd.Series:
    """Whole hours or minutes since 1970, NaN where the time is missing."""
    since = times.to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return pd.Series(np.floor(since / _unit(level)), times.index)


def peaks_of(
    owners: np.ndarray, ticks: np.ndarray, posts: np.ndarray, starts: pd.Series, level: Level
) -> pd.Series:
    """For each of `starts`, the beginning of its busiest stretch of time, or the start itself if later.

    Each of the `owners`, a row of `starts`, has some `posts` in one of the `ticks`. The stretch is the
    shortest of the level's widths that gathers `PEAK_POSTS`, or most of the posts; or else the longest.
    """
    needed = np.minimum(np.bincount(owners, posts, len(starts)) // 2 + 1, PEAK_POSTS)
    peaks = np.full(len(starts), "NaT", "datetime64[us]")
    for width in sorted(level.peak_widths, reverse=True):
        codes, distinct = pd.factorize(ticks // width * width, sort=True)
        pairs, places = np.unique((owners << 32) + codes, return_inverse=True)
        rows, sizes = pairs >> 32, np.bincount(places, posts)
        best = (ranks_within(rows, sizes) == 0) & ((sizes >= needed[rows]) | np.isnat(peaks[rows]))
        peaks[rows[best]] = np.datetime64(0, "us") + distinct[pairs[best] & 0xFFFFFFFF] * _unit(level)
    times = pd.Series(peaks, starts.index).dt.tz_localize("UTC").astype(TIME_DTYPE)
    return times.mask(times < starts, starts)


def _unit(level: Level) -> np.timedelta64:
    return np.timedelta64(60 if level.unit == "hour" else 1, "m")


def burstiness(owners: np.ndarray, ticks: np.ndarray, posts: np.ndarray, events: np.ndarray) -> np.ndarray:
    """From 0 to 1, how far each development is from keeping pace with all developments of its event.

    `events` has the event of each. It is the share of its posts that would have to move to keep that pace.
    """
    homes = pd.factorize(events)[0][owners]
    moments, places = np.unique((homes << 32) + pd.factorize(ticks, sort=True)[0], return_inverse=True)
    volumes, home = np.bincount(places, posts), moments >> 32
    totals = np.bincount(home, volumes)
    # Each event's time is cut into stretches with about as many posts.
    before = volumes.cumsum() - volumes - (totals.cumsum() - totals)[home]
    stretches = (_STRETCHES * before // totals[home]).astype(int)[places]
    own = np.bincount(owners * _STRETCHES + stretches, posts)[owners * _STRETCHES + stretches]
    shared = np.bincount(homes * _STRETCHES + stretches, posts)[homes * _STRETCHES + stretches]
    sizes = np.bincount(owners, posts, len(events))
    excess = (own / sizes[owners] - shared / totals[homes]).clip(min=0)
    by_chance = sizes.clip(min=1) ** -0.5  # About what so many posts would show anyway.
    return (np.bincount(owners, excess * posts / own, len(events)) - by_chance).clip(min=0)
