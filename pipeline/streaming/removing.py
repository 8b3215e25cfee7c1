"""Find the stored posts that must go, take them out, and keep them from coming back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hmg.blocks import Key
from hmg.cleaning.deletions import NAMING_COLUMNS, Deletions
from hmg.pipeline.storage.index import FORGOTTEN, SUPERSEDED
from hmg.pipeline.storage.manifest import Entry
from hmg.pipeline.storage.post_keys import PostKeys, account_keys, id_keys
from hmg.pipeline.storage.run import POSTS
from hmg.pipeline.streaming.rewriting import RunWriter
from hmg.store import part_name


@dataclass
class Leaving:
    """The ids of one block's posts that must go."""

    forgotten: set[str] = field(default_factory=set)  # For good.
    hidden: set[str] = field(default_factory=set)  # Until they come again as public posts.
    replaced: set[str] = field(default_factory=set)  # By a later version.


def stored_posts(run: RunWriter, entry: Entry, columns: Iterable[str]) -> pd.DataFrame:
    return run.store.table(part_name(POSTS, entry.part), list(columns))


def chosen_posts(
    run: RunWriter,
    parts: Collection[int],
    columns: Iterable[str],
    choose: Callable[[pd.DataFrame], pd.Series],
) -> Iterator[tuple[Key, pd.DataFrame]]:
    """For each of these `parts` that has any, the posts that `choose` marks by their `columns`."""
    for entry in run.manifest.blocks:
        if entry.part in parts and (chosen := choose(posts := stored_posts(run, entry, columns))).any():
            yield entry.key, posts[chosen]


def deleted_posts(
    run: RunWriter, deletions: Deletions, sparing: Collection[str] = ()
) -> defaultdict[Key, Leaving]:
    """The stored posts that an input's notices cover. Those that have not come yet are kept out too."""
    leaving: defaultdict[Key, Leaving] = defaultdict(Leaving)
    if not deletions:
        return leaving
    lasting = Deletions(
        *(each - deletions.passing for each in (deletions.ids, deletions.given_ids, deletions.accounts))
    )
    parts = run.index.parts(_keys(deletions))
    for key, posts in chosen_posts(
        run, parts, NAMING_COLUMNS, lambda each: deletions.covers(each) & ~each.id.isin(sparing)
    ):
        for_good = lasting.covers(posts)
        leaving[key] = Leaving(forgotten=set(posts.id[for_good]), hidden=set(posts.id[~for_good]))
    keep_out(run, _keys(lasting))
    return leaving


def _keys(deletions: Deletions) -> np.ndarray:
    keys = id_keys(deletions.ids), id_keys(deletions.given_ids, "given id"), account_keys(deletions.accounts)
    return np.concatenate(keys)


def keep_out(run: RunWriter, keys: np.ndarray) -> None:
    run.index.add(keys[~run.index.marked(keys, FORGOTTEN)], FORGOTTEN)


def take_out(run: RunWriter, entry: Entry, leaving: Leaving) -> None:
    removed = run.remove(entry, leaving.forgotten | leaving.hidden | leaving.replaced)
    PostKeys(removed[removed.id.isin(leaving.forgotten)]).forget(run.index)
    run.index.add(PostKeys(removed[removed.id.isin(leaving.replaced)]).versions(), SUPERSEDED)
