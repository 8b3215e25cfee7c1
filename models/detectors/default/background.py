"""How rare each term is where it stands: among all posts, in its post's language, and from its author.

A language's common words are rare across a mixed block, and so is a channel's footer. Both would pass for
evidence if they were weighed against the whole block alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import to_arrow
from hmg.arrays.matrices import ranks_within, row_numbers
from hmg.relations import accounts
from hmg.terms import HISTORY_BLOCKS, History, TermCounts, Terms, hash_strings, recent_counts

# Per context, the posts added to its count and the uses taken off a term's, so that a few say nothing.
PRIOR_POSTS = {"language": 100, "author": 20}
SPARE_USES = 2
FOOTER_POSTS, FOOTER_SHARE = 4, 0.85  # What an author puts on nearly every post says nothing at all.
SIGNATURE_SHARE = 0.2  # Nor does an account that an author mentions this often, as a channel does its own.
WATCHED_AUTHORS = 500  # The most active of a block. This bounds the counts that are stored.
SUBJECT_SHARE, SUBJECT_SPARE_USES = 0.05, 5
PHOTO_TAGS = 3
_MIX = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class ContextTerms:
    """The stored values of a term matrix whose posts have a language, or a watched author."""

    entries: np.ndarray  # Their places among the stored values.
    pairs: np.ndarray  # For each, the place in `counts` of its term within its context.
    owners: np.ndarray  # For each, the place in `counts` of the context's own number of posts.
    counts: TermCounts


def is_photo(posts: pd.DataFrame) -> np.ndarray:
    """Posts with no text, or with several tags that are not hashtags of their text."""
    texts = to_arrow(posts.text)
    tags, letters, mark = (
        each.to_numpy(zero_copy_only=False)
        for each in (
            to_arrow(posts.tags).value_lengths(),
            pc.binary_length(texts),
            pc.find_substring(texts, "#"),
        )
    )
    return (letters == 0) | ((tags >= PHOTO_TAGS) & (mark < 0))


def text_accounts(posts: pd.DataFrame) -> pd.Series:
    """Each post's account, and none for a photo: an album rightly has one author and one set of tags."""
    return accounts(posts).mask(is_photo(posts))


def context_terms(posts: pd.DataFrame, terms: Mapping[str, Terms]) -> dict[str, ContextTerms]:
    """Under names such as `word_by_author`."""
    authors, names = pd.factorize(text_accounts(posts), sort=True)
    is_watched = ranks_within(np.zeros(len(names), int), np.bincount(authors + 1)[1:]) < WATCHED_AUTHORS
    # A corpus may have been extracted without a `language` column.
    contexts = {
        "language": pd.factorize(posts.get("language", posts.lang)),
        "author": (np.where(np.append(is_watched, False)[authors], authors, -1), names),
    }
    found: dict[str, ContextTerms] = {}
    for context, (codes, names) in contexts.items():
        own = hash_strings(pa.array(names.array, pa.string()))[codes[codes >= 0]] * _MIX
        found |= {
            f"{relation}_by_{context}": _within(each, codes >= 0, own) for relation, each in terms.items()
        }
    return found


def _within(terms: Terms, known: np.ndarray, own: np.ndarray) -> ContextTerms:
    """`own` has the hash of the context of each post whose context is `known`."""
    rows = row_numbers(terms.matrix)
    entries = np.flatnonzero(known[rows])
    rows = (known.cumsum() - 1)[rows[entries]]
    codes, hashes = pd.factorize(
        np.append(own, own[rows] + terms.hashes[terms.matrix.indices[entries]]), True
    )
    counts = TermCounts(hashes, np.bincount(codes), len(own))
    return ContextTerms(entries, codes[len(own) :], codes[rows], counts)


def rarity(
    relation: str, terms: Terms, idf: np.ndarray, contexts: Mapping[str, ContextTerms], history: History
) -> np.ndarray:
    """For each stored value of `terms`: the lowest of its `idf` and its IDF within each context."""
    lowest = idf[terms.matrix.indices]
    for context, prior in PRIOR_POSTS.items():
        name = f"{relation}_by_{context}"
        here = contexts[name]
        seen = here.counts.counts + sum(
            block.lookup(here.counts.hashes) for block in recent_counts(history, name)
        )
        posts, uses = seen[here.owners], seen[here.pairs]
        within = np.log((posts + prior) / (uses - SPARE_USES).clip(min=1e-9))
        if context == "author":
            least = SIGNATURE_SHARE if relation == "user" else FOOTER_SHARE
            within[_is_footer(terms, here.entries, (uses >= FOOTER_POSTS) & (uses >= least * posts))] = 0
        lowest[here.entries] = np.minimum(lowest[here.entries], within)
    return lowest


def _is_footer(terms: Terms, entries: np.ndarray, habitual: np.ndarray) -> np.ndarray:
    """The `habitual` ones of `entries`, if most uses of the term are so. A fan's subject is no footer."""
    columns, count = terms.matrix.indices[entries], len(terms.hashes)
    shares = np.bincount(columns, habitual, count) / np.bincount(terms.matrix.indices, minlength=count).clip(
        min=1
    )
    return habitual & (shares[columns] > 0.5)


def is_subject(relation: str, terms: Terms, history: History) -> np.ndarray:
    """For each stored value of `terms`: whether it is a standing subject of the collection, and so no news.

    That is a term that was common in most recent blocks. A post loses only its commonest one, because a story
    that really goes on for a week has many.
    """
    earlier = recent_counts(history, relation)
    shares = [(block.lookup(terms.hashes) - SUBJECT_SPARE_USES) / block.posts for block in earlier]
    usual = np.median([*shares, *np.zeros((HISTORY_BLOCKS - len(shares), len(terms.hashes)))], axis=0)
    found = (usual > SUBJECT_SHARE)[terms.matrix.indices]
    found[found] = ranks_within(row_numbers(terms.matrix)[found], usual[terms.matrix.indices[found]]) == 0
    return found
