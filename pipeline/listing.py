"""Choose among a run's events by time, size and text, and mark how each is trending."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hmg.arrays.lists import joined, to_arrow
from hmg.blocks import BlockConfig, Key
from hmg.cleaning.ids import addresses
from hmg.errors import InputError, quoted
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT, Level
from hmg.pipeline.events.tables import WORDING, central_sightings
from hmg.pipeline.periods import ROUNDING, Moment, Period
from hmg.pipeline.storage.run import Keys, Run, opened, ranked, with_plain_lists
from hmg.pipeline.writers.files import Location
from hmg.text.languages import fold

TRENDS = ("new", "growing", "steady", "fading", "over")
SORTS = {"rank": None, "posts": "posts", "authors": "authors", "newest": "start", "oldest": "start"}
POST_COLUMNS = ["created_at", "author", "text", "tags", "url", "place", "lat", "lon"]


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
    blocks = period.choose(run, blocks)
    events, size = run.table(EVENT, blocks), "posts"
    if blocks is not None:
        events, size = as_seen_in(run, EVENT, events, blocks, period), "period_posts"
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


def sightings_in(run: Run, level: Level, blocks: Keys, period: Period) -> pd.DataFrame:
    seen = run.sightings(level, blocks)
    wanted = (seen.posts > 0) & period.meets(seen.start, seen.end)
    return seen[wanted if blocks is None else wanted & seen.block.isin(blocks)]


def posts_in(run: Run, level: Level, blocks: Keys, period: Period) -> pd.Series:
    """By id, the posts of each event or development in the period, or without one in `blocks`."""
    if period:
        return period.posts_by(run, level)
    if blocks is None:
        return run.table(level).set_index(level.name).posts
    seen = sightings_in(run, level, blocks, period)
    return seen.posts.groupby(level.ids(seen.number.to_numpy()).to_numpy()).sum()


def as_seen_in(run: Run, level: Level, table: pd.DataFrame, blocks: Keys, period: Period) -> pd.DataFrame:
    """Events or developments as `blocks` word them, with their `period_posts`."""
    ids, central = table[level.name], central_sightings(sightings_in(run, level, blocks, period), level)
    table = table.assign(**central[WORDING].reindex(ids).set_axis(table.index))
    counts = _counts_of(ids, posts_in(run, level, blocks, period))
    table.insert(table.columns.get_loc("posts") + 1, "period_posts", counts)
    return table


def _counts_of(ids: pd.Series, counts: pd.Series) -> np.ndarray:
    return counts.reindex(ids, fill_value=0).to_numpy(np.int64)


def _trends(run: Run, events: pd.DataFrame, until: pd.Timestamp | None) -> pd.Series:
    """Compare the last block's length of time with the one before, since the newest block is seldom full."""

    def marks(is_new: pd.Series, *posts: pd.Series) -> pd.Series:
        now, before = (_counts_of(events.event, each) for each in posts)
        cases = {"new": is_new, "growing": now > before, "fading": now < before, "steady": now > 0}
        return pd.Series(np.select(list(cases.values()), list(cases), "over"), events.index, "str")

    trends, keys = pd.Series(index=events.index, dtype="str"), list(run.parts)
    if run.newest is not None:
        end = min(run.newest + ROUNDING, until or run.newest + ROUNDING)
        length = pd.Timedelta(minutes=BlockConfig(block=run.settings["block"]).minutes)
        posts = (Period(last - length, last).posts_by(run, EVENT) for last in (end, end - length))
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


def look_up(run: Run, name: str) -> tuple[Level, pd.Series]:
    """The row of an event such as "e12" or a development such as "e12.3", or of the one that took it in."""
    name = "e" + str(name).strip().lower().removeprefix("e")
    event, dot, _ = name.partition(".")
    level, table = EVENT, run.table(EVENT).set_index("event", drop=False)
    if event not in table.index:
        raise InputError(f"There is no event {quoted(event)} in {run.path}. `hmg events` lists them.")
    if dot:
        level, table = DEVELOPMENT, run.table(DEVELOPMENT).set_index("development", drop=False)
    if name not in table.index:
        raise InputError(
            f"There is no development {quoted(name)} in {run.path}. `hmg events RUN {event}` lists them."
        )
    return level, table.loc[table.merged_into.dropna().get(name, name)]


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
