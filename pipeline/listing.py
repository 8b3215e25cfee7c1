"""Choose among a run's events by time, size and text, and mark how each is trending."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hmg.blocks import BlockConfig, Key
from hmg.errors import InputError, quoted
from hmg.identity import addresses
from hmg.languages import fold
from hmg.lists import joined, to_arrow
from hmg.pipeline.files import Location
from hmg.pipeline.run import EVENTS, SIGHTINGS, Keys, Run, opened, ranked, with_plain_lists
from hmg.pipeline.tables import WORDING, central_sightings, event_ids
from hmg.times import parse_times

TRENDS = ("new", "growing", "steady", "fading", "over")
SORTS = {"rank": None, "posts": "posts", "authors": "authors", "newest": "start", "oldest": "start"}
POST_COLUMNS = ["created_at", "author", "text", "tags", "url", "place", "lat", "lon"]
Moment = str | date | None
# Run.spans come from floating-point hours.
_ROUNDING = pd.Timedelta(milliseconds=1)


@dataclass(frozen=True)
class Period:
    """From `since`, and before `until`. Either may be open."""

    since: pd.Timestamp | None = None
    until: pd.Timestamp | None = None

    @classmethod
    def of(cls, run: Run, since: Moment, until: Moment) -> "Period":
        period = cls(_moment(run, since, "--since"), _moment(run, until, "--until"))
        if period.since is not None and period.until is not None and period.since >= period.until:
            raise InputError(f"--until must be later than --since. For one day, give {since} and the next.")
        return period

    def __bool__(self) -> bool:
        return self.since is not None or self.until is not None

    def meets(self, start: Any, end: Any) -> Any:
        """Whether times from `start` to `end`, single or in columns, reach into the period."""
        return (self.since is None or end >= self.since) & (self.until is None or start < self.until)

    def blocks(self, run: Run) -> list[Key]:
        spans = run.spans.items()
        return [key for key, (start, end) in spans if self.meets(start - _ROUNDING, end + _ROUNDING)]

    def posts_by_event(self, run: Run) -> pd.Series:
        parts = run.posts(["created_at"], self.blocks(run))
        events = [part.event[self.meets(part.created_at, part.created_at)] for part in parts]
        return pd.concat([pd.Series(dtype="str"), *events]).value_counts()


def _moment(run: Run, given: Moment, option: str) -> pd.Timestamp | None:
    if given is None:
        return None
    if run.newest is None:
        raise InputError(f"The posts of {run.path} have no times. Leave out {option}.")
    try:
        if re.fullmatch(r"\d+ ?[a-zA-Z]+", str(given).strip()):
            return run.newest - pd.Timedelta(minutes=BlockConfig(block=str(given)).minutes)
        moment = parse_times(pd.Series([str(given)]), timezone=run.settings["timezone"]).iloc[0]
    except (InputError, OverflowError, pd.errors.OutOfBoundsTimedelta):
        moment = pd.NaT
    if pd.isna(moment):
        raise InputError(
            f"Cannot read {option} {quoted(given)}. Write a time like 2024-05-07 or 2024-05-07T06:00, "
            "or a length before the newest post, like 12h or 2d."
        )
    return moment


def list_events(
    run: Run | Location,
    *,
    since: Moment = None,
    until: Moment = None,
    blocks: Keys = None,
    min_posts: int = 1,
    search: str | None = None,
    trend: str | None = None,
    sort: str = "rank",
) -> pd.DataFrame:
    """The events that have posts and pass every filter, with their `trend`.

    `since` and `until` are times, or lengths before the newest post such as "12h". With them or with
    `blocks`, an event is counted in `period_posts`, ranked and worded by what was posted then.
    """
    run = opened(run)
    for name, value, known in (("trend", trend or "new", TRENDS), ("sort", sort, SORTS)):
        if value not in known:
            raise InputError(f"There is no {name} {quoted(value)}. Choose from {', '.join(known)}.")
    period = Period.of(run, since, until)
    if period and blocks is not None:
        raise InputError("Choose events by time or by block, not by both.")
    blocks = period.blocks(run) if period else blocks
    events, size = run.event_table(EVENTS, blocks), "posts"
    if blocks is not None:
        events, size = _as_seen_in(run, events, blocks, period), "period_posts"
    events = events[events[size] >= max(min_posts, 1)]
    events = ranked(events.assign(trend=_trends(run, events, period.until)), size)
    if trend:
        events = events[events.trend == trend]
    if search and search.strip():
        events = _matching(run, events, search, blocks)
    if column := SORTS[sort]:
        events = events.sort_values(
            size if sort == "posts" else column, ascending=sort == "oldest", kind="stable"
        )
    return with_plain_lists(events.drop(columns="merged_into").reset_index(drop=True))


def sightings_in(run: Run, blocks: Keys, period: Period) -> pd.DataFrame:
    seen = run.event_table(SIGHTINGS, blocks)
    wanted = (seen.posts > 0) & period.meets(seen.start, seen.end)
    return seen[wanted if blocks is None else wanted & seen.block.isin(blocks)]


def _as_seen_in(run: Run, events: pd.DataFrame, blocks: Keys, period: Period) -> pd.DataFrame:
    seen = sightings_in(run, blocks, period)
    in_blocks = seen.posts.groupby(event_ids(seen.number.to_numpy()).to_numpy()).sum()
    counts = period.posts_by_event(run) if period else in_blocks
    wording = central_sightings(seen)[WORDING].reindex(events.event).set_axis(events.index)
    events = events.assign(**wording)
    events.insert(events.columns.get_loc("posts") + 1, "period_posts", _counts_of(events, counts))
    return events


def _counts_of(events: pd.DataFrame, counts: pd.Series) -> np.ndarray:
    return counts.reindex(events.event, fill_value=0).to_numpy(np.int64)


def _trends(run: Run, events: pd.DataFrame, until: pd.Timestamp | None) -> pd.Series:
    """Compare the last block's length of time with the one before, since the newest block is seldom full."""

    def marks(is_new: pd.Series, *posts: pd.Series) -> pd.Series:
        now, before = (_counts_of(events, each) for each in posts)
        cases = {"new": is_new, "growing": now > before, "fading": now < before, "steady": now > 0}
        return pd.Series(np.select(list(cases.values()), list(cases), "over"), events.index, "str")

    trends, keys = pd.Series(index=events.index, dtype="str"), list(run.parts)
    if run.newest is not None:
        end = min(run.newest + _ROUNDING, until or run.newest + _ROUNDING)
        length = pd.Timedelta(minutes=BlockConfig(block=run.settings["block"]).minutes)
        posts = (Period(last - length, last).posts_by_event(run) for last in (end, end - length))
        trends = marks(events.start >= end - length, *posts)
    if (untimed := events.start.isna()).any():
        posts = (run.assignments([key]).event.value_counts() for key in (keys[-1], keys[-2:][0]))
        trends = trends.mask(untimed, marks(events.first_block == keys[-1], *posts))
    return trends


