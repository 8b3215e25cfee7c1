"""What one block leaves behind for the next, and for how long."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from hmg.arrays.matrices import totals
from hmg.models.groups import Groups
from hmg.models.state import Arrays, prefixed, under
from hmg.terms import TermCounts

EXPIRY_HOURS = 96.0
EXPIRY_BLOCKS = 2
REMEMBERED_BLOCKS = 30
REMEMBERED_TERMS = 300


@dataclass(frozen=True)
class Developments:
    """One block's developments as groups, with the number of each and of its event."""

    groups: Groups
    numbers: np.ndarray
    events: np.ndarray

    def to_arrays(self) -> Arrays:
        return prefixed("groups", self.groups.to_arrays()) | {"numbers": self.numbers, "events": self.events}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Developments:
        return cls(Groups.from_arrays(under(arrays, "groups")), arrays["numbers"], arrays["events"])


@dataclass(frozen=True)
class Pending:
    """Groups that were too slight to be events, and may yet start one with a later block's posts."""

    groups: Groups
    scores: np.ndarray
    accounts: np.ndarray  # As in `ScoredGroups`.

    @cached_property
    def keys(self) -> np.ndarray:
        """By which later blocks refer to them: the sum of each one's word hashes."""
        words = self.groups.terms("word")
        return totals(words.hashes[words.matrix.indices], words.matrix.indptr[:-1], words.matrix.indptr[1:])

    def to_arrays(self) -> Arrays:
        return prefixed("groups", self.groups.to_arrays()) | {
            "scores": self.scores,
            "accounts": self.accounts,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Pending:
        return cls(Groups.from_arrays(under(arrays, "groups")), arrays["scores"], arrays["accounts"])


@dataclass(frozen=True)
class Adopted:
    """The pending groups of earlier blocks that a block has found to belong to its events."""

    keys: np.ndarray
    events: np.ndarray

    def numbered(self, numbers: np.ndarray) -> Adopted:
        return Adopted(self.keys, numbers[self.events])

    def to_arrays(self) -> Arrays:
        return asdict(self)


@dataclass(frozen=True)
class Memory:
    """One block's term counts, and its events as groups."""

    counts: dict[str, TermCounts]
    groups: Groups | None
    events: np.ndarray  # Each group's event number.
    labels: np.ndarray  # Each group's commonest label integer; only training knows them.
    end_hours: float  # The time of the block's last post, or NaN.
    developments: Developments | None = None
    pending: Pending | None = None
    adopted: Adopted | None = None
    pending_labels: np.ndarray | None = None  # Only while a detector learns. They are not stored.

    def to_arrays(self) -> Arrays:
        arrays = {"events": self.events, "labels": self.labels, "end_hours": np.array([self.end_hours])}
        for name, each in self.counts.items():
            fields = {
                "hashes": each.hashes,
                "counts": each.counts.astype(np.int32),
                "posts": np.array([each.posts]),
            }
            arrays |= prefixed(f"counts.{name}", fields)
        for name, part in (
            ("groups", self.groups),
            ("developments", self.developments),
            ("pending", self.pending),
            ("adopted", self.adopted),
        ):
            arrays |= prefixed(name, part.to_arrays()) if part else {}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Memory:
        stored, groups = under(arrays, "counts"), under(arrays, "groups")
        counts = {
            name: TermCounts(
                stored[f"{name}.hashes"], stored[f"{name}.counts"], int(stored[f"{name}.posts"][0])
            )
            for name in sorted({key.split(".")[0] for key in stored})
        }
        events, labels, end_hours = arrays["events"], arrays["labels"], float(arrays["end_hours"][0])
        inner = Developments.from_arrays(found) if (found := under(arrays, "developments")) else None
        pending = Pending.from_arrays(found) if (found := under(arrays, "pending")) else None
        adopted = Adopted(**found) if (found := under(arrays, "adopted")) else None
        own = Groups.from_arrays(groups) if groups else None
        return cls(counts, own, events, labels, end_hours, inner, pending, adopted)


def unexpired(past: Sequence[Memory], start_hours: float) -> list[Memory]:
    """The blocks whose events can go on in a block that starts at `start_hours`; by count if that is NaN."""
    return [
        memory
        for age, memory in zip(range(len(past), 0, -1), past)
        if memory.groups
        and (age <= EXPIRY_BLOCKS if np.isnan(gap := start_hours - memory.end_hours) else gap <= EXPIRY_HOURS)
    ]
