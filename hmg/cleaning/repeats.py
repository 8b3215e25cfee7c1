"""Rows that share an id: copies of one post, its edits, or different posts that must be told apart."""

from hashlib import blake2b

import numpy as np
import pandas as pd

from hmg.cleaning.cells import as_blocks
from hmg.cleaning.ids import canonical_order

# These mark every edit, so another text without a mark is the same post, exported with or without its quote.
_NEVER_UNMARKED = ("Twitter", "Bluesky")
_SUFFIX = r"~[0-9a-f]{12}$"


def drop_repeats(posts: pd.DataFrame) -> pd.DataFrame:
    """One row per post, each with an id of its own."""
    return merge_copies(with_own_ids(posts))


def merge_copies(posts: pd.DataFrame) -> pd.DataFrame:
    """One row per id.

    Of an edited post the latest text is kept: by `edited_at`, or else the later row's. Copies with that text
    give one result in any order, with the earliest time, the highest counts and any copy's label.
    """
    copies = posts[posts["id"].duplicated(keep=False)]
    if copies.empty:
        return posts
    latest = _by_age(copies).groupby("id")["text"].transform("last")
    ordered = copies.loc[canonical_order(copies)]
    kept = ordered[ordered["text"] == latest[ordered.index]].drop_duplicates("id")
    merged = {"event": "first", "created_at": "min", "edited_at": "max", "likes": "max", "reposts": "max"}
    values = ordered.groupby("id").agg(merged).loc[kept["id"]]
    posts = posts.drop(copies.index.difference(kept.index))
    for name in merged:
        posts.loc[kept.index, name] = values[name].array
    posts = posts.reset_index(drop=True)
    return posts.assign(block=as_blocks(posts["block"])) if "block" in posts else posts


def with_own_ids(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows`, in which only the copies and edits of one post share an id.

    Where ids repeat across channels, all become `channel/id`. Any others that different posts share become
    `id~hash`. The export's id is then in `given_id`.
    """
    copies = rows[rows["id"].duplicated(keep=False)]
    if copies.empty:
        return rows
    copies = copies.assign(post=_posts(copies, copies["id"]))
    firsts = copies.drop_duplicates("post")
    if firsts["id"].is_unique:
        return rows
    ids = rows["id"]
    if (firsts.groupby("id")["channel"].nunique() > 1).any():
        channels = rows["channel"].copy()
        channels[copies.index] = copies.groupby("post")["channel"].transform("min")
        ids = (channels + "/" + ids).where(rows["given_id"].isna()).fillna(ids)
    firsts = firsts[ids[firsts.index].duplicated(keep=False)]
    suffixes = copies["post"].map(_suffixes(firsts).set_axis(firsts["post"])).astype("str")
    ids = ids + suffixes.reindex(rows.index).fillna("")
    return rows.assign(id=ids, given_id=rows["given_id"].fillna(rows["id"].where(ids != rows["id"])))


def plain_ids(posts: pd.DataFrame) -> pd.Series:
    """The ids as they were before `with_own_ids`."""
    plain = posts["id"].str.replace(_SUFFIX, "", regex=True)
    return posts["given_id"].where(posts["channel"].notna()).fillna(plain)


def against(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """`new`, with the `outcome` of each post: "known", "edit" or "new". Neither table has repeats.

    A known or edited post takes the id that it has in `stored`. A new one takes an id that is free there.
    """
    both = pd.concat([stored, new], ignore_index=True)
    both["post"], both["is_new"] = _posts(both, plain_ids(both)), both.index >= len(stored)
    old, rows = both[~both["is_new"]].drop_duplicates("post").set_index("post"), both[both["is_new"]]
    ids = old["id"].reindex(rows["post"]).set_axis(rows.index)
    is_changed = rows["text"] != old["text"].reindex(rows["post"]).set_axis(rows.index)
    is_latest = _by_age(both).groupby("post")["is_new"].transform("last")[rows.index]
    outcome = np.select([ids.isna(), is_changed & is_latest], ["new", "edit"], "known")

    clashes = rows[ids.isna() & rows["id"].isin(stored["id"])]
    renamed = (clashes["channel"] + "/" + plain_ids(clashes)).mask(lambda each: each.isin(both["id"]))
    ids = ids.fillna(renamed.fillna(plain_ids(clashes) + _suffixes(clashes))).fillna(rows["id"])
    given = rows["given_id"].fillna(rows["id"].where(ids != rows["id"]))
    return new.assign(id=ids.array, given_id=given.array, outcome=outcome)


def _posts(rows: pd.DataFrame, ids: pd.Series) -> pd.Series:
    """A number for each row, which the copies and edits of one post share."""

    def numbered(*keys: pd.Series) -> pd.Series:
        return rows.groupby(list(keys), dropna=False, sort=False).ngroup()

    text, time = rows["text"], rows["created_at"]
    # A copy may lack the channel or the author, or have been found through another channel.
    by_copy = rows.groupby(numbered(ids, text, time))
    channel = by_copy["channel"].transform("first")
    channel = channel.fillna(channel.groupby(numbered(ids, time)).transform("first"))
    key = numbered(ids, channel)
    author = rows["author"].fillna(by_copy["author"].transform("first"))
    return numbered(key, numbered(text, time, author).mask(_is_one_post(rows.assign(author=author), key), -1))


def _is_one_post(rows: pd.DataFrame, key: pd.Series) -> pd.Series:
    """Whether all the rows with a row's `key` are surely one post."""
    groups, time = rows.groupby(key), rows["created_at"]
    texts, authors, times, urls = (
        groups[name].transform("nunique") for name in ("text", "author", "created_at", "url")
    )

    def always(holds: pd.Series) -> pd.Series:
        return holds.groupby(key).transform("all")

    is_copy = (texts == 1) & ((authors <= 1) | (times <= 1))
    is_marked = groups["edited_at"].transform("count") > 0
    # Comments may all bear their parent's id and time, and then there are more versions than edits make.
    is_same_moment = always(time.notna()) & (texts <= 2 + authors)
    is_same_moment &= always(time != time.dt.floor("D")) | ((authors == 1) & (urls == 1))
    is_edit = (authors <= 1) & (times <= 1) & (is_marked | is_same_moment)
    return is_copy | is_edit | (groups["read_as"].transform("count") > 0)


def _by_age(rows: pd.DataFrame) -> pd.DataFrame:
    """The latest version of each post comes last."""
    keys = pd.DataFrame(
        {
            "edited_at": rows["edited_at"],
            "length": rows["text"].str.len().where(rows["read_as"].isin(_NEVER_UNMARKED), 0),
            "position": np.arange(len(rows)),
        }
    )
    return rows.loc[keys.sort_values(list(keys), na_position="first").index]


def _suffixes(posts: pd.DataFrame) -> pd.Series:
    parts = [posts["author"], posts["channel"], posts["created_at"].astype("int64").astype("str")]
    keys = posts["text"].str.cat(parts, sep="\x1e", na_rep="").tolist()
    digests = [f"~{blake2b(key.encode(), digest_size=6).hexdigest()}" for key in keys]
    return pd.Series(digests, index=posts.index, dtype="str")
