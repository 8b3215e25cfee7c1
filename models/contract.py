"""What every detector takes and gives, and what one block leaves behind for the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from hmg.heterograph import UNKNOWN
from hmg.models.arrays import Arrays, prefixed, under
from hmg.models.groups import Groups
from hmg.terms import TermCounts

NONE = -1  # In place of a group or event number.
EXPIRY_HOURS = 96.0
EXPIRY_BLOCKS = 2
REMEMBERED_TERMS = 300


@dataclass(frozen=True)
class Memory:
    """One block's term counts, and its events as groups."""

    counts: dict[str, TermCounts]
    groups: Groups | None
    events: np.ndarray  # Each group's event number.
    labels: np.ndarray  # Each group's commonest label integer; only training knows them.
    end_hours: float  # The time of the block's last post, or NaN.

    def to_arrays(self) -> Arrays:
        arrays = {"events": self.events, "labels": self.labels, "end_hours": np.array([self.end_hours])}
        for name, each in self.counts.items():
            fields = {
                "hashes": each.hashes,
                "counts": each.counts.astype(np.int32),
                "posts": np.array([each.posts]),
            }
            arrays |= prefixed(f"counts.{name}", fields)
        return arrays | (prefixed("groups", self.groups.to_arrays()) if self.groups else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Memory":
        stored, groups = under(arrays, "counts"), under(arrays, "groups")
        counts = {
            name: TermCounts(
                stored[f"{name}.hashes"], stored[f"{name}.counts"], int(stored[f"{name}.posts"][0])
            )
            for name in sorted({key.split(".")[0] for key in stored})
        }
        events, labels, end_hours = arrays["events"], arrays["labels"], float(arrays["end_hours"][0])
        return cls(counts, Groups.from_arrays(groups) if groups else None, events, labels, end_hours)


def unexpired(past: Sequence[Memory], start_hours: float) -> list[Memory]:
    """The blocks whose events can go on in a block that starts at `start_hours`; by count if that is NaN."""
    return [
        memory
        for age, memory in zip(range(len(past), 0, -1), past)
        if memory.groups
        and (age <= EXPIRY_BLOCKS if np.isnan(gap := start_hours - memory.end_hours) else gap <= EXPIRY_HOURS)
    ]


@dataclass(frozen=True)
class Candidates:
    """One block's groups, chatter included, before any is linked to an earlier event."""

    members: np.ndarray  # Each post's group.
    scores: np.ndarray  # Each group's probability of being an event.
    groups: Groups
    counts: dict[str, TermCounts]
    start_hours: float


@dataclass(frozen=True)
class Clustering:
    """One block's events, numbered from 0."""

    members: np.ndarray  # Each post's event, or NONE.
    scores: np.ndarray  # Each event's probability of being real.
    links: np.ndarray  # The earlier event number that each continues, or NONE.
    groups: Groups | None
    counts: dict[str, TermCounts]


@dataclass(frozen=True)
class Course:
    """Labelled blocks to learn from: extracted posts and their label integers, following on from `past`."""

    past: Sequence[Memory]
    blocks: Sequence[tuple[pd.DataFrame, np.ndarray]]


class Detector(Protocol):
    config: Any  # A frozen dataclass.

    @property
    def is_trained(self) -> bool: ...

    def cluster(self, posts: pd.DataFrame, past: Sequence[Memory], granularity: float) -> Clustering:
        """Find the events of one block of extracted posts, which hold no labels."""

    def embed(self, posts: pd.DataFrame, past: Sequence[Memory]) -> np.ndarray:
        """The encoder's output for each post."""

    def learn(self, courses: Sequence[Course], seed: int) -> None:
        """Train further, in place."""

    def make_room(self) -> None:
        """Let the labels that come next outweigh those learned so far."""

    def to_arrays(self) -> Arrays: ...

    def restore(self, arrays: Arrays) -> None: ...


def commonest(
    members: np.ndarray, values: np.ndarray, count: int, missing: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `count` groups, the commonest value other than `missing`, and its share of those."""
    known = (members >= 0) & (values != missing)
    tally = pd.DataFrame({"group": members[known], "value": values[known]}).groupby(["group", "value"]).size()
    top = tally.sort_values(ascending=False, kind="stable").reset_index(name="n").drop_duplicates("group")
    found, shares = np.full(count, missing), np.zeros(count)
    found[top.group] = top.value
    shares[top.group] = top.n / np.bincount(members[known], minlength=count)[top.group]
    return found, shares


def group_labels(members: np.ndarray, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group's commonest known label integer, and its share of the group's labelled posts."""
    return commonest(members, labels, count, UNKNOWN)


def renumber(members: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """Number the groups to `keep` from 0, and give the members of the others NONE."""
    return np.where(keep, keep.cumsum() - 1, NONE)[members]
