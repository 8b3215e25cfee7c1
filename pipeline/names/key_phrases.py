"""Name an event by the few phrases that hold its best words: "Ada Brennick: harbour ferries"."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import matches
from hmg.arrays.matrices import best_within, totals
from hmg.pipeline.names.offered import Offered
from hmg.pipeline.names.stems import scrambled
from hmg.pipeline.names.wording import NAME_CHARACTERS, capitalised

# `uses` counts the typical posts that hold the phrase, and `share` is their part of all typical posts.
PHRASES = pa.struct(
    {
        "text": pa.string(),
        "full_name": pa.bool_(),
        "uses": pa.int32(),
        "share": pa.float32(),
        "stems": pa.list_(pa.string()),
    }
)
# A phrase's rarest stem has this much of the share of its commonest, or the phrase is too narrow.
_MIN_BALANCE, _MIN_NAME_BALANCE = 0.4, 0.15
_MIN_SUPPORT = 0.08  # Of the posts, the share that must put a phrase's words together.
_SUPPORT = 0.2  # The power of that share by which a phrase is preferred.
_NEAR_BEST = 0.6  # A phrase is taken if it is worth this much of the event's best stem,
_FURTHER_WORTH = 0.38  # or, after the first, this much in itself.
_SECOND_WORTH, _FEW_USES = 0.25, 2  # Less will do for the second, unless it is one or two texts' own word.
_ENOUGH_STEMS = 3
_CAPITALS = 1.25  # Of two phrases that as many posts hold, the name of something says more.


def phrase_names(
    lists: pa.Array, sightings: np.ndarray, offered: Offered, count: int, *, inner: bool
) -> list[str]:
    """Per event, its best few phrases in one line, with no stem twice. It is empty if there are none.

    `lists` are the phrases of the given rows of `sightings`. `inner` marks those of developments.
    """
    rows, phrases = sightings[pc.list_parent_indices(lists).to_numpy()], lists.flatten()
    events, texts, stems = offered.owners[rows], phrases.field("text"), phrases.field("stems")
    holders, sizes = pc.list_parent_indices(stems).to_numpy(), pc.list_value_length(stems).to_numpy()
    codes = pc.index_in(stems.flatten(), offered.stems).to_numpy()
    terms = offered.terms.get_indexer((events[holders] << 32) + codes)

    def most(values: np.ndarray) -> np.ndarray:
        return values[terms[best_within(holders, values[terms])]]

    # The same stems are one phrase in all sightings, and it is spelled as most posts spell it.
    same = pd.factorize(totals(scrambled(terms), sizes.cumsum() - sizes, sizes.cumsum()))[0]
    parts = offered.posts[rows] / np.bincount(offered.owners, offered.posts)[events]
    votes = parts * phrases.field("share").to_numpy()
    spellings = pd.factorize((same << 32) + texts.dictionary_encode().indices.to_numpy())[0]
    free = np.zeros(len(rows), bool)
    free[best_within(same, np.bincount(spellings, votes)[spellings])] = True

    support, uses = (np.bincount(same, each)[same] for each in (votes, phrases.field("uses").to_numpy()))
    rarest = 1 - most(1 - offered.shares)
    balance = rarest / most(offered.shares).clip(min=1e-6)
    loose = pc.count_substring(texts, " ").to_numpy() >= sizes
    usual = (balance >= _MIN_BALANCE) & (support >= _MIN_SUPPORT) & (uses > 1 + loose)
    full_names = np.bincount(same, phrases.field("full_name").to_numpy(zero_copy_only=False))[same] > 0
    full_names &= (balance >= _MIN_NAME_BALANCE) & (rarest >= _MIN_SUPPORT) & (support >= _MIN_SUPPORT / 2)
    free &= np.where(sizes == 1, ~matches(texts, r"^[\d.,]+$"), usual | full_names)

    capitals = pc.utf8_is_upper(pc.utf8_slice_codeunits(texts, 0, 1)).to_numpy(zero_copy_only=False)
    named = np.bincount(terms, (capitals & free & (sizes == 1))[holders], len(offered.worths)) > 0
    is_name = capitals & (np.bincount(holders, named[terms], len(rows)) > 0) | full_names
    # A word that nearly all posts hold belongs in the name, even if the rest of the block often has it too.
    # Not so for a development, where the rest is its own event.
    values = offered.worths if inner else np.sqrt(offered.worths * offered.shares)
    worths = most(values * np.where(named, _CAPITALS, 1))
    # Of the phrases around one stem, that which says the most in words that the posts use comes first.
    said = np.bincount(holders, values[terms], len(rows))
    scores = worths + 1e-3 * said * np.where(full_names, support**0.25, support) ** _SUPPORT

    lengths, room = pc.utf8_length(texts).to_numpy() + 2, np.full(count, NAME_CHARACTERS + 2)
    taken, turns = np.zeros(len(offered.worths), bool), []
    enough = _NEAR_BEST * offered.best(1)[events, 0]
    for needed in (1, np.where(uses > _FEW_USES, _SECOND_WORTH, _FURTHER_WORTH), _FURTHER_WORTH):
        free &= (np.bincount(holders, taken[terms], len(rows)) == 0) & (lengths <= room[events])
        open_ = np.flatnonzero(free & (worths >= np.minimum(needed, enough)))
        turns.append(picks := open_[best_within(events[open_], scores[open_])])
        taken[terms[np.isin(holders, picks)]] = True
        room[events[picks]] -= lengths[picks]
        # A lone common word is only noise after a name that has some length.
        words = np.bincount(offered.events[taken], minlength=count)[events]
        free &= np.isin(events, events[picks]) & ((words < _ENOUGH_STEMS) | (sizes > 1) | is_name)
    picks = np.concatenate(turns)
    picks = picks[np.argsort(-said[picks], kind="stable")]
    return _lines(events[picks], texts.take(picks), is_name[picks], count)


def _lines(events: np.ndarray, texts: pa.Array, is_name: np.ndarray, count: int) -> list[str]:
    """Who or where comes first, and after a colon what."""
    sides: list[tuple[list[str], list[str]]] = [([], []) for _ in range(count)]
    for event, text, named in zip(events.tolist(), texts.to_pylist(), is_name.tolist()):
        sides[event][not named].append(text)
    lines = [": ".join(", ".join(side) for side in both if side) for both in sides]
    return capitalised(pa.array(lines, pa.string())).to_pylist()
