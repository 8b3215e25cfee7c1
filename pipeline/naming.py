"""Name each event with the phrase, quoted from its posts, that says the most in the fewest words.

Only a few typical posts of each event are read, and all events are handled at once.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.languages import fold
from hmg.lists import flatten, gather, joined, split_on_space, to_arrow
from hmg.matrices import ranks_within, row_numbers
from hmg.pipeline.overlap import Overlap
from hmg.tokens import clean

NAME_CHARACTERS = 80
READ_CHARACTERS = 500
MAX_CANDIDATES = 100
_MAX_CLAUSES = 3
_STRAY_WORTH = 0.15  # A word that is worth less, or is repeated, only takes up room.

# Each is replaced by a bar, which no name crosses.
_ASIDES = "|".join(
    [
        r"(?i:\b(RT|MT|via|cc|par|by|from|h/t) ?:? ?@\w+:?)|\bRT\b",
        r"\[[^\]]{0,30}\]|\([^)]{0,30}\)",
        r"[|•►▶»«“”\"]?[\p{So}\x{fe0f}\x{200d}|•►▶]+|[-=]*>+",
        r"^\W?(@\w+:? )+|[\"“]?@\w+ ?: ",
        # Bylines, before the news and after it.
        r"^(\S+ ){0,2}(?i:#?(news|breaking|update|vid[eé]o|flash|alerte?|info|urgent))( \pL+)?( -+| ?:) ",
        r" [-–—]+ (\p{Lu}\S* *){1,3}(\||$)",
    ]
)
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_TAGS = r"[#@][\pL\pN_]+"
_LEADING_TAGS = rf"(^|\| )({_TAGS} )+(\p{{Lu}}\p{{Ll}}*[ '])"
_TRAILING_TAGS = rf"( {_TAGS})+ *(\||$)"
_SHORTENED = r"(?i)^\W*(\pL|(\pL\.)+\pL|mrs?|ms|dr|st|jr|vs?|no|gov|sen|rep|gen|lt|sgt|mme|inc|corp|dept)\.$"
_CHATTY = r"i|i'm|im|my|me|we|you|your|u|lol|omg|wow|so|apparently|je|j'\pL+|moi|tu|vous|mdr|yo|ich"
_PERSONAL = rf"(?i)^({_CHATTY})\W*$|[!?]\W*$"
_PAUSE = r"[,:;、]$|^[-–—/]+$"
_EDGE = " .,:;!|-–—/*~。、"


@dataclass(frozen=True)
class Wording:
    """Texts as chunks, the runs between spaces, and as the words within those."""

    rows: np.ndarray  # Of each chunk.
    codes: np.ndarray  # Each chunk's place in `distinct`.
    distinct: pd.Series
    chunks: np.ndarray  # Of each word.
    words: np.ndarray  # Each word's place in `spelled` and `folded`.
    spelled: pd.Series
    folded: pd.Series

    @classmethod
    def of(cls, texts: pd.Series) -> "Wording":
        rows, chunks = split_on_space(texts)
        coded = chunks.dictionary_encode()
        # In scripts without spaces, extraction's words are pairs of characters: "abc" gives "a ab bc c".
        paired = pc.replace_substring_regex(coded.dictionary, f"({_UNSPACED})", r"\1 \1")
        pieces = pc.split_pattern_regex(paired, r"[^\pL\pN\pM]+")
        spelled = pieces.flatten().dictionary_encode()
        words = pa.ListArray.from_arrays(pieces.offsets, spelled.indices).take(coded.indices)
        return cls(
            rows,
            coded.indices.to_numpy(),
            pd.Series(coded.dictionary, dtype="str"),
            pc.list_parent_indices(words).to_numpy(),
            words.flatten().to_numpy(),
            pd.Series(spelled.dictionary, dtype="str"),
            pd.Series([fold(word) for word in spelled.dictionary.to_pylist()], dtype="str"),
        )

    def has(self, pattern: str) -> np.ndarray:
        """Whether each chunk holds an RE2 `pattern`."""
        found = pc.match_substring_regex(to_arrow(self.distinct), pattern)
        return found.to_numpy(zero_copy_only=False)[self.codes]


def typical_posts(texts: pd.Series, members: np.ndarray, words: Overlap) -> np.ndarray:
    """Rows that hold much of what their event shares and little else: a few per event, the best first."""
    rows = row_numbers(words.held)
    worth = np.bincount(rows, words.worth(members[rows], words.held.indices), len(members))
    worth = worth / np.sqrt(np.diff(words.held.indptr).clip(min=10))
    chosen = np.flatnonzero(members >= 0)
    # Copies hold the same words, so they are worth exactly the same, and one of them is enough.
    traits = {"event": members[chosen], "worth": worth[chosen], "blank": (texts == "").to_numpy()[chosen]}
    chosen = chosen[~pd.DataFrame(traits).duplicated().to_numpy()]
    ranks = ranks_within(members[chosen], worth[chosen])
    wanted = (2 + np.bincount(members[chosen]) // 4).clip(max=MAX_CANDIDATES)
    kept = np.flatnonzero(ranks < wanted[members[chosen]])
    return chosen[kept[np.argsort(ranks[kept], kind="stable")]]


def best_phrases(texts: pd.Series, events: np.ndarray, words: Overlap) -> pd.DataFrame:
    """By event: the best `phrase` in `texts`, its `worth`, and its `row`. An event may have none."""
    wording = Wording.of(_without_asides(texts))
    if not len(wording.rows):
        return pd.DataFrame({"phrase": pd.Series(dtype="str"), "worth": 0.0, "row": 0})
    sentences, starts, ends, cut = _spans(wording)
    owners = events[wording.rows]

    known = pc.index_in(to_arrow(wording.folded).cast(pa.string()), words.terms).fill_null(-1)
    columns = known.to_numpy()[wording.words]
    repeated = pd.Series((sentences[wording.chunks] << 32) + columns).duplicated().to_numpy()
    gains = words.worth(owners[wording.chunks], np.where(repeated, -1, columns))
    strays = np.bincount(wording.chunks, (columns >= 0) & (gains < _STRAY_WORTH), len(owners))
    leading = (words.top.events << 32) + words.top.columns
    is_leading = pd.Series((owners[wording.chunks] << 32) + columns).isin(leading[words.top.ranks < 3])
    gains = np.bincount(wording.chunks, gains * np.where(is_leading, 1.25, 1), len(owners))
    tagged, shouted = wording.has(r"^\W?[#@]"), wording.has(r"^\PL*\p{Lu}{5}")

    def total(values: np.ndarray) -> np.ndarray:
        running = np.append(0, values.cumsum())
        return running[ends] - running[starts]

    worth, length = total(gains * np.where(tagged, 0.7, 1)), ends - starts
    # A name reads best as a whole, plain statement of about eight words.
    flaws = total(
        0.3 * wording.has(_PERSONAL) + 0.15 * wording.has(r"^@|\pL/\pL+/") + 0.05 * (tagged | shouted)
    )
    flaws += 0.25 * (cut | wording.has(r"\.\.$")[ends - 1]) + 0.15 * wording.has(r"^\PL*\p{Ll}")[starts]
    flaws += 0.02 * length + 0.12 * (6 - length).clip(min=0) + 0.25 * (total(wording.has('["“”«»]')) % 2)
    pauses, dashes = wording.has(_PAUSE), wording.has("^[-–—/]+$")
    flaws += 0.1 * (total(pauses) - pauses[ends - 1]) + 0.06 * total(strays)
    flaws += 0.1 * (total(dashes) - dashes[ends - 1]) + 0.12 * wording.has(",$")[ends - 1]
    best = np.flatnonzero(ranks_within(owners[starts], worth * np.exp(-flaws)) == 0)

    counts = length[best]
    picks = np.repeat(ends[best] - counts.cumsum(), counts) + np.arange(counts.sum())
    chunks = to_arrow(wording.distinct).take(wording.codes[picks])
    by_phrase = pd.Series(gather(np.repeat(np.arange(len(best)), counts), chunks, len(best)))
    phrases = _tidy(joined(by_phrase, " "), cut[best])
    table = pd.DataFrame({"phrase": phrases, "worth": worth[best], "row": wording.rows[starts[best]]})
    return table.set_axis(owners[starts[best]])


def _without_asides(texts: pd.Series) -> pd.Series:
    marked = texts.str[:READ_CHARACTERS].str.replace(r"[\r\n]+|(https?://)", r" | \1", regex=True)
    plain = to_arrow(clean(marked))
    for pattern, replacement in [
        (r" -(\p{Lu})", r" - \1"),
        (_ASIDES, " | "),
        (rf"(。|{_UNSPACED}[,:!?、])|\s+", r"\1 "),
        (r" ([?!,:;.]+( |$))", r"\1"),
        (_LEADING_TAGS, r"\1\3"),
        (_TRAILING_TAGS, " | "),
    ]:
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    return pd.Series(plain, dtype="str")


def _spans(wording: Wording) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each chunk's sentence. Then, for every few clauses in a row: start, end, and whether it is cut."""
    closes = wording.has(r"[.!?。][\"'”»)]*$|\|") & ~wording.has(_SHORTENED)
    closes |= np.diff(wording.rows, append=-1) != 0
    sentences = np.append(0, closes.cumsum()[:-1])
    limits = np.append(0, np.flatnonzero(closes | wording.has(_PAUSE)) + 1)
    reach = np.append(0, (wording.distinct.str.len().to_numpy()[wording.codes] + 1).cumsum())
    starts = np.concatenate([limits[:-count] for count in range(1, _MAX_CLAUSES + 1)])
    ends = np.concatenate([limits[count:] for count in range(1, _MAX_CLAUSES + 1)])
    whole = sentences[starts] == sentences[ends - 1]
    starts, ends = starts[whole], ends[whole]
    fitting = np.searchsorted(reach, reach[starts] + NAME_CHARACTERS, side="right") - 1
    kept = np.clip(fitting, starts + 1, ends)
    return (
        sentences,
        starts,
        kept,
        (kept < ends) & ~wording.has(r"^[-–—/|]+$")[kept.clip(max=len(closes) - 1)],
    )


