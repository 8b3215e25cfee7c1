"""Name each event with a quote if one speaks for its posts, and else with the key phrases that they hold.

Each sighting offers a quote, and its stems with their worth and their phrases. The choice is made from the
sum of an event's sightings, so that its name fits all of its days. Developments are named in the same way.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.lists import flatten, gather, joined, lists_by_row, to_arrow
from hmg.matrices import ranks_within, row_numbers
from hmg.pipeline.phrases import key_phrases
from hmg.pipeline.quotes import best_quotes
from hmg.pipeline.stems import Stems, stems_of
from hmg.pipeline.wording import NAME_CHARACTERS, UNSPACED, Wording, without_asides

OFFER = pa.list_(
    pa.struct({"stem": pa.string(), "worth": pa.float32(), "phrase": pa.string(), "quoted": pa.bool_()})
)
OFFERED_STEMS = 16
MAX_PHRASES = 3
_TRIED_STEMS = 8
_SUBJECT_STEMS = 2  # Such as a first and a last name, which any remark about that person holds.
MIN_BACKING = 0.22  # The mean worth of a quote's other stems.
_FURTHER_WORTH, _FURTHER_SHARE = 0.3, 0.5  # A phrase is added for this worth, or this share of the first's.


def offers(posts: pd.DataFrame, events: np.ndarray, stems: Stems) -> pd.DataFrame:
    """By event, from its typical `posts`: its `quote` or null, the `row` of that, and its `stems` as `OFFER`."""
    count = stems.worths.shape[0]
    # Photos often say what they show only in their tags.
    tags = joined(pd.Series(gather(*flatten(posts.tags), len(posts))), " | ")
    wording = Wording.of(without_asides(posts.text) + " | " + tags)
    columns = stems.columns_of(wording)
    quotes = best_quotes(wording, events, stems, columns)

    owners = row_numbers(stems.worths)
    pairs, quoted = (owners.astype(np.int64) << 32) + stems.worths.indices, (quotes.stem_events << 32) + quotes.stem_columns
    wanted = np.union1d(pairs[ranks_within(owners, stems.worths.data) < OFFERED_STEMS], quoted)
    fields = [
        stems.stems.take(wanted & 0xFFFFFFFF),
        np.append(stems.worths.data, np.float32(0))[pd.Index(pairs).get_indexer(wanted)],
        key_phrases(wording, events, columns, wanted),
        np.isin(wanted, quoted),
    ]
    offered = pa.StructArray.from_arrays(fields, fields=list(OFFER.value_type))
    table = pd.DataFrame({"quote": pd.array(quotes.texts, dtype="str"), "row": quotes.rows}, quotes.events)
    return table.reindex(range(count)).assign(stems=lists_by_row(wanted >> 32, offered, count))


def names_of(sightings: pd.DataFrame, owners: np.ndarray, central: np.ndarray) -> pd.Series:
    """A name per event. `owners` has each sighting's event from 0, and `central` each event's main sighting.

    The `name` of that sighting stands if it is a quote that the event backs, or if there are no phrases.
    """
    names = pd.Series(sightings["name"].array.take(central))
    if "stems" not in sightings:  # Sightings of format 1 have none.
        return names
    lists, count = to_arrow(sightings.stems).cast(OFFER), len(central)
    rows, offered = pc.list_parent_indices(lists).to_numpy(), lists.flatten()
    posts = sightings.posts.to_numpy() * lists.is_valid().to_numpy(zero_copy_only=False)
    parts = offered.field("worth").to_numpy() * posts[rows] / np.bincount(owners, posts)[owners[rows]]
    codes = offered.field("stem").dictionary_encode().indices.to_numpy()
    terms, pairs = pd.factorize((owners[rows] << 32) + codes)
    events, worths = pairs >> 32, np.bincount(terms, parts).astype(float)

    quoted = terms[offered.field("quoted").to_numpy(zero_copy_only=False) & (central[owners[rows]] == rows)]
    stands = _is_backed(events[quoted], worths[quoted], count) | (posts[central] == 0)
    ranks = ranks_within(events, worths)
    # Without spaces there is no telling where a phrase ends.
    leading = np.flatnonzero(ranks[terms] == 0)
    unspaced = pc.match_substring_regex(offered.field("stem").take(leading), UNSPACED)
    stands[events[terms[leading]][unspaced.to_numpy(zero_copy_only=False)]] = True

    # A stem is worded by the sighting that has most of it.
    phrases = offered.field("phrase")
    tried = ((ranks < _TRIED_STEMS) & ~stands[events] & (worths > 0))[terms]
    tried = np.flatnonzero(tried & (pc.binary_length(phrases).to_numpy() > 0))
    tried = tried[ranks_within(terms[tried], parts[tried]) == 0]
    listed = _listed(events[terms[tried]], worths[terms[tried]], phrases.take(tried), count)
    return names.mask(listed != "", listed)


def _is_backed(events: np.ndarray, worths: np.ndarray, count: int) -> np.ndarray:
    """Per event, from the worths of its quote's stems: whether its posts say what the quote says."""
    claim = ranks_within(events, worths) >= _SUBJECT_STEMS
    sizes = np.bincount(events[claim], minlength=count)
    global DEBUG
    DEBUG = np.bincount(events[claim], worths[claim], count) / sizes.clip(min=1)
    return np.bincount(events[claim], worths[claim], count) >= MIN_BACKING * sizes.clip(min=1)


