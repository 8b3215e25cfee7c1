"""Ids: the ones made up where they are missing, and the times inside them."""

import time
from hashlib import blake2b

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import joined
from hmg.cleaning.columns import COLUMNS, LATER_COLUMNS, LIST_COLUMNS
from hmg.cleaning.times import TIME_DTYPE

TWEET_ADDRESS = "https://x.com/i/status/"  # With no author, so that every export of a tweet agrees.
_TWITTER_EPOCH_MS = 1_288_834_974_657
_DISCORD_EPOCH_MS = 1_420_070_400_000
_NEW_CENTRES_MS = 1_451_606_400_000  # The start of 2016.


def tweet_times(ids: pd.Series, *, named_so: bool = False) -> pd.Series | None:
    """The times inside `ids`, or None unless nine in ten are ids of tweets from late 2010 on.

    Other long numbers give times too. Unless the column is `named_so`, the ids must also be built as
    Twitter's are: see `_are_tweets`.
    """
    digits = ids[ids.str.fullmatch(r"[1-9][0-9]{15,17}|[1-8][0-9]{18}")]
    numbers, times = _inside(digits)
    times = times[times <= pd.Timestamp.now("UTC") + pd.Timedelta(days=1)]
    if times.empty or len(times) < 0.9 * ids.count():
        return None
    is_counter = 2 * times.nunique() <= digits.nunique()
    if is_counter or not (named_so or _are_tweets(numbers)):
        return None
    return times.reindex(ids.index)


def tweet_milliseconds(number: object) -> str | None:
    """The Unix time inside the id of what is known to be a tweet."""
    text = str(number)
    return str((int(text) >> 22) + _TWITTER_EPOCH_MS) if text.isdecimal() and 14 < len(text) < 20 else None


def _are_tweets(numbers: np.ndarray) -> bool:
    """After its time, an id has five bits for a data centre, five for a machine, and twelve that count.

    Since 2015 Twitter's centres have been 10 to 13. Before that the count was nearly always low. So is that
    of Discord, whose ids start in 2015 and name a low centre: read as tweets, they would be four years early.
    """
    centres, milliseconds = numbers >> 17 & 31, numbers >> 22
    is_recent = (centres >= 10) & (centres <= 13)
    is_early = (milliseconds + _TWITTER_EPOCH_MS < _NEW_CENTRES_MS) & (np.median(numbers & 4095) < 64)
    is_ahead = milliseconds + _DISCORD_EPOCH_MS > time.time() * 1000  # No id of Discord's, then.
    return bool(np.mean(is_recent | is_early | (is_ahead & (numbers & 4095 < 64))) >= 0.9)


def addresses(posts: pd.DataFrame) -> pd.Series:
    """Each post's web address. A tweet's id holds its time, which tells it from any other long number."""
    times = _inside(posts.id[posts.id.str.fullmatch(r"[1-9][0-9]{14,17}|[1-8][0-9]{18}")])[1]
    is_tweet = (times.reindex(posts.index) - posts.created_at).abs() < pd.Timedelta(minutes=1)
    tweets = (TWEET_ADDRESS + posts.id).where(is_tweet)
    return posts.url.where(posts.url.str.fullmatch(r"(?i)https?://[^\s\x00-\x1f]{1,2000}")).fillna(tweets)


def _inside(tweet_ids: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """The ids as numbers, and the times that they hold."""
    numbers = pc.cast(pa.array(tweet_ids), pa.int64()).to_numpy()
    times = pd.Series(((numbers >> 22) + _TWITTER_EPOCH_MS).astype("datetime64[ms]"), index=tweet_ids.index)
    return numbers, times.dt.tz_localize("UTC").astype(TIME_DTYPE)


def shared_by_rounding(posts: pd.DataFrame) -> pd.Series:
    """Where different posts share a long id that ends in zeros, as ids cut to 15 digits by Excel do."""
    suspects = posts[posts["id"].str.fullmatch(r"[0-9]{15}0|[0-9]{15,}00")]
    versions = suspects["url"].fillna(suspects["text"] + "\x1e" + suspects["author"].fillna(""))
    return (versions.groupby(suspects["id"]).transform("nunique") > 1).reindex(posts.index, fill_value=False)


def canonical_order(posts: pd.DataFrame) -> pd.Index:
    """Order copies of a post by their values. Labels only part rows that look the same."""
    names = [
        name
        for name in ("created_at", "block", "author", "lat", "lon", "lang", "url", "place")
        if name in posts
    ]
    others = posts.loc[:, ~posts.columns.isin(COLUMNS)]
    keys = [-posts["text"].str.len(), posts["text"], *(posts[name] for name in names)]
    keys += [*(joined(posts[name]) for name in LIST_COLUMNS), posts["event"]]
    keys += [posts[name] for name in LATER_COLUMNS]
    keys += [column.astype(object).map(ascii) for _, column in others.items()]
    return pd.concat(keys, axis=1, ignore_index=True).sort_values(list(range(len(keys)))).index


def is_derived(ids: pd.Series) -> pd.Series:
    """Which ids `invent_ids` made, in any version of hmg."""
    return ids.str.fullmatch(r"[0-9a-f]{16}-[0-9]+")


def invent_ids(posts: pd.DataFrame) -> pd.Series:
    # Tags and block count too, or photos without text and the same words in two files would pass as repeats.
    fields = [posts["author"], posts["created_at"].astype("int64"), joined(posts["tags"])]
    keys = posts["text"]
    for field in [*fields, posts["block"] if "block" in posts else pd.Series("", index=posts.index)]:
        keys = keys + "\x1e" + field.astype("str").fillna("")
    hashes = pd.Series([blake2b(k.encode(), digest_size=8).hexdigest() for k in keys.tolist()], posts.index)
    twins = hashes.loc[canonical_order(posts[hashes.duplicated(keep=False)])]
    return hashes + "-" + twins.groupby(twins).cumcount().reindex(posts.index, fill_value=0).astype("str")
