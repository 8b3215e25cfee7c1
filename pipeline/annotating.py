"""Write the user's own table back, with each row's event, development and name."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from hmg.cleaning.columns import header_key
from hmg.errors import InputError, StoreError
from hmg.pipeline.presentation.result import Detection
from hmg.pipeline.readers.own_rows import numbered_rows, of_records, own_rows
from hmg.pipeline.readers.read_log import IN_MEMORY, Place, ReadOptions, log
from hmg.pipeline.readers.workbooks import MAX_ROWS
from hmg.pipeline.sources import Source
from hmg.pipeline.writers.files import Location, refuse_existing, replace_file
from hmg.pipeline.writers.own_tables import csv_bytes, workbook_bytes

ADDED = ("event", "development", "name")
_WRITERS = {".csv": csv_bytes, ".xlsx": workbook_bytes}


class Annotation:
    """Make it before `source` is read, so that what cannot be written is refused before any work."""

    def __init__(self, source: Source, file: Location) -> None:
        self.source, self.file = source, Path(file)
        if self.file.suffix.lower() not in _WRITERS:
            raise InputError(f"Cannot tell how to write {file}. End its name in .csv or .xlsx.")
        if source.corpus or any(str(path) == "-" or path.is_fifo() for path in source.paths):
            raise InputError("--annotate reads the input twice, so it needs files, not a corpus or a pipe.")
        if any(self.file.resolve().is_relative_to(path.resolve()) for path in source.paths):
            raise InputError(f"{file} is an input, or would become one. Give --annotate another place.")
        self.table = _joined(_tables(source))
        if self.file.suffix.lower() == ".xlsx" and len(self.table) >= MAX_ROWS:
            raise InputError(f"A workbook cannot hold {len(self.table):,} rows. End the name {file} in .csv.")
        self.added = list(ADDED)
        while not set(map(header_key, self.table.columns)).isdisjoint(map(header_key, self.added)):
            self.added = [f"hmg_{name}" for name in self.added]
        self._refuse_other_file()
        source.by_row = True

    def _refuse_other_file(self) -> None:
        """An earlier annotation of such a table is replaced, unless the user has added columns to it."""
        refuse_existing(self.file, overwrite=True)
        if self.file.exists():
            headers = [list(table) for _, table in own_rows(self.file, ReadOptions(errors="replace"))]
            width = len(self.table.columns)
            if [header[width:] for header in headers] != [self.added]:
                raise StoreError(f"{self.file} already exists. Give --annotate another name, or remove it.")

    def write(self, result: Detection) -> Detection:
        """Returns `result` as it would be without an annotation."""
        source = self.source
        ids = source.reader.ids
        found = result.assignments
        if source.data is not None:
            found = found.iloc[ids.index.get_level_values("line") - 1].set_axis(ids.index)
        found = found[~found.index.duplicated()].reindex(self.table.index)
        names = found.event.map(result.events.set_index("event")["name"])
        added = pd.concat([found.event, found.development, names], axis=1).set_axis(self.added, axis=1)
        table = self.table
        if (is_aside := table.index.isin(ids.index[ids.isna()])).any():
            table = table[~is_aside].astype(object).reindex(table.index)
            log.info(f"{is_aside.sum():,} row(s) of {self.file} are blank, as they are private or deleted.")
        replace_file(self.file, _WRITERS[self.file.suffix.lower()](pd.concat([table, added], axis=1)))
        log.info("The annotated table is in %s.", self.file)
        return result if source.data is not None else replace(result, rows=None)


def _tables(source: Source) -> dict[Place, pd.DataFrame]:
    data, options = source.data, replace(source.reader.options, all_columns=True)
    if data is None:
        return {place: table for path in source.paths for place, table in own_rows(path, options)}
    if isinstance(data, list):
        return {Place(IN_MEMORY, 0): of_records(enumerate(data, 1), IN_MEMORY)}
    return {Place(IN_MEMORY, 0): numbered_rows(data.reset_index() if any(data.index.names) else data)}


def _joined(tables: dict[Place, pd.DataFrame]) -> pd.DataFrame:
    """Indexed by file, sheet and line. A name may stand twice in a header."""

    def counted(table: pd.DataFrame) -> pd.DataFrame:
        names = pd.Series(list(map(str, table.columns)), dtype=object)
        return table.set_axis(pd.MultiIndex.from_arrays([names, names.groupby(names).cumcount()]), axis=1)

    if len(tables) > 1:  # Or a column that one table lacks would turn another's long ids into floats.
        tables = {place: table.astype(object) for place, table in tables.items()}
    table = pd.concat(
        {tuple(place): counted(each) for place, each in tables.items()} or {("", 0): counted(pd.DataFrame())}
    )
    return table.droplevel(1, axis=1)
