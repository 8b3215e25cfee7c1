"""The phrase in which an event's posts mostly use a word: "Hurricane Sandy" for "sandy"."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.matrices import ranks_within
from hmg.pipeline.stems import scrambled
from hmg.pipeline.wording import UNSPACED, Wording, spread, totals

MAX_CHUNKS = 4
_MAX_CHUNK_CHARACTERS = 40
_USUAL = 0.5  # Of a word's uses, the share that must be in a phrase.
_TRIMMINGS = r"^[^\pL\pN$€£]+|('[sS])?[^\pL\pN\pM%]*$"


def key_phrases(wording: Wording, events: np.ndarray, columns: np.ndarray, wanted: np.ndarray) -> pa.Array:
    """For each of `wanted`, the longest phrase that has half of the stem's uses, or "" if it has no use.

    `events` has the event of each text of `wording`, and `columns` the stem of each word, or -1.
    `wanted` holds distinct pairs of an event and a stem, as `(event << 32) + column`.
    """
    owners, known = events[wording.rows], columns >= 0
    firsts = np.searchsorted(wording.chunks, np.arange(len(owners) + 1))
    starts, ends = _runs(wording, np.bincount(wording.chunks, known, len(owners)) > 0)

    # Runs with the same stems are one phrase, however they are inflected, hyphenated or ordered.
    hashes = np.where(known, scrambled(columns), np.uint64(0))
    phrases = pd.factorize(totals(hashes, firsts[starts], firsts[ends]) + scrambled(-2 - owners[starts]))[0]
    uses = np.bincount(phrases[~pd.Series((phrases << 32) + wording.rows[starts]).duplicated().to_numpy()])
    usual = _usual_spellings(wording, phrases, starts, ends)
    starts, ends = starts[usual], ends[usual]

    targets = pd.Index(wanted).get_indexer(np.where(known, (owners[wording.chunks] << 32) + columns, -1))
    used = np.unique(((targets << 32) + wording.rows[wording.chunks])[targets >= 0]) >> 32
    needed = (_USUAL * np.bincount(used, minlength=len(wanted))).clip(min=2)
    phrases, words = spread(firsts[starts], firsts[ends])
    phrases, targets = phrases[targets[words] >= 0], targets[words][targets[words] >= 0]
    common = uses[phrases] >= needed[targets]
    kept = common | (ends - starts == 1)[phrases]
    phrases, targets, common = phrases[kept], targets[kept], common[kept]
    sizes = totals(known, firsts[starts], firsts[ends])[phrases]
    best = ranks_within(targets, common * sizes + uses[phrases] / (uses[phrases] + 1)) == 0

    texts = wording.text_of(starts[phrases[best]], ends[phrases[best]])
    texts = pc.replace_substring(pc.replace_substring_regex(texts, _TRIMMINGS, ""), " #", " ")
    return texts.take(pc.index_in(np.arange(len(wanted)), pa.array(targets[best]))).fill_null("")


def _runs(wording: Wording, content: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Start and end of every few chunks in a row, with no punctuation and at most one stop word inside."""
    unfit = wording.has(rf"{UNSPACED}|^\W*@|^[^\pL\pN&]+$|\pL[/,:;!?\"]+\pL|\.\.\pL|.{{{_MAX_CHUNK_CHARACTERS}}}")
    unfit |= ~content & wording.has("#")
    parted = wording.has(r"[^\pL\pN\pM&%]$") | np.roll(wording.has(r"^[^\pL\pN#&$€£]"), -1)
    parted |= np.diff(wording.rows, append=-1) != 0
    firsts = np.flatnonzero(content & ~unfit)
    starts = np.tile(firsts, MAX_CHUNKS)
    ends = starts + np.repeat(np.arange(1, MAX_CHUNKS + 1), len(firsts))
    starts, ends = starts[ends <= len(content)], ends[ends <= len(content)]
    whole = content[ends - 1] & (totals(~content, starts, ends) <= 1)
    whole &= (totals(unfit, starts, ends) == 0) & (totals(parted, starts, ends - 1) == 0)
    return starts[whole], ends[whole]


def _usual_spellings(wording: Wording, phrases: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each phrase in turn, a run that spells it in the commonest way. Ties go to fewer capitals."""
    bare = pc.replace_substring_regex(wording.distinct, _TRIMMINGS, "").dictionary_encode().indices.to_numpy()
    forms = pd.factorize(totals(scrambled(bare)[wording.codes], starts, ends) + scrambled(-2 - phrases))[0]
    capitals = totals(wording.has(r"\p{Lu}") + 2.0 * wording.has(r"\p{Lu}{2}"), starts, ends)
    best = np.flatnonzero(ranks_within(phrases, np.bincount(forms)[forms] / (1 + 0.1 * capitals)) == 0)
    return best[np.argsort(phrases[best])]
