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

from hmg.arrays.lists import split_on_space
from hmg.errors import InputError

if TYPE_CHECKING:
    from spacy.language import Language

UNKNOWN = "xx"
MAIN_LANGUAGE_SHARE = 0.05
STRAY_POSTS, STRAY_SHARE = 50, 0.02
_RENAMED = {"iw": "he", "in": "id", "no": "nb", "zh-Hant": "zh"}  # CLD2's and Twitter's codes.
_ACCENTS = re.compile("[\u0300-\u036f]")


def fold(word: str) -> str:
    """Drop case, and the accents of Latin, Greek and Cyrillic letters."""
    if word.isascii():
        return word.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", bare)


@cache
def _stop_words_file(lang: str) -> Path | None:
    """Found without importing spaCy's package for the language, which for French takes seconds."""
    spec = importlib.util.find_spec("spacy")
    assert spec and spec.origin
    file = Path(spec.origin).parent / "lang" / lang / "stop_words.py"
    return file if re.fullmatch("[a-z]{2,3}", lang) and file.is_file() else None


def check_language(lang: str) -> None:
    if lang != UNKNOWN and _stop_words_file(_RENAMED.get(lang, lang)) is None:
        raise InputError(f"spaCy has no language {lang!r}. Give a code such as en, fr or zh, or xx for any.")


@cache
def blank_pipeline(lang: str) -> "Language":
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
    langs = given.replace(_RENAMED).to_numpy(dtype=object, na_value=UNKNOWN)
    open_rows = np.flatnonzero(given.isna())
    if not len(open_rows):
        return langs
    texts = texts.iloc[open_rows].str.replace(r"[@#]\S+", " ", regex=True)
    langs[open_rows] = [_detect(text) for text in texts.tolist()]
    shares = pd.Series(langs[langs != UNKNOWN]).value_counts(normalize=True).sort_index()
    main = shares[shares >= MAIN_LANGUAGE_SHARE].sort_values(ascending=False, kind="stable").index

    rows, words = split_on_space(texts.str.lower())
    guess = langs[open_rows]

    def stop_count(lang: str, among: np.ndarray) -> np.ndarray:
        hits = pc.is_in(words.take(among), pa.array(list(stop_words(lang)), pa.string()))
        return np.bincount(rows[among], hits.to_numpy(zero_copy_only=False), len(guess))

    best = np.where(guess == UNKNOWN, -1.0, 0.0)
    for lang, among in pd.Series(guess).take(rows).reset_index(drop=True).pipe(_positions).items():
        best += stop_count(lang, among)
    for lang in main:
        count = stop_count(lang, np.arange(len(rows)))
        guess[count > best] = lang
        best = np.maximum(best, count)
    langs[open_rows] = guess
    return langs


def _positions(values: pd.Series) -> dict[str, np.ndarray]:
    return values.groupby(values).indices


def _detect(text: str) -> str:
    try:
        reliable, _, found = pycld2.detect(text, isPlainText=True)
    except pycld2.error:  # It refuses unassigned code points.
        return UNKNOWN
    lang = _RENAMED.get(found[0][1], found[0][1])
    return lang if reliable and _stop_words_file(lang) else UNKNOWN
