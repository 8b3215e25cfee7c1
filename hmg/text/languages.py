"""Decide each post's language, and load spaCy's tokenizer and stop words for it."""

import importlib.util
import re
import runpy
import unicodedata
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pycld2
from icu4py.locale import Locale
from scipy import sparse

from hmg.arrays.lists import split_on_space
from hmg.errors import InputError

if TYPE_CHECKING:
    from spacy.language import Language

UNKNOWN = "xx"
MAIN_LANGUAGE_SHARE = 0.05
STRAY_POSTS, STRAY_SHARE = 50, 0.02
# Codes of CLD2, of platforms and of library catalogues, and spaCy's for the same languages.
_RENAMED = {
    "iw": "he",
    "in": "id",
    "no": "nb",
    "fil": "tl",
    "cmn": "zh",
    "fre": "fr",
    "ger": "de",
    "chi": "zh",
}
_RENAMED |= {"dut": "nl", "gre": "el", "per": "fa", "cze": "cs", "rum": "ro"}
# Accents, the vowel marks of Hebrew and Arabic, and the stroke that only stretches an Arabic word.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670]")


def fold(word: str, lang: str = UNKNOWN) -> str:
    """Drop case, and the marks that writers often leave out. Vietnamese needs all of its own."""
    if word.isascii() or lang == "vi":
        return word.lower()
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", bare).replace("ı", "i")


@cache
def standard_code(code: str) -> str:
    """The two letters for a code such as `eng` or `pt-BR`, if its language has those."""
    lang = Locale(code).language if re.fullmatch("[A-Za-z]{2,3}([_-][A-Za-z0-9]{2,4})*", code) else ""
    return _RENAMED.get(lang, lang) or UNKNOWN


@cache
def _stop_words_file(lang: str) -> Path | None:
    """Found without importing spaCy's package for the language, which for French takes seconds."""
    spec = importlib.util.find_spec("spacy")
    assert spec and spec.origin
    file = Path(spec.origin).parent / "lang" / lang / "stop_words.py"
    return file if re.fullmatch("[a-z]{2,3}", lang) and file.is_file() else None


def check_language(lang: str) -> None:
    if lang != UNKNOWN and _stop_words_file(standard_code(lang)) is None:
        raise InputError(f"spaCy has no language {lang!r}. Give a code such as en, fr or zh, or xx for any.")


@cache
def blank_pipeline(lang: str) -> Language:
    """The language's own tokenizer, or the multilingual one if its own needs another package."""
    import spacy  # Deferred: it takes a second, and posts that bring their own terms never need it.

    try:
        return spacy.blank(lang if _stop_words_file(lang) else UNKNOWN)
    except ImportError:
        return spacy.blank(UNKNOWN)


@cache
def stop_words(lang: str) -> frozenset[str]:
    file = _stop_words_file(lang)
    words = runpy.run_path(str(file))["STOP_WORDS"] if file else ()
    return frozenset(word.replace("’", "'") for word in words)


def tokenizer_for(lang: str, posts: int, block_posts: int) -> str:
    """The language whose tokenizer cuts these `posts`.

    A few stray posts are not worth loading one. The French one takes three seconds, to keep together
    compounds that are cut here anyway. The Chinese one would cut Latin words into letters.
    """
    return UNKNOWN if lang in ("fr", "zh") or posts < min(STRAY_POSTS, STRAY_SHARE * block_posts) else lang


def languages_of(texts: pd.Series, given: pd.Series) -> np.ndarray:
    """Return a language code per post: the given one, or else the detected one.

    Names mislead a detector on short posts, so its guess gives way to one of the block's main
    languages when the post holds more stop words of that one. Posts with no clue get the commonest.
    """
    codes, distinct = pd.factorize(given)
    langs = np.array([*map(standard_code, distinct), UNKNOWN], dtype=object)[codes]
    open_rows = np.flatnonzero(given.isna())
    if not len(open_rows):
        return langs
    texts = texts.iloc[open_rows].str.replace(r"[@#]\S+", " ", regex=True)
    langs[open_rows] = [_detect(text) for text in texts.tolist()]
    shares = pd.Series(langs[langs != UNKNOWN]).value_counts(normalize=True).sort_index()
    main = shares[shares >= MAIN_LANGUAGE_SHARE].sort_values(ascending=False, kind="stable").index

    rows, words = split_on_space(texts)
    coded, guess = words.dictionary_encode(), langs[open_rows]
    spelled, starts = pc.utf8_lower(coded.dictionary), np.searchsorted(rows, np.arange(len(guess) + 1))
    uses = sparse.csr_array(
        (np.ones(len(rows), np.float32), coded.indices.to_numpy(), starts), (len(guess), len(spelled))
    )

    def stop_count(lang: str, uses: sparse.csr_array) -> np.ndarray:
        return uses @ pc.is_in(spelled, _stop_array(lang)).to_numpy(zero_copy_only=False)

    best = np.where(guess == UNKNOWN, -1.0, 0.0)
    for lang, among in pd.Series(guess).groupby(guess).indices.items():
        best[among] += stop_count(lang, uses[among])
    for lang in main:
        count = stop_count(lang, uses)
        guess[count > best] = lang
        best = np.maximum(best, count)
    langs[open_rows] = guess
    return langs


@cache
def _stop_array(lang: str) -> pa.Array:
    return pa.array(list(stop_words(lang)), pa.string())


def _detect(text: str) -> str:
    try:
        reliable, _, found = pycld2.detect(text, isPlainText=True)
    except pycld2.error:  # It refuses unassigned code points.
        return UNKNOWN
    lang = standard_code(found[0][1])
    return lang if reliable and _stop_words_file(lang) else UNKNOWN
