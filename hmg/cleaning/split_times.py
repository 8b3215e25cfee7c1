"""A time whose date, clock and zone are in different columns, or whose zone is in its column's name."""

import re

import pandas as pd

from hmg.cleaning import hints
from hmg.cleaning.cells import spelled
from hmg.cleaning.profiles import Column
from hmg.cleaning.zones import meanings

_CLOCK = r"(?i)\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]\.?m\.?)?"
_ZONE_KEYS = ("timezone", "tz", "zone")


def time_parts(first: Column, others: list[Column]) -> list[Column]:
    """The columns that hold the time of day and the zone that `first` lacks."""
    parts = []
    if first.share("date") > 0.5 or first.share_like(r".*[T ]00:00:00") == 1:
        clocks = [
            each
            for each in others
            if each is not first
            and (each.key == "time" or each.share_like(rf"{_CLOCK} ?\S*") > 0.9)
            and (hints.TIME.search(each.words) or each.name.isdecimal())
            and not any(pattern.search(each.words) for pattern in (hints.ACCOUNT, hints.NOT_POSTED))
        ]
        parts += sorted(clocks, key=lambda each: each.key != "time")[:1]
    if parts or first.share("clock") > 0.5:
        zones = (each for each in others if each.key in _ZONE_KEYS and each.filled)
        parts += [each for each in zones if all(meanings(zone.lower()) for zone in each.distinct)][:1]
    return parts


def joined_time(frame: pd.DataFrame, first: Column, parts: list[Column]) -> pd.Series:
    in_name = re.search(r"(?i)(?<![a-z])(utc|gmt)( ?[+-]\d[\d:]*)?(?![a-z])", first.name)
    if not parts and not (in_name and first.share("clock") > 0.5):
        return first.of(frame)
    time, zone = _strings(first, frame), in_name[0] if in_name else ""
    for part in parts:
        values = _strings(part, frame)
        if part.key in _ZONE_KEYS:
            zone = values
        else:
            is_clock = values.str.match(r"\d\d?:\d\d|\d{3,6}$") | (values == "")
            time = (time.str.replace(r"[T ]00:00:00$", "", regex=True) + " " + values).where(is_clock, values)
    is_bare = time.str.contains(r"(?i)[t ]\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)?$")
    return (time + " " + zone).where(is_bare, time)


def _strings(column: Column, frame: pd.DataFrame) -> pd.Series:
    return spelled(column.of(frame)).fillna("").str.strip()
