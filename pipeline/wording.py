"""Posts as names are taken from them: without links, bylines and markup, and cut into chunks and words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.languages import fold
from hmg.lists import flatten, split_on_space, to_arrow
from hmg.matrices import ranks_within
from hmg.tokens import clean

NAME_CHARACTERS = 80
READ_CHARACTERS = 500
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
SHORTENED = r"(?i)^\W*(\pL|(\pL\.)+\pL|mrs?|ms|dr|st|jr|vs?|no|gov|sen|rep|gen|lt|sgt|mt|mme|inc|corp|dept)\.$"

# Each is replaced by a bar, which no name crosses.
_ASIDES = "|".join(
    [
        r"(?i:\b(RT|MT|via|cc|par|by|from|h/t) ?:? ?@\w+:?)|\bRT\b",
        r"\[[^\]]{0,30}\]",
        r"[|•►▶»«“”\"]?[\p{So}\x{fe0f}\x{200d}|•►▶]+|[-=]*>+",
        r"^\W?(@\w+:? )+|[\"“]?@\w+ ?: ",
        # Bylines, before the news and after it.
        r"^(\S+ ){0,2}(?i:#?(news|breaking|update|vid[eé]o|flash|alerte?|info|urgent))( \pL+)?( -+| ?:) ",
        r" [-–—]+ (\p{Lu}\S* *){1,3}(\||$)",
    ]
)
_TAGS = r"[#@][\pL\pN_]+"
_LEADING_TAGS = rf"(^|\| )({_TAGS} )+(\p{{Lu}}\p{{Ll}}*[ '])"
_TRAILING_TAGS = rf"( {_TAGS})+ *(\||$)"


@dataclass(frozen=True)
class Wording:
    """Texts as chunks, the runs between spaces, and as the words within those."""

    rows: np.ndarray  # Of each chunk.
    codes: np.ndarray  # Each chunk's place in `distinct`.
    distinct: pa.Array
    chunks: np.ndarray  # Of each word.
    words: np.ndarray  # Each word's place in `spelled` and `folded`.
    spelled: pa.Array
    folded: pa.Array

    @classmethod
    def of(cls, texts: pd.Series) -> "Wording":
        rows, chunks = split_on_space(texts)
        coded = chunks.dictionary_encode()
        # In scripts without spaces, extraction's words are pairs of characters: "abc" gives "a ab bc c".
        paired = pc.replace_substring_regex(coded.dictionary, f"({UNSPACED})", r"\1 \1")
        pieces = pc.split_pattern_regex(paired, r"[^\pL\pN\pM]+")
        spelled = pieces.flatten().dictionary_encode()
        words = pa.ListArray.from_arrays(pieces.offsets, spelled.indices).take(coded.indices)
        return cls(
            rows,
            coded.indices.to_numpy(),
            coded.dictionary,
            pc.list_parent_indices(words).to_numpy(),
            words.flatten().to_numpy(),
            spelled.dictionary,
            pa.array([fold(word) for word in spelled.dictionary.to_pylist()], pa.string()),
        )

    def has(self, pattern: str) -> np.ndarray:
        """Whether each chunk holds an RE2 `pattern`."""
        return pc.match_substring_regex(self.distinct, pattern).to_numpy(zero_copy_only=False)[self.codes]

    def text_of(self, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
        """The chunks from each start up to its end, with spaces between them."""
        offsets = np.append(0, (ends - starts).cumsum()).astype(np.int32)
        chunks = self.distinct.take(self.codes[spread(starts, ends)[1]])
        return pc.binary_join(pa.ListArray.from_arrays(offsets, chunks), " ")


def spread(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every position from a start up to its end: the number of that span, and the position."""
    counts = ends - starts
    spans = np.repeat(np.arange(len(starts)), counts)
    return spans, (ends - counts.cumsum())[spans] + np.arange(len(spans))


def totals(values: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The sum of `values` from each start up to its end."""
    running = np.concatenate([np.zeros(1, values.dtype), values]).cumsum()
    return running[ends] - running[starts]


def without_asides(texts: pd.Series) -> pd.Series:
    """The start of each text, with a bar for each line break, link, byline and row of hashtags."""
    read = pc.utf8_replace_slice(to_arrow(texts), READ_CHARACTERS, 2**31 - 1, "")
    cut = pc.greater(pc.utf8_length(to_arrow(texts)), READ_CHARACTERS)
    read = pc.if_else(cut, pc.utf8_replace_slice(read, READ_CHARACTERS, READ_CHARACTERS, "..."), read)
    # The address in a Markdown link is no aside: the sentence goes on after it.
    marked = pc.replace_substring_regex(read, r"[\r\n]+|(?:^|\s)(https?://)", r" | \1")
    plain = to_arrow(clean(pd.Series(marked, dtype="str")))
    for pattern, replacement in [
        (r"__+|\x{200b}|\([^)]{0,30}\)", ""),
        (r" -(\p{Lu})", r" - \1"),
        (_ASIDES, " | "),
        (rf"(。|{UNSPACED}[,:!?、])|\s+", r"\1 "),
        (r" ([?!,:;.]+( |$))", r"\1"),
        (_LEADING_TAGS, r"\1\3"),
        (_TRAILING_TAGS, " | "),
    ]:
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    return pd.Series(plain, dtype="str")


def capitalised(names: pa.Array) -> pa.Array:
    """With a capital to start each, unless its first word has one within, as "iPad" does."""
    first, rest = pc.utf8_slice_codeunits(names, 0, 1), pc.utf8_slice_codeunits(names, 1)
    raised = pc.binary_join_element_wise(pc.utf8_upper(first), rest, "")
    return pc.if_else(pc.match_substring_regex(names, r"^\pL*\p{Lu}"), names, raised)


def spellings(posts: pd.DataFrame, terms: pa.Array) -> pa.Array:
    """Each of the folded `terms` as `posts` and their tags write it most often, or else as it is."""
    tags = pd.Series(flatten(posts.tags)[1], dtype="str")
    wording = Wording.of(pd.concat([posts.text.str[:READ_CHARACTERS], tags], ignore_index=True))
    uses = np.bincount(wording.words, minlength=len(wording.spelled))
    uses = uses - 0.5 * pc.utf8_is_upper(wording.spelled).to_numpy(zero_copy_only=False)
    best = ranks_within(wording.folded.dictionary_encode().indices.to_numpy(), uses) == 0
    return pc.coalesce(wording.spelled.filter(best).take(pc.index_in(terms, wording.folded.filter(best))), terms)
