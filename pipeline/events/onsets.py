"""When an event really began, and its first post. A stray member can come long before what happened."""

import numpy as np
import pandas as pd

from hmg.arrays.matrices import best_within, row_numbers, values_at
from hmg.pipeline.names.offered import Offered, best_worths
from hmg.pipeline.names.stems import Stems

QUIET = 0.1  # Of an event's highest volume. Until it first reaches this, the event has not picked up.
_SURE_STEMS, _SURE = 4, 0.9  # A post before then must hold words worth this much of the event's best four.
_ABOUT = 0.5  # A first post holds words worth this much of what the event's posts hold on average.
_TICKS_AHEAD = 2  # A post's volume is that of its hour or minute and of this many after it.


def first_posts(
    rows: np.ndarray, members: np.ndarray, ticks: np.ndarray, stems: Stems
) -> tuple[np.ndarray, np.ndarray]:
    """Per event, the row with which it begins, and the first from there on that is plainly about it.

    `rows` are the posts in events, in order of time. `ticks` has every post's hour or minute, or NaN.
    """
    owners, holders = members[rows], row_numbers(stems.held)
    held = values_at(stems.leading, members[holders], stems.held.indices)
    fits = np.bincount(holders, held, len(members))[rows]
    # Ticks are counted from the first, so that they fit beside the event's number.
    timed = ~np.isnan(ticks[rows])
    keys = (owners << 40) + np.where(timed, ticks[rows] - ticks[rows][timed].min(initial=0), 2**39).astype(
        int
    )
    in_order = np.sort(keys)
    volumes = np.searchsorted(in_order, keys + _TICKS_AHEAD, "right") - np.searchsorted(in_order, keys)
    sure = (
        fits
        >= _SURE
        * best_worths(row_numbers(stems.leading), stems.leading.data, len(stems.voices), _SURE_STEMS).sum(
            axis=1
        )[owners]
    )
    begins = _beginnings(owners, np.where(timed, volumes, 0), sure)
    about = fits >= _ABOUT * (np.bincount(owners, fits) / np.bincount(owners))[owners]
    later = np.arange(len(rows)) >= begins[owners]
    return rows[begins], rows[best_within(owners, later * (1.0 + about))]


def first_sightings(onsets: pd.Series, posts: np.ndarray, offered: Offered) -> np.ndarray:
    """Per event, the sighting with which it begins. A small one before the others may hold only strays."""
    rows, terms = offered.opening
    fits = np.bincount(rows, offered.worths[terms], len(posts))
    sure = (fits >= _SURE * offered.best(_SURE_STEMS).sum(axis=1)[offered.owners]) | (offered.posts == 0)
    order = np.argsort(onsets.to_numpy("datetime64[us]"), kind="stable")
    return order[_beginnings(offered.owners[order], posts[order], (sure & (posts > 0))[order])]


def _beginnings(owners: np.ndarray, volumes: np.ndarray, sure: np.ndarray) -> np.ndarray:
    """Per event, the first row that is `sure` to be about it, or at which it has picked up."""
    highest = volumes[best_within(owners, volumes)]
    return best_within(owners, sure | (volumes >= QUIET * highest[owners]))
