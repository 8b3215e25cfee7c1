"""Results as text for a terminal."""

import shlex
import unicodedata
from typing import TYPE_CHECKING, Any

import pandas as pd
import wcwidth
from tabulate import tabulate

from hmg.cleaning.times import TIME_DTYPE
from hmg.pipeline.developments import leading_developments, list_developments, main_ones
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT
from hmg.pipeline.events.spread import REACTIONS, TALLIES
from hmg.pipeline.listing import chosen_events, event_posts, look_up, table_near, trends_of
from hmg.pipeline.periods import Moment
from hmg.pipeline.storage.run import Run

if TYPE_CHECKING:
    from hmg.pipeline.evaluation import Evaluation
    from hmg.pipeline.presentation.result import Detection

NO_EVENTS = "No events. An event needs similar posts from more than one account."
_NUMBERS = ("in period", "posts", "score", "developments", "nmi", "ami", "ari")
_MIN_WIDTH, _POST_CHARACTERS, _TOP_POSTS = 60, 1000, 3
_ROOM_FOR_TIMES = 110  # In a narrower terminal, the names matter more.


def plain(text: object, width: int = 10_000) -> str:
    """One line in which nothing can act on the terminal or reorder its text."""
    safe = "".join(
        " " if unicodedata.category(char) in ("Cc", "Cf", "Zl", "Zp") else char for char in str(text)
    )
    return _fitted(" ".join(safe.split()), width)


def _fitted(line: str, width: int) -> str:
    """In at most `width` columns, of which a Chinese character takes two."""
    return line if wcwidth.wcswidth(line) <= width else wcwidth.clip(line, 0, width - 3) + "..."


def local_times(times: pd.Series, timezone: str) -> pd.Series:
    return times.dt.tz_convert(timezone).dt.strftime("%Y-%m-%d %H:%M").fillna("")


def events_text(run: Run, events: pd.DataFrame, limit: int, width: int) -> str:
    """The first `limit` rows of `list_events`, or all for 0, in lines of at most `width` characters."""
    if events.empty:
        return "No events match." if run.manifest.next_event > 1 else NO_EVENTS
    shown, timezone = events.head(limit or len(events)), run.settings["timezone"]
    figures = {"event": shown.event, **_sizes(shown), "score": shown.score.map("{:.2f}".format)}
    if shown.trend.notna().any():
        figures["trend"] = shown.trend.fillna("")
    inner = table_near(run, DEVELOPMENT, shown.event.tolist())
    counts = inner.event[inner.posts > 0].value_counts().reindex(shown.event, fill_value=0)
    if counts.any() and width >= _ROOM_FOR_TIMES:
        figures["developments"] = counts.map("{:,}".format).replace("0", "")
    if shown.peak.notna().any() and width >= _ROOM_FOR_TIMES:
        figures[f"peak ({timezone})"] = local_times(shown.peak, timezone)
    return "\n".join([*_table(figures | {"name": shown["name"]}, width), *_rest(len(events) - len(shown))])


def developments_text(run: Run, developments: pd.DataFrame, limit: int, width: int, see: str) -> str:
    """The `limit` main rows of `list_developments`, or all for 0. `see` is how to list the others."""
    shown, timezone = main_ones(developments, limit), run.settings["timezone"]
    figures = {"development": shown.development, **_sizes(shown)}
    if shown.peak.notna().any():
        figures[f"peak ({timezone})"] = local_times(shown.peak, timezone)
    lines = _table(figures | {"name": shown["name"]}, width)
    if rest := len(developments) - len(shown):
        lines.append(f"... and {rest:,} lesser development(s); {see} lists all.")
    return "\n".join(lines)


def lead_title(event: str, name: str) -> str:
    return f"Most posts in events are in {event}, {plain(name)}. Its developments, in order of time:"


def lead_text(run: Run, events: pd.DataFrame, limit: int, width: int, **scope: Any) -> str:
    """What comes before a table of `events` if one is most of the run, or of the `scope`; else nothing."""
    developments = leading_developments(run, events, **scope)
    if developments is None:
        return ""
    event = events[events.event == developments.event[0]].iloc[0]
    see = f"`hmg events {shlex.quote(str(run.path))} {event.event} --limit 0`"
    table = developments_text(run, developments, limit, width, see)
    return f"{lead_title(event.event, event['name'])}\n\n{table}\n\n"


def listing_text(run: Run, limit: int, width: int, **filters: Any) -> str:
    """All that `hmg events` prints for the `filters` of `list_events`."""
    events = chosen_events(run, **filters)
    lead = lead_text(run, events, limit, width, since=filters["since"], until=filters["until"])
    return lead + events_text(run, events, limit, width)


def _sizes(rows: pd.DataFrame) -> dict[str, pd.Series]:
    partly = "period_posts" in rows and (rows.period_posts < rows.posts).any()
    sizes = {"in period": rows.period_posts} if partly else {}
    return {title: cells.map("{:,}".format) for title, cells in (sizes | {"posts": rows.posts}).items()}


def _table(columns: dict[str, pd.Series], width: int = 10_000) -> list[str]:
    """Aligned lines. What does not fit of the last column is cut."""
    rows = list(zip(*(map(plain, cells.fillna("")) for cells in columns.values())))
    sides = ["right" if title in _NUMBERS else "left" for title in columns]
    text = tabulate(rows, list(columns), "plain", colalign=sides if rows else None, disable_numparse=True)
    return [_fitted(line.rstrip(), max(width, _MIN_WIDTH)) for line in text.splitlines()]


