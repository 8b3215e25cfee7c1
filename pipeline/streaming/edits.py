"""Lay the user's edits over what the detector found.

The detector goes on with its own numbers, so both halves of a merge are still followed, and so is a
dismissed event. What users see is those numbers, passed through each edit in turn.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hmg.models.members import NONE, leaders
from hmg.pipeline.events.levels import event_of
from hmg.pipeline.storage.counters import Counters
from hmg.pipeline.storage.manifest import Edit
from hmg.pipeline.streaming.assigned import Assigned
from hmg.pipeline.streaming.splitting import goes_apart


def with_edits(
    edits: Sequence[Edit], part: int, posts: pd.DataFrame, found: Assigned, counters: Counters
) -> Assigned:
    """What to show of the extracted `posts` of one block. Edits that change it note its `part`."""
    shown = found
    for edit in edits:
        inside = np.flatnonzero(np.isin(shown.events, edit.events))
        if edit.action == "rename" or not len(inside):
            continue
        events = shown.events.copy()
        if edit.action == "split":
            events[inside[goes_apart(posts.words.iloc[inside], edit.weights)]] = edit.into
        else:
            events[inside] = edit.events[0] if edit.action == "merge" else NONE
        shown = Assigned(events, shown.scores, _moved(shown.developments, events, edit, counters)).rescored()
        edit.parts = sorted({*edit.parts, part})
    return shown


def _moved(developments: np.ndarray, events: np.ndarray, edit: Edit, counters: Counters) -> np.ndarray:
    """Each development goes where most of its posts went. An id names its event, so it then needs another."""
    homes = leaders(developments, events).sort_index()
    moved = homes[(homes != event_of(homes.index.to_numpy())) & (homes != NONE)]
    new = moved[~moved.index.astype(str).isin(edit.developments)]
    edit.developments |= dict(zip(map(str, new.index), counters.take(new.to_numpy()).tolist()))
    numbers = pd.Series([edit.developments[str(old)] for old in moved.index], moved.index, "int64")
    developments = renumbered(developments, numbers, developments)
    return np.where(event_of(developments) == events, developments, NONE)


def renumbered(numbers: np.ndarray, table: pd.Series, otherwise: np.ndarray | int = NONE) -> np.ndarray:
    """The value in `table` of each of `numbers`."""
    places = table.index.get_indexer(numbers)
    return np.where(places >= 0, np.append(table.to_numpy(np.int64), NONE)[places], otherwise)


def keeping_edited(edits: Sequence[Edit], earlier: Assigned, found: Assigned) -> Assigned:
    """What was `found` in a block that was clustered again, with the edited events as they were `earlier`.

    They neither lose posts nor take those of other events, but new posts follow them.
    """
    edited = [event for edit in edits for event in edit.events]
    known = earlier.events != NONE
    stays = known & (np.isin(earlier.events, edited) | np.isin(found.events, edited))
    if not stays.any():
        return found
    leading = renumbered(found.events, leaders(found.events[known], earlier.events[known]))
    events = np.select([stays, ~known & np.isin(leading, edited)], [earlier.events, leading], found.events)
    same = events == found.events
    scores = np.where(stays & ~same, earlier.scores, found.scores)
    return Assigned(events, scores, np.where(same, found.developments, earlier.developments)).rescored()
