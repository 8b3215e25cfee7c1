"""How much each word says about an event: the share of its posts that hold it, less the share expected.

Forms of one word count together, under their stem. Developments take the place of events in the same way.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hmg.arrays.matrices import keep_values, membership, row_numbers, top_per_row, totals, values_at
from hmg.pipeline.names.shared_terms import SharedTerms
from hmg.pipeline.names.wording import Wording

LEADING_STEMS = 12
_MARGIN = 1.25  # Times its expected share, a word is still worth nothing: a collection's keyword varies so.
_SHARED_WITH_EVENT = 0.2  # What is left of a word's worth to a development if all its event uses the word.
_HABIT_POSTS = 2  # Added to an author's other posts, so that one or two of them make no habit.
_ENDINGS = "aeiousyаеиоуыэюяь"  # What endings in the Latin and Cyrillic scripts mostly consist of.


def stems_of(words: pa.Array) -> pa.Array:
    """Four to six letters, the same for folded words such as "rocket" and "rockets". Numbers stay whole."""
    root, rest = pc.utf8_slice_codeunits(words, 0, 4), pc.utf8_slice_codeunits(words, 4, 6)
    short = pc.binary_join_element_wise(root, pc.utf8_rtrim(rest, _ENDINGS), "")
    return pc.if_else(pc.utf8_is_alpha(words), short, words)


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """64-bit hashes. Their sum identifies a set of numbers."""
    return pd.util.hash_array(numbers.astype(np.int64) + 1, categorize=False)


@dataclass(frozen=True)
class Stems:
    stems: pa.Array
    words: SharedTerms
    of_term: np.ndarray  # Each word's place in `stems`.
    held: sparse.csr_array  # (posts, stems): 1 where the post holds the stem.
    copies: np.ndarray  # For the first post of an event with just these stems, how many have them. Else 0.
    shares: sparse.csr_array  # (events, stems): of its posts, with copies counted for less.
    worths: sparse.csr_array  # (events, stems), from 0 to 1.
    voices: np.ndarray  # Per event, its distinct texts, each plus the logarithm of its copies.

    @classmethod
    def of(
        cls, words: SharedTerms, members: np.ndarray, authors: np.ndarray, parents: np.ndarray | None = None
    ) -> Stems:
        """`members` and `authors` number each post's event and author from 0, or are -1.

        For developments, `parents` numbers each post's event from 0.
        """
        coded = stems_of(words.terms).dictionary_encode()
        of_term, shape = coded.indices.to_numpy().astype(int), (len(members), len(coded.dictionary))
        held = sparse.csr_array(
            (words.held.data, of_term[words.held.indices], words.held.indptr), shape, copy=True
        )
        held.sum_duplicates()
        held.data[:] = 1
        hashes = totals(scrambled(np.arange(shape[1]))[held.indices], held.indptr[:-1], held.indptr[1:])
        texts = pd.factorize(hashes + scrambled(-3 - members))[0]
        alike = np.bincount(texts)[texts]
        weights = alike**-0.5  # A remark that is reposted a hundred times counts as ten posts.
        weighed = sparse.csr_array((weights[row_numbers(held)], held.indices, held.indptr), shape)

        counts = membership(members) @ weighed
        counts.sort_indices()
        events, columns, inside = row_numbers(counts), counts.indices, members >= 0
        sizes = np.bincount(members[inside], weights[inside])[events]
        shares = counts.data / sizes
        everywhere = np.bincount(held.indices, weighed.data)[columns]
        elsewhere = (everywhere - counts.data) / (weights.sum() - sizes + 1)
        habits = values_at(_habits(held, members, authors, weights), events, columns) / counts.data
        worths = shares - _MARGIN * np.maximum(elsewhere, habits)
        if parents is not None:
            homes = np.zeros(counts.shape[0], np.int64)
            homes[members[inside]] = parents[inside]
            others = values_at(membership(parents) @ weighed, homes[events], columns) - counts.data
            in_event = others / (np.bincount(parents, weights)[homes[events]] - sizes + 1)
            own = (shares - _MARGIN * in_event).clip(min=0)
            worths = np.minimum(worths, own + _SHARED_WITH_EVENT * (worths - own))

        def where(values: np.ndarray) -> sparse.csr_array:
            matrix = sparse.csr_array((values.astype(np.float32), columns, counts.indptr), counts.shape)
            return keep_values(matrix, values > 0)

        voices = np.bincount(members[inside], ((1 + np.log(alike)) / alike)[inside])
        copies = alike * (np.diff(np.maximum.accumulate(texts), prepend=-1) > 0)
        return cls(coded.dictionary, words, of_term, held, copies, where(shares), where(worths), voices)

    @cached_property
    def leading(self) -> sparse.csr_array:
        """The `worths` of each event's best stems."""
        return top_per_row(self.worths, LEADING_STEMS)

    def columns_of_terms(self, terms: pa.Array) -> np.ndarray:
        """For each folded term, its place in `stems`, or -1 if it is no word."""
        return np.append(self.of_term, -1)[pc.index_in(terms, self.words.terms).fill_null(-1).to_numpy()]

    def columns_of(self, wording: Wording, rows: np.ndarray) -> np.ndarray:
        """For each word in the `wording` of these `rows`, its place in `stems`, or -1 for a stop word."""
        posts, columns = rows[wording.rows[wording.chunks]], np.full(len(wording.words), -1)
        for forms in (wording.folded, pc.utf8_lower(wording.spelled)):  # Vietnamese terms keep their marks.
            terms = pc.index_in(forms, self.words.terms).fill_null(-1).to_numpy()[wording.words]
            # A stop word in this post's language may be a term of some post in another.
            held = values_at(self.words.held, posts, np.where(columns < 0, terms, -1)) > 0
            columns[held] = self.of_term[terms[held]]
        return columns


def _habits(
    held: sparse.csr_array, members: np.ndarray, authors: np.ndarray, weights: np.ndarray
) -> sparse.csr_array:
    """(events, stems): over the posts that hold the stem, the sum of its share of their author's other posts.

    A channel's footer can be in all posts of an event and in few of the block. This is what gives it away.
    """
    written = np.bincount(authors + 1)[authors + 1]
    rows = np.flatnonzero((members >= 0) & (authors >= 0) & (written > _HABIT_POSTS))
    shape = members.max(initial=-1) + 1, held.shape[1]
    if not len(rows):
        return sparse.csr_array(shape)
    pairs = np.full(len(members), -1)
    pairs[rows] = pd.factorize((members[rows] << 32) + authors[rows])[0]
    own = held[rows]
    posts, columns = rows[row_numbers(own)], own.indices
    others = values_at(membership(authors) @ held, authors[posts], columns)
    others -= values_at(membership(pairs) @ held, pairs[posts], columns)
    shares = others / (written[posts] - np.bincount(pairs[rows])[pairs[posts]] + _HABIT_POSTS)
    return sparse.csr_array((shares * weights[posts], (members[posts], columns)), shape)
