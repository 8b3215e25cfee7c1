"""Cut posts into words, hashtags and mentions with spaCy's tokenizers."""

import html
import re
import unicodedata
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import split_on_space
from hmg.text.languages import blank_pipeline, fold, stop_words
from hmg.text.segmenting import UNSPACED, segment

MAX_WORD_CHARS = 200  # spaCy takes quadratic time on longer runs without a space, which are no words.

_LINK = r"(?i)(https?://|\bwww\.|\b([a-z0-9-]+\.)+[a-z]{2,}/)[!-~]*"
_MARKUP = r"</?(a|b|br|div|em|i|img|p|span|strong|u)( [^<>]*)?/?>"
_MARKDOWN_LINK = r"\[([^\[\]]*)\]\([a-z]+:[^\s()]*(?:\([^\s()]*\)[^\s()]*)?\)"
_EMPHASIS = r"\*\*|~~|`"
_REPOST = r"^\s*(RT @[^\s:]+:?\s+)+"
_DROPPED = [
    (_MARKUP, " "),
    (_MARKDOWN_LINK, r"\1"),
    (_EMPHASIS, ""),
    (rf"{_LINK}|[\x00-\x1f\x7f-\x9f]", " "),
    (_REPOST, ""),
]
# NFKC takes a vowel of Thai and Lao apart, which no dictionary does.
_RESPELLED = {"\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3", "’": "'"}
_MARKS = (
    "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0dff"
    "\u0e31-\u0e3a\u0e47-\u0e4e\u0eb1-\u0ecd\u102b-\u103e\u1056-\u109d\u17b4-\u17d3"
)
_LETTER = f"(?:[^\\W_]|[{_MARKS}])"
_PARTS = re.compile(
    rf"(?<![A-Za-z0-9])(?:#(?P<hashtag>(?:{_LETTER}|_)+)"
    r"|@(?P<mention>[A-Za-z0-9_]+(?:[.@-][a-z0-9][A-Za-z0-9_]*)*))"
    rf"|(?P<unspaced>[{UNSPACED}]+)"
)
_HIRAGANA = re.compile("[\u3040-\u309f\u30fc]+")
_WORD = re.compile(f"{_LETTER}+")
_AROUND = ".,:;!?\"'()[]“”«»…-"
_FOR_SPACY = re.compile(r"'|\d[^\W\d]")  # A contraction, or a number with its unit.
_CAMEL = re.compile(r"_|(?<=[a-zß-ÿ])(?=[A-ZÀ-Þ])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\D)(?=\d)|(?<=\d)(?=\D)")


class Kind(IntEnum):
    LOWER = 0
    CAPITAL = 1
    CASELESS = 2  # A word whose case says nothing: part of a hashtag, a number, a script without case.
    HASHTAG = 3
    MENTION = 4


Token = tuple[str, Kind]


def clean(texts: pd.Series) -> pd.Series:
    """Drop links, markup, the repost prefix and control characters; undo HTML escapes and styled letters."""
    plain = pa.array(
        [unicodedata.normalize("NFKC", html.unescape(text)) for text in texts.tolist()], pa.large_string()
    )
    for pattern, replacement in _DROPPED:  # Through pandas, these would run in Python's slower `re`.
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    for old, new in _RESPELLED.items():
        plain = pc.replace_substring(plain, old, new)
    return pd.Series(pc.utf8_trim_whitespace(plain), index=texts.index, dtype="str")


def tokenize(texts: pd.Series, lang: str, cutter: str) -> pd.DataFrame:
    """Return a row per token that is no stop word: `row`, folded `term`, `kind` and `opens` (a sentence).

    Stop words are those of `lang`, and the tokenizer that of the language `cutter`.
    spaCy treats each run between spaces alone, so every distinct run is tokenized only once.
    """
    rows, chunks = split_on_space(texts)
    coded = chunks.dictionary_encode()
    distinct, codes = coded.dictionary.to_pylist(), coded.indices.to_numpy()
    tokens = [_chunk_tokens(chunk, lang, cutter) for chunk in distinct]
    lengths = np.array([len(found) for found in tokens], dtype=np.int64)
    closes = np.array([chunk[-1] in ".!?:|-" for chunk in distinct], dtype=bool)
    opens = (np.diff(rows, prepend=-1) > 0) | np.roll(closes[codes], 1)

    counts = lengths[codes]
    picks = np.repeat(lengths.cumsum()[codes] - counts.cumsum(), counts) + np.arange(counts.sum())
    terms = pa.array([term for found in tokens for term, _ in found], pa.string())
    kinds = np.array([kind for found in tokens for _, kind in found], dtype=np.int8)
    return pd.DataFrame({
        "row": np.repeat(rows, counts),
        "term": pd.array(terms.take(picks), dtype="str"),
        "kind": kinds[picks],
        "opens": np.repeat(opens, counts),
    })  # fmt: skip


@lru_cache(maxsize=200_000)
def _chunk_tokens(chunk: str, lang: str, cutter: str) -> tuple[Token, ...]:
    if chunk.isascii() and chunk.isalpha():
        return tuple(_words(chunk, lang, cutter))
    tokens: list[Token] = []
    start = 0
    for part in _PARTS.finditer(chunk):
        tokens += _words(chunk[start : part.start()], lang, cutter)
        start = part.end()
        if part["mention"]:
            tokens.append((fold(part["mention"]), Kind.MENTION))
        elif part["hashtag"]:
            tokens.append((fold(part["hashtag"], lang), Kind.HASHTAG))
            for piece in _CAMEL.split(part["hashtag"]):
                tokens += [(term, Kind.CASELESS) for term, _ in _chunk_tokens(piece, lang, cutter)]
        else:
            tokens += [
                (word, Kind.CASELESS) for word in segment(part["unspaced"]) if not _is_grammar(word, lang)
            ]
    return (*tokens, *_words(chunk[start:], lang, cutter))


def _is_grammar(word: str, lang: str) -> bool:
    """Japanese writes particles and endings in hiragana, and most other words in kanji or katakana."""
    return word in stop_words(lang) or bool(_HIRAGANA.fullmatch(word)) or not _WORD.match(word)


@cache
def _stops(lang: str) -> frozenset[str]:
    return stop_words(lang) | {"rt"}  # The mark of a repost, in any language.


def _words(text: str, lang: str, cutter: str) -> Iterator[Token]:
    if not _WORD.search(text):
        return
    stops = _stops(lang)
    tokenizer, text = blank_pipeline(cutter).tokenizer, text[:MAX_WORD_CHARS]
    # Runs of letters are words unless they are special cases, and asking spaCy costs ten times more.
    inner = text.strip(_AROUND)
    if _FOR_SPACY.search(inner):
        tokens = [token.text for token in tokenizer(text)]
    elif inner.isalpha() and len(getattr(tokenizer, "rules", {}).get(inner, ())) > 1:
        tokens = [token.norm_ for token in tokenizer(inner)]  # "gonna" is "going to", not "gon" and "na".
    else:
        tokens = [inner]
    for token in tokens:
        if token.lower() in stops:
            continue
        for word in _WORD.findall(token):
            is_elided = f"{word}'" in token and f"{word.lower()}'" in stops  # As in "qu'il".
            if len(word) > 1 and word.lower() not in stops and not is_elided:
                cased = Kind.CAPITAL if word[0].isupper() else Kind.LOWER
                yield fold(word, lang), cased if word[0].swapcase() != word[0] else Kind.CASELESS
