"""Describe again the events and developments of one block whose posts have changed."""

import numpy as np
import pandas as pd

from hmg.blocks import Block
from hmg.models.members import NONE, leaders
from hmg.pipeline.events.levels import EVENT
from hmg.pipeline.events.sightings import development_sightings, sightings_of
from hmg.pipeline.storage.manifest import Entry
from hmg.pipeline.streaming.assigned import Assigned
from hmg.pipeline.streaming.summing import Sums

BACKGROUND_POSTS = 4000  # A sample of the block's others shows which words are common.
REWORDED_POSTS = 4000  # Beyond these, an event that only grew gets one more sighting for its new posts.


def resight(
    sums: Sums, entry: Entry, block: Block, was: Assigned, now: Assigned, removed: Assigned | None
) -> None:
    """`was` and `now` are about the extracted posts of `block`, and `removed` about those that it has lost.

    Without `removed`, the block was clustered anew, and all of it is described.
    """
    level = sums.level
    before, after = was.at(level), now.at(level)
    moved = before != after
    lost = np.union1d(before, after) if removed is None else np.union1d(before[moved], removed.at(level))
    sizes = pd.Series(after[np.isin(after, after[moved]) & (after != NONE)]).value_counts(ascending=True)
    replaced = np.setdiff1d(np.union1d(lost, sizes.index[sizes.cumsum() <= REWORDED_POSTS]), [NONE])
    numbers = np.where(moved | np.isin(after, replaced), after, NONE)
    gone = _gone(sums, entry, np.setdiff1d(replaced, after), before, after)
    if not gone and (numbers == NONE).all():
        return
    share = BACKGROUND_POSTS / max(len(after), 1) if removed is not None else 1
    rows = np.flatnonzero((numbers != NONE) | (np.random.default_rng(0).random(len(after)) < share))
    part = (
        block if len(rows) == len(after) else Block(block.key, block.posts.iloc[rows].reset_index(drop=True))
    )
    sightings = (
        sightings_of(part, numbers[rows], now.scores[rows], gone)
        if level is EVENT
        else development_sightings(part, numbers[rows], now.events[rows], now.scores[rows], gone)
    )
    sums.remove(entry, np.append(replaced, np.array([*gone], np.int64)))
    sums.add(entry, sightings)


def _gone(
    sums: Sums, entry: Entry, numbers: np.ndarray, before: np.ndarray, after: np.ndarray
) -> dict[int, int]:
    """The `numbers` that have no posts left, each with the one that took most of them, or NONE."""
    if not len(numbers):
        return {}
    left = np.isin(before, numbers)
    gone = leaders(before[left], after[left]).reindex(numbers, fill_value=NONE).to_dict()
    # Those that went earlier follow the ones that took them in.
    earlier = sums.emptied(entry).drop(np.unique(after), errors="ignore")
    return {old: gone[into] for old, into in earlier.items() if gone.get(into, NONE) != NONE} | gone