def _matching(run: Run, events: pd.DataFrame, search: str, blocks: Keys) -> pd.DataFrame:
    """Events whose description holds every word of `search`, and then those with one such post."""

    def holds(table: pd.DataFrame, *columns: str) -> np.ndarray:
        texts = pd.Series("", range(len(table)), "str")
        for name in columns:
            is_list = isinstance(table[name].dtype, pd.ArrowDtype)
            cells = joined(table[name], " ") if is_list else table[name].fillna("")
            texts = texts + " " + cells.array
        plain = pc.utf8_normalize(pc.utf8_lower(to_arrow(texts)), "NFD")
        plain = pc.utf8_normalize(pc.replace_substring_regex(plain, r"[\x{300}-\x{36f}]", ""), "NFC")
        words = [word.lstrip("#") for word in search.split()]
        found = [pc.match_substring(plain, fold(word)).to_numpy(False) for word in words]
        as_typed = [pc.match_substring(plain, word.lower()).to_numpy(False) for word in words]
        return np.asarray(np.logical_or(found, as_typed).all(axis=0))

    described, posted = holds(events, *WORDING, "place"), set()
    for posts in run.posts(["text", "tags"], blocks):
        posts = posts[posts.event.notna()]
        posted |= set(posts.event[holds(posts, "text", "tags")].unique())
    return pd.concat([events[described], events[~described & events.event.isin(posted)]])


def event_posts(
    run: Run | Location, event: str, *, since: Moment = None, until: Moment = None
) -> pd.DataFrame:
    """The posts of `event` in order of time. For an event that was merged, those of the one that took it."""
    run = opened(run)
    events, period = run.event_table(EVENTS).set_index("event"), Period.of(run, since, until)
    event = "e" + str(event).strip().lower().removeprefix("e")
    if event not in events.index:
        raise InputError(f"There is no event {quoted(event)} in {run.path}. `hmg events` lists them.")
    event = events.merged_into.dropna().get(event, event)
    keys = list(run.parts)
    blocks = keys[keys.index(events.first_block[event]) : keys.index(events.last_block[event]) + 1]
    posts = pd.concat([part[part.event == event] for part in run.posts(POST_COLUMNS, blocks)])
    posts = posts[period.meets(posts.created_at, posts.created_at)] if period else posts
    posts = posts.sort_values("created_at", kind="stable", ignore_index=True)
    return with_plain_lists(posts.assign(url=addresses(posts)))
