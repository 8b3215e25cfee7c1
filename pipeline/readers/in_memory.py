"""Posts that a program hands over: texts, records, or a table of pandas, Polars or Arrow."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from hmg.errors import InputError, quoted
from hmg.pipeline.readers.opening import kind_by_name
from hmg.pipeline.readers.parquet import flat_frame

_JUDGED_ITEMS = 100


def understood(inputs: Any) -> tuple[list[Path], pd.DataFrame | list[dict[str, Any]] | None]:
    """The paths that `inputs` name, or else the table or the records that they are."""
    if isinstance(inputs, pd.DataFrame):
        return [], inputs
    if isinstance(inputs, str | os.PathLike):
        return [Path(inputs)], None
    if hasattr(inputs, "__arrow_c_stream__") and hasattr(inputs, "schema"):
        return [], flat_frame(pa.table(inputs))
    if isinstance(inputs, Mapping | bytes) or not isinstance(inputs, Iterable):
        raise InputError(f"Posts must be paths, texts, records or a table, not {type(inputs).__name__}.")
    items = inputs.to_pylist() if isinstance(inputs, pa.Array | pa.ChunkedArray) else list(inputs)
    if _are_paths(items):
        return list(map(Path, items)), None
    if any(isinstance(item, Mapping) for item in items):
        return [], [dict(item) if isinstance(item, Mapping) else item for item in items]
    texts = pd.Series(items, inputs.index if isinstance(inputs, pd.Series) else None, object)
    if odd := [item for item in texts.dropna().tolist() if not isinstance(item, str | int | float)]:
        raise InputError(f"{quoted(odd[0])} is neither a text, a record like {{'text': '...'}} nor a path.")
    return [], texts.to_frame("text")


def _are_paths(items: list[Any]) -> bool:
    """A mistyped name among files is still a path, and a post that reads "." among texts is none."""
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return False
    judged = items[:_JUDGED_ITEMS]
    return 2 * sum(map(_is_path, judged)) >= len(judged)


def _is_path(item: str | os.PathLike[str]) -> bool:
    if not isinstance(item, str) or item == "-" or os.path.isfile(item):
        return True
    is_folder = bool(item.strip("./")) and os.path.isdir(item)
    return is_folder or (
        not re.search(r"\s|://", item) and "." in item[1:] and bool(kind_by_name(Path(item)))
    )
