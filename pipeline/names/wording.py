"""Texts as names are taken from them: cut into chunks and words, with the shape of each chunk."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import matches
from hmg.arrays.matrices import spread
from hmg.text import segmenting
from hmg.text.languages import fold

NAME_CHARACTERS = 80
READ_CHARACTERS = 500
UNSPACED = f"[{segmenting.UNSPACED}]"
_RUN = re.compile(f"({UNSPACED}+)")
_GLUE = "\u2060"  # Ends a chunk that no space follows in the text.
_SHORTENED = r"(?i)^[\"'(“]?(mrs?|ms|dr|st|jr|vs|no|gov|sen|rep|gen|lt|sgt|mt|mme|inc|corp|dept)\.$"
_SHAPES = {"Lu": "A", "Lt": "A", "Ll": "a", "L": "o", "M": "o", "N": "9"}


class _Translation(dict[int, str]):
    """A table for `str.translate` that asks `rule` about each character once."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self.rule = rule

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self.rule(chr(code)))

    def apply(self, chunks: pa.Array) -> pa.Array:
        return _at_once(lambda text: text.translate(self), chunks)


def _shape(character: str) -> str:
    if character == _GLUE:
        return ""
    if re.match(UNSPACED, character):
        return "u"
    category = unicodedata.category(character)
    return _SHAPES.get(category) or _SHAPES.get(category[0], character)


def _between_commas(character: str) -> str:
    return character if character == " " or _shape(character).isalnum() else ","


def _spaced(text: str) -> str:
    """With `_GLUE` and a space between words that a script without spaces runs together."""
    pieces = _RUN.split(text)
    for at in range(1, len(pieces), 2):
        before, after = [""] * pieces[at - 1][-1:].isalnum(), [""] * pieces[at + 1][:1].isalnum()
        pieces[at] = f"{_GLUE} ".join([*before, *segmenting.segment(pieces[at]), *after])
    return "".join(pieces)


_TO_SHAPES, _TO_WORDS = _Translation(_shape), _Translation(_between_commas)


@dataclass(frozen=True)
class Wording:
    """Texts as chunks, and the words within those. A chunk is a run between spaces, or a word without any."""

    rows: np.ndarray  # Of each chunk.
    codes: np.ndarray  # Each chunk's place in `distinct`.
    distinct: pa.Array
    chunks: np.ndarray  # Of each word.
    words: np.ndarray  # Each word's place in `spelled` and `folded`.
    spelled: pa.Array
    folded: pa.Array

    @classmethod
    def of(cls, texts: pa.Array) -> Wording:
        if (unspaced := matches(texts, UNSPACED)).any():
            spaced = [*map(_spaced, texts.filter(unspaced).to_pylist())]
            texts = pc.replace_with_mask(texts, unspaced, pa.array(spaced, pa.string()))
        lists = pc.utf8_split_whitespace(texts)
        filled = pc.not_equal(lists.flatten(), "")
        rows, coded = (
            pc.list_parent_indices(lists).filter(filled),
            lists.flatten().filter(filled).dictionary_encode(),
        )
        pieces = pc.split_pattern(_TO_WORDS.apply(coded.dictionary), ",")
        spelled = pieces.flatten().dictionary_encode()
        words = pa.ListArray.from_arrays(pieces.offsets, spelled.indices).take(coded.indices)
        return cls(
            rows.to_numpy(),
            coded.indices.to_numpy(),
            coded.dictionary,
            pc.list_parent_indices(words).to_numpy(),
            words.flatten().to_numpy(),
            spelled.dictionary,
            _at_once(fold, spelled.dictionary),
        )

    @cached_property
    def _shapes(self) -> tuple[pa.Array, np.ndarray]:
        coded = _TO_SHAPES.apply(self.distinct).dictionary_encode()
        return coded.dictionary, coded.indices.to_numpy()[self.codes]

    def has(self, pattern: str) -> np.ndarray:
        """Whether the shape of each chunk holds an RE2 `pattern`. The shape of "Évry-2," is "Aaaa-9,".

        A letter without case is "o", or "u" in a script without spaces. Shapes are few and mostly ASCII,
        which makes a search many times faster than one with Unicode's classes.
        """
        shapes, codes = self._shapes
        return matches(shapes, pattern)[codes]

    def says(self, pattern: str) -> np.ndarray:
        """Whether each chunk itself holds an RE2 `pattern`."""
        return matches(self.distinct, pattern)[self.codes]

    @cached_property
    def shortened(self) -> np.ndarray:
        """Whether each chunk ends in the stop of an abbreviation."""
        return self.has(r"^\W*([Aao]\.)+$") | self.says(_SHORTENED)

    @cached_property
    def lengths(self) -> np.ndarray:
        return pc.utf8_length(self.distinct).to_numpy()[self.codes]

    def trimmed(self, texts: pa.Array) -> pa.Array:
        """Some of the text without the punctuation around it, or a possessive at its end."""
        marks = {mark for mark in "".join(self._shapes[0].to_pylist()) if not mark.isalnum()}
        texts = pc.utf8_rtrim(pc.utf8_ltrim(texts, "".join(marks - set("$€£"))), "".join(marks - {"%"}))
        return pc.replace_substring_regex(texts, "'[sS]$", "")

    def text_of(self, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
        """The chunks from each start up to its end, with the spaces that they had between them."""
        offsets = np.append(0, (ends - starts).cumsum()).astype(np.int32)
        chunks = self.distinct.take(self.codes[spread(starts, ends)[1]])
        texts = pc.binary_join(pa.ListArray.from_arrays(offsets, chunks), " ")
        return pc.replace_substring_regex(texts, f"{_GLUE} ?", "")


def _at_once(change: Callable[[str], str], chunks: pa.Array) -> pa.Array:
    """`change` of each chunk, in one call. It must leave spaces as they are."""
    changed = pa.array([change(" ".join(chunks.to_pylist()))], pa.string())
    return pc.split_pattern(changed, " ").flatten()[: len(chunks)]


def capitalised(names: pa.Array) -> pa.Array:
    """With a capital to start each, unless its first word has one within, as "iPad" does."""
    first, rest = pc.utf8_slice_codeunits(names, 0, 1), pc.utf8_slice_codeunits(names, 1)
    raised = pc.binary_join_element_wise(pc.utf8_upper(first), rest, "")
    return pc.if_else(pc.utf8_is_lower(pc.list_element(pc.split_pattern(names, " "), 0)), raised, names)
