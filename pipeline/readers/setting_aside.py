"""Take out the posts that are private, deleted or removed, wherever in the input that is said."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from hmg.cleaning.deletions import Deletions
from hmg.cleaning.ids import is_derived
from hmg.cleaning.repeats import with_own_ids
from hmg.cleaning.states import DELETED, NOTICE, PRIVATE, REMOVED, STATE
from hmg.pipeline.readers.platforms.post import Notice

# A shorter id of a table's own may be a row number, and another post's in another file.
_UNIQUE_ID_CHARACTERS = 16


class Sorted(NamedTuple):
    rows: pd.DataFrame  # Those that stay, under their index, with the ids of `with_own_ids`.
    deletions: Deletions
    private: int  # Counts of rows.
    deleted: int


def set_aside(rows: pd.DataFrame, notices: Sequence[Notice], *, include_private: bool) -> Sorted:
    """`rows` are clean, and have a `STATE`. What is said of one copy of a post holds for all.

    A removed post that is in the input only so stays, with no text.
    """
    is_notice = rows.text.str.fullmatch(NOTICE)
    states = rows[STATE].mask(rows[STATE] == PRIVATE) if include_private else rows[STATE]
    states = states.mask(states.isna() & is_notice, REMOVED)
    rows = with_own_ids(rows.drop(columns=STATE).assign(text=rows.text.mask(is_notice, "")))
    deletions = _asked_by([each for each in notices if not (each.private and include_private)])
    if not deletions and states.isna().all():
        return Sorted(rows, deletions, 0, 0)

    def any_copy(holds: pd.Series) -> pd.Series:
        return rows.id.isin(rows.id[holds])

    is_private, is_removed = any_copy(states == PRIVATE), any_copy(states == REMOVED)
    is_gone = any_copy(deletions.covers(rows) | (states == DELETED) | (is_removed & (rows.text != "")))
    is_unique = rows.read_as.notna() | ((rows.id.str.len() >= _UNIQUE_ID_CHARACTERS) & ~is_derived(rows.id))
    lasting = set(rows.id[is_unique & states.isin([DELETED, REMOVED])])
    passing = set(rows.id[is_private & (is_unique | is_derived(rows.id))]) - lasting - deletions.ids
    deletions.ids |= lasting | passing
    deletions.passing |= passing
    is_gone |= rows.reposted_id.isin(deletions.ids)
    kept = rows[~is_gone & ~is_private]
    return Sorted(kept, deletions, int(is_private.sum()), int((is_gone & ~is_private).sum()))


def _asked_by(notices: Sequence[Notice]) -> Deletions:
    deletions = Deletions()
    for notice in {(each.about, each.value): each for each in notices}.values():  # The last word counts.
        if notice.undone:
            continue
        for name in ("ids", "given_ids") if notice.about == "tweets" else (notice.about,):
            getattr(deletions, name).add(notice.value)
        if notice.passing:
            deletions.passing.add(notice.value)
    return deletions
