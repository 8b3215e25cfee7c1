"""The stems that sightings offer, summed over each event: what all of its days have in common."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import to_arrow
from hmg.arrays.matrices import ranks_within

MAIN_STEMS = 3
# `quoted` marks the stems of the sighting's quote, and `opening` those of its first post.
STEMS = pa.struct(
    {
        "stem": pa.string(),
        "share": pa.float32(),
        "worth": pa.float32(),
        "quoted": pa.bool_(),
        "opening": pa.bool_(),
    }
)


def column_of(sightings: pd.DataFrame, name: str, kind: pa.DataType) -> pa.Array:
    """A column in Arrow. It is null for sightings of format 1, which lack it."""
    return to_arrow(sightings[name]).cast(kind) if name in sightings else pa.nulls(len(sightings), kind)


@dataclass(frozen=True)
class Offered:
    """A term is a stem in one event."""

    owners: np.ndarray  # Each sighting's event, numbered from 0.
    posts: np.ndarray  # Of each sighting, or 0 if it offers nothing.
    stems: pa.Array  # The distinct ones.
    terms: pd.Index  # As `(event << 32) + stem`.
    shares: np.ndarray  # Of each term, the mean over the sightings by their posts. So are `worths`.
    worths: np.ndarray
    ranks: np.ndarray  # Of each term within its event.
    quoted: tuple[np.ndarray, np.ndarray]  # Sightings, and the terms of their quotes.
    opening: tuple[np.ndarray, np.ndarray]  # Sightings, and the terms of their first posts.

    @classmethod
    def of(cls, sightings: pd.DataFrame, owners: np.ndarray) -> Offered:
        lists = column_of(sightings, "stems", pa.list_(STEMS))
        posts = sightings.posts.to_numpy() * lists.is_valid().to_numpy(zero_copy_only=False)
        rows, offered = pc.list_parent_indices(lists).to_numpy(), lists.flatten()
        coded, events = offered.field("stem").dictionary_encode(), owners[rows]
        terms, pairs = pd.factorize((events << 32) + coded.indices.to_numpy())
        parts = posts[rows] / np.bincount(owners, posts)[events]
        shares, worths = (
            np.bincount(terms, parts * offered.field(name).to_numpy()) for name in ("share", "worth")
        )
        marks = (offered.field(name).to_numpy(zero_copy_only=False) for name in ("quoted", "opening"))
        quoted, opening = ((rows[marked], terms[marked]) for marked in marks)
        ranks = ranks_within(pairs >> 32, worths)
        return cls(owners, posts, coded.dictionary, pd.Index(pairs), shares, worths, ranks, quoted, opening)

    @property
    def events(self) -> np.ndarray:
        """Of each term."""
        return self.terms.to_numpy() >> 32

    def best(self, count: int) -> np.ndarray:
        return best_worths(self.events, self.worths, self.owners.max(initial=-1) + 1, count)


def best_worths(events: np.ndarray, worths: np.ndarray, length: int, count: int) -> np.ndarray:
    """(length, count): each event's highest `worths` in order, and 0 where it has fewer."""
    best, ranks = np.zeros((length, count)), ranks_within(events, worths)
    best[events[ranks < count], ranks[ranks < count]] = worths[ranks < count]
    return best
