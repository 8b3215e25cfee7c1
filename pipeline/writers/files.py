"""Paths that users give, and single files that are replaced whole or not at all."""

import os
from contextlib import suppress
from pathlib import Path

import pandas as pd

from hmg.errors import InputError, StoreError
from hmg.store import write_file

Location = str | os.PathLike[str]


def refuse_existing(file: Path, *, overwrite: bool) -> None:
    if os.path.isdir(file):
        raise InputError(f"{file} is a folder. Give the name of a file.")
    if os.path.exists(file) and not overwrite:
        raise StoreError(f"{file} already exists. Choose another name, or pass --overwrite.")


def replace_file(file: Path, data: pd.DataFrame | bytes) -> None:
    """Write aside and rename, so that `file` is never half written."""
    draft = file.with_name(f".{file.name}.draft")
    try:
        write_file(draft, data)
        draft.replace(file)
    except OSError as error:
        raise StoreError(
            f"Cannot write {file}: {error.strerror or error}. Fix that and run the command again."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()
