"""For each event, the whole statement in its posts that says the most of what they share, and little else.

Only a few typical posts of each event are read, and all events are handled at once.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.matrices import best_within, ranks_within, row_numbers, spread, totals, values_at
from hmg.pipeline.names.stems import Stems
from hmg.pipeline.names.wording import NAME_CHARACTERS, Wording, capitalised

MAX_TYPICAL = 50
_MAX_CLAUSES = 3
_COPIES = 0.05  # The power of its number of copies by which a wording is preferred.
_STRAY_WORTH = 0.27  # The further a word is below this worth, the more it is one post's own detail.
_CHATTY = r"i|i'\w+|im|my|me|we|you|you'\w+|your|lol|omg|wow|apparently|je|j'\S+|moi|tu|vous|mdr|yo|ich"
_DASH = r"^[-–—/]+$"
_EDGE = " .,:;!|-–—/*_~。、"


@dataclass(frozen=True)
class Quotes:
    """At most one for each event."""

    events: np.ndarray
    texts: pa.Array
    rows: np.ndarray  # Of the text that each is from.
    pairs: np.ndarray  # Their stems, as `(event << 32) + column`. A question or a personal remark has none.


def typical_posts(has_text: np.ndarray, members: np.ndarray, stems: Stems) -> np.ndarray:
    """Rows that hold much of what their event shares and little else: a few per event, the best first."""
    rows = row_numbers(stems.held)
    worth = np.bincount(rows, values_at(stems.worths, members[rows], stems.held.indices), len(members))
    worth = worth / np.sqrt(np.diff(stems.held.indptr).clip(min=10)) * stems.copies.clip(min=1) ** _COPIES
    # Of copies one is enough, but a photo with a title is no copy of one with only the same tags.
    titled = np.flatnonzero(has_text & (members >= 0))
    chosen = (stems.copies > 0) & (members >= 0)
    chosen[titled[np.unique(members[titled], return_index=True)[1]]] = True
    rows = np.flatnonzero(chosen)
    ranks = ranks_within(members[rows], worth[rows])
    wanted = (5 + np.bincount(members[rows]) // 6).clip(max=MAX_TYPICAL)
    kept = np.flatnonzero(ranks < wanted[members[rows]])
    return rows[kept[np.argsort(ranks[kept], kind="stable")]]


def best_quotes(
    wording: Wording, events: np.ndarray, copies: np.ndarray, columns: np.ndarray, stems: Stems
) -> Quotes:
    """`events` and `copies` are those of each text of `wording`, and `columns` has the stem of each word."""
    owners = events[wording.rows]
    content = np.bincount(wording.chunks, columns >= 0, len(owners))
    pauses, dashes = wording.has(rf"[,:;、]$|{_DASH}"), wording.has(_DASH)
    sentences, starts, ends = _statements(wording, content > 0, pauses)

    def total(values: np.ndarray) -> np.ndarray:
        return totals(values, starts, ends)

    repeated = pd.Series((sentences[wording.chunks] << 32) + columns).duplicated().to_numpy()
    gains = values_at(stems.worths, owners[wording.chunks], np.where(repeated, -1, columns))
    strays = np.bincount(wording.chunks, (columns >= 0) * (1 - gains / _STRAY_WORTH).clip(min=0), len(owners))
    tagged, shouted = wording.has(r"^\W?[#@]"), wording.has("^[^Aaou]*A{5}")
    worth = total(np.bincount(wording.chunks, gains, len(owners)) * np.where(tagged, 0.7, 1))
    personal = total(wording.says(rf"(?i)^[\"'(“]?({_CHATTY})[[:punct:]]*$") | wording.has(r"\?\W*$")) > 0
    # A name reads best as a plain statement of about eight words.
    flaws = total(
        0.3 * wording.has(r"!\W*$") + 0.15 * wording.has("^@|[Aa]/[Aa]+/") + 0.05 * (tagged | shouted)
    )
    flaws += 0.6 * personal + 0.15 * wording.has("^[^Aaou]*a")[starts] + 0.2 * total(strays)
    flaws += 0.1 * (content[starts] == 0) + 0.02 * (ends - starts) + 0.12 * (6 - ends + starts).clip(min=0)
    flaws += 0.1 * (total(pauses) - pauses[ends - 1]) + 0.1 * (total(dashes) - dashes[ends - 1])
    flaws += 0.25 * (total(wording.has('["“”«»]')) % 2) + 0.12 * wording.has(",$")[ends - 1]
    flaws += 0.03 * total(content == 0)
    scores = (worth + 1e-3) * np.exp(-flaws) * copies[wording.rows[starts]].clip(min=1) ** _COPIES
    best = best_within(owners[starts], scores)

    plain, quoted = best[~personal[best]], np.zeros(len(owners), bool)
    quoted[spread(starts[plain], ends[plain])[1]] = True
    pairs = np.unique(((owners[wording.chunks] << 32) + columns)[quoted[wording.chunks] & (columns >= 0)])
    starts, ends = starts[best], ends[best]
    texts = _tidy(wording.text_of(starts, ends))
    return Quotes(owners[starts], texts, wording.rows[starts], pairs)


def reach_of(quotes: Quotes, members: np.ndarray, stems: Stems) -> np.ndarray:
    """For each quote, the share of its event's posts that hold any stem of its rarer half.

    It is low if some posts repeat the whole quote, and the others share only its subject.
    """
    events, columns, sizes = quotes.pairs >> 32, quotes.pairs & 0xFFFFFFFF, np.bincount(members[members >= 0])
    ranks = ranks_within(events, values_at(stems.worths, events, columns))
    details = quotes.pairs[ranks >= np.bincount(events)[events] // 2]
    rows = row_numbers(stems.held)
    holders = np.unique(rows[pd.Series((members[rows] << 32) + stems.held.indices).isin(details)])
    return (np.bincount(members[holders], minlength=len(sizes)) / sizes)[quotes.events]


def _statements(
    wording: Wording, content: np.ndarray, pauses: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each chunk's sentence. Then the start and end of every few clauses in a row that can stand alone."""
    stops, marks = wording.has(r"[.!?。][\"'”»)]*$") & ~wording.shortened, ~wording.has("[Aaou9]")
    closes = stops | wording.has(r"\|") | (np.diff(wording.rows, append=-1) != 0)
    sentences = closes.cumsum() - closes
    limits = np.append(0, np.flatnonzero(closes | pauses) + 1)
    starts = np.concatenate([limits[:-count] for count in range(1, _MAX_CLAUSES + 1)])
    ends = np.concatenate([limits[count:] for count in range(1, _MAX_CLAUSES + 1)])
    lasts = np.maximum.accumulate(np.where(marks, 0, np.arange(len(marks))))[ends - 1]
    whole = (sentences[starts] == sentences[ends - 1]) & (lasts >= starts) & ~marks[starts]
    whole &= totals(wording.lengths + 1, starts, lasts + 1) <= NAME_CHARACTERS + 1
    # A stop word leads on to something, such as a hashtag that was dropped. So does an ellipsis.
    unspaced = wording.has("u")
    whole &= (content | stops | unspaced | wording.has("9"))[lasts] & ~wording.has(r"\.\.\W*$")[lasts]
    # A comma starts nothing, and ends nothing before a word such as "which". Chinese has one for a stop.
    commas = wording.has(",$") & ~unspaced & ~closes & ~np.roll(marks, -1)
    whole &= ~np.roll(commas, 1)[starts] & ~(commas & ~np.roll(content, -1))[ends - 1]
    whole &= ~commas[ends - 1] | (totals(commas, starts, ends) == 1)
    # A dash before a number or a small letter often stands for a verb.
    whole &= ~(wording.has(_DASH) & np.roll(wording.has("^[^Aaou]*a|^9"), -1) & ~closes)[ends - 1]
    return sentences, starts[whole], ends[whole]


def _tidy(texts: pa.Array) -> pa.Array:
    texts = pc.utf8_trim(pc.replace_substring_regex(texts, r"(^|[ '(])#", r"\1"), _EDGE)
    for opening, closing in ('""', "“”", "«»", "()", "[]"):
        marks, others = (pc.count_substring(texts, mark).to_numpy() for mark in (opening, closing))
        lone = marks % 2 == 1 if opening == closing else marks != others
        if lone.any():
            bare = pc.replace_substring(pc.replace_substring(texts, opening, ""), closing, "")
            texts = pc.if_else(lone, bare, texts)
    return capitalised(pc.utf8_trim(texts, _EDGE))
