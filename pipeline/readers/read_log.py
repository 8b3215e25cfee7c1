"""What became of every record, and the file of those that were rejected."""

import io
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hmg.cleaning.columns import FIELD_OF, check_fields, header_key
from hmg.errors import InputError, StoreError, quoted
from hmg.pipeline.writers.sheets import csv_text
from hmg.store import write_file

MAX_RECORD_CHARACTERS = 64_000_000
SAVED_CHARACTERS = 10_000
HOPELESS_REJECTS = 10_000
REJECTS_NAME = re.compile(r"rejected-[0-9a-f]{8}\.csv$")
log = logging.getLogger("hmg")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read one call's files. Unlike settings, these are not stored."""

    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    errors: str = "strict"  # As for `open`.
    date_order: str | None = None
    all_columns: bool = False
    include_private: bool = False

    def __post_init__(self) -> None:
        check_fields(self.columns)
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(f"Unknown encoding {quoted(self.encoding)}. Try cp1252 or utf-16.") from None

    @cached_property
    def fields(self) -> dict[str, str]:
        """The field that each usable column can fill, by its `header_key`."""
        return FIELD_OF | {header_key(name): field for field, name in self.columns.items() if name}

    def wants(self, name: object) -> bool:
        return self.all_columns or header_key(name) in self.fields


class Reject(NamedTuple):
    file: str
    line: int
    reason: str
    record: str


@dataclass
class ReadLog:
    """Of one file."""

    name: str
    options: ReadOptions
    unit: str = "Line"
    posts: int = 0
    others: int = 0  # Records that are not posts.
    rejects: list[Reject] = field(default_factory=list)

    def reject(self, line: int, reason: str, record: str = "") -> None:
        self.rejects.append(Reject(self.name, line, reason, record[:SAVED_CHARACTERS].rstrip("\r\n")))
        if len(self.rejects) > HOPELESS_REJECTS + 10 * (self.posts + self.others):
            self.refuse_if_broken()

    def set_aside(self, count: int) -> None:
        """Note that `count` records which were taken for posts are none."""
        self.posts, self.others = self.posts - count, self.others + count

    def first_reject(self) -> str:
        first = min(self.rejects)
        return f"{self.unit} {first.line} of {self.name}: {first.reason}"

    def refuse_if_broken(self) -> None:
        count, fine = len(self.rejects), self.posts + self.others
        if count > fine:
            raise InputError(f"{count:,} of {count + fine:,} record(s) cannot be read. {self.first_reject()}")

    def too_long(self, line: int) -> InputError:
        return InputError(
            f"Line {line} of {self.name} starts a record of over {MAX_RECORD_CHARACTERS:,} characters. "
            "Write one post per line."
        )


def save_rejects(rejects: list[Reject], folder: Path, prefix: str = "") -> None:
    """The name comes from the content, so a rerun adds no file and an append replaces none."""
    if not rejects:
        return
    rows = [[_encodable(cell) if isinstance(cell, str) else cell for cell in row] for row in sorted(rejects)]
    content = csv_text(pd.DataFrame(rows, columns=Reject._fields)).encode("utf-8-sig")
    path = folder / f"{prefix}rejected-{blake2b(content, digest_size=4).hexdigest()}.csv"
    try:
        write_file(path, content)
    except OSError as error:
        raise StoreError(
            f"Cannot save the rejected records in {path}: {error.strerror}. The rest is done."
        ) from error
    log.warning("The rejected records are in %s.", path)


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
