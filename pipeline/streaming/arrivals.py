"""Compare an input with what a run holds: which posts are new, known, edited, deleted or forgotten.

Only the blocks that the posts fall in are read, and those that the index points to.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hmg.blocks import Block, Key, hours_of, split_blocks
from hmg.cleaning.columns import COLUMNS
from hmg.cleaning.deletions import Deletions
from hmg.cleaning.ids import is_derived
from hmg.cleaning.repeats import against, plain_ids
from hmg.pipeline.storage.index import SUPERSEDED
from hmg.pipeline.storage.manifest import Entry
from hmg.pipeline.storage.post_keys import PostKeys
from hmg.pipeline.streaming.keying import keys_in
from hmg.pipeline.streaming.matching import same_posts
from hmg.pipeline.streaming.removing import Leaving, deleted_posts, stored_posts
from hmg.pipeline.streaming.rewriting import RunWriter
from hmg.posts import bare

CLOCK_HOURS = 24  # How far from its time a post without an id is looked for.


@dataclass(frozen=True)
class Arrivals:
    blocks: dict[Key, Block]  # The posts to add: new ones, and the new versions of edited ones.
    leaving: dict[Key, Leaving]
    homes: pd.DataFrame  # By the id in the input, the post's `id` and `block` in the run.
    # Of the outcomes "new", "known", "edit" and "forgotten", and of the known posts that are "retimed".
    counts: Counter[str] = field(default_factory=Counter)


def arrivals_of(run: RunWriter, posts: pd.DataFrame, deletions: Deletions, *, live: bool = False) -> Arrivals:
    given = posts.id
    if posts.empty:
        return Arrivals({}, deleted_posts(run, deletions), pd.DataFrame({"id": given, "block": None}))
    by_block, first_call = "block" in posts, not run.manifest.blocks
    posts = posts.reset_index(drop=True)
    posts = posts.assign(block=keys_in(run, posts, live=live), outcome="new", retimed=False)
    replaced: dict[Key, list[int]] = {}
    if not first_call:
        keys = PostKeys(posts.copy())
        entries = _candidates(run, keys)
        unmatched = [_compare(run, entry, posts, replaced) for entry in entries]
        if unmatched:
            _recognise(pd.concat(unmatched, ignore_index=True), posts, by_block)
        # Without a time of editing, an old export's text would pass for one more edit.
        outdated = (
            (posts.outcome != "known")
            & posts.edited_at.isna()
            & run.index.marked(keys.versions(), SUPERSEDED)
        )
        early = hours_of(posts) < (run.manifest.forgotten_before_hours or -np.inf)
        barred = keys.are_forgotten(run.index) | early | (deletions.covers(posts) & (posts.outcome == "edit"))
        posts["outcome"] = posts.outcome.mask(outdated, "known").mask(
            barred & (posts.outcome != "known"), "forgotten"
        )
    leaving = deleted_posts(run, deletions, sparing=posts.id[posts.outcome == "known"])
    for key, rows in replaced.items():
        if len(ids := posts.id[rows][posts.outcome[rows] == "edit"]):
            leaving[key].replaced.update(ids)
    fresh = posts[posts.outcome.isin(["new", "edit"])].drop(columns=["outcome", "retimed"])
    blocks = {block.key: block for block in split_blocks(fresh, run.settings)} if len(fresh) else {}
    counts = Counter(posts.outcome.value_counts().to_dict() | {"retimed": int(posts.retimed.sum())})
    return Arrivals(blocks, leaving, posts[["id", "block"]].set_axis(given), counts)


def _candidates(run: RunWriter, keys: PostKeys) -> list[Entry]:
    posts = keys.posts
    # Any other id may be a row number that every block has.
    is_lasting = posts[["edited_at", "read_as", "channel"]].notna().any(axis=1).to_numpy()
    parts, own = (
        run.index.parts(keys.versions(), keys.ids()[is_lasting], keys.undated()),
        set(posts.block.unique()),
    )
    hours = np.sort(hours_of(posts)[keys.derived].dropna())

    def is_near(entry: Entry) -> bool:
        if entry.start_hours is None or entry.end_hours is None:
            return False
        first, last = np.searchsorted(hours, [entry.start_hours - CLOCK_HOURS, entry.end_hours + CLOCK_HOURS])
        return bool(first < last)

    return [each for each in run.manifest.blocks if each.part in parts or each.key in own or is_near(each)]


def _compare(
    run: RunWriter, entry: Entry, posts: pd.DataFrame, replaced: dict[Key, list[int]]
) -> pd.DataFrame:
    """Mark the `posts` that one block has under their ids, and return the stored ones that are left."""
    stored = stored_posts(run, entry, COLUMNS)
    ids, open_ = plain_ids(stored), posts[posts.outcome == "new"]
    rows = open_[plain_ids(open_).isin(ids)]
    if rows.empty:
        return stored
    shared = stored[ids.isin(plain_ids(rows))]
    found = against(bare(shared), bare(rows))
    seen = found[found.outcome != "new"]
    times = shared.set_index("id").created_at.reindex(seen.id).set_axis(seen.index)
    retimed = (
        times.notna() & seen.created_at.notna() & ((times - seen.created_at).abs() >= pd.Timedelta("1min"))
    )
    # A post keeps the time that it came with, unless that was a stray.
    moves = retimed & (seen.block != entry.key) & (retimed.any() and entry in run.manifest.strays())
    posts.loc[found.index, ["id", "given_id", "outcome"]] = found[["id", "given_id", "outcome"]]
    posts.loc[seen.index[moves], "outcome"] = "edit"
    stays = seen.index[~moves]
    posts.loc[stays, "block"], posts.loc[stays, "created_at"] = entry.key, times[stays]
    posts.loc[stays, "retimed"] = retimed[stays]
    replaced[entry.key] = posts.index[posts.index.isin(seen.index) & (posts.outcome == "edit")].tolist()
    return stored[~stored.id.isin(seen.id)]


def _recognise(stored: pd.DataFrame, posts: pd.DataFrame, by_block: bool) -> None:
    rows = posts[posts.outcome == "new"]
    if is_derived(rows.id).any() or is_derived(stored.id).any():
        pairs = same_posts(stored, rows, by_block=by_block)
        for name in ("id", "block"):
            posts.loc[pairs.index, name] = stored[name].array.take(pairs.to_numpy())
        posts.loc[pairs.index, "outcome"] = "known"
