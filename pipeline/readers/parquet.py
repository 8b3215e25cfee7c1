"""Parquet files, and folders of their parts."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from hmg.pipeline.readers.collecting import BATCH_RECORDS, Table, from_records
from hmg.pipeline.readers.opening import seekable
from hmg.pipeline.readers.platforms import shape_of
from hmg.pipeline.readers.read_log import ReadLog


def read_parquet(stream: IO[bytes], account: ReadLog) -> Iterator[Table]:
    with seekable(stream) as file:
        # Arrow's threads can outlive a Python file object and hang the exit, so none is used.
        parquet = pq.ParquetFile(file, pre_buffer=False)
        yield from _tables(parquet.schema_arrow, partial(parquet.iter_batches, use_threads=False), account)


def read_parts(folder: Path, files: list[Path], account: ReadLog) -> Iterator[Table]:
    """The parts as one table, with the columns that folders like `block=3` stand for."""
    load = partial(
        ds.dataset,
        list(map(str, files)),
        format="parquet",
        partitioning="hive",
        partition_base_dir=str(folder),
    )
    dataset = load()  # Arrow would keep only the columns of the first part.
    schemas = [dataset.schema, *(part.physical_schema for part in dataset.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    return _tables(schema, load(schema=schema).to_batches, account)


def _tables(
    schema: pa.Schema, batches: Callable[..., Iterator[pa.RecordBatch]], account: ReadLog
) -> Iterator[Table]:
    account.unit = "Row"
    first = next((batch for batch in batches(batch_size=1) if len(batch)), None)
    if first is not None and shape_of(_outline(first)):
        records = chain.from_iterable(batch.to_pylist() for batch in batches(batch_size=1000))
        yield from from_records(enumerate(records, 1), account)
        return
    # A dotted name in --column means a part of a nested column.
    inner = {name.partition(".")[0] for name in account.options.columns.values()}
    names = [name for name in schema.names if account.options.wants(name) or name in inner]
    parts = list(batches(batch_size=BATCH_RECORDS, columns=names or schema.names[:1]))
    table = pa.Table.from_batches(parts) if parts else schema.empty_table()
    flat = table.flatten()
    for name in set(account.options.columns.values()) & set(flat.column_names) - set(table.column_names):
        table = table.append_column(name, flat[name])
    frame = table.to_pandas(ignore_metadata=True, types_mapper=_exact_dtype)
    account.posts += len(frame)
    yield Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), schema.names)


def _outline(batch: pa.RecordBatch) -> dict[str, Any]:
    """The first row, as far as its shape goes. Python has no value for some times that Arrow has."""
    return {
        field.name: batch[at][0].as_py() if pa.types.is_nested(field.type) else ""
        for at, field in enumerate(batch.schema)
    }


def _exact_dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    """By default, pandas turns integers into floats when one is null."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or pa.types.is_nested(kind) else None
