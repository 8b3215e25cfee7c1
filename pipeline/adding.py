"""Bring one input into a run, under its lock."""

import logging
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hmg.blocks import hours_of
from hmg.errors import InputError, quoted
from hmg.pipeline.alerts import Receiver, send_alerts
from hmg.pipeline.changing import keeping_report
from hmg.pipeline.presentation.result import Detection
from hmg.pipeline.sources import Source
from hmg.pipeline.storage.manifest import Manifest
from hmg.pipeline.storage.model import SHIPPED, Model, load_model
from hmg.pipeline.storage.model_migration import predates_tree
from hmg.pipeline.storage.run import Run
from hmg.pipeline.storage.settings import Settings, agree
from hmg.pipeline.streaming.appending import Appender
from hmg.pipeline.streaming.arrivals import Arrivals, arrivals_of
from hmg.pipeline.streaming.finding import Engine, Finder
from hmg.pipeline.streaming.rewriting import RunWriter
from hmg.pipeline.streaming.step import GRANULARITY, check_granularity
from hmg.pipeline.writers.files import Location
from hmg.store import Writer, reading, writing
from hmg.text.languages import UNKNOWN

LANGUAGE_SHARE = 0.1
_log = logging.getLogger("hmg")


@dataclass(frozen=True)
class Request:
    """What a call asks of a run, apart from its posts."""

    path: Path
    engine: Engine
    model: Location | None
    granularity: float | None
    settings: dict[str, Any]
    alerts: Receiver | None
    semantic: str | None = None


def add_posts(
    source: Source, request: Request, *, posts: pd.DataFrame | None = None, wait_seconds: float = 0
) -> Detection:
    """`posts` are those of a live stream, which have been read from `source` already."""
    live = posts is not None
    with writing(request.path, "run", wait_seconds=wait_seconds) as store:
        is_new = not store.manifest
        model = request.model or (SHIPPED if is_new else None)
        wanted = None if model is None else load_model(model, encoder=request.engine.encoder)
        run = _opened(store, request, wanted)
        posts = source.read(run.settings, labels=False) if posts is None else posts
        if is_new:
            source.refuse_empty(posts)
        arrivals = arrivals_of(run, posts, source.deletions, live=live)
        with keeping_report(run, renew=not live):
            _apply(run, arrivals, request, wanted, live)
        _note(run, arrivals)
        result = Run(request.path)
    if (rows := source.rows) is not None:
        rows = arrivals.homes.reindex(rows.id).set_axis(rows.index)
    added, counts = [block.posts for block in arrivals.blocks.values()], arrivals.counts
    timed = "block" not in posts and posts.created_at.notna().any()
    undated = sum(int(each.created_at.isna().sum()) for each in added if timed)
    textless = sum(int((each.text == "").sum()) for each in added)
    return Detection(result, counts["new"], counts["known"], undated, textless, rows)


def _opened(store: Writer, request: Request, model: Model | None) -> RunWriter:
    needs, given, keeper = model.pretrained if model else {}, request.settings, str(store.path)
    if model and not store.manifest:
        settings = Settings(**model.settings | given)
        granularity = check_granularity(GRANULARITY if request.granularity is None else request.granularity)
        return RunWriter(store, Manifest(settings=asdict(settings), granularity=granularity))
    run = RunWriter(store)
    agree(given, run.manifest.settings, keeper)
    if request.granularity not in (None, run.manifest.granularity):
        raise InputError(
            f"{keeper} was made with granularity={run.manifest.granularity}, and cannot change to "
            f"{request.granularity} as it grows. Leave out --granularity, or first give it to `hmg redo`."
        )
    with reading(store.path):
        preset = run.manifest.models[run.manifest.model]["preset"]
    if model and (model.preset != preset or any(run.manifest.settings[name] is None for name in needs)):
        raise InputError(
            f"The events of {keeper} cannot carry over to a model of another preset, or to one that needs "
            f"other pretrained models. Give a model of the {preset!r} preset, or first give it to `hmg redo`."
        )
    return run


def _apply(run: RunWriter, arrivals: Arrivals, request: Request, wanted: Model | None, live: bool) -> None:
    finder, manifest = Finder(run, request.engine, run.counters), run.manifest
    if request.alerts:
        run.send_alerts = partial(send_alerts, receiver=request.alerts)
    model, semantic = manifest.model, manifest.semantic
    manifest.semantic = request.semantic or semantic
    if wanted:
        finder.adopt(wanted)
    elif arrivals.blocks and predates_tree(manifest.models[model]):
        # Opening it takes parts from the shipped model, and the run must hold all that it used.
        finder.adopt(finder.model())
    finder.model().check_sizes(list(arrivals.blocks.values()))
    appender = Appender(finder, live=live)
    appender.add(arrivals)
    if live and run.has_changed:  # Settling takes a while, and the new posts need not wait for it.
        run.commit()
    appender.settle()
    if (
        run.has_changed
        or (manifest.model, manifest.semantic) != (model, semantic)
        or (request.alerts and manifest.unsent)
    ):
        run.commit()
    counts = appender.languages
    common = [
        name
        for name, count in counts.most_common()
        if name != UNKNOWN and count >= LANGUAGE_SHARE * counts.total()
    ]
    if len(common) > 1 and not manifest.semantic:
        _log.info(
            f"These posts are in several languages ({', '.join(common)}). "
            "--semantic joins a story across them."
        )


def _note(run: RunWriter, arrivals: Arrivals) -> None:
    """Say what became of the posts that were not simply added or skipped."""
    counts, manifest = arrivals.counts, run.manifest
    removed = sum(len(each.forgotten | each.hidden) for each in arrivals.leaving.values())
    for count, note in (
        (counts["edit"], "post(s) replaced their earlier versions."),
        (removed, "post(s) were removed from the run, as they are deleted or no longer public."),
        (counts["forgotten"], "post(s) were left out, as they were deleted or forgotten before."),
        (counts["retimed"], "post(s) are already there with another time, which they keep."),
    ):
        if count:
            _log.info(f"{count:,} {note}")
    strays, found = {entry.key for entry in manifest.strays()}, []
    for key, block in arrivals.blocks.items():
        entry, hours = manifest.blocks[manifest.place_of(key)], hours_of(block.posts)
        within = key not in strays and hours.between(entry.start_hours or 0, entry.end_hours or 0)
        if (is_stray := hours.notna() & (hours.isna() | within).eq(False)).any():
            found.append(block.posts[is_stray])
    if found:
        posts = pd.concat(found)
        _log.warning(
            f"{len(posts):,} post(s) are dated far from all others, such as {quoted(posts.id.iloc[0])} on "
            f"{posts.created_at.iloc[0].date()}. They are kept, but not as the run's newest or oldest."
        )