def _listed(events: np.ndarray, worths: np.ndarray, phrases: pa.Array, count: int) -> pd.Series:
    """Per event, its best few phrases in one line, with no word twice. Empty if it has none."""
    named = pc.match_substring_regex(phrases, r"^\p{Lu}").to_numpy(zero_copy_only=False)
    worths = worths * np.where(named, 1.2, 1)
    ranks, first = ranks_within(events, worths), np.zeros(count)
    first[events[ranks == 0]] = worths[ranks == 0]
    kept = np.flatnonzero(worths >= np.minimum(_FURTHER_WORTH, _FURTHER_SHARE * first[events]))
    kept = kept[np.lexsort((ranks[kept], events[kept]))]
    events, ranks, phrases = events[kept], ranks[kept], phrases.take(kept)

    # The words of each phrase as bits, so that phrases of one event can be compared at once.
    words = pc.split_pattern_regex(pc.utf8_lower(phrases), r"[^\pL\pN\pM]+")
    holders, codes = pc.list_parent_indices(words).to_numpy(), stems_of(words.flatten()).dictionary_encode().indices.to_numpy()
    terms, pairs = pd.factorize((events[holders] << 32) + codes)
    bits = np.zeros(len(events), np.int64)
    np.bitwise_or.at(bits, holders, 1 << (ranks_within(pairs >> 32, np.ones(len(pairs))) % 63)[terms])
    table, at = np.zeros((count, _TRIED_STEMS), np.int64), np.full((count, _TRIED_STEMS), -1)
    table[events, ranks], at[events, ranks] = bits, np.arange(len(events))
    lengths = np.append(pc.utf8_length(phrases).to_numpy() + 2, 0)

    taken, room, chosen = np.zeros(count, np.int64), np.full(count, NAME_CHARACTERS + 2), []
    for rank in range(_TRIED_STEMS):
        # "Trump" gives way to "Donald Trump", if that is a phrase of the event too.
        own = table[:, [rank]]
        fits = (table & own == own) & (table & taken[:, None] == 0) & (own != 0) & (lengths[at] <= room[:, None])
        longest = (fits * lengths[at]).argmax(axis=1)
        rows = np.flatnonzero(fits.any(axis=1))
        chosen.append(at[rows, longest[rows]])
        taken[rows] |= table[rows, longest[rows]]
        room[rows] -= lengths[chosen[-1]]
    picks = np.concatenate(chosen)
    picks = picks[ranks_within(events[picks], np.ones(len(picks))) < MAX_PHRASES]
    return joined(pd.Series(gather(events[picks], phrases.take(picks), count)), ", ")
