"""The files of predictions and embeddings that training writes."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from hmg.blocks import Block, Key
from hmg.errors import InputError, StoreError
from hmg.pipeline.writers.files import replace_file

TRAINED_BLOCKS = "hmg_trained_blocks"  # In a file's pandas attributes.


def check_export(files: Sequence[Path], *, overwrite: bool) -> None:
    """Refuse, before any work is done, to replace a file that is not an earlier export."""
    if len({file.resolve() for file in files}) < len(files):
        raise InputError("Predictions and embeddings need a file each.")
    for file in files:
        if file.suffix != ".parquet" or file.is_dir():
            raise InputError(f"{file} must be the name of a .parquet file.")
        if file.exists() and not overwrite and not _is_export(file):
            raise StoreError(f"{file} holds something else. Choose another name, or pass --overwrite.")


def _is_export(file: Path) -> bool:
    columns = {"id", "block", "event", "score", "development", "embedding"}
    return trained_blocks_of(file) is not None and set(pq.read_schema(file).names) <= columns


def trained_blocks_of(file: Path) -> list[Key] | None:
    """The blocks of an export that its model had been trained on before. None for any other file."""
    with suppress(OSError, KeyError, TypeError, ValueError, pa.ArrowException):
        return list(json.loads(pq.read_schema(file).metadata[b"PANDAS_ATTRS"])[TRAINED_BLOCKS])
    return None


def export(table: pd.DataFrame, file: Path, *, trained_blocks: Sequence[Key]) -> None:
    table.attrs[TRAINED_BLOCKS] = list(trained_blocks)
    replace_file(file, table)


def embeddings_of(block: Block, embeddings: np.ndarray) -> pd.DataFrame:
    column = pa.FixedSizeListArray.from_arrays(embeddings.ravel(), embeddings.shape[1])
    return pd.DataFrame(
        {"id": block.posts.id, "block": block.key, "embedding": pd.arrays.ArrowExtensionArray(column)}
    )
