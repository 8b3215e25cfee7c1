"""Add one block's new posts to a run, in one commit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from hmg.blocks import Block, Key, hours_of, key_order
from hmg.extraction import extracted
from hmg.models.contract import Candidates
from hmg.models.groups import Groups
from hmg.models.members import NONE, leaders
from hmg.models.memory import Memory
from hmg.pipeline.jobs import progress
from hmg.pipeline.memories import Entry, entry_for, past_of, recall
from hmg.pipeline.model import Model
from hmg.pipeline.run import (
    ASSIGNMENTS,
    EVENTS,
    EVENTS_PER_PART,
    POSTS,
    SIGHTINGS,
    memory_name,
)
from hmg.pipeline.settings import Settings
from hmg.pipeline.sightings import sightings_of
from hmg.pipeline.spreading import Workers
from hmg.pipeline.stream import Outcome, State, step, work_ahead
from hmg.pipeline.tables import assignments_of, event_numbers, events_of
from hmg.posts import bare, drop_repeats
from hmg.store import Writer, part_name

CONTEXT_POSTS = 50_000  # Of a settled block, clustered again to place its late posts.


class Appender:
    """`manifest` is the run's next manifest. New blocks use the model that its `model` points to."""

    def __init__(self, writer: Writer, manifest: dict[str, Any], encoder: nn.Module | None) -> None:
        self.writer, self.manifest, self.encoder = writer, manifest, encoder
        self.settings = Settings(**manifest["settings"])
        self.models: dict[int, Model] = {}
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
        self._commit(block, entry, outcome, sightings_of(block, outcome.events, outcome.scores, {}))

    def _extend(self, block: Block, entry: Entry) -> None:
        stored = self.writer.table(part_name(POSTS, entry["part"]))
        assigned = self.writer.table(part_name(ASSIGNMENTS, entry["part"]))
        stored = stored.assign(earlier=event_numbers(assigned.event), score=assigned.score, late=False)
        whole = Block.of(block.key, pd.concat([stored, bare(block.posts).assign(earlier=NONE, late=True)]))
        if entry is self.manifest["blocks"][-1]:
            self._recluster(whole, entry)
        else:
            self._attach(whole, entry)

    def _recluster(self, block: Block, entry: Entry) -> None:
        earlier, block = block.posts.earlier.to_numpy(), extracted(block, self.settings)
        outcome = step(self._state(block, entry["model"]), block, earlier)
        moved = leaders(earlier, outcome.events).drop(np.unique(outcome.events), errors="ignore").to_dict()
        # Events that went earlier follow the ones that took them in.
        gone = {
            old: moved.get(into, into) for old, into in entry.get("gone", []) if old not in outcome.events
        }
        gone = {int(old): int(into) for old, into in (gone | moved).items()}
        sightings = sightings_of(block, outcome.events, outcome.scores, gone)
        self._commit(block, entry | {"gone": [*map(list, gone.items())]}, outcome, sightings, replacing=True)

    def _attach(self, block: Block, entry: Entry) -> None:
        posts = block.posts
        chance = np.random.default_rng(block.seed(0)).random(len(posts))
        rows = np.flatnonzero(posts.late | (chance < CONTEXT_POSTS / len(posts)))
        context = extracted(Block(block.key, posts.iloc[rows].reset_index(drop=True)), self.settings)
        state = self._state(context, entry["model"])
        found = step(state, context, context.posts.earlier.to_numpy(), settled=True)

        late = context.posts.late.to_numpy()
        numbers, sizes = np.unique(found.events[late], return_counts=True)
        alone = np.isin(found.events, numbers[(sizes < 2) & (numbers >= state.next_event)])
        new_events = np.where(late & ~alone, found.events, NONE)
        known_scores = posts.groupby("earlier").score.max()
        new_scores = (
            pd.Series(new_events).map(known_scores).fillna(pd.Series(found.scores)).where(new_events >= 0)
        )
        events, scores = posts.earlier.to_numpy(copy=True), posts.score.to_numpy(copy=True)
        events[rows[late]], scores[rows[late]] = new_events[late], new_scores[late]
        memory = _with_events(
            recall(self.writer, entry), found.memory, np.setdiff1d(new_events, posts.earlier)
        )
        sightings = sightings_of(context, new_events, new_scores.to_numpy(), {})
        self._commit(block, entry, Outcome(events, scores, memory, found.next_event), sightings)

    def _state(self, block: Block, model: int) -> State:
        past = past_of(self.writer, block)
        return State(self.model(model), past, self.manifest["next_event"], self.manifest["granularity"])

    def model(self, number: int) -> Model:
        if number not in self.models:
            self.models[number] = Model.of_run(self.writer, number, self.encoder)
        return self.models[number]

    def _commit(
        self,
        block: Block,
        entry: Entry,
        outcome: Outcome,
        sightings: pd.DataFrame,
        *,
        replacing: bool = False,
    ) -> None:
        writer, part = self.writer, entry["part"]
        writer.put(part_name(POSTS, part), bare(block.posts))
        writer.put(part_name(ASSIGNMENTS, part), assignments_of(block, outcome.events, outcome.scores))
        writer.put(memory_name(part), outcome.memory.to_arrays())
        touched, start = set((sightings.number // EVENTS_PER_PART).tolist()), hours_of(block.posts).min()
        entry = entry | entry_for(
            block,
            part,
            outcome.memory,
            start_hours=None if np.isnan(start) else float(start),
            event_parts=sorted(touched | {*entry.get("event_parts", [])}),
            undated=bool(block.posts.created_at.isna().any()),
            trained_on=self.model(entry["model"]).was_trained_on(block.posts),
        )
        others = [other for other in self.manifest["blocks"] if other["key"] != block.key]
        blocks = sorted([*others, entry], key=lambda each: key_order(each["key"]))
        order = {each["key"]: at for at, each in enumerate(blocks)}

        # Each event that the block ever had has a sighting, if only an empty one, so no other part changes.
        event_parts = set(self.manifest["event_parts"])
        touched |= set() if event_parts else {0}
        for number in touched:
            table = sightings[sightings.number // EVENTS_PER_PART == number]
            if number in event_parts:
                kept = writer.table(part_name(SIGHTINGS, number))
                table = pd.concat([kept[kept.block != block.key] if replacing else kept, table])
            table = table.sort_values(
                "block", key=lambda keys: keys.map(order), kind="stable", ignore_index=True
            )
            writer.put(part_name(SIGHTINGS, number), table)
            writer.put(part_name(EVENTS, number), events_of(table))
        self.added.append(block.key)
        self.manifest |= {
            "blocks": blocks,
            "last_added": self.added,
            "next_event": outcome.next_event,
            "event_parts": sorted(event_parts | touched),
        }
        writer.commit(self.manifest)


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
