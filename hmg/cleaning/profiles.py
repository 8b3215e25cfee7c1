"""What a column holds, judged from a sample of its values."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hmg.cleaning import hints
from hmg.cleaning.columns import header_key
from hmg.cleaning.nested import Keys, decoded, leaves, value_at
from hmg.cleaning.row_errors import MISSING_MARKS
from hmg.cleaning.times import time_form

SAMPLE_ROWS = 1000
MAX_INNER_COLUMNS = 2000  # Beyond this, the keys of nested values are themselves data.
TIME_KINDS = ("zoned", "epoch", "clock", "date")
_RUNS = 5  # Of neighbouring rows, so that the sample shows what repeats.
_JUDGED_VALUES = 40
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_NUMBER = re.compile(r"""[="']*[-+]?\d[\d.,]*([eE][-+]?\d+)?["']?""")


def kind_of_value(value: str) -> str:
    """One of `TIME_KINDS`, "number", "flag", "link", "list", "prose" or "word"."""
    if form := time_form(value):
        return form
    if _NUMBER.fullmatch(value):
        return "number"
    if value.lower() in ("true", "false"):
        return "flag"
    if re.fullmatch(r"(https?://\S+\s*)+", value[:2000]):
        return "link"
    if value.startswith(("['", '["', "[]", "[{", "{'", '{"', "{}")):
        return "list"
    words = [word for word in value[:300].split() if re.search(r"[^\W\d]", word)]
    return "prose" if len(words) >= 3 or len(_UNSPACED.findall(value[:300])) >= 6 else "word"


@dataclass(eq=False)
class Column:
    name: str  # Dotted, if it lies inside another.
    at: int  # The position of that outermost column.
    keys: Keys
    cells: list[Any]

    def of(self, frame: pd.DataFrame) -> pd.Series:
        """All its values."""
        outer = frame.iloc[:, self.at]
        if not self.keys:
            return outer
        return pd.Series([value_at(cell, self.keys) for cell in outer.tolist()], frame.index, object)

    @cached_property
    def key(self) -> str:
        """The `header_key` of the name, less the keys that only wrap it."""
        parts = self.name.split(".")
        while len(parts) > 1 and parts[0] in hints.WRAPPERS:
            del parts[0]
        return header_key(".".join(parts))

    @property
    def is_in_list(self) -> bool:
        return ".0." in self.name

    @cached_property
    def words(self) -> str:
        return hints.words_of(self.name)

    @cached_property
    def last_words(self) -> str:
        return hints.words_of(self.name.rpartition(".")[2])

    @cached_property
    def texts(self) -> list[str]:
        """Each row's value, "" if it is blank."""
        texts = ("[]" if isinstance(cell, list | np.ndarray) else str(cell).strip() for cell in self.cells)
        return ["" if len(text) < 8 and text.lower() in (*MISSING_MARKS, "<na>") else text for text in texts]

    @cached_property
    def distinct(self) -> list[str]:
        return [text for text in dict.fromkeys(self.texts) if text]

    @cached_property
    def filled(self) -> int:
        return len(self.texts) - self.texts.count("")

    @cached_property
    def examples(self) -> list[str]:
        return self.distinct[:: len(self.distinct) // _JUDGED_VALUES + 1]

    @cached_property
    def mass(self) -> int:
        """How much different text it holds. A long article counts for little more than a post."""
        return sum(min(len(text.encode(errors="replace")), 300) for text in self.distinct)

    @cached_property
    def _kinds(self) -> Counter[str]:
        return Counter(map(kind_of_value, self.examples))

    def share(self, *kinds: str) -> float:
        return sum(self._kinds[kind] for kind in kinds) / max(len(self.examples), 1)

    def share_like(self, pattern: str) -> float:
        return sum(bool(re.fullmatch(pattern, text)) for text in self.examples) / max(len(self.examples), 1)


def columns_of(frame: pd.DataFrame) -> list[Column]:
    """The columns of `frame`, and those inside its nested values, with a sample of their cells."""
    if len(frame) > SAMPLE_ROWS:
        starts = np.linspace(0, len(frame) - SAMPLE_ROWS // _RUNS, _RUNS).astype(int)
        frame = frame.iloc[(starts[:, None] + np.arange(SAMPLE_ROWS // _RUNS)).ravel()]
    return [
        column
        for at, (name, values) in enumerate(frame.items())
        for column in _opened(Column(str(name), at, (), values.tolist()))
    ]


def _opened(column: Column) -> Iterator[Column]:
    cells = list(map(decoded, column.cells))
    if not any(isinstance(cell, dict | list | np.ndarray) for cell in cells):
        yield column
        return
    inner: dict[Keys, list[Any]] = {}
    for row, cell in enumerate(cells):
        for keys, value in leaves(cell):
            if keys not in inner and len(inner) < MAX_INNER_COLUMNS:
                inner[keys] = [None] * len(cells)
            if keys in inner:
                inner[keys][row] = value
    for keys, values in inner.items():
        found = Column(".".join([column.name, *keys]), column.at, keys, values)
        is_reply = "0" in keys and not hints.REPLIES.isdisjoint([column.name, *keys])
        if (keys or found.filled or len(inner) == 1) and not is_reply:
            yield found
