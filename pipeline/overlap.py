"""The terms that the posts of each event share, and how alike they make those posts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from hmg.lists import flatten, to_arrow
from hmg.matrices import keep_values, membership, ranks_within, row_numbers, squared_norms, unit_rows
from hmg.relations import accounts

TOP_TERMS = 8
MIN_SHARE = 0.025  # A term in fewer of an event's posts says nothing about it.


@dataclass(frozen=True)
class Top:
    """A row per event and term, each event's most distinctive first."""

    events: np.ndarray
    ranks: np.ndarray
    columns: np.ndarray
    shares: np.ndarray  # Of the event's posts that hold the term.


@dataclass(frozen=True)
class Overlap:
    terms: pa.Array
    held: sparse.csr_array  # (posts, terms): 1 where the post holds the term.
    rarity: np.ndarray  # Of each term in the block.
    shares: sparse.csr_array  # (events, terms): the share of its posts, for terms in at least two.
    cosine: np.ndarray  # Per event, the mean over pairs of its posts, with terms weighed by rarity.

    @classmethod
    def of(cls, members: np.ndarray, *items: tuple[np.ndarray, pa.Array]) -> "Overlap":
        """`members` numbers each post's event from 0, or is -1. `items` are rows and their terms."""
        rows = np.concatenate([rows for rows, _ in items])
        coded = pa.concat_arrays([terms for _, terms in items]).dictionary_encode()
        held = sparse.csr_array(
            (np.ones(len(rows), np.float32), (rows, coded.indices.to_numpy())),
            (len(members), len(coded.dictionary)),
        ).sign()
        rarity = np.log(2 * len(members) / np.bincount(held.indices, minlength=held.shape[1]))
        within, sizes = membership(members), np.bincount(members[members >= 0])
        counts = within @ held
        shares = keep_values(counts, counts.data > 1)
        shares.sort_indices()
        shares.data /= sizes[row_numbers(shares)]
        units = unit_rows(sparse.csr_array((rarity[held.indices], held.indices, held.indptr), held.shape))
        between = squared_norms(within @ units) - within @ squared_norms(units)
        cosine = (between / (sizes * (sizes - 1.0)).clip(min=1)).clip(0, 1).round(4)
        return cls(coded.dictionary, held, rarity, shares, cosine)

    @cached_property
    def top(self) -> Top:
        events, shares = row_numbers(self.shares), self.shares.data
        ranks = ranks_within(events, shares * self.rarity[self.shares.indices] ** 0.5)
        kept = np.flatnonzero((ranks < TOP_TERMS) & (shares >= MIN_SHARE))
        kept = kept[np.argsort(events[kept] * TOP_TERMS + ranks[kept])]
        return Top(events[kept], ranks[kept], self.shares.indices[kept], shares[kept])

    def worth(self, events: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """How much each term says about its event: 0 if it is not shared, or if its column is -1."""
        known = np.flatnonzero((columns >= 0) & (events >= 0))
        worth = np.zeros(len(events))
        if len(known):
            shares = self.shares[events[known], columns[known]]
            worth[known] = shares**0.75 * self.rarity[columns[known]] ** 0.5
        return worth

    def holders(self, columns: np.ndarray) -> np.ndarray:
        """For each of the terms, a post that holds it."""
        last = np.zeros(self.held.shape[1], np.int64)
        np.maximum.at(last, self.held.indices, row_numbers(self.held))
        return last[columns]


def overlaps(posts: pd.DataFrame, members: np.ndarray) -> dict[str, Overlap]:
    """Per kind of term, for extracted posts. Users are authors and the accounts that posts mention."""
    named = np.flatnonzero(posts.author.notna())
    authors = named, to_arrow(accounts(posts).iloc[named]).cast(pa.string())
    return {
        "keywords": Overlap.of(members, flatten(posts.words)),
        "entities": Overlap.of(members, flatten(posts.entities)),
        "hashtags": Overlap.of(members, flatten(posts.hashtags)),
        "users": Overlap.of(members, flatten(posts.mentions), authors),
    }
