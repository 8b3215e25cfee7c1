"""A block's distinct posts, their terms, and how rare each is. No learned weight is applied here."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hmg.arrays.lists import flatten, matches, to_arrow
from hmg.arrays.matrices import keep_values, ranks_within, row_numbers, scale_rows, squared_norms
from hmg.blocks import hours_of
from hmg.models.detectors.default.background import ContextTerms, context_terms, is_photo, is_subject, rarity
from hmg.relations import relation_terms
from hmg.terms import (
    MAX_TERM_SHARE,
    PRIOR_POSTS,
    History,
    TermCounts,
    Terms,
    counts_of,
    from_hashes,
    hash_strings,
    inverse_frequency,
    recent_counts,
)

COPY_GAP_HOURS = 6.0
HUB_POSTS, HUB_FOCUS = 1000, 0.01
HUB_HOURS = 8.0  # A shorter block has no rhythm to tell an event by.
COMPANION_SHARES = (0.2, 0.95)  # A word on still more of the posts with a term is that term, or a part of it.
POST_TERMS = 80  # A long text keeps its most telling terms. The rest is filler that any two long texts share.


@dataclass(frozen=True)
class BlockTerms:
    """A block with its copies folded together. Every table here has a row per distinct post."""

    original: np.ndarray  # For each post of the block, its row here.
    posts: pd.DataFrame
    terms: dict[str, Terms]  # Uses per relation, without the terms that are too common.
    rarity: dict[str, np.ndarray]  # For each stored value of `terms`, its IDF against the background.
    idf: dict[str, np.ndarray]  # Per column, against all posts.
    counts: dict[str, TermCounts]  # With every term, for later blocks.
    spellings: pd.Series  # Of the word columns.
    earlier: np.ndarray  # (earlier blocks, words): the posts that held each word.
    novelty: np.ndarray  # Per word, log of its rate here over its rate in earlier blocks; NaN without any.

    @cached_property
    def stems(self) -> Terms:
        """The (words, stems) matrix, in which rare stems weigh more."""
        stems = word_stems(self.spellings)
        matrix = stems.matrix.sign()
        uses = (self.counts["word"].counts + self.earlier.sum(axis=0)) @ matrix
        posts = len(self.posts) * (1 + len(self.earlier)) + PRIOR_POSTS
        matrix.data = np.sqrt(np.log(posts / uses).clip(min=0.1)).astype(np.float32)[matrix.indices]
        return Terms(scale_rows(matrix, squared_norms(matrix) ** -0.25), stems.hashes)


def block_terms(posts: pd.DataFrame, history: History, max_term_share: float = MAX_TERM_SHARE) -> BlockTerms:
    """`posts` are extracted, and in canonical order."""
    original, distinct = _fold_copies(posts)
    found, contexts, counts = _count(distinct)
    idf = {
        name: inverse_frequency([*recent_counts(history, name), counts[name]], max_term_share)
        for name in found
    }
    terms, rarities = {}, {}
    for name, each in found.items():
        rare = rarity(name, each, idf[name], contexts, history)
        keep = (
            (rare > 0)
            & ~is_subject(name, each, history)
            & ~_is_hub(each, counts[name], found["word"], distinct)
        )
        if np.diff(each.matrix.indptr).max() > POST_TERMS:
            keep &= ranks_within(row_numbers(each.matrix), (1 + np.log(each.matrix.data)) * rare) < POST_TERMS
        terms[name], rarities[name] = Terms(keep_values(each.matrix, keep), each.hashes), rare[keep]
    words = flatten(distinct.words)[1].unique()
    spellings = pd.Series(words.take(np.unique(hash_strings(words), return_index=True)[1]), dtype="str")

    here, before = counts["word"], recent_counts(history, "word")
    earlier = np.array([block.lookup(here.hashes) for block in before]).reshape(len(before), len(here.hashes))
    expected = earlier.sum(axis=0) * here.posts / (sum(block.posts for block in before) or np.nan)
    novelty = np.log((here.counts + 1) / (expected + 1))
    pa.default_memory_pool().release_unused()  # What text needed is no use to the numeric steps that follow.
    return BlockTerms(original, distinct, terms, rarities, idf, counts, spellings, earlier, novelty)


def _is_hub(terms: Terms, counts: TermCounts, words: Terms, posts: pd.DataFrame) -> np.ndarray:
    """For each stored value of `terms`: whether it is a tag such as #breaking, which says nothing.

    That is a term on very many posts that come at no particular time, and have no other word in common.
    """
    is_hub = counts.counts >= HUB_POSTS
    if is_hub.any():
        hours, holders = hours_of(posts), terms.matrix[:, np.flatnonzero(is_hub)].sign().T.tocsr()
        steady = np.abs(time_focus(holders, hours.to_numpy())) < HUB_FOCUS
        steady &= hours.quantile(0.95) - hours.quantile(0.05) >= HUB_HOURS
        shares = scale_rows(holders @ words.matrix.sign(), 1 / counts.counts[is_hub])
        companions = (shares.data > COMPANION_SHARES[0]) & (shares.data < COMPANION_SHARES[1])
        is_hub[is_hub] = steady & (np.bincount(row_numbers(shares), companions, len(steady)) == 0)
    return is_hub[terms.matrix.indices]


def _count(distinct: pd.DataFrame) -> tuple[dict[str, Terms], dict[str, ContextTerms], dict[str, TermCounts]]:
    found = relation_terms(distinct)
    contexts = context_terms(distinct, found)
    return found, contexts, counts_of(found) | {name: each.counts for name, each in contexts.items()}


def distinct_counts(posts: pd.DataFrame) -> dict[str, TermCounts]:
    """The `counts` of `block_terms`, alone."""
    return _count(_fold_copies(posts)[1])[2]


def _fold_copies(posts: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    original = _originals(posts)
    firsts = np.unique(original, return_index=True)[1]
    return original, (posts if len(firsts) == len(posts) else posts.iloc[firsts]).reset_index(drop=True)


def _originals(posts: pd.DataFrame) -> np.ndarray:
    """Number the posts so that those with the same words share a number, unless hours pass in between."""
    rows, words = flatten(posts.words)
    signature = np.zeros(len(posts), np.uint64)
    np.add.at(signature, rows, hash_strings(words))
    if len(wordless := np.flatnonzero(signature == 0)):
        texts = posts.text.iloc[wordless]
        signature[wordless] = hash_strings(to_arrow(texts.where(texts != "", posts.id.iloc[wordless])))
    if (
        photo := is_photo(posts)
    ).any():  # They are told apart by where they were taken, as tags often repeat.
        places = posts[["lat", "lon"]][photo].round(1)
        signature[photo] += pd.util.hash_pandas_object(places, index=False).to_numpy()

    order = np.argsort(signature, kind="stable")
    gaps = np.diff(hours_of(posts).to_numpy()[order])
    starts = np.append(True, (signature[order][1:] != signature[order][:-1]) | (gaps > COPY_GAP_HOURS))
    numbers = np.empty(len(posts), np.int64)
    numbers[order] = starts.cumsum()
    return pd.factorize(numbers)[0]


def word_stems(words: pd.Series) -> Terms:
    """The (words, stems) matrix. Stems are a word's first three and five letters."""
    # Each character of a Chinese word has a meaning, and each of a Korean one is a syllable.
    spelled = to_arrow(words).cast(pa.string())
    is_han, is_hangul = matches(spelled, "^[\u3400-\u9fff]"), matches(spelled, "^[\uac00-\ud7a3]")
    cut = partial(pc.utf8_slice_codeunits, spelled)
    parts = [
        pc.if_else(is_han, cut(0, 1), pc.if_else(is_hangul, cut(0, 2), cut(0, 3))),
        pc.if_else(is_han, cut(-1), pc.if_else(is_hangul, cut(0, 3), cut(0, 5))),
    ]
    spelled = pc.binary_join_element_wise(pa.concat_arrays(parts), "-", "")
    return from_hashes(np.tile(np.arange(len(words)), len(parts)), hash_strings(spelled), len(words))


def hour_bins(hours: np.ndarray, width: float) -> Terms:
    """Unit rows that split each time over two bins, so that the rows of near times have a high cosine."""
    rows = np.flatnonzero(~np.isnan(hours))
    bins, part = np.divmod(hours[rows] / width, 1)
    values = np.sqrt(np.concatenate([1 - part, part]))
    names = np.concatenate([bins, bins + 1]).astype(np.int64).view(np.uint64)
    return from_hashes(np.tile(rows, 2), names, len(hours), values)


def time_focus(members: sparse.csr_array, hours: np.ndarray) -> np.ndarray:
    """For each row of posts: how much closer in time they are than any two posts of the block.

    It is near 0 for posts that follow the block's own rhythm and for rows with few posts, and up to 1.
    """
    bins = hour_bins(hours, 2.0).matrix
    timed = (~np.isnan(hours)).astype(np.float32)
    count, usual = members @ timed, ((bins.sum(axis=0) / max(timed.sum(), 1)) ** 2).sum()
    closeness = (squared_norms(members @ bins) - count) / (count * (count - 1)).clip(min=1)
    return (closeness - usual) * (count - 1).clip(min=0) / (count + 1)
