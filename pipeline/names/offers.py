"""What one block offers towards each event's name: a quote, key phrases, and the worth of their stems."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hmg.arrays.lists import lists_by_row, to_arrow
from hmg.arrays.matrices import row_numbers, top_per_row, values_at
from hmg.pipeline.names.asides import without_asides
from hmg.pipeline.names.key_phrases import PHRASES
from hmg.pipeline.names.keywords import PHRASED, term_columns, top_terms
from hmg.pipeline.names.naming import MIN_BACKING, STORY_STEMS, backing_of, tell_one_story
from hmg.pipeline.names.offered import STEMS, best_worths
from hmg.pipeline.names.phrases import Phrases, phrases_of
from hmg.pipeline.names.quotes import best_quotes, reach_of, typical_posts
from hmg.pipeline.names.shared_terms import SharedTerms
from hmg.pipeline.names.stems import Stems
from hmg.pipeline.names.wording import NAME_CHARACTERS, READ_CHARACTERS, Wording

NAME_KEYWORDS = 3
_PHRASED_STEMS = 5  # Any run of an event's best few stems is offered as a phrase.
_MIN_REACH = 0.6


def offers(
    posts: pd.DataFrame, members: np.ndarray, found: dict[str, SharedTerms], stems: Stems, firsts: np.ndarray
) -> dict[str, Any]:
    """The columns of sightings that word each event. `members` numbers each post's event from 0.

    `name` is the quote, or some keywords if no statement comes near to speaking for the event.
    `phrases` lists the ways to word its best stems, and `stems` those and all that the wordings hold.
    `firsts` has the row of each event's first post.
    """
    texts, tags = to_arrow(posts.text).cast(pa.string()), to_arrow(posts.tags)
    typical = typical_posts(pc.not_equal(texts, "").to_numpy(zero_copy_only=False), members, stems)
    events = members[typical]
    # Photos often say what they show only in their tags.
    tagged = pc.binary_join(tags.take(typical), " | ").fill_null("")
    wording = Wording.of(pc.binary_join_element_wise(without_asides(texts.take(typical)), tagged, " | "))
    columns = stems.columns_of(wording, typical)

    tops, leading = top_terms(found, stems), _pairs(stems.leading)
    listed = [(tops[kind].events << 32) + stems.columns_of_terms(tops[kind].terms) for kind in PHRASED]
    best = _pairs(top_per_row(stems.leading, _PHRASED_STEMS))
    phrases = phrases_of(wording, events, columns, np.concatenate([leading, *listed]), best)
    terms = term_columns(texts, tags, found, tops, stems, phrases)

    quotes = best_quotes(wording, events, stems.copies[typical], columns, stems)
    worths = values_at(stems.worths, quotes.pairs >> 32, quotes.pairs & 0xFFFFFFFF)
    backing = backing_of(quotes.pairs >> 32, worths, len(firsts))[quotes.events]
    near = (backing >= MIN_BACKING / 2) & (reach_of(quotes, members, stems) >= _MIN_REACH)
    stories = tell_one_story(
        best_worths(row_numbers(stems.leading), stems.leading.data, len(firsts), STORY_STEMS)
    )
    near |= (stories & (np.bincount(quotes.pairs >> 32, minlength=len(firsts)) > 0))[quotes.events]
    rows = np.unique(events, return_index=True)[1]
    rows[quotes.events[near]] = quotes.rows[near]
    rows = typical[rows]
    shown = pc.if_else(
        pc.equal(texts.take(rows), ""), pc.binary_join(tags.take(rows), ", "), texts.take(rows)
    )
    headlines = pc.utf8_slice_codeunits(shown.fill_null(""), 0, READ_CHARACTERS)
    names = _stand_ins(pa.array(terms["keywords"]), headlines)
    names[quotes.events[near]] = quotes.texts.filter(near).to_pylist()
    quoted = quotes.pairs[np.isin(quotes.pairs >> 32, quotes.events[near])]
    return terms | {
        "name": pa.array(names, pa.string()),
        "headline": headlines,
        "headline_id": to_arrow(posts.id).take(rows),
        **_evidence(stems, quoted, _pairs(stems.held[firsts]), phrases, np.bincount(events)),
    }


def _pairs(matrix: sparse.csr_array) -> np.ndarray:
    """The places of the stored values of an (events, stems) matrix, as `(event << 32) + column`."""
    return (row_numbers(matrix) << 32) + matrix.indices


def _stand_ins(keywords: pa.Array, headlines: pa.Array) -> np.ndarray:
    """The first keywords, or without any the start of the headline, cut at a space if it is too long."""
    names = pc.binary_join(pc.list_slice(keywords, 0, NAME_KEYWORDS), ", ")
    names = pc.if_else(pc.equal(names, ""), headlines, names)
    cut = pc.replace_substring_regex(pc.utf8_slice_codeunits(names, 0, NAME_CHARACTERS), r",? \S*$", "")
    return pc.if_else(pc.greater(pc.utf8_length(names), NAME_CHARACTERS), cut, names).to_numpy(False)


def _evidence(
    stems: Stems, quoted: np.ndarray, opening: np.ndarray, phrases: Phrases, texts: np.ndarray
) -> dict[str, Any]:
    """The phrases around the leading stems, and the figures of those, theirs and the `quoted` ones.

    `quoted` and `opening` hold `_pairs`, and `texts` counts those that each event's phrases are from.
    """
    count, leading = len(texts), _pairs(stems.leading)
    offered = (
        np.bincount(phrases.holders, phrases.telling | phrases.usual & np.isin(phrases.pairs, leading)) > 0
    )
    within = lists_by_row(phrases.holders, stems.stems.take(phrases.pairs & 0xFFFFFFFF), len(offered))
    uses = phrases.uses.astype(np.int32), (phrases.uses / texts[phrases.events]).astype(np.float32)
    worded = pa.StructArray.from_arrays(
        [phrases.texts, phrases.full_names, *uses, pa.array(within)], fields=PHRASES
    )

    pairs = np.unique(np.concatenate([leading, quoted, phrases.pairs[offered[phrases.holders]]]))
    events, columns = pairs >> 32, pairs & 0xFFFFFFFF
    figures = (values_at(each, events, columns).astype(np.float32) for each in (stems.shares, stems.worths))
    fields = [stems.stems.take(columns), *figures, np.isin(pairs, quoted), np.isin(pairs, opening)]
    return {
        "stems": lists_by_row(events, pa.StructArray.from_arrays(fields, fields=STEMS), count),
        "phrases": lists_by_row(phrases.events[offered], worded.filter(offered), count),
    }
