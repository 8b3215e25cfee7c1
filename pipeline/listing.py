"""Choose among a run's events by time, size and text, and mark how each is trending."""

import re

import numpy as np
import pandas as pd

from hmg.blocks import BlockConfig, Key
from hmg.cleaning.ids import addresses
from hmg.errors import InputError, quoted
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT, EVENTS_PER_PART, Level
from hmg.pipeline.events.peaks import peaks_of, ticks_of
from hmg.pipeline.events.ranking import ranked
from hmg.pipeline.events.spread import REACTIONS
from hmg.pipeline.events.tables import WORDING, central_sightings
from hmg.pipeline.periods import ROUNDING, Moment, Period
from hmg.pipeline.searching import descriptions, holding, post_texts
from hmg.pipeline.storage.migration import current_part
from hmg.pipeline.storage.run import Keys, Run, opened, with_plain_lists
from hmg.pipeline.writers.files import Location

TRENDS = ("new", "growing", "steady", "fading", "over")
SORTS = {"rank": None, "posts": "posts", "authors": "authors", "newest": "start", "oldest": "start"}
POST_COLUMNS = ["created_at", "author", "text", "tags", "url", "place", "lat", "lon", *REACTIONS]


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
    return for_users(
        chosen_events(
            opened(run),
            since=since,
            until=until,
            blocks=blocks,
            min_posts=min_posts,
            search=search,
            trend=trend,
            sort=sort,
        )
    )


def chosen_events(
    run: Run,
    *,
    since: Moment = None,
    until: Moment = None,
    blocks: Keys = None,
    min_posts: int = 1,
    search: str | None = None,
    trend: str | None = None,
    sort: str = "rank",
) -> pd.DataFrame:
    """`list_events` with its lists still in Arrow, which is far quicker if few rows are shown."""
    for name, value, known in (("trend", trend or "new", TRENDS), ("sort", sort, SORTS)):
        if value not in known:
            raise InputError(f"There is no {name} {quoted(value)}. Choose from {', '.join(known)}.")
    period = Period.of(run, since, until)
    blocks = period.choose(run, blocks)
    events, size = run.table(EVENT, blocks), "posts"
    if blocks is not None:
        events, size = as_seen_in(run, EVENT, events, blocks, period), "period_posts"
    events = events[events[size] >= max(min_posts, 1)]
    events = ranked(events.assign(trend=trends_of(run, events, period.until)))
    if trend:
        events = events[events.trend == trend]
    if search and search.strip():
        events = _matching(run, events, search, blocks, period)
    if column := SORTS[sort]:
        events = events.sort_values(
            size if sort == "posts" else column, ascending=sort == "oldest", kind="stable"
        )
    return events.reset_index(drop=True)


def for_users(table: pd.DataFrame) -> pd.DataFrame:
    """Events or developments that have posts, in plain types."""
    return with_plain_lists(table.drop(columns="merged_into").astype(dict.fromkeys(REACTIONS, "Int64")))


def sightings_in(run: Run, level: Level, blocks: Keys, period: Period) -> pd.DataFrame:
    seen = run.sightings(level, blocks)
    wanted = (seen.posts > 0) & period.meets(seen.start, seen.end)
    return seen[wanted if blocks is None else wanted & seen.block.isin(blocks)]


def posts_in(run: Run, level: Level, blocks: Keys, period: Period) -> pd.Series:
    """By id, the posts of each event or development in the period, or without one in `blocks`."""
    if period:
        return period.times(run, level).index.value_counts()
    if blocks is None:
        return run.table(level).set_index(level.name).posts
    seen = sightings_in(run, level, blocks, period)
    return seen.posts.groupby(level.ids(seen.number.to_numpy()).to_numpy()).sum()


def as_seen_in(run: Run, level: Level, table: pd.DataFrame, blocks: Keys, period: Period) -> pd.DataFrame:
    """Events or developments as `blocks` word them, with their `period_posts`, and their peak in a period."""
    ids, central = table[level.name], central_sightings(sightings_in(run, level, blocks, period), level)
    table = table.assign(**central[[*WORDING, "focus"]].reindex(ids).set_axis(table.index))
    table["name"] = ids.map(run.names).astype("str").fillna(table["name"])
    if period:
        times = period.times(run, level)
        counts = times.index.value_counts()
        table = table.assign(peak=_peaks(times, level).reindex(ids).array)
    else:
        counts = posts_in(run, level, blocks, period)
    table.insert(table.columns.get_loc("posts") + 1, "period_posts", _counts_of(ids, counts))
    return table


def _peaks(times: pd.Series, level: Level) -> pd.Series:
    """By id, from `times` under the ids."""
    owners, ticks = pd.factorize(times.index, sort=True)[0], ticks_of(times, level).to_numpy(np.int64)
    return peaks_of(owners, ticks, np.ones(len(ticks)), times.groupby(level=0).min(), level)


