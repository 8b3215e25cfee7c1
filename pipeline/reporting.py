"""Write a run's events as one HTML page that needs no network."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from hmg.errors import InputError
from hmg.pipeline.developments import leading_developments, list_developments, sizes_of
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT
from hmg.pipeline.listing import list_events
from hmg.pipeline.periods import Moment, Period
from hmg.pipeline.presentation.html import as_json, render
from hmg.pipeline.presentation.report_data import Record, ReportData, texts_of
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
    data = {
        "events": records,
        "developments": inner,
        "lead": None if leading is None else leading.event[0],
        "axis": asdict(material.axis),
        "volume": material.axis.counts(material.positions).tolist(),
        "blocks": None if material.timed else [str(key)[:60] for key in run.parts],
        "period": bool(period),
    }
    page = render(
        "report.html",
        title=title or "What happened",
        span=_span(run, within.created_at),
        posts=len(within),
        in_events=int(within.event.notna().sum()),
        events=len(events),
        left_out=len(events) - len(records),
        filters=[
            *[f"that mention “{search}”"] * bool(search),
            *[f"of {min_posts:,} posts or more"] * (min_posts > 1),
        ],
        trend_length=run.settings["block"] if material.timed else "block",
        data=data,
        scores=scores,
    )
    replace_file(file, page.encode(errors="replace"))
    return file


def _is_report(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as page:
        return _MARK in page.read(1000)
    return False


def _records(
    material: ReportData, events: pd.DataFrame, developments: pd.DataFrame
) -> tuple[list[Record], list[Record]]:
    """The first events that fit in the page, and the largest of their developments, in order of time."""
    developments = developments[developments.event.isin(events.event)]
    by_size = developments.loc[sizes_of(developments).nlargest(MAX_DEVELOPMENTS).index]
    inner, size = _within_budget(material.records(by_size, DEVELOPMENT), DEVELOPMENT_SHARE * MAX_EVENT_BYTES)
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


def _span(run: Run, times: pd.Series) -> str:
    if times.isna().all():
        return (
            "No posts in this period" if run.spans else f"{len(run.parts):,} block(s) of posts without times"
        )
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
