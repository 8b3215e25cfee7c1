"""One step of a stream: a block of posts becomes numbered events. Training and detection both take it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hmg.blocks import Block, hours_of
from hmg.errors import InputError
from hmg.labels import UNKNOWN
from hmg.models.detectors.memory import Memory
from hmg.models.members import NONE, commonest
from hmg.pipeline.storage.model import Model
from hmg.pipeline.streaming.numbering import (
    Earlier,
    Used,
    developments_to_remember,
    inherit,
    number_developments,
)
from hmg.pipeline.streaming.workers import Work
from hmg.text.pretrained import meanings

GRANULARITY = 0.5


@dataclass(frozen=True)
class State:
    model: Model
    past: Sequence[Memory]
    next_event: int = 1
    granularity: float = GRANULARITY
    used_ordinals: Used = np.zeros_like
    semantic: str | None = None  # The sentence encoder that joins languages.


@dataclass(frozen=True)
class Outcome:
    events: np.ndarray  # Each post's event number, or NONE.
    scores: np.ndarray  # That event's score, or NaN.
    developments: np.ndarray  # Each post's development number, or NONE.
    memory: Memory
    next_event: int


def check_granularity(granularity: float) -> float:
    if not 0.05 <= granularity <= 0.95:
        raise InputError(f"The granularity is {granularity}. Choose from 0.05 (broad) to 0.95 (narrow).")
    return granularity


def work_ahead(state: State) -> Work:
    """The part of `step` that need not wait for the step before."""
    detector = state.model.detector
    encode = partial(meanings, name=state.semantic) if state.semantic else None
    return Work(
        detector.count, partial(detector.find, granularity=state.granularity, encode=encode), bool(encode)
    )


def step(state: State, block: Block, earlier: Earlier | None = None, *, ahead: Any = None) -> Outcome:
    """Find the events and developments of an extracted block. The detector never sees its labels.

    If some posts were assigned before, their `earlier` numbers carry over by overlap. In a settled block
    those are final: they outrank links, and may each take several groups.
    `ahead` is the result of `work_ahead`, if that has been done.
    """
    if ahead is None:
        ahead = work_ahead(state).find(
            block.posts.drop(columns="event"), [each.counts for each in state.past]
        )
    found = state.model.detector.link(ahead, state.past, state.granularity)
    numbers = found.links.copy()
    if earlier is not None and earlier.late is not None:
        overlap = commonest(found.members, earlier.events, len(numbers), NONE)
        numbers = np.where(overlap != NONE, overlap, numbers)
    elif earlier is not None:
        numbers = inherit(numbers, found.members, earlier.events)
    in_order = pd.unique(found.members[found.members != NONE])
    fresh = in_order[numbers[in_order] == NONE]
    numbers[fresh] = state.next_event + np.arange(len(fresh))
    scores = pd.Series(found.scores, dtype=float).groupby(numbers).transform("max").to_numpy()
    events, scores = np.append(numbers, NONE)[found.members], np.append(scores, np.nan)[found.members]
    developments = number_developments(found, events, block.posts.created_at, state.used_ordinals, earlier)
    labels, end = np.full(len(numbers), UNKNOWN), hours_of(block.posts).max()
    inner = developments_to_remember(found, developments)
    adopted = found.adopted and found.adopted.numbered(numbers)
    memory = Memory(found.counts, found.groups, numbers, labels, end, inner, found.pending, adopted)
    return Outcome(events, scores, developments, memory, state.next_event + len(fresh))
