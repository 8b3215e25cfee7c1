"""Each event's keywords, entities, hashtags and users, in the phrases and the spelling that its posts use."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import lists_by_row
from hmg.arrays.matrices import best_within, row_numbers, values_at
from hmg.pipeline.names.phrases import Phrases
from hmg.pipeline.names.shared_terms import SharedTerms, Top
from hmg.pipeline.names.stems import Stems
from hmg.pipeline.names.wording import READ_CHARACTERS, Wording

PHRASED = ("keywords", "entities")
TOP_TERMS = 8
_MIN_WORTH = 0.1  # Of its share. A word that is worth less is a footer, or as common outside the event.


def top_terms(found: dict[str, SharedTerms], stems: Stems) -> dict[str, Top]:
    """Per kind, the terms to list. There are words to spare, since several may be one phrase."""
    tops = {kind: overlap.top(TOP_TERMS) for kind, overlap in found.items() if kind not in PHRASED}
    for kind in PHRASED:
        shares = found[kind].shares
        columns = stems.columns_of_terms(found[kind].terms.take(shares.indices))
        worths = values_at(stems.worths, row_numbers(shares), columns)
        tops[kind] = found[kind].top(2 * TOP_TERMS, (worths >= _MIN_WORTH * shares.data) | (columns < 0))
    return tops


def term_columns(
    texts: pa.Array,
    tags: pa.Array,
    found: dict[str, SharedTerms],
    tops: dict[str, Top],
    stems: Stems,
    phrases: Phrases,
) -> dict[str, Any]:
    """For each kind, a list of terms per event, and one of the shares of its posts that hold them."""
    is_name = np.isin(np.arange(len(stems.stems)), stems.columns_of_terms(found["entities"].terms))
    allowed = {"keywords": np.ones(len(is_name), bool), "entities": is_name}
    listed = {kind: _as_phrases(tops[kind], stems, phrases, allowed[kind]) for kind in PHRASED}
    listed["hashtags"] = tops["hashtags"], pa.nulls(len(tops["hashtags"].terms), pa.string())

    # Phrases come from a few posts without their asides, which may lack a term.
    holders = [
        found[kind].holders(top.terms.filter(worded.is_null())) for kind, (top, worded) in listed.items()
    ]
    rows = np.unique(np.concatenate(holders))
    spelled, folded = _spellings(texts.take(rows), tags.take(rows))
    columns: dict[str, Any] = {}
    for kind in found:
        top, worded = listed.get(kind, (tops[kind], tops[kind].terms))
        worded = pc.coalesce(worded, spelled.take(pc.index_in(top.terms, folded)), top.terms)
        columns[kind] = lists_by_row(top.events, worded, stems.worths.shape[0])
        columns[f"{kind}_shares"] = lists_by_row(top.events, top.shares, stems.worths.shape[0])
    return columns


def _as_phrases(top: Top, stems: Stems, phrases: Phrases, allowed: np.ndarray) -> tuple[Top, pa.Array]:
    """The terms that are in no earlier one's phrase, and for each its longest phrase, or null if it has none.

    A phrase holds only `allowed` stems, and none that is listed before it. Its share is estimated from the
    part of its term's uses that are in it.
    """
    sizes, columns = np.bincount(phrases.holders), stems.columns_of_terms(top.terms)
    # A term without a stem, such as a link, is like no other.
    wanted = np.where(columns >= 0, (top.events << 32) + columns, -1 - np.arange(len(columns)))
    codes = pd.factorize(np.append(wanted, phrases.pairs))[0]
    terms, held = codes[: len(wanted)], codes[len(wanted) :]
    fit = phrases.compact & (np.bincount(phrases.holders, ~allowed[phrases.pairs & 0xFFFFFFFF]) == 0)
    fitting = np.flatnonzero((phrases.usual | phrases.full_names[phrases.holders]) & fit[phrases.holders])

    taken, left, turns = np.zeros(len(codes), bool), np.arange(len(terms)), []
    uses = np.full(len(codes), -1)  # By stem, its row in `phrases.holders`.
    for _ in range(TOP_TERMS):
        turns.append(left[np.diff(top.events[left], prepend=-1) > 0])
        fitting = fitting[np.bincount(phrases.holders, taken[held])[phrases.holders[fitting]] == 0]
        own = fitting[np.isin(held[fitting], terms[turns[-1]])]
        own = own[best_within(held[own], sizes[phrases.holders[own]])]
        uses[held[own]] = own
        taken[terms[turns[-1]]] = taken[held[np.isin(phrases.holders, phrases.holders[own])]] = True
        left = left[~taken[terms[left]]]
    kept = np.sort(np.concatenate(turns))
    uses = uses[terms[kept]]
    shares = top.shares[kept] * np.append(np.where(sizes[phrases.holders] > 1, phrases.parts, 1), 1)[uses]
    texts = phrases.texts.take(pa.array(np.append(phrases.holders, 0)[uses], mask=uses < 0))
    return Top(top.events[kept], top.terms.take(kept), shares.astype(top.shares.dtype)), texts


def _spellings(texts: pa.Array, tags: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each word as some posts and their tags write it most often, and folded."""
    wording = Wording.of(
        pa.concat_arrays([pc.utf8_slice_codeunits(texts, 0, READ_CHARACTERS), tags.flatten()])
    )
    uses = np.bincount(wording.words, minlength=len(wording.spelled))
    uses = uses - 0.5 * pc.utf8_is_upper(wording.spelled).to_numpy(zero_copy_only=False)
    best = best_within(wording.folded.dictionary_encode().indices.to_numpy(), uses)
    return wording.spelled.take(best), wording.folded.take(best)