def _tidy(phrases: pd.Series, cut: np.ndarray) -> pd.Series:
    cut = cut | (phrases.str.len() > NAME_CHARACTERS) | phrases.str.endswith("..")
    phrases = phrases.str.replace(r"(^|[ '(])#", r"\1", regex=True).str.strip(_EDGE)
    for opening, closing in ('""', "“”", "«»", "()", "[]"):
        marks = phrases.str.count(f"\\{opening}" if opening.isascii() else opening)
        others = phrases.str.count(f"\\{closing}" if closing.isascii() else closing)
        lone = marks % 2 == 1 if opening == closing else marks != others
        phrases = phrases.mask(lone, phrases.str.replace(opening, "").str.replace(closing, ""))
    phrases = phrases.str.strip(_EDGE).str[: NAME_CHARACTERS - 1]
    return phrases.mask(cut, phrases + "…")


def spellings(posts: pd.DataFrame) -> pd.Series:
    """For each folded word of `posts` and their tags, the way that they write it most often."""
    tags = pd.Series(flatten(posts.tags)[1], dtype="str")
    wording = Wording.of(pd.concat([posts.text.str[:READ_CHARACTERS], tags], ignore_index=True))
    uses = np.bincount(wording.words, minlength=len(wording.spelled))
    uses = uses - 0.5 * wording.spelled.str.isupper().to_numpy()
    best = ranks_within(pd.factorize(wording.folded)[0], uses) == 0
    return wording.spelled[best].set_axis(wording.folded[best])
