"""What the posts of one block are assigned to."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from hmg.models.members import NONE
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT, Level

FOUND_COLUMNS = ["found_event", "found_score", "found_development"]  # Stored with the posts.


@dataclass(frozen=True)
class Assigned:
    """Per post: its event's number or NONE, that event's score or NaN, and its development's number."""

    events: np.ndarray
    scores: np.ndarray
    developments: np.ndarray

    @classmethod
    def none(cls, posts: int) -> Self:
        return cls(np.full(posts, NONE), np.full(posts, np.nan), np.full(posts, NONE))

    @classmethod
    def of(cls, assignments: pd.DataFrame) -> Self:
        events, developments = EVENT.numbers(assignments.event), DEVELOPMENT.numbers(assignments.development)
        return cls(events, assignments.score.to_numpy(), developments)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.events, self.scores, self.developments))

    def at(self, level: Level) -> np.ndarray:
        return self.events if level is EVENT else self.developments

    def take(self, rows: np.ndarray) -> Self:
        """Row -1 is a post that has nothing yet."""
        return type(self)(*(np.append(own, blank)[rows] for own, blank in zip(self, self.none(1))))

    def rescored(self) -> Self:
        """With the highest score of each event for all of its posts."""
        scores = pd.Series(self.scores).groupby(self.events).transform("max").where(self.events != NONE)
        return type(self)(self.events, scores.to_numpy(), self.developments)
