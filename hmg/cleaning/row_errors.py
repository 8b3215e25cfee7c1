"""Cells that stand for nothing, and the error for cells that cannot be used."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from hmg.errors import InputError, quoted

SHEET_ERRORS = ("#N/A", "#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!")
# How R, SQL and spreadsheets write a missing time or number. In free text these are words.
MISSING_MARKS = ("", "na", "n/a", "nan", "nat", "null", "none", "\\n", "-", *map(str.lower, SHEET_ERRORS))


class RowError(InputError):
    """Some values cannot be used. Unless the doubt is about the `whole_column`, the other rows can."""

    def __init__(self, values: pd.Series, problem: str, source: str, whole_column: bool) -> None:
        self.values, self.problem, self.source, self.whole_column = values, problem, source, whole_column

    def reason(self, value: object) -> str:
        return f"{self.values.name} {quoted(value)} {self.problem}"

    def at(self, place: str) -> str:
        more = f" (the first of {len(self.values):,} such rows)" if len(self.values) > 1 else ""
        return f"{place} of {self.source}{more}: {self.reason(self.values.iloc[0])}"

    def __str__(self) -> str:
        return self.at(f"Row {self.values.index[0] + 1}")


def refuse_rows(
    bad: Any, values: pd.Series, problem: str, source: str, *, whole_column: bool = False
) -> None:
    """Raise for the rows where `bad` holds. The index of `values` counts rows from zero."""
    found = values[np.asarray(bad, dtype=bool)]
    if len(found):
        raise RowError(found, problem, source, whole_column)


def drop_values(bad: Any, values: pd.Series, problem: str, source: str) -> None:
    """Say that the values where `bad` holds are left out, though their posts are kept."""
    found = values[np.asarray(bad, dtype=bool)]
    if len(found):
        logging.getLogger("hmg").warning(
            f"Left out {len(found):,} value(s) of {values.name} in {source}, and kept their posts: "
            f"{quoted(found.iloc[0])} {problem}"
        )
