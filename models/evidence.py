"""What the default detector knows about a block before any learned weight is applied."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from hmg.blocks import hours_of
from hmg.lists import flatten
from hmg.matrices import keep_values, squared_norms
from hmg.relations import relation_terms
from hmg.terms import (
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
PHOTO_TAGS = 3
WORD_FEATURES = 9


@dataclass(frozen=True)
class Evidence:
    """A block with its copies folded together. Every table here has a row per distinct post."""

    original: np.ndarray  # For each post of the block, its row here.
    posts: pd.DataFrame
    terms: dict[str, Terms]  # Counts per relation, without the terms that are too common.
    idf: dict[str, np.ndarray]
    counts: dict[str, TermCounts]  # With every term, for later blocks.
    spellings: pd.Series  # Of the word columns.
    word_features: np.ndarray  # (words, WORD_FEATURES), the same in any language.
    novelty: np.ndarray  # Per word, log of its rate here over its rate in earlier blocks; NaN without any.


def gather_evidence(posts: pd.DataFrame, history: History) -> Evidence:
    """`posts` are extracted, and in canonical order."""
    original, distinct = _fold_copies(posts)
    found = relation_terms(distinct)
    counts = counts_of(found)
    idf = {name: inverse_frequency([*recent_counts(history, name), counts[name]]) for name in found}
    terms = {
        name: Terms(keep_values(each.matrix, idf[name][each.matrix.indices] > 0), each.hashes)
        for name, each in found.items()
    }
    words = flatten(distinct.words)[1].unique()
    spellings = pd.Series(words.take(np.unique(hash_strings(words), return_index=True)[1]), dtype="str")

    here, earlier = counts["word"], recent_counts(history, "word")
    before = np.array([block.lookup(here.hashes) for block in earlier]).reshape(
        len(earlier), len(here.hashes)
    )
    expected = before.sum(axis=0) * here.posts / (sum(block.posts for block in earlier) or np.nan)
    columns = [  # Each is scaled to lie roughly between -1 and 1.
        np.log(here.counts) / 2 - 1,
        np.log(here.counts / (here.posts + 100)) / 2 + 3,
        idf["word"] / 2 - 3,
        here.counts == 1,
        (before > 0).sum(axis=0) / max(len(earlier), 1),
        counts["entity"].lookup(here.hashes) / here.counts > 0.5,
        np.log(spellings.str.len().clip(upper=20)) * 2 - 3.5,
        spellings.str.isdigit(),
        5 * time_focus(terms["word"].matrix.sign().T.tocsr(), hours_of(distinct).to_numpy()),
    ]
    features = np.stack(columns, axis=1, dtype=np.float32)
    pa.default_memory_pool().release_unused()  # What text needed is no use to the numeric steps that follow.
    return Evidence(
        original,
        distinct,
        terms,
        idf,
        counts,
        spellings,
        features,
        np.log((here.counts + 1) / (expected + 1)),
    )


def is_photo(posts: pd.DataFrame) -> np.ndarray:
    """Posts with no text, or with several tags that are not hashtags of their text."""
    tagged = (posts.tags.list.len() >= PHOTO_TAGS).to_numpy(bool, na_value=False)
    return (posts.text == "").to_numpy() | (tagged & ~posts.text.str.contains("#", regex=False).to_numpy())


def distinct_counts(posts: pd.DataFrame) -> dict[str, TermCounts]:
    """The `counts` of the block's evidence, alone."""
    return counts_of(relation_terms(_fold_copies(posts)[1]))


def _fold_copies(posts: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    original = _originals(posts)
    return original, posts.iloc[np.unique(original, return_index=True)[1]].reset_index(drop=True)


def _originals(posts: pd.DataFrame) -> np.ndarray:
    """Number the posts so that those with the same words share a number, unless hours pass in between."""
    rows, words = flatten(posts.words)
    signature = np.zeros(len(posts), np.uint64)
    np.add.at(signature, rows, hash_strings(words))
    wordless = np.flatnonzero(signature == 0)
    texts = posts.text.iloc[wordless]
    signature[wordless] = hash_strings(
        pa.array(texts.where(texts != "", posts.id.iloc[wordless]).tolist(), pa.string())
    )
    # Photos are told apart by where they were taken, as their tags often repeat.
    photo = is_photo(posts)
    signature[photo] += pd.util.hash_pandas_object(
        posts[["lat", "lon"]][photo].round(1), index=False
    ).to_numpy()

    order = np.argsort(signature, kind="stable")
    gaps = np.diff(hours_of(posts).to_numpy()[order])
    starts = np.append(True, (signature[order][1:] != signature[order][:-1]) | (gaps > COPY_GAP_HOURS))
    numbers = np.empty(len(posts), np.int64)
    numbers[order] = starts.cumsum()
    return pd.factorize(numbers)[0]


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


def grams_of(spellings: pd.Series) -> Terms:
    """The (words, 4-grams) matrix of each word's spelling."""
    padded = " " + spellings.str[:20] + " "
    rows, hashes = [], []
    for start in range(19):
        long_enough = padded[padded.str.len() >= start + 4 - (start == 0)]
        rows.append(long_enough.index.to_numpy())
        hashes.append(hash_strings(pa.array(long_enough.str[start : start + 4].tolist(), pa.string())))
    return from_hashes(np.concatenate(rows), np.concatenate(hashes), len(spellings))
