"""The phrase in which an event's posts mostly use a word: "Hurricane Sandy" for "sandy"."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.matrices import best_within
from hmg.pipeline.stems import scrambled
from hmg.pipeline.wording import SHORTENED, UNSPACED, Wording, spread, totals

MAX_CHUNKS = 5
_MAX_CHUNK_CHARACTERS = 40
_USUAL = 0.5  # Of a word's uses, the share that must be in a phrase.
_BOUND = 0.75  # A phrase with more of its uses in a longer one is a fragment of that.
_TAG_VOTE = 0.3  # A hashtag runs words together, so plain text is the better guide to spelling.
_TRIMMINGS = r"^[^\pL\pN$€£]+|('[sS])?[^\pL\pN\pM%]*$"


@dataclass(frozen=True)
class Phrases:
    """In order of event, and within one the most used first."""

    events: np.ndarray
    texts: pa.Array
    full_names: np.ndarray  # Whether each is a usual way to name someone, such as "Ada Brennick".
    offsets: np.ndarray  # Where the stems of each start in `columns`, and where the last one's end.
    columns: np.ndarray


def key_phrases(wording: Wording, events: np.ndarray, columns: np.ndarray, wanted: np.ndarray) -> Phrases:
    """For each of `wanted`, its usual word, and the phrases that have half of its uses.

    `events` has the event of each text of `wording`, and `columns` the stem of each word, or -1.
    `wanted` holds distinct pairs of an event and a stem, as `(event << 32) + column`.
    """
    owners, known = events[wording.rows], columns >= 0
    firsts = np.searchsorted(wording.chunks, np.arange(len(owners) + 1))
    content = np.bincount(wording.chunks, known, len(owners)) > 0
    targets = pd.Index(wanted).get_indexer(np.where(known, (owners[wording.chunks] << 32) + columns, -1))
    starts, ends = _runs(wording, content)

    # Runs with the same stems are one phrase, however they are inflected, hyphenated or ordered.
    hashes = np.where(known, scrambled(columns), np.uint64(0))
    phrases = pd.factorize(totals(hashes, firsts[starts], firsts[ends]) + scrambled(-2 - owners[starts]))[0]
    uses = np.bincount(phrases[~pd.Series((phrases << 32) + wording.rows[starts]).duplicated().to_numpy()])
    fragments = _fragments(phrases, uses, starts, ends)
    as_name = np.bincount(phrases, _are_names(wording, content, starts, ends))
    usual = _usual_spellings(wording, phrases, starts, ends)
    starts, ends = starts[usual], ends[usual]

    used = np.unique(((targets << 32) + wording.rows[wording.chunks])[targets >= 0]) >> 32
    phrases, words = spread(firsts[starts], firsts[ends])
    phrases, targets = phrases[targets[words] >= 0], targets[words][targets[words] >= 0]
    parts = uses[phrases] / np.bincount(used)[targets]
    kept = (np.bincount(phrases, parts >= _USUAL, len(uses)) > 0) & ((as_name > 0) | (uses > 1) & ~fragments)
    full_names = (as_name > uses / 2) & (np.bincount(phrases, parts < _USUAL / 2, len(uses)) == 0)
    single = np.flatnonzero((ends - starts == 1)[phrases])
    kept[phrases[single[best_within(targets[single], uses[phrases[single]])]]] = True
    chosen = np.flatnonzero(kept)
    chosen = chosen[np.lexsort((-uses[chosen], owners[starts[chosen]]))]

    starts, ends = starts[chosen], ends[chosen]
    texts = pc.replace_substring(pc.replace_substring_regex(wording.text_of(starts, ends), _TRIMMINGS, ""), " #", " ")
    within = columns[spread(firsts[starts], firsts[ends])[1]]
    offsets = np.append(0, totals(known, firsts[starts], firsts[ends]).cumsum()).astype(np.int32)
    return Phrases(owners[starts], texts, full_names[chosen], offsets, within[within >= 0])


def _runs(wording: Wording, content: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Start and end of every few chunks in a row, with no punctuation and few stop words inside."""
    unfit = wording.has(rf"{UNSPACED}|^\W*@|^[^\pL\pN&]+$|\pL[/,:;!?\"]+\pL|\.\.\pL|.{{{_MAX_CHUNK_CHARACTERS}}}")
    unfit |= ~content & wording.has("#")
    parted = wording.has(r"[^\pL\pN\pM&%]$") & ~wording.has(SHORTENED)
    parted |= np.roll(wording.has(r"^[^\pL\pN#&$€£]"), -1)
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
    """Whether each run is two capitalised words among others that are not. One use makes that a phrase."""
    capitals = wording.has(r"^\PL*\p{Lu}")
    before = np.append(False, capitals & content)[starts] & (wording.rows[starts - 1] == wording.rows[starts])
    after = np.append(capitals & content & (np.diff(wording.rows, prepend=-1) == 0), False)[ends]
    in_prose = np.bincount(wording.rows, content & wording.has(r"^\p{Ll}"))[wording.rows[starts]] > 0
    return (ends - starts == 2) & capitals[starts] & capitals[ends - 1] & ~before & ~after & in_prose


def _usual_spellings(wording: Wording, phrases: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each phrase in turn, a run that spells it in the commonest way. Ties go to fewer capitals."""
    bare = pc.replace_substring_regex(wording.distinct, _TRIMMINGS, "").dictionary_encode().indices.to_numpy()
    forms = pd.factorize(totals(scrambled(bare)[wording.codes], starts, ends) + scrambled(-2 - phrases))[0]
    capitals = totals(wording.has(r"\p{Lu}") + 2.0 * wording.has(r"\p{Lu}{2}"), starts, ends)
    votes = np.bincount(forms, np.where(totals(wording.has("#"), starts, ends), _TAG_VOTE, 1))
    return best_within(phrases, votes[forms] / (1 + 0.1 * capitals))
