"""What one block offers towards the name of each event: a quote, key phrases, and the worth of their stems."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.lists import flatten, gather, joined, lists_by_row
from hmg.matrices import ranks_within, row_numbers
from hmg.pipeline.phrases import key_phrases
from hmg.pipeline.quotes import MIN_BACKING, backing_of, best_quotes
from hmg.pipeline.stems import Stems, values_at
from hmg.pipeline.wording import UNSPACED, Wording, without_asides

STEMS = pa.struct({"stem": pa.string(), "share": pa.float32(), "worth": pa.float32(), "quoted": pa.bool_()})
PHRASES = pa.struct({"text": pa.string(), "full_name": pa.bool_(), "stems": pa.list_(pa.string())})
OFFERED_STEMS = 12


def offers(posts: pd.DataFrame, members: np.ndarray, typical: np.ndarray, stems: Stems) -> pd.DataFrame:
    """A row per event, from the `typical` rows of `posts`. `members` numbers each post's event from 0.

    `quote` and its `row` in `posts` are null if no statement comes near to speaking for the event.
    `phrases` lists the ways to word its best stems, and `stems` those and all that the wordings hold.
    """
    count, events = stems.worths.shape[0], members[typical]
    posts = posts[["text", "tags"]].iloc[typical].reset_index(drop=True)
    # Photos often say what they show only in their tags.
    tags = joined(pd.Series(gather(*flatten(posts.tags), len(posts))), " | ")
    wording = Wording.of(without_asides(posts.text) + " | " + tags)
    columns = stems.columns_of(wording, typical)

    quotes = best_quotes(wording, events, stems.copies[typical], columns, stems)
    backing = backing_of(quotes.stem_events, values_at(stems.worths, quotes.stem_events, quotes.stem_columns), count)
    unspaced = pc.match_substring_regex(quotes.texts, UNSPACED).to_numpy(zero_copy_only=False)
    table = pd.DataFrame({"quote": pd.array(quotes.texts, dtype="str"), "row": typical[quotes.rows]}, quotes.events)
    table = table[(backing[quotes.events] >= MIN_BACKING / 2) | unspaced].reindex(range(count))
    quoted = ((quotes.stem_events << 32) + quotes.stem_columns)[table.row.notna().to_numpy()[quotes.stem_events]]

    owners = row_numbers(stems.worths).astype(np.int64)
    best = ((owners << 32) + stems.worths.indices)[ranks_within(owners, stems.worths.data) < OFFERED_STEMS]
    phrases = key_phrases(wording, events, columns, best)
    within = pa.ListArray.from_arrays(phrases.offsets, stems.stems.take(phrases.columns))
    worded = pa.StructArray.from_arrays([phrases.texts, phrases.full_names, within], fields=PHRASES)

    phrased = (np.repeat(phrases.events, np.diff(phrases.offsets)) << 32) + phrases.columns
    pairs = np.unique(np.concatenate([best, quoted, phrased]))
    figures = (values_at(each, pairs >> 32, pairs & 0xFFFFFFFF).astype(np.float32) for each in (stems.shares, stems.worths))
    listed = pa.StructArray.from_arrays([stems.stems.take(pairs & 0xFFFFFFFF), *figures, np.isin(pairs, quoted)], fields=STEMS)
    return table.assign(stems=lists_by_row(pairs >> 32, listed, count), phrases=lists_by_row(phrases.events, worded, count))
