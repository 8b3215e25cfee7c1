"""Which developments of an unfinished block are worth an id already: those that have come in a burst.

The others change from one round of a live stream to the next, and would raise an alert each time.
"""

import numpy as np
import pandas as pd

from hmg.arrays.matrices import ranks_within, spread
from hmg.models.members import NONE

WINDOW_POSTS = 150  # Of the event. Counting in posts suits a stream of any pace.
BURST_POSTS = 8
BURST_LIFT = 5  # Times the development's share of the event's earlier posts.


def bursts_of(developments: np.ndarray, events: np.ndarray) -> np.ndarray:
    """For posts in order of time, the number of the burst that each is in, or NONE."""
    bursts, rows = np.full(len(events), NONE), np.flatnonzero((developments != NONE) & (events != NONE))
    developments = pd.factorize((events << 32) + developments)[0]  # Posts may have kept an earlier event.
    rows = rows[np.argsort(developments[rows], kind="stable")]
    places = ranks_within(events + 1, np.ones(len(events)))[rows]
    keys = (developments[rows].astype(np.int64) << 32) + places
    ends, starts = np.arange(len(keys)) + 1, np.searchsorted(keys, keys - WINDOW_POSTS, "right")
    before = starts - np.searchsorted(keys, keys - places)
    expected = WINDOW_POSTS * (before + 1) / np.maximum(places - WINDOW_POSTS, WINDOW_POSTS)
    dense = ends - starts >= np.maximum(BURST_POSTS, BURST_LIFT * expected)
    inside = pd.unique(spread(starts[dense], ends[dense])[1])
    bursts[rows[inside]] = (np.diff(keys[inside], prepend=-(2**32)) > WINDOW_POSTS).cumsum() - 1
    return bursts