def event_text(
    run: Run, name: str, posts: pd.DataFrame, limit: int, width: int, *, since: Moment, until: Moment
) -> str:
    """An event or development, any developments that it has, and its `event_posts`.

    Each list is cut to `limit` rows, or is whole for 0.
    """
    (level, found), timezone = look_up(run, name), run.settings["timezone"]
    if posts.empty:
        fate = "become chatter" if level is EVENT else "left it"
        return f"This {level.name} has no posts in the period, or they have all {fate}."
    event = look_up(run, found.event)[1]
    event["trend"] = trends_of(run, pd.DataFrame([event]).astype({"start": TIME_DTYPE}), None).iloc[0]
    whole = event_posts(run, name) if since or until else posts
    if level is EVENT:
        lines = _description(found.event, event, timezone)
        if len(developments := list_developments(run, name, since=since, until=until)):
            lines += ["", developments_text(run, developments, limit, width, "--limit 0")]
    else:
        lines = [
            *_description(found.development, found, timezone),
            f"{'part of':<9} {found.event}, {plain(event['name'])}",
        ]
    lines += _notable_posts(found, whole, timezone)
    shown = posts.head(limit or len(posts))
    return "\n".join(
        [*lines, "\nPosts, in order of time:", *_posts(shown, timezone), *_rest(len(posts) - len(shown))]
    )


def _notable_posts(event: pd.Series, posts: pd.DataFrame, timezone: str) -> list[str]:
    lines = []
    for title, ids in (("First post:", [event.first_post]), ("Most liked and reposted:", event.top_posts)):
        chosen = pd.DataFrame({"id": ids[:_TOP_POSTS]}, dtype="str").merge(posts.drop_duplicates("id"))
        lines += [f"\n{title}", *_posts(chosen, timezone)] if len(chosen) else []
    return lines


def _posts(posts: pd.DataFrame, timezone: str) -> list[str]:
    lines = []
    for time, post in zip(
        local_times(posts.created_at, timezone), posts.fillna({"author": "", "url": ""}).itertuples()
    ):
        if byline := plain(f"{time} {post.author} {_reactions(post)} {post.url}"):
            lines.append(f"\n{byline}")
        lines.append(f"  {plain(post.text or ', '.join(post.tags), _POST_CHARACTERS)}")
    return lines


def _reactions(row: Any) -> str:
    counts = ((getattr(row, name), name) for name in REACTIONS)
    return ", ".join(
        f"{count:,.0f} {name[:-1] if count == 1 else name}"
        for count, name in counts
        if pd.notna(count) and count
    )


def _description(name: str, event: pd.Series, timezone: str) -> list[str]:
    trend = f", {event.trend}" if pd.notna(event.get("trend")) else ""
    start, peak, end = local_times(pd.to_datetime(event[["start", "peak", "end"]], utc=True), timezone)
    facts = {
        name: event["name"],
        "headline": event.headline,
        "size": f"{event.posts:,} posts, {event.authors:,} known authors, score {event.score:.2f}",
        "time": start and f"{start} to {end}, peak {peak} ({timezone}){trend}",
        "place": event.place,
        **{kind: ", ".join(event[kind]) for kind in ("keywords", "entities", "hashtags")},
        **{
            title: ", ".join(f"{item} ({count:,})" for item, count in zip(event[kind], event[TALLIES[kind]]))
            for title, kind in (
                ("authors", "top_authors"),
                ("reposted", "top_reposted"),
                ("links", "top_links"),
            )
        },
        "reactions": _reactions(event),
    }
    return [f"{title:<9} {plain(fact)}" for title, fact in facts.items() if pd.notna(fact) and fact]


def _rest(count: int) -> list[str]:
    return [f"... and {count:,} more; --limit 0 lists all."] if count else []


def detection_text(result: Detection, limit: int, width: int) -> str:
    """What a call added, and the top events of the blocks that it added to."""
    lines = [
        f"Added {result.added:,} post(s) to {result.run.path}, and skipped {result.skipped:,} already there."
    ]
    if result.undated:
        lines.append(f"{result.undated:,} post(s) had no time, and joined the newest block.")
    if result.textless:
        lines.append(f"{result.textless:,} post(s) had no text. If they should, pass --column text=NAME.")
    if result.added:
        run, path = result.run, shlex.quote(str(result.run.path))
        blocks = None if len(run.last_added) == len(run.parts) else run.last_added
        events = chosen_events(run, blocks=blocks)
        table = events_text(run, events.head(limit), limit, width) if len(events) else NO_EVENTS
        lines += ["", lead_text(run, events, limit, width, blocks=blocks) + table]
        if len(events):
            lines += [
                "",
                f"{len(events):,} event(s). See more with `hmg events {path}` or `hmg report {path}`.",
            ]
    return "\n".join(lines)


def evaluation_text(evaluation: Evaluation) -> str:
    blocks, mean = evaluation.blocks, evaluation.mean
    lines = ["Oracle: k-means was told each block's true number of events."] if evaluation.oracle else []
    rows = pd.DataFrame(
        {"block": [plain(key, 30) for key in blocks.index], "posts": blocks.posts.map("{:,}".format).array}
    )
    scores = blocks[["nmi", "ami", "ari"]].reset_index(drop=True)
    if not blocks.trained_on.all():
        rows.loc[len(blocks)], scores.loc[len(blocks)] = ["mean", ""], mean
    marks = (
        pd.Series(blocks.trained_on.to_numpy()).map({True: "trained on: not in the mean"}).reindex(rows.index)
    )
    lines += _table({**rows, **scores.map("{:.3f}".format), "": marks})
    if blocks.trained_on.all():
        lines.append("No mean: the model was trained on every one of these blocks.")
    if evaluation.unmatched:
        lines.append(f"{evaluation.unmatched:,} labelled posts have no prediction and are not scored.")
    return "\n".join(lines)
