"""Turn the columns of any table into strings, numbers and lists, without changing a value."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import STRINGS, flatten, gather
from hmg.cleaning.row_errors import MISSING_MARKS, drop_values, refuse_rows
from hmg.errors import InputError, quoted

TAGS_DTYPE = pd.ArrowDtype(STRINGS)
_NESTED = (dict, list, tuple, set, np.ndarray)
_QUOTED = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""


def as_strings(values: pd.Series, *, source: str = "the posts") -> pd.Series:
    """Ids or labels as trimmed strings, under the same index. Blanks are NA; 3, 3.0 and "3.0" are "3"."""
    column = values.reset_index(drop=True).rename(values.name or "value")
    text, rounded = exact_strings(column, source)
    problem = (
        "was turned into a floating-point number, which loses digits. Spreadsheets and pandas do this "
        "to long ids. Export the column again from the original, as text."
    )
    refuse_rows(rounded, column, problem, source, whole_column=True)
    return text.set_axis(values.index).rename(values.name)


def exact_strings(values: pd.Series, source: str) -> tuple[pd.Series, pd.Series]:
    """The strings of `as_strings`, NA where a value has lost digits; and where that is."""
    text = as_text(values, source)
    if pd.api.types.is_integer_dtype(values):
        return text, pd.Series(False, index=values.index)
    text = unguarded(text.str.strip())
    rounded = text.str.fullmatch(r"-?(\d[.,]\d+[eE]\+?0?\d\d|\d[eE]\+0?\d\d|\d{17,}[.,]0+|9\d{15}[.,]0+)")
    if pd.api.types.is_float_dtype(values) and values.dtype.itemsize < 8:
        rounded |= values.astype("float64").abs() >= 2**24
    if text.str.contains(r"\.0+$|−").any():
        text = text.str.replace("\u2212", "-").str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    return text.mask(rounded | (text == "")), rounded


def narrow(text: pd.Series) -> pd.Series:
    """With plain digits, signs and spaces in place of full-width and no-break ones."""
    return text if text.str.isascii().all() else text.str.normalize("NFKC")


def unguarded(text: pd.Series) -> pd.Series:
    """Values without the quotes, or the `="..."` or `'`, that keep a spreadsheet from changing them."""
    if not text.str.match("[=\"']").any():
        return text
    return text.str.replace(r"""^=?"([^"]*)"$|^'([^']*)'$|^'(-?\d[^']*)$""", r"\1\2\3", regex=True)


def as_blocks(values: pd.Series, *, source: str = "the posts") -> pd.Series:
    """Block keys under a fresh index: int64 if all are whole numbers, otherwise strings."""
    keys = as_strings(values, source=source).reset_index(drop=True)
    refuse_rows(keys.isna(), keys.fillna(""), "is blank. Give every post one, or remove the column.", source)
    return keys.astype("int64") if keys.str.fullmatch(r"-?[0-9]{1,18}").all() else keys


def as_text(values: pd.Series, source: str) -> pd.Series:
    if values.dtype.kind in "iu":
        return pd.Series(pa.array(values).cast(pa.string()), dtype="str", name=values.name)
    if values.dtype.kind in "OSV" and not isinstance(values.dtype, pd.StringDtype):
        values = values.astype(object)
        if pd.api.types.infer_dtype(values) not in ("string", "integer", "empty"):
            nested = [isinstance(value, _NESTED) for value in values]
            problem = f"is nested data. Name the part to use, like --column {values.name}=COLUMN.KEY."
            refuse_rows(nested, values, problem, source)
    return spelled(values)


def spelled(values: pd.Series) -> pd.Series:
    """Any values as strings."""
    try:
        return values.astype("str")
    except UnicodeError:  # Platforms that cut a text short can leave half an emoji.
        return values.map(_mend, na_action="ignore").astype("str")


def plain_values(values: pd.Series, source: str) -> pd.Series:
    """`values`, less any nested ones, for a field that a post can do without."""
    if values.dtype.kind not in "OV" or isinstance(values.dtype, pd.StringDtype):
        return values
    values = values.astype(object)
    nested = np.array([isinstance(value, _NESTED) for value in values], dtype=bool)
    drop_values(nested, values, "is nested data.", source)
    return values.mask(nested)


def as_names(values: pd.Series) -> pd.Series:
    """Strings that are only shown, so that anything else is dropped and not refused."""
    if not isinstance(values.dtype, pd.StringDtype):
        values = values.astype(object).map(lambda value: _mend(value) if isinstance(value, str) else None)
    text = values.astype("str").str.strip()
    return text.mask(text == "")


def _mend(value: object) -> str:
    if isinstance(value, bytes):
        raise InputError(f"The value {quoted(value)} is not UTF-8 text. Decode its column first.")
    return re.sub("[\ud800-\udfff]", "\ufffd", str(value))


