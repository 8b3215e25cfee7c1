"""Remove posts from every file of a run, and keep them from coming back."""

import logging
import math
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from hmg.blocks import hours_of
from hmg.cleaning.deletions import NAMING_COLUMNS, Deletions
from hmg.errors import InputError, quoted
from hmg.pipeline.changing import changing
from hmg.pipeline.periods import Moment, Period
from hmg.pipeline.readers.read_log import REJECTS_NAME
from hmg.pipeline.storage.post_keys import account_keys, id_keys
from hmg.pipeline.storage.run import Run
from hmg.pipeline.streaming.removing import Leaving, chosen_posts, keep_out, take_out
from hmg.pipeline.streaming.rewriting import RunWriter
from hmg.pipeline.writers.files import Location

Names = str | int | Iterable[str | int]
_log = logging.getLogger("hmg")


def forget(run: Run | Location, *, ids: Names = (), authors: Names = (), before: Moment = None) -> int:
    """Remove, in one commit, the posts that have one of `ids` or `authors` or are dated `before` a time.

    Returns how many there were. Later inputs cannot add them again, nor any other post that these name.
    `before` is a time, or a length before the newest post such as "30d".
    """
    path, ids, authors = run.path if isinstance(run, Run) else Path(run), _names(ids), _names(authors)
    if not ids and not authors and before is None:
        raise InputError("Say which posts to forget, with --id, --author or --before.")
    with changing(path) as writer:
        cutoff, manifest = _cutoff(path, before), writer.manifest
        if math.isfinite(cutoff):  # A mistyped year must not keep out all posts to come.
            barred = min(cutoff, max(each.end_hours or 0 for each in manifest.regular()))
            manifest.forgotten_before_hours = max(barred, manifest.forgotten_before_hours or barred)
        keys = id_keys(ids), account_keys(authors)
        parts = writer.index.parts(*keys)
        parts |= {
            each.part
            for each in manifest.blocks
            if each.start_hours is not None and each.start_hours < cutoff
        }

        def is_named(posts: pd.DataFrame) -> pd.Series:
            chosen = Deletions(ids).covers(posts) | (hours_of(posts) < cutoff)
            for column in (posts.author, posts.platform_author) if authors else ():
                chosen |= _plain(column).isin(_plain(pd.Series(sorted(authors))))
            return chosen

        found = dict(chosen_posts(writer, parts, [*NAMING_COLUMNS, "created_at"], is_named))
        for key, posts in found.items():
            take_out(writer, manifest.blocks[manifest.place_of(key)], Leaving(forgotten=set(posts.id)))
        unknown = ids.difference(*(posts.id for posts in found.values()))
        # A known id is kept out with its text or time, since the next export may number its rows alike.
        keep_out(writer, id_keys(unknown))
        keep_out(writer, keys[1])
        _drop_old_rejects(writer)
    if unknown:
        _log.warning(f"{len(unknown):,} id(s) are not in the run, such as {quoted(min(unknown))}.")
    return sum(map(len, found.values()))


def _names(given: Names) -> set[str]:
    return {str(name).strip() for name in ([given] if isinstance(given, str | int) else given)} - {""}


def _plain(accounts: pd.Series) -> pd.Series:
    return accounts.str.removeprefix("@").str.lower()


def _cutoff(path: Path, before: Moment) -> float:
    """In hours since 1970."""
    run = Run(path)
    if before is None or not run.manifest.regular():
        return -math.inf
    try:
        moment = Period.of(run, None, before).until
    except InputError as error:
        raise InputError(str(error).replace("--until", "--before")) from None
    return float(hours_of(pd.DataFrame({"created_at": [moment]})).iloc[0])


def _drop_old_rejects(run: RunWriter) -> None:
    """Release 0.1.0 kept the rejected records whole, and there is no telling whose they are."""
    for file in run.path.iterdir():
        if REJECTS_NAME.search(file.name) and b"record" in file.read_bytes().partition(b"\n")[0]:
            run.store.drop(file.name)
