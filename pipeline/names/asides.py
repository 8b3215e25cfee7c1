"""Take out of posts what no name should hold: links, markup, bylines, emoji and rows of hashtags."""

import pandas as pd
import pyarrow.compute as pc

from hmg.arrays.lists import to_arrow
from hmg.pipeline.names.wording import READ_CHARACTERS, UNSPACED
from hmg.text.tokens import clean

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


def without_asides(texts: pd.Series) -> pd.Series:
    """The start of each text, with a bar, which no name crosses, for each line break and aside."""
    read = texts.str[:READ_CHARACTERS]
    read = read.mask(texts.str.len() > READ_CHARACTERS, read + "...")
    # The address in a Markdown link is no aside: the sentence goes on after it.
    marked = pc.replace_substring_regex(to_arrow(read), r"[\r\n]+|(?:^|\s)(https?://)", r" | \1")
    plain = to_arrow(clean(pd.Series(marked, dtype="str")))
    for pattern, replacement in _STEPS:
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    return pd.Series(plain, dtype="str")
