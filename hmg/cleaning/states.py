"""Rows that are marked as not public or as deleted, and texts that are only a platform's notice."""

import re

import numpy as np
import pandas as pd

from hmg.cleaning import hints
from hmg.cleaning.cells import spelled
from hmg.cleaning.profiles import Column

STATE = "hmg_state"  # A column of rows that are being read, with one of these or nothing:
PRIVATE, DELETED, REMOVED = "private", "deleted", "removed"
NOTICE = (
    r"(?i)\[ ?(deleted|removed)( by .+)? ?\]"
    r"|(RT @\w+: )?(@\w+['’]s account|This (Tweet|Post)( from @\w+)?) "
    r"(has been withheld|is temporarily unavailable because).*"
)
_YES = r"true|t|yes|y|1(\.0)?"
_RESTRICTED = (
    r"direct.*|private.*|protected|specified|mutuals?|dm|m?p?im|personal_chat|bot_chat|saved_messages"
    r"|(followers|friends)([ _-]?only)?|only[ _]me|self"
)
_OWNER = r"((.* )?(user|author|account|owner)( meta| legacy)? )?"
_MARKS = (  # The words of a column's name, the values that count, and what they say.
    (rf"{_OWNER}(is )?(protected|private)( account| message)?|is (dm|direct message)", _YES, PRIVATE),
    (r"(.* )?(visibility|privacy)|(chat|channel|subreddit) type", _RESTRICTED, PRIVATE),
    (r"(is )?deleted", _YES, DELETED),
    (r"deleted at", r".*\d{4}.*", DELETED),
)
ACCOUNT_MARKS = ("protected", "private", "is_private", "isPrivate")


def mark_of(name: str) -> tuple[str, str] | None:
    """If a column of this name marks rows: the values that do, and their state."""
    words = re.sub(r"^(data|post|tweet|meta) ", "", hints.words_of(name))
    if not hints.OTHER_POST.search(words):
        for pattern, values, state in _MARKS:
            if re.fullmatch(pattern, words):
                return values, state
    return None


def states_of(frame: pd.DataFrame, columns: list[Column]) -> pd.Series:
    """Each row's state, as its own columns give it."""
    states = frame[STATE].astype("str") if STATE in frame else pd.Series(index=frame.index, dtype="str")
    for column in columns:
        if mark := mark_of(column.name):
            is_marked = spelled(column.of(frame)).str.strip().str.lower().str.fullmatch(mark[0])
            states = states.mask(np.asarray(is_marked) & np.asarray(states != DELETED), mark[1])
    return states
