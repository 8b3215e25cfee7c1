"""Each event's keywords, entities, hashtags and users, in the phrases and the spelling that its posts use."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.lists import flatten, lists_by_row
from hmg.matrices import best_within, ranks_within, row_numbers, values_at
from hmg.pipeline.overlap import Overlap, Top
from hmg.pipeline.phrases import Phrases
from hmg.pipeline.stems import Stems
from hmg.pipeline.wording import READ_CHARACTERS, Wording

PHRASED = ("keywords", "entities")
TOP_TERMS = 8
_MIN_WORTH = 0.1  # Of its share. A word that is worth less is a footer, or as common outside the event.


def top_terms(found: dict[str, Overlap], stems: Stems) -> dict[str, Top]:
    """Per kind, the terms to list. There are words to spare, since several may be one phrase."""
    tops = {kind: overlap.top(TOP_TERMS) for kind, overlap in found.items() if kind not in PHRASED}
    for kind in PHRASED:
        shares = found[kind].shares
        columns = stems.columns_of_terms(found[kind].terms.take(shares.indices))
        worths = values_at(stems.worths, row_numbers(shares), columns)
        tops[kind] = found[kind].top(2 * TOP_TERMS, (worths >= _MIN_WORTH * shares.data) | (columns < 0))
    return tops


def term_columns(
    posts: pd.DataFrame, found: dict[str, Overlap], tops: dict[str, Top], stems: Stems, phrases: Phrases
) -> dict[str, Any]:
    """For each kind, a list of terms per event, and one of the shares of its posts that hold them."""
    is_name = np.isin(np.arange(len(stems.stems)), stems.columns_of_terms(found["entities"].terms))
    allowed = {"keywords": np.ones(len(is_name), bool), "entities": is_name}
    listed = {kind: _as_phrases(tops[kind], stems, phrases, allowed[kind]) for kind in PHRASED}
    listed["hashtags"] = tops["hashtags"], pa.nulls(len(tops["hashtags"].terms), pa.string())

    # Phrases come from a few posts without their asides, which may lack a term.
    holders = [found[kind].holders(top.terms.filter(texts.is_null())) for kind, (top, texts) in listed.items()]
    spelled, folded = _spellings(posts[["text", "tags"]].iloc[np.unique(np.concatenate(holders))])
    columns: dict[str, Any] = {}
    for kind in found:
        top, texts = listed.get(kind, (tops[kind], tops[kind].terms))
        texts = pc.coalesce(texts, spelled.take(pc.index_in(top.terms, folded)), top.terms)
        columns[kind] = lists_by_row(top.events, texts, stems.worths.shape[0])
        columns[f"{kind}_shares"] = lists_by_row(top.events, top.shares, stems.worths.shape[0])
    return columns


def _as_phrases(top: Top, stems: Stems, phrases: Phrases, allowed: np.ndarray) -> tuple[Top, pa.Array]:
    """The terms that are in no earlier one's phrase, and for each its longest usual phrase, or null.

    A phrase may hold only `allowed` stems. Its share is its term's, times the part of its uses in the phrase.
    """
    sizes, columns = np.bincount(phrases.holders), stems.columns_of_terms(top.terms)
    pairs = (phrases.events[phrases.holders] << 32) + phrases.columns
    fit = np.bincount(phrases.holders, ~allowed[phrases.columns]) == 0
    usual = np.flatnonzero(phrases.usual & fit[phrases.holders])
    usual = usual[best_within(pd.factorize(pairs[usual])[0], sizes[phrases.holders[usual]])]
    # A term without a stem, such as a link, is like no other.
    wanted = np.where(columns >= 0, (top.events << 32) + columns, -1 - np.arange(len(columns)))
    uses = np.append(usual, -1)[pd.Index(pairs[usual]).get_indexer(wanted)]
    chosen = np.append(phrases.holders, -1)[uses]

    first_user = np.full(len(sizes) + 1, len(chosen))
    np.minimum.at(first_user, chosen, np.arange(len(chosen)))
    turns = pd.Series(np.append(np.arange(len(chosen)), first_user[phrases.holders]))
    first = turns.groupby(np.append(wanted, pairs)).transform("min").to_numpy()[: len(chosen)]
    kept = np.flatnonzero(first == np.arange(len(chosen)))
    kept = kept[ranks_within(top.events[kept], np.ones(len(kept))) < TOP_TERMS]
    shares = top.shares * np.where(np.append(sizes, 0)[chosen] > 1, np.append(phrases.parts, 1)[uses], 1)
    texts = phrases.texts.take(pa.array(chosen[kept], mask=chosen[kept] < 0))
    return Top(top.events[kept], top.terms.take(kept), shares[kept].astype(top.shares.dtype)), texts


def _spellings(posts: pd.DataFrame) -> tuple[pa.Array, pa.Array]:
    """Each word as `posts` and their tags write it most often, and folded."""
    tags = pd.Series(flatten(posts.tags)[1], dtype="str")
    wording = Wording.of(pd.concat([posts.text.str[:READ_CHARACTERS], tags], ignore_index=True))
    uses = np.bincount(wording.words, minlength=len(wording.spelled))
    uses = uses - 0.5 * pc.utf8_is_upper(wording.spelled).to_numpy(zero_copy_only=False)
    best = best_within(wording.folded.dictionary_encode().indices.to_numpy(), uses)
    return wording.spelled.take(best), wording.folded.take(best)