def as_degrees(values: pd.Series, limit: int, source: str) -> pd.Series:
    if values.dtype.kind in "iuf":
        degrees = values.astype("float64")
    else:
        text = as_text(plain_values(values, source), source)
        text = narrow(text).str.strip().str.replace(",", ".").str.replace("\u2212", "-")
        text = text.mask(text.str.lower().isin(MISSING_MARKS))
        is_number = text.str.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
        drop_values(text.notna() & ~is_number, values, "is not a number. Use degrees, like -12.5.", source)
        degrees = text.where(is_number).astype("float64")
    problem = f"is outside -{limit} to {limit}. Use degrees, and check that lat and lon are not swapped."
    drop_values(degrees.abs() > limit, values, problem, source)
    return degrees.mask(degrees.abs() > limit)


def as_counts(values: pd.Series) -> pd.Series:
    """Whole numbers from zero up, like 1200, "1,200" or "1.2K". Anything else is unknown."""
    if values.dtype.kind in "iuf":
        counts = values.astype("float64")
    else:
        codes, distinct = spelled(values).factorize(use_na_sentinel=False)
        text = narrow(pd.Series(distinct)).str.strip().str.lower()
        text = text.mask(
            text.str.fullmatch(r"[0-9]{1,3}([,. ][0-9]{3})+"), text.str.replace("[,. ]", "", regex=True)
        )
        text = text.where(text.str.fullmatch(r"[0-9]+(\.[0-9]+)?[km]?"))
        counts = (
            text.str.replace("k", "e3").str.replace("m", "e6").astype("float64")[codes].set_axis(values.index)
        )
    return counts.where(counts.between(0, 2**53)).round().astype("Int64")


def as_languages(values: pd.Series, source: str) -> pd.Series:
    rows, distinct = as_text(plain_values(values, source), source).factorize(use_na_sentinel=False)
    codes = pd.Series(distinct, dtype="str").str.strip().str.lower().str.replace(r"[-_].*", "", regex=True)
    undetermined = codes.str.fullmatch("und|zxx|mul|mis|art|nan?|q[a-t][a-z]")
    return codes.where(codes.str.fullmatch("[a-z]{2,3}") & ~undetermined).take(rows).set_axis(values.index)


def as_lists(values: pd.Series, source: str, *, without: str = "") -> pd.Series:
    """Lists of trimmed words, less those that match the pattern `without`."""
    if values.dtype == TAGS_DTYPE:
        lists = pa.chunked_array(pa.array(values)).combine_chunks()
    else:
        is_text = isinstance(values.dtype, pd.StringDtype)
        codes, cells = (
            values.factorize(use_na_sentinel=False) if is_text else (np.arange(len(values)), values)
        )
        parsed = [_tag_list(cell) for cell in cells.tolist()]
        problem = 'is not a list of words. Write tags like ["ferry", "strike"] or ferry|strike.'
        drop_values(np.array([tags is None for tags in parsed], dtype=bool)[codes], values, problem, source)
        lists = pa.array([tags or [] for tags in parsed], pa.list_(pa.string())).take(codes)
    rows, words = flatten(pd.Series(lists, dtype=TAGS_DTYPE))
    words = pc.utf8_trim_whitespace(words)
    keep = pc.invert(pc.match_substring_regex(words, f"^(|{without})$")).to_numpy(zero_copy_only=False)
    return pd.Series(gather(rows[keep], words.filter(keep), len(values)))


def _tag_list(cell: object) -> list[str] | None:
    """The words of one cell, or None if it holds something else."""
    if isinstance(cell, str):
        cell = cell.strip()
        if not cell.startswith(("[", "{")):
            return re.split(r"[,|;]|\s(?=#)", cell if cell.isascii() else _mend(cell))
        cell = _parse_list(cell)
        if not isinstance(cell, list):
            return None
    if isinstance(cell, dict):
        return None
    items = sorted(cell, key=str) if isinstance(cell, set) else cell
    items = items if isinstance(items, Iterable) and not isinstance(items, bytes) else [items]
    words = []
    for item in items:
        if isinstance(item, str):
            words.append(item if item.isascii() else _mend(item))
        elif isinstance(item, Iterable):
            return None
        elif not pd.isna(item):
            words.append(str(item))
    return words


def _parse_list(cell: str) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    if re.fullmatch(rf"\[\s*(?:{_QUOTED}[,\s]*)*\]", cell):
        with suppress(ValueError, SyntaxError):  # Word by word: Python reads NumPy's ['a' 'b'] as ['ab'].
            return [ast.literal_eval(w) if "\\" in w else w[1:-1] for w in re.findall(_QUOTED, cell)]
    return cell[1:-1].split(",") if re.fullmatch(r"""\[[^][{}'"]*\]""", cell) else None
