"""Write a run's events as one HTML page that needs no network."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from html import unescape
from pathlib import Path
from typing import Any

import pandas as pd

from hmg.blocks import BlockConfig
from hmg.errors import InputError
from hmg.pipeline.developments import leading_developments, list_developments
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT
from hmg.pipeline.events.ranking import core_posts
from hmg.pipeline.listing import list_events
from hmg.pipeline.periods import Moment, Period
from hmg.pipeline.presentation.html import as_json, render
from hmg.pipeline.presentation.report_data import ReportData
from hmg.pipeline.presentation.report_posts import Record, search_index, texts_of
from hmg.pipeline.presentation.terminal import NO_EVENTS
from hmg.pipeline.searching import rules
from hmg.pipeline.storage.run import Run, opened
from hmg.pipeline.writers.files import Location, refuse_existing, replace_file
from hmg.text.tokens import clean

REPORT = "report.html"
MAX_EVENTS = 10_000
MAX_DEVELOPMENTS = 3000
MAX_EVENT_BYTES = 12_000_000  # With their developments.
DEVELOPMENT_SHARE = 1 / 3  # Of those bytes, at most.
MAX_SCORED_BLOCKS = 2000
PARTS_OF_A_MISTAKE = 4
_MARK = b'<meta name="generator" content="hmg report">'
_OPTIONS = re.compile(rb'<meta name="options" content="([^"]*)">')


def report(
    run: Run | Location,
    output: Location | None = None,
    *,
    since: Moment = None,
    until: Moment = None,
    min_posts: int = 1,
    search: str | None = None,
    labels: pd.DataFrame | Location | None = None,
    title: str | None = None,
    overwrite: bool = False,
) -> Path:
    """Write the page, by default as `report.html` in the run, and return its path.

    The filters are those of `list_events`. `labels` add scores and the worst mistakes, for the whole run.
    Only the run's own earlier report is replaced without `overwrite`.
    """
    run = opened(run)
    file = run.path / REPORT if output is None else Path(output)
    if file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page. End the name {file} in .html.")
    is_own = file.resolve() == run.path.resolve() / REPORT and _is_report(file)
    refuse_existing(file, overwrite=overwrite or is_own)
    period = Period.of(run, since, until)
    events = list_events(run, since=since, until=until, min_posts=min_posts, search=search)
    scores = None if labels is None else _scores(run, labels)
    material = ReportData(run, events.head(MAX_EVENTS), period)
    developments = list_developments(run, since=since, until=until)
    records, inner = _records(material, events.head(MAX_EVENTS), developments)
    leading = leading_developments(run, events.head(len(records)), since=since, until=until)
    within = material.posts[material.posts.within]
    index, indexed = search_index(run, events.head(len(records)), period, search)
    options = {"since": since, "until": until, "min_posts": min_posts, "search": search, "title": title}
    data = {
        "events": records,
        "developments": inner,
        "lead": None if leading is None else leading.event[0],
        "axis": asdict(material.axis),
        "volume": material.axis.counts(material.drawn["at"].to_numpy()).tolist(),
        "blocks": None if material.timed else [str(key)[:60] for key in run.parts],
        "period": bool(period),
        "search": rules() | indexed,
        "merged": _merged(run, [*records, *inner]),
        "nothing": _why_none(run, period, search, min_posts),
    }
    page = render(
        "report.html",
        title=title or "What happened",
        span=_span(run, material.drawn.created_at),
        posts=len(within),
        in_events=int(within.event.notna().sum()),
        events=len(events),
        left_out=len(events) - len(records),
        filters=[
            *[f"that mention “{search}”"] * bool(search),
            *[f"of {min_posts:,} posts or more"] * (min_posts > 1),
        ],
        trend_length=_in_words(BlockConfig(block=run.settings["block"]).minutes)
        if material.timed
        else "batch",
        has_trends=bool(events.trend.notna().any()),
        options=json.dumps(options, default=str),
        index=index,
        data=data,
        scores=scores,
    )
    replace_file(file, page.encode(errors="replace"))
    return file


def own_report_options(run: Path) -> dict[str, Any] | None:
    """The keywords of `report` with which the run's own page was made, or None if it has no such page."""
    if not _is_report(run / REPORT):
        return None
    found = _OPTIONS.search((run / REPORT).read_bytes())
    return json.loads(unescape(found[1].decode())) if found else {}


