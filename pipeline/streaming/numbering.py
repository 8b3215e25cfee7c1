"""Give the developments that a detector finds in a block their lasting numbers within their events."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hmg.models.detectors.contract import Clustering
from hmg.models.detectors.memory import Developments
from hmg.models.members import NONE, commonest, leaders
from hmg.pipeline.events.levels import DEVELOPMENT, event_of
from hmg.pipeline.events.peaks import peaks_of, ticks_of
from hmg.pipeline.storage.counters import Used, next_numbers
from hmg.pipeline.streaming.bursts import BURST_POSTS, bursts_of

MIN_LATE_POSTS = 3  # To open a development of their own in a settled block.


@dataclass(frozen=True)
class Earlier:
    """What the posts of a block were given before, if anything: NONE for new ones."""

    events: np.ndarray
    developments: np.ndarray
    late: np.ndarray | None = None  # In a settled block, marks the new posts. The others are final.
    provisional: bool = False  # The block is unfinished, and developments are numbered only as they burst.


def inherit(numbers: np.ndarray, members: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """`numbers`, and for groups without one the largest of the `earlier` numbers that mostly went there."""
    numbers = numbers.copy()
    for old, group in leaders(earlier, members).drop(numbers, errors="ignore").items():
        if group != NONE and numbers[group] == NONE:
            numbers[group] = old
    return numbers


def number_developments(
    found: Clustering, events: np.ndarray, times: pd.Series, used: Used, earlier: Earlier | None
) -> np.ndarray:
    """Each post's development number or NONE, from the detector's numbers and the posts' event numbers."""
    members = np.full(len(events), NONE)
    if earlier is not None and earlier.provisional:
        return _with_bursts(
            found, np.where(earlier.events != NONE, earlier.events, events), used, earlier.developments
        )
    if found.developments is None or not len(
        inside := np.flatnonzero((found.developments != NONE) & (events != NONE))
    ):
        return members
    members[inside], own = pd.factorize(found.developments[inside])
    homes = commonest(members, events, len(own), NONE)
    numbers, wanted = np.full(len(homes), NONE), np.ones(len(homes), bool)
    if found.development_links is not None:
        numbers = np.where(
            event_of(found.development_links[own]) == homes, found.development_links[own], NONE
        )
    if earlier is not None:
        # An id names its event, so it cannot follow its posts into another.
        stayed = event_of(earlier.developments) == events
        if earlier.late is None:
            numbers = inherit(numbers, np.where(stayed, members, NONE), earlier.developments)
        else:
            final = commonest(members, np.where(stayed, earlier.developments, NONE), len(homes), NONE)
            numbers = np.where(final != NONE, final, numbers)
            wanted = np.bincount(members[inside], earlier.late[inside]) >= MIN_LATE_POSTS
    order = _in_order_of_time(members[inside], times.iloc[inside])
    fresh = order[(wanted & (numbers == NONE))[order]]
    numbers[fresh] = next_numbers(homes[fresh], used)
    return np.append(numbers, NONE)[members]


def _with_bursts(found: Clustering, events: np.ndarray, used: Used, kept: np.ndarray) -> np.ndarray:
    """Posts keep what they had. The others of a burst take the number that it has, or else a new one."""
    if found.developments is None:
        return kept
    bursts = bursts_of(found.developments, events)
    count, inside = bursts.max() + 1, bursts != NONE
    numbers = commonest(bursts, kept, count, NONE)
    held, free = (np.bincount(bursts[inside], each[inside], count) for each in (kept != NONE, kept == NONE))
    fresh = (held < BURST_POSTS / 2) & (free >= BURST_POSTS)
    numbers[held < BURST_POSTS / 2] = NONE
    numbers[fresh] = next_numbers(commonest(bursts, events, count, NONE)[fresh], used)
    return np.where(kept != NONE, kept, np.append(numbers, NONE)[bursts])


def developments_to_remember(found: Clustering, numbers: np.ndarray) -> Developments | None:
    """The groups of the developments that were given a number. `numbers` has one for each post."""
    if found.developments is None or not found.development_groups:
        return None
    own = commonest(found.developments, numbers, len(found.development_groups), NONE)
    rows = np.flatnonzero(own != NONE)
    return (
        Developments(found.development_groups.take(rows), own[rows], event_of(own[rows]))
        if len(rows)
        else None
    )


def _in_order_of_time(members: np.ndarray, times: pd.Series) -> np.ndarray:
    """By peak, since a stray post can come long before what happened. Ties keep their order."""
    timed = times.notna().to_numpy()
    ticks = ticks_of(times[timed], DEVELOPMENT).to_numpy(np.int64)
    peaks = peaks_of(members[timed], ticks, np.ones(len(ticks)), times.groupby(members).min(), DEVELOPMENT)
    return peaks.sort_values(kind="stable").index.to_numpy()
