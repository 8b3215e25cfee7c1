"""Give new posts block keys that fit those of a run."""

import re

import pandas as pd

from hmg.blocks import Key, block_keys, first_number
from hmg.errors import InputError
from hmg.pipeline.storage.manifest import KeyedBy
from hmg.pipeline.streaming.rewriting import RunWriter

_HOW = {"column": "a block column", "time": "times and no block column", "call": "no times"}


def keys_in(run: RunWriter, posts: pd.DataFrame, *, live: bool) -> pd.Series:
    """Posts with neither blocks nor times open a block, or in a `live` stream go on with the last one."""
    manifest = run.manifest
    keyed_by: KeyedBy = "column" if "block" in posts else "time" if posts.created_at.notna().any() else "call"
    if not manifest.blocks:
        manifest.keyed_by, manifest.first_number = keyed_by, first_number(posts, run.settings)
    if keyed_by not in (manifest.keyed_by, "call"):
        raise InputError(
            f"{run.path} was started from posts with {_HOW[str(manifest.keyed_by)]}, and these have "
            f"{_HOW[keyed_by]}. Give them the same columns, or start a new folder."
        )
    if keyed_by == "column" and manifest.blocks:
        if isinstance(manifest.blocks[0].key, str):
            return posts.block.astype("str")
        if posts.block.dtype != "int64":
            raise InputError(f"The blocks of {run.path} are whole numbers, and these are not.")
    if (keys := block_keys(posts, run.settings, manifest.first_number)) is not None:
        return keys
    if not manifest.blocks:
        return pd.Series(0, posts.index)
    last = (manifest.regular() or manifest.blocks)[-1]
    key = last.key if live and last.provisional else _key_after(last.key)
    return pd.Series(key, posts.index)


def _key_after(key: Key) -> Key:
    if isinstance(key, int):
        return key + 1
    stem, _, count = key.rpartition("+") if re.search(r"\+[0-9]+$", key) else (key, "", "0")
    return f"{stem}+{int(count) + 1}"
