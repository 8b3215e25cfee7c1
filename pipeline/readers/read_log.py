"""What became of every record, and the file of those that were rejected."""

import io
import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from hmg.cleaning.columns import FIELD_OF, check_fields, header_key
from hmg.cleaning.states import mark_of
from hmg.errors import InputError, StoreError, quoted
from hmg.pipeline.readers.platforms.post import Notice
from hmg.pipeline.writers.sheets import csv_text
from hmg.store import write_file

MAX_RECORD_CHARACTERS = 64_000_000
HOPELESS_REJECTS = 10_000
REJECTS_NAME = re.compile(r"rejected-[0-9a-f]{8}\.csv$")
IN_MEMORY = "the posts"  # In place of a file's name.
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
    keep: Sequence[str] = ()  # Further columns of plain tables, which pass as they are.

    def __post_init__(self) -> None:
        check_fields(self.columns)
        object.__setattr__(self, "columns", {field: str(name) for field, name in self.columns.items()})
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError, ValueError:
            raise InputError(f"Unknown encoding {quoted(self.encoding)}. Try cp1252 or utf-16.") from None

    @cached_property
    def fields(self) -> dict[str, str]:
        """The field that each usable column can fill, by its `header_key`."""
        return FIELD_OF | {header_key(name): field for field, name in self.columns.items() if name}

    def wants(self, name: str) -> bool:
        return (
            self.all_columns
            or name in self.keep
            or header_key(name) in self.fields
            or bool(mark_of(str(name)))
        )


class Place(NamedTuple):
    """Where a table is."""

    file: str
    sheet: int


class Reject(NamedTuple):
    """All that is saved of a record, which may be private or hold anything in its other columns."""

    file: str  # Without the folders above the input.
    line: int
    reason: str


@dataclass
class ReadLog:
    """Of one file."""

    name: str
    options: ReadOptions
    unit: str = "Line"
    posts: int = 0
    others: int = 0  # Records that are not posts.
    short_name: str = ""
    is_strict: bool = False  # Whether a record that cannot be read is an error.
    rejects: list[Reject] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    includes: dict[str, Any] | None = None  # The users and tweets that another file holds for its tweets.
    _first: tuple[int, str] | None = None  # The first reject, with its value.

    def reject(self, line: int, reason: str, value: object = None, field: object = None) -> None:
        """`reason` follows the `field` and its `value`. Only the message on the terminal shows the value."""
        self.rejects.append(
            Reject(self.short_name or self.name, line, f"{field} {reason}" if field else reason)
        )
        if self._first is None or line < self._first[0]:
            parts = [field, None if value is None else quoted(value), reason]
            self._first = line, " ".join(map(str, filter(None, parts)))
        if self.is_strict:
            raise InputError(self.first_reject())
        if len(self.rejects) > HOPELESS_REJECTS + 10 * (self.posts + self.others):
            self.refuse_if_broken()

    def set_aside(self, count: int) -> None:
        """Note that `count` records which were taken for posts are none."""
        self.posts, self.others = self.posts - count, self.others + count

    def first_reject(self) -> str:
        line, reason = self._first or (0, "")
        return f"{self.unit} {line} of {self.name}: {reason}"

    def refuse_if_broken(self) -> None:
        count, fine = len(self.rejects), self.posts + self.others
        if count > fine:
            raise InputError(f"{count:,} of {count + fine:,} record(s) cannot be read. {self.first_reject()}")

    def too_long(self, line: int) -> InputError:
        return InputError(
            f"{self.unit} {line} of {self.name} starts a record of over "
            f"{MAX_RECORD_CHARACTERS:,} characters. Write one post per line."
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
