"""What every detector takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from hmg.arrays.matrices import best_within
from hmg.errors import InputError
from hmg.models.detectors.memory import Adopted, Memory, Pending
from hmg.models.groups import Groups
from hmg.models.state import Arrays
from hmg.terms import History, TermCounts

Encode = Callable[[pd.Series], np.ndarray]  # From texts to a row of numbers for each.


@dataclass(frozen=True)
class ScoredGroups:
    """One block's groups, chatter included, with what decides whether each is an event."""

    groups: Groups
    scores: np.ndarray  # The probability of being an event, going by its posts.
    purities: np.ndarray  # That most of its posts are about one and the same.
    witnessed: np.ndarray  # Whether several accounts stand behind it.
    accounts: np.ndarray  # If not, the hash of its one account. Otherwise, or if that is unknown, 0.
    families: np.ndarray  # Its group in a broader cut.
    start_hours: float  # Of the block's first post, or NaN.
    end_hours: float

    @property
    def are_events(self) -> np.ndarray:
        return self.witnessed & (self.scores > 0.5)

    def merge(self, labels: np.ndarray) -> ScoredGroups:
        """Add up the groups that share a label, from 0 on. Each sum is scored as its largest part."""
        rows = best_within(labels, self.groups.sizes)
        own = {
            name: getattr(self, name)[rows]
            for name in ("scores", "purities", "witnessed", "accounts", "families")
        }
        return replace(self, groups=self.groups.merge(labels), **own)


@dataclass(frozen=True)
class Candidates:
    """One block's groups and developments, before any is linked to an earlier one."""

    members: np.ndarray  # Each post's group.
    scored: ScoredGroups
    counts: dict[str, TermCounts]
    developments: np.ndarray  # Each post's development, or NONE. Each lies inside one group.
    development_groups: Groups


@dataclass(frozen=True)
class Clustering:
    """One block's events, numbered from 0."""

    members: np.ndarray  # Each post's event, or NONE.
    scores: np.ndarray  # Each event's probability of being real.
    links: np.ndarray  # The earlier event number that each continues, or NONE.
    groups: Groups | None
    counts: dict[str, TermCounts]
    # Each post's development, numbered from 0 across the block, or NONE. Each lies inside one event.
    developments: np.ndarray | None = None
    development_links: np.ndarray | None = None  # The earlier number that each continues, or NONE.
    development_groups: Groups | None = None
    pending: Pending | None = None
    adopted: Adopted | None = None


@dataclass(frozen=True)
class LabelledStream:
    """Labelled blocks to learn from: extracted posts and their label integers, following on from `past`."""

    past: Sequence[Memory]
    blocks: Sequence[tuple[pd.DataFrame, np.ndarray]]
    weight: float = 1.0  # Against the streams that are learned with it, whatever their sizes.


class Detector(Protocol):
    config: Any  # A frozen dataclass.

    @property
    def is_trained(self) -> bool: ...

    def count(self, posts: pd.DataFrame) -> dict[str, TermCounts]:
        """What `find` needs to know of an earlier block."""

    def find(self, posts: pd.DataFrame, history: History, granularity: float, encode: Encode | None) -> Any:
        """The work on a block's extracted, unlabelled posts that need not wait for earlier events."""

    def link(self, found: Any, past: Sequence[Memory], granularity: float) -> Clustering:
        """The block's events, from what `find` gave."""

    def embed(self, posts: pd.DataFrame, past: Sequence[Memory]) -> np.ndarray:
        """The encoder's output for each post."""

    def learn(self, streams: Sequence[LabelledStream], seed: int) -> None:
        """Train further, in place."""

    def downweight_past(self) -> None:
        """Let the labels that come next outweigh those learned so far."""

    def to_arrays(self) -> Arrays: ...

    def restore(self, arrays: Arrays) -> None: ...


class InOrder:
    """The `count` and `find` of a detector that needs earlier blocks' events from the start."""

    def count(self, posts: pd.DataFrame) -> dict[str, TermCounts]:
        return {}

    def find(
        self, posts: pd.DataFrame, history: History, granularity: float, encode: Encode | None
    ) -> pd.DataFrame:
        if encode:
            raise InputError("--semantic needs a model of the default preset.")
        return posts
