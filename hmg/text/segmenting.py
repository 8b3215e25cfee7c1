"""Find the words of scripts that are written without spaces, with ICU's dictionaries."""

from icu4py.breakers import WordBreaker

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai to Chinese.
_FIRST_HAN = "\u3400"


def segment(run: str) -> list[str]:
    """The words of a `run` of such a script, which together spell it.

    A Chinese or Japanese name that the dictionary lacks comes as single characters, so those are paired.
    """
    words: list[str] = []
    for word in WordBreaker(run, "root"):
        if words and len(word) == len(words[-1]) == 1 and min(word, words[-1]) >= _FIRST_HAN:
            words[-1] += word
        else:
            words.append(word)
    return words
