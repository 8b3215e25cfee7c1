"""For each event, the whole statement in its posts that says the most of what they share, and little else.

Only a few typical posts of each event are read, and all events are handled at once.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.matrices import ranks_within, row_numbers
from hmg.pipeline.stems import Stems, values_at
from hmg.pipeline.wording import NAME_CHARACTERS, UNSPACED, Wording, spread, totals

MAX_TYPICAL = 100
_MAX_CLAUSES = 3
_STRAY_WORTH = 0.15  # A word that is worth less, or is repeated, only takes up room.
_SHORTENED = r"(?i)^\W*(\pL|(\pL\.)+\pL|mrs?|ms|dr|st|jr|vs?|no|gov|sen|rep|gen|lt|sgt|mme|inc|corp|dept)\.$"
_CHATTY = r"i|i'\pL+|im|my|me|we|you|you'\pL+|your|lol|omg|wow|apparently|je|j'\pL+|moi|tu|vous|mdr|yo|ich"
_DASH = r"^[-–—/]+$"
_EDGE = " .,:;!|-–—/*_~。、"


@dataclass(frozen=True)
class Quotes:
    """At most one for each event."""

    events: np.ndarray
    texts: pa.Array
    rows: np.ndarray  # Of the text that each is from.
    stem_events: np.ndarray  # With `stem_columns`, the distinct stems of each that is no personal remark.
    stem_columns: np.ndarray


def typical_posts(texts: pd.Series, members: np.ndarray, stems: Stems) -> np.ndarray:
    """Rows that hold much of what their event shares and little else: a few per event, the best first."""
    rows = row_numbers(stems.held)
    worth = np.bincount(rows, values_at(stems.worths, members[rows], stems.held.indices), len(members))
    worth = worth / np.sqrt(np.diff(stems.held.indptr).clip(min=10))
    # Of copies one is enough, but a photo with a title is no copy of one with only the same tags.
    titled = np.flatnonzero((texts != "").to_numpy() & (members >= 0))
    chosen = stems.originals & (members >= 0)
    chosen[titled[np.unique(members[titled], return_index=True)[1]]] = True
    rows = np.flatnonzero(chosen)
    ranks = ranks_within(members[rows], worth[rows])
    wanted = (4 + np.bincount(members[rows]) // 5).clip(max=MAX_TYPICAL)
    kept = np.flatnonzero(ranks < wanted[members[rows]])
    return rows[kept[np.argsort(ranks[kept], kind="stable")]]


def best_quotes(wording: Wording, events: np.ndarray, stems: Stems, columns: np.ndarray) -> Quotes:
    """`events` has the event of each text of `wording`, and `columns` the stem of each word."""
    owners = events[wording.rows]
    content = np.bincount(wording.chunks, columns >= 0, len(owners))
    pauses, dashes = wording.has(rf"[,:;、]$|{_DASH}"), wording.has(_DASH)
    sentences, starts, ends = _statements(wording, content > 0, pauses)

    def total(values: np.ndarray) -> np.ndarray:
        return totals(values, starts, ends)

    repeated = pd.Series((sentences[wording.chunks] << 32) + columns).duplicated().to_numpy()
    gains = values_at(stems.worths, owners[wording.chunks], np.where(repeated, -1, columns))
    strays = np.bincount(wording.chunks, (columns >= 0) & (gains < _STRAY_WORTH), len(owners))
    tagged, shouted = wording.has(r"^\W?[#@]"), wording.has(r"^\PL*\p{Lu}{5}")
    worth = total(np.bincount(wording.chunks, gains, len(owners)) * np.where(tagged, 0.7, 1))
    personal = total(wording.has(rf"(?i)^\W?({_CHATTY})\W*$")) > 0
    # A name reads best as a plain statement of about eight words.
    flaws = total(0.3 * wording.has(r"[!?]\W*$") + 0.15 * wording.has(r"^@|\pL/\pL+/") + 0.05 * (tagged | shouted))
    flaws += 0.6 * personal + 0.15 * wording.has(r"^\PL*\p{Ll}")[starts] + 0.1 * total(strays)
    flaws += 0.02 * (ends - starts) + 0.12 * (6 - ends + starts).clip(min=0)
    flaws += 0.1 * (total(pauses) - pauses[ends - 1]) + 0.1 * (total(dashes) - dashes[ends - 1])
    flaws += 0.25 * (total(wording.has('["“”«»]')) % 2) + 0.12 * wording.has(",$")[ends - 1]
    best = np.flatnonzero(ranks_within(owners[starts], (worth + 1e-3) * np.exp(-flaws)) == 0)

    plain, quoted = best[~personal[best]], np.zeros(len(owners), bool)
    quoted[spread(starts[plain], ends[plain])[1]] = True
    pairs = np.unique(((owners[wording.chunks] << 32) + columns)[quoted[wording.chunks] & (columns >= 0)])
    starts, ends = starts[best], ends[best]
    texts = _tidy(wording.text_of(starts, ends))
    return Quotes(owners[starts], texts, wording.rows[starts], pairs >> 32, pairs & 0xFFFFFFFF)


def _statements(
    wording: Wording, content: np.ndarray, pauses: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each chunk's sentence. Then the start and end of every few clauses in a row that can stand alone."""
    stops, marks = wording.has(r"[.!?。][\"'”»)]*$") & ~wording.has(_SHORTENED), ~wording.has(r"[\pL\pN]")
    closes = stops | wording.has(r"\|") | (np.diff(wording.rows, append=-1) != 0)
    sentences = closes.cumsum() - closes
    limits = np.append(0, np.flatnonzero(closes | pauses) + 1)
    starts = np.concatenate([limits[:-count] for count in range(1, _MAX_CLAUSES + 1)])
    ends = np.concatenate([limits[count:] for count in range(1, _MAX_CLAUSES + 1)])
    lasts = np.maximum.accumulate(np.where(marks, 0, np.arange(len(marks))))[ends - 1]
    lengths = pc.utf8_length(wording.distinct).to_numpy()[wording.codes] + 1
    whole = (sentences[starts] == sentences[ends - 1]) & (lasts >= starts) & ~marks[starts]
    whole &= totals(lengths, starts, lasts + 1) <= NAME_CHARACTERS + 1
    # A stop word leads on to something, such as a hashtag that was dropped. So does an ellipsis.
    unspaced = wording.has(UNSPACED)
    whole &= (content | stops | unspaced | wording.has(r"\pN"))[lasts] & ~wording.has(r"\.\.\W*$")[lasts]
    # A comma starts nothing, and ends nothing before a word such as "which". Chinese has one for a stop.
    commas = wording.has(",$") & ~unspaced & ~closes & ~np.roll(marks, -1)
    whole &= ~np.roll(commas, 1)[starts] & ~(commas & ~np.roll(content, -1))[ends - 1]
    return sentences, starts[whole], ends[whole]


def _tidy(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_trim(pc.replace_substring_regex(texts, r"(^|[ '(])#", r"\1"), _EDGE)
    for opening, closing in ('""', "“”", "«»", "()", "[]"):
        marks, others = (pc.count_substring(texts, mark).to_numpy() for mark in (opening, closing))
        lone = marks % 2 == 1 if opening == closing else marks != others
        if lone.any():
            bare = pc.replace_substring(pc.replace_substring(texts, opening, ""), closing, "")
            texts = pc.if_else(lone, bare, texts)
    return pc.utf8_trim(texts, _EDGE)
