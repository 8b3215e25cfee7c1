"""What one block offers towards each event's name: a quote, key phrases, and the worth of their stems."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hmg.arrays.lists import flatten, gather, joined, lists_by_row, matches
from hmg.arrays.matrices import row_numbers, top_per_row, values_at
from hmg.pipeline.names.asides import without_asides
from hmg.pipeline.names.keywords import PHRASED, term_columns, top_terms
from hmg.pipeline.names.naming import MIN_BACKING, PHRASES, STEMS, backing_of
from hmg.pipeline.names.phrases import Phrases, key_phrases
from hmg.pipeline.names.quotes import best_quotes, reach_of, typical_posts
from hmg.pipeline.names.shared_terms import SharedTerms
from hmg.pipeline.names.stems import Stems
from hmg.pipeline.names.wording import NAME_CHARACTERS, READ_CHARACTERS, UNSPACED, Wording
from hmg.posts import text_or_tags

OFFERED_STEMS = 12
NAME_KEYWORDS = 3
_MIN_REACH = 0.6


def offers(
    posts: pd.DataFrame, members: np.ndarray, found: dict[str, SharedTerms], stems: Stems
) -> dict[str, Any]:
    """The columns of sightings that word each event. `members` numbers each post's event from 0.

    `name` is the quote, or some keywords if no statement comes near to speaking for the event.
    `phrases` lists the ways to word its best stems, and `stems` those and all that the wordings hold.
    """
    typical = typical_posts(posts.text, members, stems)
    read, events = posts[["id", "text", "tags"]].iloc[typical].reset_index(drop=True), members[typical]
    # Photos often say what they show only in their tags.
    tags = joined(pd.Series(gather(*flatten(read.tags), len(read))), " | ")
    wording = Wording.of(without_asides(read.text) + " | " + tags)
    columns = stems.columns_of(wording, typical)

    tops, leading = top_terms(found, stems), top_per_row(stems.worths, OFFERED_STEMS)
    best = (row_numbers(leading) << 32) + leading.indices
    listed = [(tops[kind].events << 32) + stems.columns_of_terms(tops[kind].terms) for kind in PHRASED]
    phrases = key_phrases(wording, events, columns, np.concatenate([best, *listed]))
    terms = term_columns(posts, found, tops, stems, phrases)

    quotes = best_quotes(wording, events, stems.copies[typical], columns, stems)
    worths = values_at(stems.worths, quotes.pairs >> 32, quotes.pairs & 0xFFFFFFFF)
    backing = backing_of(quotes.pairs >> 32, worths, leading.shape[0])[quotes.events]
    near = (backing >= MIN_BACKING / 2) & (reach_of(quotes, members, stems) >= _MIN_REACH)
    near |= matches(quotes.texts, UNSPACED)
    rows = np.unique(events, return_index=True)[1]
    rows[quotes.events[near]] = quotes.rows[near]
    read = read.iloc[rows].reset_index(drop=True)
    headlines = text_or_tags(read).str[:READ_CHARACTERS]
    names = _stand_ins(pd.Series(terms["keywords"]), headlines)
    names[quotes.events[near]] = quotes.texts.filter(near).to_pylist()
    return terms | {
        "name": pd.array(names, dtype="str"),
        "headline": headlines.array,
        "headline_id": read.id.array,
        **_evidence(stems, best, quotes.pairs[np.isin(quotes.pairs >> 32, quotes.events[near])], phrases),
    }


def _stand_ins(keywords: pd.Series, headlines: pd.Series) -> np.ndarray:
    """The first keywords, or without any the start of the headline, cut at a space if it is too long."""
    names = joined(keywords.list[:NAME_KEYWORDS], ", ")
    names = names.mask(names == "", headlines)
    cut = names.str[:NAME_CHARACTERS].str.replace(r",? \S*$", "", regex=True)
    return names.mask(names.str.len() > NAME_CHARACTERS, cut).to_numpy(object, copy=True)


def _evidence(stems: Stems, best: np.ndarray, quoted: np.ndarray, phrases: Phrases) -> dict[str, Any]:
    """The phrases around the `best` stems, and the figures of those, theirs and the `quoted` ones.

    Both hold pairs of an event and a stem, as `(event << 32) + column`.
    """
    count = stems.worths.shape[0]
    offered = np.bincount(phrases.holders, phrases.usual & np.isin(phrases.pairs, best)) > 0
    within = lists_by_row(phrases.holders, stems.stems.take(phrases.pairs & 0xFFFFFFFF), len(offered))
    worded = pa.StructArray.from_arrays([phrases.texts, phrases.full_names, pa.array(within)], fields=PHRASES)

    pairs = np.unique(np.concatenate([best, quoted, phrases.pairs[offered[phrases.holders]]]))
    events, columns = pairs >> 32, pairs & 0xFFFFFFFF
    figures = (values_at(each, events, columns).astype(np.float32) for each in (stems.shares, stems.worths))
    fields = [stems.stems.take(columns), *figures, np.isin(pairs, quoted)]
    return {
        "stems": lists_by_row(events, pa.StructArray.from_arrays(fields, fields=STEMS), count),
        "phrases": lists_by_row(phrases.events[offered], worded.filter(offered), count),
    }
