"""The phrase in which an event's posts mostly use a word: "Hurricane Sandy" for "sandy"."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.matrices import best_within, spread, totals
from hmg.pipeline.names.stems import scrambled
from hmg.pipeline.names.wording import Wording

MAX_CHUNKS = 4
_COMPACT_CHUNKS = 3
_MAX_CHUNK_CHARACTERS = 40
_USUAL = 0.5  # Of a word's uses, the share that must be in a phrase.
_BOUND = 0.75  # A phrase with more of its uses in a longer one is a fragment of that.
_FEW_USES = 2  # So few cannot show that.
_TAG_VOTE = 0.3  # A hashtag runs words together, so plain text is the better guide to spelling.
_OPENING_VOTE = 3  # A sentence mostly opens with its subject, which has no case ending.
_LETTER_VOTE = 0.7  # Per letter. The shortest form of a word is the likeliest to have no case ending.


@dataclass(frozen=True)
class Phrases:
    """In order of event, and within one the most used first."""

    events: np.ndarray
    texts: pa.Array
    full_names: np.ndarray  # Whether each is a usual way to name someone, such as "Ada Brennick".
    uses: np.ndarray  # How many texts hold each.
    compact: np.ndarray  # Whether it can be a keyword: short, with a stop word only if it is a set phrase.
    holders: np.ndarray  # This and the rest have a row per phrase and stem in it.
    pairs: np.ndarray  # As `(event << 32) + column`.
    parts: np.ndarray  # Of the uses of a wanted stem, the share that is in the phrase.
    usual: np.ndarray  # Whether the phrase is a usual one for the stem.
    telling: np.ndarray  # Whether all of the phrase's stems are among the event's best.


def phrases_of(
    wording: Wording, events: np.ndarray, columns: np.ndarray, wanted: np.ndarray, best: np.ndarray
) -> Phrases:
    """For each of `wanted`, its usual word and the phrases with half of its uses. And all runs of `best`.

    `events` has the event of each text of `wording`, and `columns` the stem of each word, or -1.
    `wanted` and `best` hold pairs of an event and a stem, as `(event << 32) + column`.
    """
    owners, known = events[wording.rows], columns >= 0
    firsts = np.searchsorted(wording.chunks, np.arange(len(owners) + 1))
    content = np.bincount(wording.chunks, known, len(owners)) > 0
    pairs = (owners[wording.chunks] << 32) + columns
    targets = np.where(known, pd.Index(np.unique(wanted)).get_indexer(pairs), -1)
    starts, ends = _runs(wording, content)

    # Runs with the same stems are one phrase, however they are inflected, hyphenated or ordered.
    hashes = np.where(known, scrambled(columns), np.uint64(0))
    phrases = pd.factorize(totals(hashes, firsts[starts], firsts[ends]) + scrambled(-2 - owners[starts]))[0]
    uses = np.bincount(phrases[~pd.Series((phrases << 32) + wording.rows[starts]).duplicated().to_numpy()])
    fragments = _fragments(phrases, uses, starts, ends)
    as_name = np.bincount(phrases, _are_names(wording, content, starts, ends))
    spelled = _usual_spellings(wording, content, phrases, starts, ends)
    starts, ends = starts[spelled], ends[spelled]

    used = np.unique(((targets << 32) + wording.rows[wording.chunks])[targets >= 0]) >> 32
    holders, words = spread(firsts[starts], firsts[ends])
    holders, words = holders[known[words]], words[known[words]]
    targets, single = targets[words], (ends - starts == 1)[holders]
    parts = uses[holders] / np.append(np.bincount(used), np.inf)[targets]
    # Two texts can join the same words by chance, the more so with a stop word between them.
    loose = totals(~content, starts, ends) > 0
    usual = (parts >= _USUAL) & ((as_name > 0) | (uses > 1 + loose) & ~fragments)[holders]
    alone = np.flatnonzero(single & (targets >= 0))
    usual[alone[best_within(targets[alone], uses[holders[alone]])]] = True
    full_names = (as_name > uses / 2) & (np.bincount(holders, (targets >= 0) & (parts < _USUAL / 2)) == 0)
    is_set = np.bincount(holders, parts < _USUAL) == 0
    compact = (ends - starts <= _COMPACT_CHUNKS) & (is_set | ~loose)

    telling = (np.bincount(holders, ~np.isin(pairs[words], best)) == 0) & (ends - starts <= MAX_CHUNKS)
    telling = (telling & ~(fragments & (uses > _FEW_USES)))[holders]

    chosen = np.unique(holders[usual | telling])
    chosen = chosen[np.lexsort((-uses[chosen], owners[starts[chosen]]))]
    places, rows = spread(np.searchsorted(holders, chosen), np.searchsorted(holders, chosen, "right"))
    texts = pc.replace_substring(wording.trimmed(wording.text_of(starts[chosen], ends[chosen])), " #", " ")
    within = places, pairs[words[rows]], parts[rows], usual[rows], telling[rows]
    return Phrases(owners[starts[chosen]], texts, full_names[chosen], uses[chosen], compact[chosen], *within)


def _runs(wording: Wording, content: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Start and end of every few chunks in a row, with no punctuation and few stop words inside."""
    unfit = wording.has(r'^\W*@|^[^Aaou9&]+$|[Aao][/,:;!?"]+[Aao]|\.\.[Aao]')
    unfit |= ~content & wording.has("#") | (wording.lengths >= _MAX_CHUNK_CHARACTERS)
    parted = wording.has("[^Aaou9&%]$") & ~wording.shortened
    parted |= np.roll(wording.has("^[^Aaou9#&$€£]"), -1)
    parted |= np.diff(wording.rows, append=-1) != 0
    firsts = np.flatnonzero(content & ~unfit)
    starts = np.tile(firsts, MAX_CHUNKS + 1)
    ends = starts + np.repeat(np.arange(1, MAX_CHUNKS + 2), len(firsts))
    starts, ends = starts[ends <= len(content)], ends[ends <= len(content)]
    whole = content[ends - 1] & (totals(~content, starts, ends) <= (ends - starts - 1) // 2)
    whole &= (totals(unfit, starts, ends) == 0) & (totals(parted, starts, ends - 1) == 0)
    return starts[whole], ends[whole]


def _fragments(phrases: np.ndarray, uses: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Whether each phrase is too long, or is nearly always part of one with a further word at either end."""
    runs, longer = pd.Index((starts << 32) + ends), np.zeros(len(uses))
    for wider in (((starts - 1) << 32) + ends, (starts << 32) + ends + 1):
        np.maximum.at(longer, phrases, np.append(uses[phrases], 0)[runs.get_indexer(wider)])
    return (longer > _BOUND * uses) | (np.bincount(phrases, ends - starts > MAX_CHUNKS) > 0)


def _are_names(wording: Wording, content: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Whether each run is only capitalised words, among others that are not. One use makes that a phrase."""
    capitals = wording.has("^[^Aaou]*A")
    before = np.append(False, capitals & content)[starts] & (wording.rows[starts - 1] == wording.rows[starts])
    after = np.append(capitals & content & (np.diff(wording.rows, prepend=-1) == 0), False)[ends]
    in_prose = np.bincount(wording.rows, content & wording.has("^a"))[wording.rows[starts]] > 0
    return (ends - starts > 1) & (totals(~capitals, starts, ends) == 0) & ~before & ~after & in_prose


def _usual_spellings(
    wording: Wording, content: np.ndarray, phrases: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """For each phrase in turn, a run that has its commonest letters, in their commonest case."""
    bare = wording.trimmed(wording.distinct)

    def forms(chunks: pa.Array) -> np.ndarray:
        hashes = scrambled(chunks.dictionary_encode().indices.to_numpy())[wording.codes]
        return pd.factorize(totals(hashes, starts, ends) + scrambled(-2 - phrases))[0]

    lettered, cased = forms(pc.utf8_lower(bare)), forms(bare)
    opens = np.roll(wording.has(r"[.!?:|]$") | (np.diff(wording.rows, append=-1) != 0), 1)[starts]
    votes = np.where(totals(wording.has("#"), starts, ends), _TAG_VOTE, 1)
    letters = totals(pc.utf8_length(bare).to_numpy()[wording.codes] * content, starts, ends)
    for_letters = np.bincount(lettered, votes * np.where(opens, _OPENING_VOTE, 1))[lettered]
    chosen = lettered[best_within(phrases, for_letters * _LETTER_VOTE**letters)]
    # A capital says little at an opening, or in a text that has one on every word.
    in_prose = np.bincount(wording.rows, content & wording.has("^a"))[wording.rows[starts]] > 0
    votes = votes * np.where(opens | ~in_prose, 0.1, 1) / (1 + 0.1 * totals(wording.has("A"), starts, ends))
    return best_within(phrases, np.bincount(cased, votes)[cased] * (lettered == chosen[phrases]))
