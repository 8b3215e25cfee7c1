"""List the developments of a run or of one event, and find the event whose developments should lead."""

import pandas as pd

from hmg.errors import InputError
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT
from hmg.pipeline.events.ranking import core_posts
from hmg.pipeline.listing import as_seen_in, for_users, look_up, posts_in, table_near
from hmg.pipeline.periods import Moment, Period
from hmg.pipeline.storage.run import Keys, Run, in_order_of_time, opened
from hmg.pipeline.writers.files import Location


def list_developments(
    run: Run | Location,
    event: str | None = None,
    *,
    since: Moment = None,
    until: Moment = None,
    blocks: Keys = None,
) -> pd.DataFrame:
    """The developments that have posts, of `event` or of all events, in order of time.

    `since`, `until` and `blocks` are those of `list_events`, and add `period_posts` as they do there.
    """
    run = opened(run)
    period = Period.of(run, since, until)
    blocks = period.choose(run, blocks)
    if event is not None:
        level, found = look_up(run, event)
        if level is not EVENT:
            raise InputError(f"{found.development} is a development, and has none. Give {found.event}.")
        event = found.event
    table = run.table(DEVELOPMENT, blocks) if event is None else table_near(run, DEVELOPMENT, [event])
    table = table[table.posts > 0] if event is None else table[(table.posts > 0) & (table.event == event)]
    if blocks is not None:
        table = as_seen_in(run, DEVELOPMENT, table, blocks, period)
        table = table[table.period_posts > 0]
    return for_users(in_order_of_time(table))


def dominant(posts_by_event: pd.Series) -> str | None:
    """The event that has over half of the posts, if one does."""
    return next(iter(posts_by_event.index[posts_by_event > posts_by_event.sum() / 2]), None)


def leading_developments(
    run: Run, events: pd.DataFrame, *, since: Moment = None, until: Moment = None, blocks: Keys = None
) -> pd.DataFrame | None:
    """The developments of the event that is most of the run, period or blocks, if it is among `events`."""
    period = Period.of(run, since, until)
    event = dominant(posts_in(run, EVENT, period.choose(run, blocks), period))
    if event is None or not (events.event == event).any():
        return None
    found = list_developments(run, event, since=since, until=until, blocks=blocks)
    return found if len(found) else None


def main_ones(developments: pd.DataFrame, count: int) -> pd.DataFrame:
    """The `count` most notable rows, or all for 0, in the order that they had."""
    ranks = core_posts(developments).rank(method="first", ascending=False)
    return developments[ranks <= (count or len(developments))]
