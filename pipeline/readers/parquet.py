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

from hmg.cleaning.profiles import SAMPLE_ROWS
from hmg.pipeline.readers.collecting import BATCH_RECORDS, Table, from_records, useful_columns, with_positions
from hmg.pipeline.readers.opening import seekable
from hmg.pipeline.readers.platforms import shape_of
from hmg.pipeline.readers.read_log import ReadLog


def read_parquet(stream: IO[bytes], account: ReadLog) -> Iterator[Table]:
    with seekable(stream) as file:
        # Arrow's threads can outlive a Python file object and hang the exit, so none is used.
        parquet = pq.ParquetFile(file, pre_buffer=False)
        batches = partial(parquet.iter_batches, use_threads=False)
        yield from _tables(parquet.schema_arrow, batches, _instants(parquet.schema), account)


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
    instants = set().union(*(_instants(part.metadata.schema) for part in dataset.get_fragments()))
    return _tables(schema, load(schema=schema).to_batches, instants, account)


def _instants(schema: pq.ParquetSchema) -> set[str]:
    """The columns of Spark's INT96 times, which are in UTC although they name no zone."""
    return {column.path for column in schema if column.physical_type == "INT96"}


def _tables(
    schema: pa.Schema, batches: Callable[..., Iterator[pa.RecordBatch]], instants: set[str], account: ReadLog
) -> Iterator[Table]:
    account.unit = "Row"
    first = next((batch for batch in batches(batch_size=SAMPLE_ROWS) if len(batch)), None)
    if first is not None and shape_of(_outline(first)):
        records = chain.from_iterable(batch.to_pylist() for batch in batches(batch_size=1000))
        yield from from_records(enumerate(records, 1), account)
        return
    sample = flat_frame(schema.empty_table() if first is None else pa.Table.from_batches([first]))
    names = with_positions(list(sample.columns), account.options)
    useful = {column.at for column in useful_columns(sample.set_axis(names, axis=1), account.options)}
    kept = [at for at, name in enumerate(names) if at in useful or account.options.wants(name)] or [0]
    inner = list(sample.columns[kept])
    outer = [name for name in schema.names if any(f"{each}.".startswith(f"{name}.") for each in inner)]
    parts = [
        _flat(pa.Table.from_batches([part])).select(inner)
        for part in batches(batch_size=BATCH_RECORDS, columns=outer)
    ]
    frame = flat_frame(pa.concat_tables(parts)) if parts else sample[inner]
    frame = frame.assign(
        **{name: frame[name].dt.tz_localize("UTC") for name in instants & set(inner) if not frame[name].dt.tz}
    )
    account.posts += len(frame)
    frame = frame.set_axis([names[at] for at in kept], axis=1)
    yield Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), names)


def flat_frame(table: pa.Table) -> pd.DataFrame:
    """The parts of nested columns get dotted names, and no integer becomes a float."""
    return _flat(table).to_pandas(ignore_metadata=True, types_mapper=_exact_dtype)


def _flat(table: pa.Table) -> pa.Table:
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _outline(batch: pa.RecordBatch) -> dict[str, Any]:
    """The first row, as far as its shape goes. Python has no value for some times that Arrow has."""
    return {
        field.name: batch[at][0].as_py() if pa.types.is_nested(field.type) else ""
        for at, field in enumerate(batch.schema)
    }


def _exact_dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    """By default, pandas turns integers into floats when one is null."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or pa.types.is_nested(kind) else None
