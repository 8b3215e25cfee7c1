"""Terms that a user has extracted, in the forms that tables hold them in."""

import ast
import re
from contextlib import suppress

import numpy as np
import pandas as pd

from hmg.arrays.lists import STRINGS, flatten, gather, to_arrow
from hmg.cleaning.cells import as_lists

_SEQUENCES = (list, tuple, np.ndarray)
_MARKS = {"hashtags": "#", "mentions": "@"}  # Platforms ignore the case of these.


def holds_terms(column: pd.Series) -> bool:
    """A column called `mentions` may as well hold counts, and one called `entities` a platform's records."""
    cells = pd.Series(map(str, column.dropna().head(100).tolist()), dtype="str")
    return not cells.str.match(r"\[?\{\s*['\"]\w+['\"]:").any() and not cells.str.fullmatch(r"[\d.]*").all()


def as_terms(column: pd.Series) -> pd.Series:
    """Lists of strings, from lists or text. A (name, type) pair stands for its name."""
    cells = column
    if column.dtype != pd.ArrowDtype(STRINGS):
        cells = pd.Series(
            [_names(cell, column.name) for cell in column.tolist()], name=column.name, dtype=object
        )
    rows, values = flatten(as_lists(cells, "the posts"))
    terms = pd.Series(values, dtype="str")
    if mark := _MARKS.get(column.name):
        terms = terms.str.removeprefix(mark).str.lower()
    return pd.Series(gather(rows, to_arrow(terms), len(column)), column.index)


def _names(cell: object, column: str) -> object:
    if isinstance(cell, str) and re.match(r"\s*\[(.*,)?\s*[(\[]['\"]", cell):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):  # `as_lists` names the row.
            cell = ast.literal_eval(cell.strip())
    elif isinstance(cell, str) and column in ("words", *_MARKS) and not cell.lstrip().startswith(("[", "{")):
        cell = re.split(r"[,|;\s]+", cell)
    if isinstance(cell, _SEQUENCES):
        return [item[0] if isinstance(item, _SEQUENCES) and len(item) else item for item in cell]
    return cell
