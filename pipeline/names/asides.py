"""Take out of posts what no name should hold: links, markup, bylines, emoji and rows of hashtags."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import to_arrow
from hmg.pipeline.names.wording import UNSPACED
from hmg.text.tokens import clean

LEAD_CHARACTERS = 320  # A long post says what it is about within these.
# Arrow compiles a pattern on every call, and takes milliseconds over a class such as all letters.
_CAPITAL = "[A-ZÀ-ÞĀ-ſΑ-ΩЀ-ЯҐ]"
_SYMBOL = r"[|•©®™\x{200d}\x{2190}-\x{2bff}\x{fe0f}\x{fffc}\x{fffd}\x{1f000}-\x{1faff}]"
_TAG = r"[#@][^ -/:-@|]+"
_ASIDES = "|".join(
    [
        r"(?i:\b(RT|MT|via|cc|par|by|from|h/t) ?:? ?@\w+:?)|\bRT\b",
        r"\[[^\]]{0,30}\]|(?i:\b(watch|listen)( live)?:)",
        rf"[»«“”\"]?{_SYMBOL}+|[-=]*>+",
        r"^\W?(@\w+:? )+|[\"“]?@\w+ ?: ",
        # Bylines, before the news and after it.
        r"^(\S+ ){0,2}(?i:#?(news|breaking|update|vid[eé]o|flash|alerte?|info|urgent))( [^ :]+)?( -+| ?:) ",
        rf" [-–—]+ ({_CAPITAL}\S* *){{1,3}}(\||$)",
    ]
)
_STEPS = [
    (r"__+|\x{200b}|\([^)]{0,30}\)", ""),
    (f" -({_CAPITAL})", r" - \1"),
    (_ASIDES, " | "),
    (f"(。|{UNSPACED}[,:!?、])", r"\1 "),
    (r"\s\s+", " "),
    (r" ([?!,:;.]+( |$))", r"\1"),
    (rf"(^|\| )({_TAG} )+({_CAPITAL}[^ A-Z]*[ '])", r"\1\3"),
    (rf"( {_TAG})+ *(\||$)", " | "),
]


def without_asides(texts: pa.Array) -> pa.Array:
    """The start of each text, with a bar, which no name crosses, for each line break and aside."""
    cut = pc.utf8_replace_slice(texts, LEAD_CHARACTERS, 2**30, "...")
    read = pc.if_else(pc.greater(pc.utf8_length(texts), LEAD_CHARACTERS), cut, texts)
    # The address in a Markdown link is no aside: the sentence goes on after it.
    marked = pc.replace_substring_regex(read, r"[\r\n]+|(?:^|\s)(https?://)", r" | \1")
    plain = to_arrow(clean(pd.Series(marked, dtype="str")))
    for pattern, replacement in _STEPS:
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    return plain.cast(pa.string())
