"""Add one block's new posts to a run, in one commit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from hmg.blocks import Block, Key, hours_of, key_order
from hmg.models.detectors.contract import Candidates
from hmg.models.detectors.memory import Memory
from hmg.models.groups import Groups
from hmg.models.members import NONE
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT, LEVELS
from hmg.pipeline.events.sightings import development_sightings, sightings_of
from hmg.pipeline.events.tables import ASSIGNMENTS, assignments_of
from hmg.pipeline.storage.counters import put_counters, used_ordinals
from hmg.pipeline.storage.memories import Entry, Memories, entry_for
from hmg.pipeline.storage.model import Model
from hmg.pipeline.storage.run import POSTS, memory_name
from hmg.pipeline.storage.settings import Settings
from hmg.pipeline.streaming.jobs import progress
from hmg.pipeline.streaming.numbering import Earlier
from hmg.pipeline.streaming.step import Outcome, State, step, work_ahead
from hmg.pipeline.streaming.summing import Sighted, gone_from, put_sightings
from hmg.pipeline.streaming.workers import Workers
from hmg.posts import bare, drop_repeats
from hmg.store import Writer, part_name
from hmg.text.extraction import extracted

CONTEXT_POSTS = 50_000  # Of a settled block, clustered again to place its late posts.


class Appender:
    """`manifest` is the run's next manifest. New blocks use the model that its `model` points to."""

    def __init__(self, writer: Writer, manifest: dict[str, Any], encoder: nn.Module | None) -> None:
        self.writer, self.manifest, self.encoder = writer, manifest, encoder
        self.settings = Settings(**manifest["settings"])
        self.models: dict[int, Model] = {}
        self.memories = Memories(writer)
        self.added: list[Key] = []

    def entry(self, key: Key) -> Entry | None:
        return next((entry for entry in self.manifest["blocks"] if entry["key"] == key), None)

    def unseen(self, posts: pd.DataFrame, entry: Entry) -> pd.DataFrame:
        """The `posts` that the block of `entry` lacks. A known id with another text is an error."""
        name = part_name(POSTS, entry["part"])
        seen = posts.id.isin(self.writer.table(name, ["id"]).id)
        if seen.any():
            stored = self.writer.table(name).drop(columns="block")
            both = pd.concat(
                [stored[stored.id.isin(posts.id)], posts[seen][stored.columns]], ignore_index=True
            )
            if both.id.nunique() < len(both.drop_duplicates(["id", "text"])):
                drop_repeats(both, source=f"the input and block {entry['key']!r} of {self.writer.path}")
        return posts[~seen]

    def add(self, blocks: Sequence[Block], workers: Workers) -> None:
        """`blocks` are in order, and hold only posts that the run lacks."""
        known = [key_order(entry["key"]) for entry in self.manifest["blocks"]]
        later = [block for block in blocks if not known or key_order(block.key) > known[-1]]
        ready = self._ahead(later, workers)
        for at, block in enumerate(progress(blocks, "Detecting")):
            if entry := self.entry(block.key):
                self._extend(block, entry)
            elif at < len(blocks) - len(later):
                self._open(extracted(block, self.settings), self._state(block, self.manifest["model"]), None)
            else:
                self._open(*next(ready))

    def _ahead(
        self, blocks: Sequence[Block], workers: Workers
    ) -> Iterator[tuple[Block, State, Candidates | None]]:
        """A generator, so that it reads each block's past only once the blocks before it are committed."""
        first = self._state(blocks[0], self.manifest["model"])
        history = [memory.counts for memory in first.past]
        for at, (block, ahead) in enumerate(workers.along(blocks, self.settings, work_ahead(first), history)):
            yield block, self._state(block, self.manifest["model"]) if at else first, ahead

    def _open(self, block: Block, state: State, ahead: Candidates | None) -> None:
        entry = {"part": len(self.manifest["blocks"]), "model": self.manifest["model"]}
        outcome = step(state, block, ahead=ahead)
        self._commit(block, entry, outcome, _sighted(block, outcome, {}, {}))

    def _extend(self, block: Block, entry: Entry) -> None:
        stored = self.writer.table(part_name(POSTS, entry["part"]))
        assigned = self.writer.table(part_name(ASSIGNMENTS, entry["part"]))
        stored = stored.assign(
            earlier=EVENT.numbers(assigned.event),
            earlier_development=DEVELOPMENT.numbers(assigned.development),
            score=assigned.score,
            late=False,
        )
        new = bare(block.posts).assign(earlier=NONE, earlier_development=NONE, late=True)
        whole = Block.of(block.key, pd.concat([stored, new]))
        if entry is self.manifest["blocks"][-1]:
            self._recluster(whole, entry)
        else:
            self._attach(whole, entry)

    def _recluster(self, block: Block, entry: Entry) -> None:
        earlier, block = _earlier(block), extracted(block, self.settings)
        outcome = step(self._state(block, entry["model"]), block, earlier)
        events = gone_from(self.writer, entry, EVENT, earlier.events, outcome.events)
        developments = gone_from(self.writer, entry, DEVELOPMENT, earlier.developments, outcome.developments)
        self._commit(block, entry, outcome, _sighted(block, outcome, events, developments), replacing=True)

    def _attach(self, block: Block, entry: Entry) -> None:
        posts = block.posts
        chance = np.random.default_rng(block.seed(0)).random(len(posts))
        rows = np.flatnonzero(posts.late | (chance < CONTEXT_POSTS / len(posts)))
        context = extracted(Block(block.key, posts.iloc[rows].reset_index(drop=True)), self.settings)
        state = self._state(context, entry["model"])
        earlier, late = _earlier(context), context.posts.late.to_numpy()
        found = step(state, context, replace(earlier, late=late))

        numbers, sizes = np.unique(found.events[late], return_counts=True)
        alone = np.isin(found.events, numbers[(sizes < 2) & (numbers >= state.next_event)])
        new_events = np.where(late & ~alone, found.events, NONE)
        known_scores = posts.groupby("earlier").score.max()
        new_scores = (
            pd.Series(new_events).map(known_scores).fillna(pd.Series(found.scores)).where(new_events >= 0)
        ).to_numpy()
        new_developments = np.where(new_events >= 0, found.developments, NONE)

        def with_late(stored: pd.Series, new: np.ndarray) -> np.ndarray:
            values = stored.to_numpy(copy=True)
            values[rows[late]] = new[late]
            return values

        outcome = Outcome(
            with_late(posts.earlier, new_events),
            with_late(posts.score, new_scores),
            with_late(posts.earlier_development, new_developments),
            _with_events(self.memories.of(entry), found.memory, np.setdiff1d(new_events, posts.earlier)),
            found.next_event,
        )
        sighted = {
            EVENT: sightings_of(context, new_events, new_scores, {}),
            DEVELOPMENT: development_sightings(
                context, new_developments, outcome.events[rows], new_scores, {}
            ),
        }
        self._commit(block, entry, outcome, sighted)

    def _state(self, block: Block, model: int) -> State:
        past, used = self.memories.before(block), partial(used_ordinals, self.writer)
        return State(self.model(model), past, self.manifest["next_event"], self.manifest["granularity"], used)

    def model(self, number: int) -> Model:
        if number not in self.models:
            self.models[number] = Model.of_run(self.writer, number, self.encoder)
        return self.models[number]

    def _commit(
        self, block: Block, entry: Entry, outcome: Outcome, sighted: Sighted, *, replacing: bool = False
    ) -> None:
        writer, part = self.writer, entry["part"]
        assignments = assignments_of(block, outcome.events, outcome.scores, outcome.developments)
        writer.put(part_name(POSTS, part), bare(block.posts))
        writer.put(part_name(ASSIGNMENTS, part), assignments)
        writer.put(memory_name(part), outcome.memory.to_arrays())
        self.memories.changed(entry)
        start = hours_of(block.posts).min()
        entry = entry | entry_for(
            block,
            part,
            outcome.memory,
            start_hours=None if np.isnan(start) else float(start),
            undated=bool(block.posts.created_at.isna().any()),
            trained_on=self.model(entry["model"]).was_trained_on(block.posts),
        )
        touched = put_sightings(writer, entry, sighted, replacing=replacing)
        for level in LEVELS:
            entry[level.parts] = sorted({*entry.get(level.parts, []), *touched[level]})
            self.manifest[level.parts] = sorted({0, *self.manifest[level.parts], *touched[level]})
        others = [other for other in self.manifest["blocks"] if other["key"] != block.key]
        self.added.append(block.key)
        self.manifest |= put_counters(writer, outcome.developments) | {
            "blocks": sorted([*others, entry], key=lambda each: key_order(each["key"])),
            "last_added": self.added,
            "next_event": outcome.next_event,
        }
        writer.commit(self.manifest)


def _earlier(block: Block) -> Earlier:
    return Earlier(block.posts.earlier.to_numpy(), block.posts.earlier_development.to_numpy())


def _sighted(
    block: Block, outcome: Outcome, gone_events: dict[int, int], gone_developments: dict[int, int]
) -> Sighted:
    return {
        EVENT: sightings_of(block, outcome.events, outcome.scores, gone_events),
        DEVELOPMENT: development_sightings(
            block, outcome.developments, outcome.events, outcome.scores, gone_developments
        ),
    }


def _with_events(memory: Memory, other: Memory, events: np.ndarray) -> Memory:
    """`memory`, with the groups that `other` has for `events`."""
    rows = np.flatnonzero(np.isin(other.events, events))
    if not len(rows) or not other.groups:
        return memory
    groups = Groups.concat([*([memory.groups] if memory.groups else []), other.groups.take(rows)])
    numbers, labels = (
        np.append(memory.events, other.events[rows]),
        np.append(memory.labels, other.labels[rows]),
    )
    return replace(memory, groups=groups, events=numbers, labels=labels)