def _counts_of(ids: pd.Series, counts: pd.Series) -> np.ndarray:
    return counts.reindex(ids, fill_value=0).to_numpy(np.int64)


def trends_of(run: Run, events: pd.DataFrame, until: pd.Timestamp | None) -> pd.Series:
    """Compare the last block's length of time with the one before, since the newest block is seldom full."""

    def marks(is_new: pd.Series, *posts: pd.Series) -> pd.Series:
        now, before = (_counts_of(events.event, each) for each in posts)
        cases = {"new": is_new, "growing": now > before, "fading": now < before, "steady": now > 0}
        return pd.Series(np.select(list(cases.values()), list(cases), "over"), events.index, "str")

    trends, keys = (
        pd.Series(index=events.index, dtype="str"),
        [key for key in run.parts if key not in run.stray_blocks],
    )
    if run.newest is not None:
        end = min(run.newest + ROUNDING, until or run.newest + ROUNDING)
        length = pd.Timedelta(minutes=BlockConfig(block=run.settings["block"]).minutes)
        is_new = events.start.between(end - length, end)
        # If all are new, as in a run of one block, no posts need be read.
        times = events.start[:0] if is_new.all() else Period(end - 2 * length, end).times(run, EVENT)
        posts = (times.index[later].value_counts() for later in (times >= end - length, times < end - length))
        trends = marks(is_new, *posts)
    # One block without times has nothing to be compared with.
    if (untimed := events.start.isna()).any() and (run.spans or len(keys) > 1):
        posts = (run.assignments([key]).event.value_counts() for key in (keys[-1], keys[-2:][0]))
        trends = trends.mask(untimed, marks(events.first_block == keys[-1], *posts))
    return trends


def _matching(run: Run, events: pd.DataFrame, search: str, blocks: Keys, period: Period) -> pd.DataFrame:
    """Events whose description holds every word of `search`, and then those with one such post."""
    described, posted = holding(descriptions(events, run.table(DEVELOPMENT, blocks)), search), set()
    for posts in run.posts(["created_at", "text", "tags"], blocks):
        posts = posts[posts.event.notna() & period.meets(posts.created_at, posts.created_at)]
        posted |= set(posts.event[holding(post_texts(posts), search)].unique())
    return pd.concat([events[described], events[~described & events.event.isin(posted)]])


def table_near(run: Run, level: Level, events: list[str]) -> pd.DataFrame:
    """The parts of the level's table that hold `events` or their developments."""
    wanted = {int(event[1:]) // EVENTS_PER_PART for event in events if re.fullmatch("e[0-9]{1,18}", event)}
    parts = sorted(wanted & {*run.manifest.parts(level)}) or [0]
    return pd.concat([current_part(run.store, level.table, part) for part in parts], ignore_index=True)


def look_up(run: Run, name: str) -> tuple[Level, pd.Series]:
    """The row of an event such as "e12" or a development such as "e12.3", or of the one that took it in."""
    name = "e" + str(name).strip().lower().removeprefix("e")
    event, dot, _ = name.partition(".")
    level, table = EVENT, table_near(run, EVENT, [event]).set_index("event", drop=False)
    if event not in table.index:
        raise InputError(f"There is no event {quoted(event)} in {run.path}. `hmg events` lists them.")
    if dot:
        level, table = DEVELOPMENT, table_near(run, DEVELOPMENT, [event]).set_index("development", drop=False)
    if name not in table.index:
        raise InputError(
            f"There is no development {quoted(name)} in {run.path}. `hmg events RUN {event}` lists them."
        )
    into = table.merged_into.dropna().get(name, name)
    if into not in table.index:
        table = table_near(run, level, [into.partition(".")[0]]).set_index(level.name, drop=False)
    return level, table.loc[into]


def blocks_of(run: Run, row: pd.Series) -> list[Key]:
    """The blocks from the first of an event or development to its last."""
    keys = list(run.parts)
    return keys[keys.index(row.first_block) : keys.index(row.last_block) + 1]


def event_posts(
    run: Run | Location, event: str, *, since: Moment = None, until: Moment = None
) -> pd.DataFrame:
    """The posts of an event such as "e12", or of a development such as "e12.3", in order of time.

    For one that was merged, they are the posts of the one that took it in.
    """
    run = opened(run)
    period, (level, found) = Period.of(run, since, until), look_up(run, event)
    parts = run.posts(POST_COLUMNS, blocks_of(run, found))
    posts = pd.concat([part[part[level.name] == found[level.name]] for part in parts])
    posts = posts[period.meets(posts.created_at, posts.created_at)] if period else posts
    posts = posts.sort_values("created_at", kind="stable", ignore_index=True)
    # `development` comes last, as it does in the assignments.
    development = posts.pop("development")
    return with_plain_lists(posts.assign(url=addresses(posts), development=development))