def _is_report(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as page:
        return _MARK in page.read(1000)
    return False


def _records(
    material: ReportData, events: pd.DataFrame, developments: pd.DataFrame
) -> tuple[list[Record], list[Record]]:
    """The first events that fit in the page, and the main ones of their developments, in order of time."""
    developments = developments[developments.event.isin(events.event)]
    events, developments = (each.assign(core=core_posts(each)) for each in (events, developments))
    main = developments.nlargest(MAX_DEVELOPMENTS, "core")
    inner, size = _within_budget(material.records(main, DEVELOPMENT), DEVELOPMENT_SHARE * MAX_EVENT_BYTES)
    counts = developments.event.value_counts().to_dict()
    counted = (
        record | {"development_count": counts.get(record["event"], 0)}
        for record in material.records(events, EVENT)
    )
    records, _ = _within_budget(counted, MAX_EVENT_BYTES - size)
    kept, by_id = {record["event"] for record in records}, {each["development"]: each for each in inner}
    in_order = (by_id[name] for name in developments.development if name in by_id)
    return records, [each for each in in_order if each["event"] in kept]


def _within_budget(records: Iterable[Record], budget: float) -> tuple[list[Record], int]:
    """The first records that fit, and their bytes."""
    kept, size = [], 0
    for record in records:
        more = len(as_json(record).encode()) + 1
        if size + more > budget:
            break
        kept.append(record)
        size += more
    return kept, size


def _merged(run: Run, records: list[Record]) -> dict[str, str]:
    """The ids that were merged into one of the `records`, so that an old address still leads there."""
    shown = [record.get("development", record["event"]) for record in records]
    into = pd.concat(run.table(level).set_index(level.name).merged_into for level in (EVENT, DEVELOPMENT))
    return into[into.isin(shown)].to_dict()


def _why_none(run: Run, period: Period, search: str | None, min_posts: int) -> str:
    """What to say if the page has no events."""
    if not run.table(EVENT).posts.any():
        return NO_EVENTS
    size, when = f" of {min_posts:,} posts or more" * (min_posts > 1), " in this period" * bool(period)
    return f"No event{size} mentions “{search}”{when}." if search else f"No events{size}{when}."


def _in_words(minutes: int) -> str:
    units = {"week": 7 * 1440, "day": 1440, "hour": 60, "minute": 1}
    unit = next(name for name, size in units.items() if minutes % size == 0)
    return unit if minutes == units[unit] else f"{minutes // units[unit]} {unit}s"


def _span(run: Run, times: pd.Series) -> str:
    if times.isna().all():
        batches = f", in {len(run.parts):,} batches" * (len(run.parts) > 1)
        return "No posts in this period" if run.spans else f"Posts without times{batches}"
    zone = run.settings["timezone"]
    first, last = (time.tz_convert(zone) for time in (times.min(), times.max()))
    return f"{first:%a} {first.day} {first:%b %Y, %H:%M} to {last:%a} {last.day} {last:%b %Y, %H:%M} ({zone})"


def _scores(run: Run, labels: pd.DataFrame | Location) -> dict[str, Any]:
    from hmg.pipeline.evaluation import evaluate  # Deferred: a report without labels needs no torch.

    found, names = evaluate(run.path, labels), run.events().set_index("event")["name"]
    merges, splits = found.merges(), found.splits()
    posts = pd.concat(part[part.id.isin([*merges.id, *splits.id])] for part in run.posts(["created_at"]))
    texts = clean(texts_of(run, posts).set_index("id").text).to_dict() if len(posts) else {}

    def mistakes(pairs: pd.DataFrame, whole: str) -> list[Record]:
        pairs = pairs.assign(
            name=pairs.event.map(names).fillna(""), text=pairs.id.map(texts), event=pairs.event.fillna("")
        )
        return [
            {"parts": parts.head(PARTS_OF_A_MISTAKE).to_dict("records"), "count": len(parts)}
            for _, parts in pairs.groupby(whole, sort=False)
        ]

    return {
        "blocks": found.blocks.tail(MAX_SCORED_BLOCKS).reset_index().to_dict("records"),
        "earlier_blocks": max(len(found.blocks) - MAX_SCORED_BLOCKS, 0),
        "mean": None if found.blocks.trained_on.all() else found.mean.to_dict(),
        "unmatched": found.unmatched,
        "merges": mistakes(merges, "event"),
        "splits": mistakes(splits, "label"),
    }
