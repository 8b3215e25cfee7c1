"""The terms that the posts of each event share, and how alike they make those posts.

Developments are described in the same way, and take the place of events here.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hmg.arrays.lists import flatten
from hmg.arrays.matrices import keep_values, membership, ranks_within, row_numbers

MIN_SHARE = 0.025  # A term in fewer of an event's posts says nothing about it.
MIN_LIFT = 1.5  # A development's own terms are this much commoner in it than in the rest of its event.


@dataclass(frozen=True)
class Top:
    """A row per event and term, each event's most distinctive first."""

    events: np.ndarray
    terms: pa.Array
    shares: np.ndarray  # Of the event's posts that hold the term.


@dataclass(frozen=True)
class SharedTerms:
    terms: pa.Array
    held: sparse.csr_array  # (posts, terms): 1 where the post holds the term.
    members: np.ndarray
    parents: np.ndarray | None

    @classmethod
    def of(
        cls, members: np.ndarray, *items: tuple[np.ndarray, pa.Array], parents: np.ndarray | None = None
    ) -> SharedTerms:
        """`members` numbers each post's event from 0, or is -1. `items` are rows and their terms.

        The background is all posts. For developments, `parents` numbers each post's event from 0, and the
        background is the rest of that event.
        """
        rows = np.concatenate([rows for rows, _ in items])
        coded = pa.concat_arrays([terms for _, terms in items]).dictionary_encode()
        held = sparse.csr_array(
            (np.ones(len(rows), np.float32), (rows, coded.indices.to_numpy())),
            (len(members), len(coded.dictionary)),
        )
        held.data[:] = 1
        return cls(coded.dictionary, held, members, parents)

    @cached_property
    def _rarity(self) -> np.ndarray:
        return np.log(2 * len(self.members) / np.bincount(self.held.indices, minlength=len(self.terms)))

    @cached_property
    def cosine(self) -> np.ndarray:
        """Per event, the mean over pairs of its posts, with terms weighed by rarity."""
        held, sizes = self.held, np.bincount(self.members[self.members >= 0])
        if not held.nnz:
            return np.zeros(len(sizes))
        rows, weights = row_numbers(held), self._rarity[held.indices]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        sums = membership(self.members) @ sparse.csr_array((weights, held.indices, held.indptr), held.shape)
        alone = np.bincount(self.members + 1, np.diff(held.indptr) > 0)[1:]
        between = np.bincount(row_numbers(sums), sums.data**2, len(sizes)) - alone
        return (between / (sizes * (sizes - 1.0)).clip(min=1)).clip(0, 1).round(4)

    @cached_property
    def _shared(self) -> tuple[sparse.csr_array, np.ndarray]:
        """`shares`, and for each of its stored values the rarity of its term in the background."""
        counts = membership(self.members) @ self.held
        shares = keep_values(counts, counts.data > 1)
        shares.sort_indices()
        shares.data /= np.bincount(self.members[self.members >= 0])[row_numbers(shares)]
        if self.parents is None:
            return shares, self._rarity[shares.indices]
        elsewhere = _shares_elsewhere(shares, self.held, self.members, self.parents)
        own = shares.data >= MIN_LIFT * elsewhere
        return keep_values(shares, own), -np.log(elsewhere[own])

    @property
    def shares(self) -> sparse.csr_array:
        """(events, terms): the share of its posts, for terms in at least two."""
        return self._shared[0]

    def top(self, count: int, allowed: np.ndarray | bool = True) -> Top:
        """Up to `count` terms per event, of the stored shares that are `allowed`."""
        events, shares = row_numbers(self.shares), self.shares.data
        kept = np.flatnonzero((shares >= MIN_SHARE) & allowed)
        ranks = ranks_within(events[kept], shares[kept] * self._shared[1][kept] ** 0.5)
        kept = kept[ranks < count][np.argsort((events[kept] * count + ranks)[ranks < count])]
        return Top(events[kept], self.terms.take(self.shares.indices[kept]), shares[kept])

    def holders(self, terms: pa.Array) -> np.ndarray:
        """For each of the terms, the first and the last post that hold it."""
        if not len(terms):
            return np.zeros(0, int)
        columns, by_term = pc.index_in(terms, self.terms).to_numpy(), self.held.tocsc()
        return by_term.indices[np.append(by_term.indptr[columns], by_term.indptr[columns + 1] - 1)]


def _shares_elsewhere(
    shares: sparse.csr_array, held: sparse.csr_array, members: np.ndarray, parents: np.ndarray
) -> np.ndarray:
    """For each stored share of a development, its term's share of the event's other posts. Never 0.

    Its share of all other posts counts if that is higher, since a development may be nearly its whole event.
    """
    if not shares.nnz:
        return np.zeros(0)
    inside, rows = members >= 0, row_numbers(shares)
    homes = np.zeros(shares.shape[0], np.int64)
    homes[members[inside]] = parents[inside]
    counts = membership(parents) @ held
    counts.sort_indices()
    own, whole = np.bincount(members[inside])[rows], np.bincount(parents)[homes[rows]]
    holders = (shares.data * own).round()
    in_event = (counts[homes[rows], shares.indices] - holders) / (whole - own).clip(min=1)
    in_all = (np.bincount(held.indices)[shares.indices] - holders) / (len(members) - own).clip(min=1)
    return np.maximum.reduce([in_event, in_all, 0.5 / whole])


def overlaps(
    posts: pd.DataFrame, accounts: pa.Array, members: np.ndarray, parents: np.ndarray | None
) -> dict[str, SharedTerms]:
    """Per kind of term, for extracted posts. Users are the authors' `accounts` and those mentioned."""
    authors = np.flatnonzero(accounts.is_valid().to_numpy(zero_copy_only=False)), accounts.drop_null()
    items = {
        "keywords": [flatten(posts.words)],
        "entities": [flatten(posts.entities)],
        "hashtags": [flatten(posts.hashtags)],
        "users": [flatten(posts.mentions), authors],
    }
    return {kind: SharedTerms.of(members, *each, parents=parents) for kind, each in items.items()}
