"""Recognise posts that have no id of their own, though their columns or their clock have changed."""

import pandas as pd

from hmg.cleaning.ids import is_derived
from hmg.posts import text_or_tags

MIN_SHIFTED_POSTS = 5
_DAY, _ZONE_STEP = pd.Timedelta(days=1), pd.Timedelta(minutes=15)


def same_posts(stored: pd.DataFrame, new: pd.DataFrame, *, by_block: bool) -> pd.Series:
    """By the label of a `new` post, that of the `stored` one which it repeats, and stands for alone.

    They have the same text and time, and no two authors. One of the two has a derived id.
    """
    old, rows = (_facts(posts, by_block) for posts in (stored, new))
    old, rows = old[old.derived | rows.derived.any()], rows[rows.derived | old.derived.any()]
    pairs = _pairs(old, rows)
    old, rows = old.drop(pairs.array), rows.drop(pairs.index)
    if (shift := _shift(old[old.derived], rows[rows.derived])) is not None:
        pairs = pd.concat([pairs, _pairs(old, rows.assign(time=rows.time - shift))])
    return pairs


def _facts(posts: pd.DataFrame, by_block: bool) -> pd.DataFrame:
    facts = {"text": text_or_tags(posts), "time": posts.created_at, "author": posts.author}
    return pd.DataFrame(facts | {"block": posts.block if by_block else 0, "derived": is_derived(posts.id)})


def _pairs(old: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    pairs, keys = pd.Series(dtype="int64"), ["text", "time", "block"]
    old, rows = old[old.text.isin(rows.text)], rows[rows.text.isin(old.text)]
    for left, right, on in (
        (old, rows, [*keys, "author"]),
        (old[old.author.isna()], rows, keys),
        (old, rows[rows.author.isna()], keys),
    ):
        sides = left.drop(pairs.array, errors="ignore"), right.drop(pairs.index, errors="ignore")
        left, right = (
            side.assign(turn=side.groupby(on, dropna=False).cumcount(), label=side.index) for side in sides
        )
        met = left.merge(right, on=[*on, "turn"]).query("derived_x or derived_y")
        pairs = pd.concat([pairs, pd.Series(met.label_x.to_numpy("int64"), met.label_y.to_numpy("int64"))])
    return pairs


def _shift(old: pd.DataFrame, rows: pd.DataFrame) -> pd.Timedelta | None:
    """The change of time zone by which `rows` repeat most of what `old` has from their stretch of time.

    Fewer than that may be posts that an account sends again on a schedule.
    """
    single = [side.drop_duplicates(["text", "block"], keep=False) for side in (old, rows)]
    met = single[0].merge(single[1], on=["text", "block"])
    shifts = met.time_y - met.time_x
    counts = shifts[(shifts.abs() < _DAY) & (shifts % _ZONE_STEP == pd.Timedelta(0))].value_counts()
    if counts.empty or counts.iloc[0] < MIN_SHIFTED_POSTS:
        return None
    shift = counts.index[0]
    covered = (single[0].time + shift).between(rows.time.min(), rows.time.max()).sum()
    return shift if counts.iloc[0] > covered / 2 else None
