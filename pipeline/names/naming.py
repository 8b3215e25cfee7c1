"""Name each event with a quote if one speaks for its posts, and else with the key phrases that they hold.

The choice is made from the sum of what an event's sightings offer, so that the name fits all of its days.
Developments are named in the same way.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import lists_by_row, matches, to_arrow
from hmg.arrays.matrices import best_within, ranks_within
from hmg.pipeline.names.wording import NAME_CHARACTERS, UNSPACED, capitalised

STEMS = pa.struct({"stem": pa.string(), "share": pa.float32(), "worth": pa.float32(), "quoted": pa.bool_()})
PHRASES = pa.struct({"text": pa.string(), "full_name": pa.bool_(), "stems": pa.list_(pa.string())})
MAX_PHRASES = 3
MIN_BACKING = 0.2  # From here on, a quote speaks for its event.
_SUBJECT_STEMS = 2  # Such as a first and a last name, which any remark about that person holds.
_LEAST_WORTH = 0.01
_MIN_POSTS = (
    0.25  # Of the main sighting's posts. The wording of a smaller one is too much a matter of chance.
)
_MIN_SAID = 0.8  # A quote's stems are worth this much of the event's best `MAX_PHRASES` stems.
_MIN_BALANCE = 0.4  # A phrase's rarest stem has this much of the share of its commonest, or it is too narrow.
_FURTHER_WORTH, _FURTHER_SHARE = 0.38, 0.6  # A phrase is added for this worth, or this share of the first's.
_CAPITALS = 1.25  # Of two phrases that as many posts hold, the name of something says more.
_LENGTH = 0.4  # The power of its number of stems by which a phrase moves to the front.


@dataclass(frozen=True)
class _Sum:
    """The stems that the sightings offer. A term is a stem in one event."""

    stems: pa.Array  # The distinct ones.
    terms: pd.Index  # As `(event << 32) + stem`.
    shares: np.ndarray  # Of each term, the mean over the sightings by their posts. So are `worths`.
    worths: np.ndarray
    ranks: np.ndarray  # Of each term within its event.
    quote_rows: np.ndarray  # With `quote_terms`, the terms of each sighting's quote.
    quote_terms: np.ndarray

    @classmethod
    def of(cls, lists: pa.Array, owners: np.ndarray, posts: np.ndarray) -> "_Sum":
        rows, offered = pc.list_parent_indices(lists).to_numpy(), lists.flatten()
        coded, events = offered.field("stem").dictionary_encode(), owners[rows]
        terms, pairs = pd.factorize((events << 32) + coded.indices.to_numpy())
        parts = posts[rows] / np.bincount(owners, posts)[events]
        shares, worths = (
            np.bincount(terms, parts * offered.field(name).to_numpy()) for name in ("share", "worth")
        )
        ranks, quoted = (
            ranks_within(pairs >> 32, worths),
            offered.field("quoted").to_numpy(zero_copy_only=False),
        )
        return cls(coded.dictionary, pd.Index(pairs), shares, worths, ranks, rows[quoted], terms[quoted])

    def unspaced_events(self) -> np.ndarray:
        """Those whose best stem is in a script without spaces, where there is no telling phrases apart."""
        best = self.terms.to_numpy()[self.ranks == 0]
        return best[matches(self.stems.take(best & 0xFFFFFFFF), UNSPACED)] >> 32


def names_of(
    sightings: pd.DataFrame, owners: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, pd.Series]:
    """Per event, the row of the sighting that words it, and its name.

    `owners` numbers each sighting's event from 0, and `weights` say how well each stands for the others.
    Sightings of format 1 offer nothing. While one of them is an event's main one, the event keeps its name.
    """
    main = best_within(owners, weights)
    if "stems" not in sightings:
        return main, pd.Series(sightings["name"].array.take(main))
    stems = to_arrow(sightings.stems).cast(pa.list_(STEMS))
    posts = sightings.posts.to_numpy() * stems.is_valid().to_numpy(zero_copy_only=False)
    summed, count = _Sum.of(stems, owners, posts), len(main)
    large = (posts >= _MIN_POSTS * posts[main][owners]) & (posts[main] > 0)[owners]

    quoted = summed.worths[summed.quote_terms]
    backing = backing_of(summed.quote_rows, quoted, len(owners))
    said = np.bincount(summed.quote_rows, quoted, len(owners))
    most = np.bincount(summed.terms.to_numpy() >> 32, summed.worths * (summed.ranks < MAX_PHRASES), count)
    speaks = large & (backing >= MIN_BACKING) & (said >= _MIN_SAID * most[owners])
    best = best_within(owners, speaks * backing * said * weights**0.25)
    rows = np.where(speaks[best], best, main)

    unnamed = ~speaks[best] & (posts[main] > 0)
    unnamed[summed.unspaced_events()] = False
    read = np.flatnonzero(unnamed[owners])
    read = read[np.argsort(-posts[read], kind="stable")]
    phrases = to_arrow(sightings.phrases).cast(pa.list_(PHRASES)).take(read)
    listed = _key_phrases(phrases, owners[read], large[read], summed, count)
    names = pc.if_else(pc.equal(listed, ""), to_arrow(sightings["name"]).take(rows), listed)
    return rows, pd.Series(names, dtype="str")


def backing_of(quotes: np.ndarray, worths: np.ndarray, count: int) -> np.ndarray:
    """How far the posts say what each of `count` quotes says about its subject, from its stems' `worths`.

    It is the mean worth of all but its best two. The mean is geometric, so that the other words cannot make
    up for a detail that few posts have.
    """
    claim = ranks_within(quotes, worths) >= _SUBJECT_STEMS
    sizes = np.bincount(quotes[claim], minlength=count)
    logs = np.bincount(quotes[claim], np.log(worths[claim].clip(min=_LEAST_WORTH)), count)
    return np.exp(logs / sizes.clip(min=1)) * (sizes > 0)


def _key_phrases(
    lists: pa.Array, owners: np.ndarray, large: np.ndarray, summed: _Sum, count: int
) -> pa.Array:
    """Per event, its best few phrases in one line, with no stem twice. It is empty if there are none.

    `lists` are the phrases of some sightings, the largest first, and `owners` the events of those.
    """
    rows, offered = pc.list_parent_indices(lists).to_numpy(), lists.flatten()
    events, texts, stems = owners[rows], offered.field("text"), offered.field("stems")
    holders, sizes = pc.list_parent_indices(stems).to_numpy(), pc.list_value_length(stems).to_numpy()
    codes = pc.index_in(stems.flatten(), summed.stems).to_numpy()
    terms = summed.terms.get_indexer((events[holders] << 32) + codes)

    def most(values: np.ndarray) -> np.ndarray:
        return values[terms[best_within(holders, values[terms])]]

    capitals = pc.utf8_is_upper(pc.utf8_slice_codeunits(texts, 0, 1)).to_numpy(zero_copy_only=False)
    named = np.bincount(terms, (capitals & (sizes == 1))[holders], len(summed.worths)) > 0
    worths = most(summed.worths * np.where(named, _CAPITALS, 1))
    balanced = 1 - most(1 - summed.shares) >= _MIN_BALANCE * most(summed.shares)
    full_names = offered.field("full_name").to_numpy(zero_copy_only=False)
    free = (sizes == 1) | (balanced | full_names) & large[rows]
    # Of the phrases around one stem, that with the most stems comes first.
    scores = worths * (1 + 1e-4 * (sizes + full_names / 2))

    lengths, room = pc.utf8_length(texts).to_numpy() + 2, np.full(count, NAME_CHARACTERS + 2)
    taken, needed, turns = np.zeros(len(summed.worths), bool), np.zeros(count), []
    for turn in range(MAX_PHRASES):
        free &= (np.bincount(holders, taken[terms], len(rows)) == 0) & (lengths <= room[events])
        open_ = np.flatnonzero(free & (worths >= needed[events]))
        picks = open_[ranks_within(events[open_], scores[open_]) == 0]
        taken[terms[np.isin(holders, picks)]] = True
        room[events[picks]] -= lengths[picks]
        if turn == 0:
            needed[events[picks]] = np.minimum(_FURTHER_WORTH, _FURTHER_SHARE * worths[picks])
        turns.append(picks)
    picks = np.concatenate(turns)
    picks = picks[np.lexsort((-worths[picks] * sizes[picks] ** _LENGTH, events[picks]))]
    by_event = pa.array(lists_by_row(events[picks], texts.take(picks), count))
    return capitalised(pc.binary_join(by_event, ", "))
