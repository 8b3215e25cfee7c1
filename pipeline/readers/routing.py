"""Hand each file behind a path to the reader of its kind."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hmg.errors import InputError, quoted
from hmg.pipeline.readers.collecting import Table
from hmg.pipeline.readers.delimited import read_delimited
from hmg.pipeline.readers.json_values import json_values, read_json
from hmg.pipeline.readers.npy import read_array
from hmg.pipeline.readers.opening import DAMAGE, Opened, files_in, open_all, shown
from hmg.pipeline.readers.parquet import read_parquet, read_parts
from hmg.pipeline.readers.read_log import ReadLog, ReadOptions
from hmg.pipeline.readers.workbooks import read_workbook
from hmg.pipeline.readers.xml_records import read_xml

_READERS = {
    "delimited": read_delimited,
    "json": read_json,
    "parquet": read_parquet,
    "workbook": read_workbook,
    "xml": read_xml,
    "array": read_array,
}
# academictwitteR saves the `data` and the `includes` of each page of tweets in two files.
_HALF_PAGE = re.compile(r"(?:.*/)?(data|users)_(\d+\.json)")


def files_of(path: Path, options: ReadOptions) -> Iterator[tuple[ReadLog, list[Table]]]:
    def log_of(name: str) -> ReadLog:
        return ReadLog(name, options, short_name=name.removeprefix(f"{path.parent}/".replace("//", "/")))

    account = log_of(shown(path))
    try:
        is_folder = str(path) != "-" and path.is_dir()
        files = files_in(path) if is_folder else [path]
        if is_folder and all(file.suffix in (".parquet", ".pq") for file in files):
            yield account, list(read_parts(path, files, account))
            return
        for file in files:
            account = log_of(shown(file))
            for opened in open_all(file):
                account = log_of(opened.name)
                half = _HALF_PAGE.fullmatch(opened.name)
                if half and half[1] == "data":
                    account.includes = _includes(opened, f"users_{half[2]}", options)
                elif half and _includes(opened, f"users_{half[2]}", options) is not None:
                    continue
                yield account, list(_READERS[opened.kind](opened.stream, account))
    except DAMAGE as error:
        raise InputError(
            f"Cannot read {account.name}: {quoted(error, 300)}. "
            "Check that it is complete and is what its name says."
        ) from None


def _includes(opened: Opened, name: str, options: ReadOptions) -> dict[str, Any] | None:
    with suppress(FileNotFoundError, KeyError), opened.beside(name) as stream:
        _, value = next(json_values(stream, ReadLog(name, options)), (0, None))
        return value if isinstance(value, dict) and "users" in value else None
    return None
