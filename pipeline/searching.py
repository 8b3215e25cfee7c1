"""What a search matches. The report's page gets these rules, and an index of the posts' words."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import STRINGS, joined, lists_by_row, matches, to_arrow
from hmg.text.segmenting import UNSPACED

# Patterns that RE2 and JavaScript read alike. They apply to lower case, with marks apart from letters.
_FOLDS = [
    # Accents, hamza, vowel marks, the stroke that stretches Arabic, and characters that are not seen.
    (
        "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0610-\u061a\u0621\u0640\u064b-\u065f\u0670\xad\u200b-\u200f\ufe0f]",
        "",
    ),
    *{"œ": "oe", "æ": "ae", "ß": "ss", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ς": "σ", "[ʻʼ]": " "}.items(),
    *{"ٱ": "ا", "[ىی]": "ي", "ة": "ه", "ک": "ك"}.items(),
    (r"\p{So}", r" \0 "),
]
_BETWEEN = r"[^\p{L}\p{N}\p{M}\p{So}]"
# A term this long must start a word. A shorter one must be a whole word, and a longer may be anywhere.
_START_LETTERS = 3


def rules() -> dict[str, Any]:
    """For the page's script."""
    folds = [(pattern, replacement.replace(r"\0", "$&")) for pattern, replacement in _FOLDS]
    return {"folds": folds, "between": _BETWEEN, "unspaced": f"[{UNSPACED}]", "start": _START_LETTERS}


def _folded(texts: pa.Array) -> pa.Array:
    rare = pc.invert(pc.string_is_ascii(texts))
    plain = pc.utf8_lower(pc.utf8_normalize(texts.filter(rare), "NFKD"))
    for pattern, replacement in _FOLDS:
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    return pc.replace_with_mask(pc.ascii_lower(texts), rare, pc.utf8_normalize(plain, "NFC"))


def _words(texts: pa.Array) -> pa.Array:
    return pc.split_pattern_regex(_folded(texts), f"{_BETWEEN}+")


def holding(texts: pa.Array, search: str) -> np.ndarray:
    """Whether each text holds every word of `search`. None does if that has no words."""
    terms = [term for term in _words(pa.array([search.encode(errors="replace").decode()]))[0].as_py() if term]
    folded, found = _folded(texts), np.full(len(texts), bool(terms))
    for term in terms:
        found &= pc.match_substring(folded, term).to_numpy(zero_copy_only=False)
        if len(term) <= _START_LETTERS and not re.search(f"[{UNSPACED}]", term):
            end = f"($|{_BETWEEN})" * (len(term) < _START_LETTERS)
            found[found] = matches(folded.filter(found), f"(^|{_BETWEEN}){term}{end}")
    return found


def descriptions(events: pd.DataFrame, developments: pd.DataFrame) -> pa.Array:
    """Per event, all that words it, with the names of its developments."""
    developments = developments[developments.posts > 0]
    owners = pd.Index(events.event).get_indexer(developments.event)
    rows = np.argsort(owners, kind="stable")[(owners < 0).sum() :]
    inner = lists_by_row(
        owners[rows], to_arrow(developments["name"]).cast(pa.string()).take(rows), len(events)
    )
    lists = [*(to_arrow(events[kind]) for kind in ("keywords", "entities", "hashtags")), pa.array(inner)]
    return _together(
        events.event,
        events["name"],
        events.headline,
        events.place,
        *(pc.binary_join(each.cast(STRINGS), " ") for each in lists),
    )


def post_texts(posts: pd.DataFrame) -> pa.Array:
    return _together(posts.text, joined(posts.tags, " "))


def _together(*columns: pd.Series | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(
        *(to_arrow(each).cast(pa.string()).fill_null("") for each in columns), " "
    )


def index_of(texts: pa.Array) -> str:
    """A line per word: the word, and the steps from each of the texts that hold it to the next."""
    words = _words(texts)
    coded, rows = words.flatten().dictionary_encode(), pc.list_parent_indices(words).to_numpy()
    order = pc.sort_indices(coded.dictionary).to_numpy()  # So that the index keeps no text's order of words.
    pairs = np.unique((np.argsort(order)[coded.indices.to_numpy()] << 32) + rows)
    codes, rows = pairs >> 32, pairs & 0xFFFFFFFF
    steps = np.where(np.diff(codes, prepend=-1) > 0, rows, np.diff(rows, prepend=0))
    lists = pa.array(lists_by_row(codes, pa.array(steps).cast(pa.string()), len(order)))
    lines = pc.binary_join_element_wise(coded.dictionary.take(order), pc.binary_join(lists, " "), " ")
    return "\n".join(line for line in lines.to_pylist() if not line.startswith(" "))
