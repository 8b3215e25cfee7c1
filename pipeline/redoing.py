"""Find a run's events again from its stored posts, and carry the ids over."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from hmg.blocks import Block, BlockConfig
from hmg.errors import InputError
from hmg.models.detectors.memory import Developments, Memory
from hmg.models.members import NONE
from hmg.pipeline.changing import changing
from hmg.pipeline.events.levels import event_of
from hmg.pipeline.presentation.result import Detection
from hmg.pipeline.storage.counters import Counters
from hmg.pipeline.storage.manifest import Entry
from hmg.pipeline.storage.model import Model, load_model
from hmg.pipeline.storage.run import Run, model_name
from hmg.pipeline.storage.settings import Settings, given_settings
from hmg.pipeline.streaming.assigned import Assigned
from hmg.pipeline.streaming.edits import keeping_edited, renumbered
from hmg.pipeline.streaming.finding import Engine, Finder, semantic_model
from hmg.pipeline.streaming.jobs import progress
from hmg.pipeline.streaming.rewriting import RunWriter, Stored
from hmg.pipeline.streaming.scrubbing import regrouped
from hmg.pipeline.streaming.step import check_granularity
from hmg.pipeline.streaming.workers import workers_at
from hmg.pipeline.writers.files import Location
from hmg.posts import bare


def redo(
    run: Run | Location,
    *,
    granularity: float | None = None,
    model: Location | None = None,
    semantic: Location | bool | None = None,
    encoder: nn.Module | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Detection:
    """Cluster every block again, as one call to `detect` would, and commit the result at once.

    What is not given stays as the run has it. `options` are the fields of `Settings` that do not cut blocks.
    """
    path, given = run.path if isinstance(run, Run) else Path(run), given_settings(options)
    if fixed := sorted(given.keys() & asdict(BlockConfig()).keys()):
        raise InputError(f"A run keeps its blocks, so {fixed[0]} cannot change. Start a new folder for that.")
    with workers_at(scheduler) as workers, changing(path) as writer:
        manifest = writer.manifest
        manifest.semantic = semantic_model((manifest.semantic or False) if semantic is None else semantic)
        finder = Finder(writer, Engine(workers, encoder), Counters(writer.store))
        manifest.granularity = check_granularity(manifest.granularity if granularity is None else granularity)
        _switch(finder, finder.model() if model is None else load_model(model, encoder=encoder), given)
        if entries := [entry for entry in manifest.blocks if entry.posts]:
            _redo(finder, entries)
        writer.drop_outdated()
    return Detection(Run(path), 0, sum(entry.posts for entry in entries), 0, 0)


def _switch(finder: Finder, model: Model, given: dict[str, Any]) -> None:
    """Make `model` the run's only one, with the settings that it needs."""
    manifest = finder.manifest
    if model.preset != manifest.models[manifest.model]["preset"]:
        manifest.settings |= {"terms": Settings().terms} | model.settings
    manifest.settings = asdict(Settings(**manifest.settings | model.pretrained | given))
    for number in range(len(manifest.models)):
        finder.run.store.drop(model_name(number))
    manifest.models = []
    finder.adopt(model)
    for entry in manifest.blocks:
        entry.model, entry.provisional = 0, False


def _redo(finder: Finder, entries: list[Entry]) -> None:
    """The detector numbers its events afresh. Which ids they take is clear only after the last block."""
    run, manifest, next_event = finder.run, finder.manifest, finder.manifest.next_event
    stored = [
        replace(each, block=Block(each.block.key, bare(each.block.posts))) for each in map(run.read, entries)
    ]
    finder.model().check_sizes(blocks := [each.block for each in stored])
    found = []
    for at, (block, outcome) in zip(
        progress(range(len(entries)), "Detecting"), finder.along(blocks), strict=True
    ):
        run.memories.put(
            run.store, entries[at], replace(outcome.memory, end_hours=entries[at].end_hours or np.nan)
        )
        found.append(Assigned(outcome.events, outcome.scores, outcome.developments))
        stored[at] = replace(
            stored[at], block=Block(block.key, block.posts.drop(columns="vector", errors="ignore"))
        )

    old, new = (Assigned(*map(np.concatenate, zip(*each))) for each in ([one.found for one in stored], found))
    events = _carried(new.events, old.events, lambda fresh: next_event + np.arange(len(fresh)))
    manifest.next_event = int(np.max(events.to_numpy(), initial=next_event - 1)) + 1
    stayed = np.where(event_of(old.developments) == renumbered(new.events, events), old.developments, NONE)
    developments = _carried(
        new.developments, stayed, lambda fresh: run.counters.take(renumbered(event_of(fresh), events))
    )
    for entry, before, own in zip(progress(entries, "Naming"), stored, found):
        carried = Assigned(
            renumbered(own.events, events), own.scores, renumbered(own.developments, developments)
        )
        _put(run, entry, before, carried, _renumbered(run.memories.of(entry), events, developments))
        entry.trained_on = finder.model().was_trained_on(before.block.posts)


def _put(run: RunWriter, entry: Entry, before: Stored, found: Assigned, memory: Memory) -> None:
    kept = keeping_edited(run.manifest.edits, before.found, found)
    run.put(entry, before.block, kept, regrouped(memory, before.block.posts, found, kept), was=before.shown)


def _carried(new: np.ndarray, old: np.ndarray, fresh: Callable[[np.ndarray], np.ndarray]) -> pd.Series:
    """For each new number, the free old one that it shares most posts with, or else a fresh one."""
    pairs = pd.DataFrame({"new": new, "old": old})[(new != NONE) & (old != NONE)]
    carried: dict[int, int] = {}
    taken = set()
    for own, earlier in (
        pairs.groupby(["new", "old"]).size().sort_values(ascending=False, kind="stable").index
    ):
        if own not in carried and earlier not in taken:
            carried[own] = earlier
            taken.add(earlier)
    rest = np.setdiff1d(new, [NONE, *carried])
    return pd.Series(carried | dict(zip(rest, fresh(rest))), dtype="int64")


def _renumbered(memory: Memory, events: pd.Series, developments: pd.Series) -> Memory:
    if inner := memory.developments:
        numbers = renumbered(inner.numbers, developments)
        inner = Developments(inner.groups, numbers, event_of(numbers))
    adopted = memory.adopted and replace(memory.adopted, events=renumbered(memory.adopted.events, events))
    return replace(memory, events=renumbered(memory.events, events), developments=inner, adopted=adopted)
