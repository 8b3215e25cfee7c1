"""Columns that hold a list of strings per post, kept in Arrow so that a million posts stay cheap."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.errors import InputError

STRINGS = pa.list_(pa.string())


def to_arrow(column: pd.Series) -> pa.Array:
    values = pa.array(column, from_pandas=True)
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def flatten(column: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Return the row number and the string value of every item, leaving out null and empty ones."""
    try:
        lists = to_arrow(column)
        if pa.types.is_null(lists.type):
            lists = lists.cast(STRINGS)
        rows, values = pc.list_parent_indices(lists), pc.list_flatten(lists).cast(pa.string())
    except (pa.ArrowException, TypeError) as error:
        raise InputError(
            f"Column {column.name!r} must hold a list of strings or integers for each post, "
            "such as ['ferry', 'strike']."
        ) from error
    keep = pc.binary_length(values).to_numpy(zero_copy_only=False) > 0
    return (rows.to_numpy().copy(), values) if keep.all() else (rows.to_numpy()[keep], values.filter(keep))


def gather(rows: np.ndarray, values: pa.Array, length: int) -> pd.arrays.ArrowExtensionArray:
    """Undo `flatten`: `length` lists, each with its values in the order given."""
    return lists_by_row(rows, values.take(np.argsort(rows, kind="stable")).cast(pa.string()), length)


def lists_by_row(
    rows: np.ndarray, values: np.ndarray | pa.Array, length: int
) -> pd.arrays.ArrowExtensionArray:
    """`length` lists, from values of any type that are in order of row."""
    offsets = np.append(0, np.bincount(rows, minlength=length).cumsum()).astype(np.int32)
    return pd.arrays.ArrowExtensionArray(pa.ListArray.from_arrays(offsets, values))


def split_on_space(texts: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Return the row number and the value of every run of characters between spaces."""
    return flatten(pd.Series(pd.arrays.ArrowExtensionArray(pc.utf8_split_whitespace(pa.array(texts)))))


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Whether each text holds an RE2 `pattern`."""
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def joined(lists: pd.Series, separator: str = "\x1f") -> pd.Series:
    """Each list of strings as one string."""
    return pd.Series(pc.binary_join(to_arrow(lists), separator).fill_null(""), lists.index, "str")


def vectors_of(column: pd.Series) -> np.ndarray:
    """Stack a column of equally long lists of numbers into a (posts, width) array."""
    problem = f"Column {column.name!r} must hold the same number of finite values for every post."
    try:
        lists = to_arrow(column)
        lengths = np.unique(lists.value_lengths().to_numpy())
        vectors = np.array(lists.flatten().to_numpy(), np.float32).reshape(len(column), lengths[0])
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(problem) from error
    if len(lengths) > 1 or not np.isfinite(vectors).all():
        raise InputError(problem)
    return vectors
