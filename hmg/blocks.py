"""Cut cleaned posts into time blocks, each with a key that does not depend on the other blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pandas as pd

from hmg.cleaning.times import get_timezone
from hmg.errors import InputError
from hmg.stray_times import STRAY_SHARE, regular_span

Key = int | str
MAX_BLOCK_POSTS = 5_000_000
_MINUTES = {"m": 1, "min": 1, "h": 60, "d": 24 * 60, "w": 7 * 24 * 60}
_MONDAY = pd.Timestamp("1970-01-05")


@dataclass(frozen=True)
class Block:
    key: Key
    posts: pd.DataFrame  # In canonical order, with a fresh index.

    @classmethod
    def of(cls, key: Key, posts: pd.DataFrame) -> Block:
        if len(posts) > MAX_BLOCK_POSTS:
            raise InputError(
                f"Block {key!r} has {len(posts):,} posts; the limit is {MAX_BLOCK_POSTS:,}. "
                "Use shorter blocks, such as --block 6h."
            )
        return cls(key, posts.assign(block=key).sort_values(["created_at", "id"], ignore_index=True))

    def seed(self, seed: int) -> int:
        return int.from_bytes(blake2b(f"{seed}/{self.key}".encode(), digest_size=4).digest())


@dataclass(frozen=True, kw_only=True)
class BlockConfig:
    block: str = "1d"  # The length of a block, for posts with no `block` column.
    timezone: str = "UTC"  # Whose midnight starts a day, and whose clock times with no offset are on.
    first_block: str | None = None  # Another length for the first block.

    def __post_init__(self) -> None:
        get_timezone(self.timezone)
        if _minutes(self.first_block or self.block) % self.minutes:
            raise InputError(
                f"A first block of {self.first_block} is not a whole number of blocks of {self.block}. "
                "Change --first-block or --block."
            )

    @property
    def minutes(self) -> int:
        return _minutes(self.block)

    @property
    def first_span(self) -> int:
        """How many ordinary blocks the first one covers."""
        return _minutes(self.first_block or self.block) // self.minutes


def _minutes(length: str) -> int:
    match = re.fullmatch(r"([1-9][0-9]{0,3}) ?(m|min|h|d|w)", length.strip().lower())
    if not match:
        raise InputError(f"Cannot read the block length {length!r}. Write it like 30min, 6h, 1d or 1w.")
    return int(match[1]) * _MINUTES[match[2]]


def key_order(key: Key) -> tuple[object, ...]:
    """Sort numbers by value, and names with their numbers by value: day2 comes before day10."""
    if isinstance(key, int):
        return (key,)
    parts = re.split(r"([0-9]{1,18})", key)
    return ([int(part) if at % 2 else part for at, part in enumerate(parts)], key)


def _numbers(posts: pd.DataFrame, config: BlockConfig) -> pd.Series:
    """How many blocks lie between a fixed Monday and each post."""
    clock = posts.created_at.dt.tz_convert(get_timezone(config.timezone)).dt.tz_localize(None)
    if clock.isna().any():
        hours = hours_of(posts)
        clock = clock.fillna(clock[hours <= regular_span(hours)[1]].max())
    return (clock - _MONDAY.as_unit("us")) // pd.Timedelta(minutes=config.minutes)


def first_number(posts: pd.DataFrame, config: BlockConfig) -> int | None:
    """Where a long first block starts: at the earliest posts that are not strays, such as one dated 1970."""
    if config.first_span == 1 or "block" in posts or posts.created_at.isna().all():
        return None
    numbers = np.sort(_numbers(posts, config))
    starts, before = np.unique(numbers, return_index=True)
    held = np.searchsorted(numbers, starts + config.first_span) - before
    return int(starts[np.argmax(held >= STRAY_SHARE * np.median(held))])


def block_keys(posts: pd.DataFrame, config: BlockConfig, first: int | None = None) -> pd.Series | None:
    """Each post's `block` value or local start time, or None if no post has either.

    A post with no time, among posts with times, joins the newest block that is no stray. `first` is the
    `first_number` of the stream, if that began before these posts.
    """
    if "block" in posts:
        return posts.block
    if posts.created_at.isna().all():
        return None
    counted = _numbers(posts, config)
    if (first := first_number(posts, config) if first is None else first) is not None:
        counted = counted.mask(counted.between(first, first + config.first_span - 1), first)
    numbers, distinct = pd.factorize(counted)
    layout = "%Y-%m-%dT%H:%M" if config.minutes % _MINUTES["d"] else "%Y-%m-%d"
    starts = _MONDAY.as_unit("s") + pd.to_timedelta(distinct * config.minutes * 60, unit="s")
    return pd.Series(starts.strftime(layout)[numbers], index=posts.index)


def split_blocks(posts: pd.DataFrame, config: BlockConfig, first: int | None = None) -> Iterator[Block]:
    """Yield the blocks in order. Posts with neither blocks nor times form block 0."""
    keys = block_keys(posts, config, first)
    if keys is None:
        keys = pd.Series(0, index=posts.index)
    positions = posts.groupby(keys).indices
    for key in sorted((key if isinstance(key, str) else int(key) for key in positions), key=key_order):
        yield Block.of(key, posts.iloc[positions[key]])


def hours_of(posts: pd.DataFrame) -> pd.Series:
    """Hours since 1970, NaN where the time is missing."""
    since = posts.created_at.to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return pd.Series(since / np.timedelta64(1, "h"), posts.index)


def span_of(posts: pd.DataFrame) -> tuple[float, float]:
    """The first and the last of those hours."""
    hours = hours_of(posts).to_numpy()
    return np.fmin.reduce(hours, initial=np.nan), np.fmax.reduce(hours, initial=np.nan)
