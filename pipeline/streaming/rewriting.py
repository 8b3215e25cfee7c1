"""The one way in which a run changes: blocks are put, and what they touch is summed at the commit."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hmg.arrays.threads import in_threads
from hmg.blocks import Block, hours_of
from hmg.models.detectors.memory import Memory
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT, LEVELS
from hmg.pipeline.events.sightings import sightings_of
from hmg.pipeline.events.tables import ASSIGNMENTS, assignments_of, no_sightings
from hmg.pipeline.storage.counters import Counters
from hmg.pipeline.storage.index import Index
from hmg.pipeline.storage.manifest import Entry, Manifest
from hmg.pipeline.storage.memories import Memories
from hmg.pipeline.storage.migration import current_manifest, current_part
from hmg.pipeline.storage.post_keys import PostKeys
from hmg.pipeline.storage.run import POSTS, required_files
from hmg.pipeline.storage.settings import Settings
from hmg.pipeline.streaming.assigned import FOUND_COLUMNS, Assigned
from hmg.pipeline.streaming.edits import with_edits
from hmg.pipeline.streaming.resighting import resight
from hmg.pipeline.streaming.scrubbing import without_posts
from hmg.pipeline.streaming.summing import Sums
from hmg.posts import bare
from hmg.store import Writer, part_name, reading
from hmg.stray_times import regular_span
from hmg.text.extraction import extracted

BATCH_POSTS, BATCH_BLOCKS = 20_000, 200  # Small blocks are committed together, up to either.


@dataclass(frozen=True)
class Stored:
    block: Block  # Extracted, without vectors.
    found: Assigned  # By the detector.
    shown: Assigned  # After the user's edits.


class RunWriter:
    """A run under its lock, and the owner of its manifest. Give `manifest` to start a new run."""

    def __init__(self, store: Writer, manifest: Manifest | None = None) -> None:
        self.store, self.path = store, store.path
        self.manifest = manifest or current_manifest(store)
        store.require({*store.files, *required_files(self.manifest)})
        self.memories, self.index = Memories(store), Index(store, self.manifest.index_sizes)
        self.counters = Counters(store, self.manifest.counter_parts)
        self.sums = {level: Sums(store, self.manifest, level) for level in LEVELS}
        self.outdated: list[str] = []  # Files to delete with any commit that takes something back.
        self.send_alerts: Callable[[RunWriter], None] | None = None  # Called after commits that need some.
        self.batch: list[int] = []  # The sizes of the blocks that are not yet committed.
        if store.manifest.get("format") == 1:
            self._migrate()
        self.index.put()
        self._unchanged = dict(store.files)

    @property
    def settings(self) -> Settings:
        with reading(self.path):
            return Settings(**self.manifest.settings)

    def read(self, entry: Entry) -> Stored:
        posts = self.store.table(part_name(POSTS, entry.part))
        with reading(self.path):
            found = Assigned(*(posts.pop(name).to_numpy() for name in FOUND_COLUMNS))
        edited = any(entry.part in edit.parts for edit in self.manifest.edits)
        shown = Assigned.of(self.store.table(part_name(ASSIGNMENTS, entry.part))) if edited else found
        return Stored(Block(entry.key, posts), found, shown)

    def put(
        self,
        entry: Entry,
        block: Block,
        found: Assigned,
        memory: Memory,
        *,
        was: Assigned | None = None,
        removed: Assigned | None = None,
    ) -> None:
        """Store a block's extracted posts. `was` and `removed` are as for `resight`."""
        if self.manifest.entry(entry.key) is None:
            self.manifest.blocks.insert(self.manifest.place_of(entry.key), entry)
        self._put_posts(entry, block, found)
        self.memories.put(
            self.store,
            entry,
            replace(memory, end_hours=np.minimum(memory.end_hours, entry.end_hours or np.inf)),
        )
        self.counters.note(found.developments)
        self.show(entry, Stored(block, found, was or Assigned.none(len(block.posts))), removed)

    def show(self, entry: Entry, stored: Stored, removed: Assigned | None) -> None:
        """Bring a block's assignments and sightings in line with what was found in it, and with the edits."""
        block = stored.block
        now = with_edits(self.manifest.edits, entry.part, block.posts, stored.found, self.counters)
        self.store.put(part_name(ASSIGNMENTS, entry.part), assignments_of(block, *now))
        if not self.manifest.event_parts:  # pandas needs a part to open, if only an empty one.
            blank, few = Assigned.none(1), Block(block.key, block.posts[:1])
            for level, sums in self.sums.items():
                sums.touch(0).append(no_sightings(sightings_of(few, blank.events, blank.scores, {}), level))
        in_threads(
            lambda sums: resight(sums, entry, block, stored.shown, now, removed),
            list(self.sums.values()),
            worth=len(block.posts) > BATCH_POSTS,
        )
        self.batch.append(len(block.posts))

    def remove(self, entry: Entry, ids: Collection[str]) -> pd.DataFrame:
        """Take some posts out of every file of a block, and return them."""
        stored = self.read(entry)
        posts, gone = stored.block.posts, stored.block.posts.id.isin(ids).to_numpy()
        kept, lost = np.flatnonzero(~gone), stored.shown.take(np.flatnonzero(gone))
        memory = without_posts(self.memories.of(entry), posts, stored.found, gone)
        block = Block(entry.key, posts[~gone].reset_index(drop=True))
        self.put(entry, block, stored.found.take(kept), memory, was=stored.shown.take(kept), removed=lost)
        self.drop_outdated()
        return posts[gone]

    def drop_outdated(self) -> None:
        for name in self.outdated:
            self.store.drop(name)

    def _put_posts(self, entry: Entry, block: Block, found: Assigned) -> None:
        posts = block.posts.drop(columns="vector", errors="ignore")
        posts = posts.assign(language=posts.get("language", posts.lang), **dict(zip(FOUND_COLUMNS, found)))
        self.store.put(part_name(POSTS, entry.part), posts)
        hours = hours_of(posts)
        # Only a block column can put a stray time among others.
        span = regular_span(hours) if self.manifest.keyed_by == "column" else (hours.min(), hours.max())
        entry.start_hours, entry.end_hours = (None if np.isnan(each) else float(each) for each in span)
        entry.posts, entry.undated = len(posts), bool(hours.isna().any())

    @property
    def has_changed(self) -> bool:
        """Since the last commit. Migration alone does not count."""
        return self.store.files != self._unchanged or bool(self.index.new)

    def commit(self, *, when_due: bool = False) -> None:
        """Publish all that has been put, or with `when_due` only if that is a full batch."""
        if when_due and sum(self.batch) < BATCH_POSTS and len(self.batch) < BATCH_BLOCKS:
            return
        new = [name for sums in self.sums.values() for name in sums.put()]
        self.manifest.unsent += new if self.send_alerts else []
        self.manifest.counter_parts = self.counters.put(self.store)
        self.index.put()
        self.store.commit(self.manifest.to_json())
        self.batch, self._unchanged = [], dict(self.store.files)
        if self.send_alerts and self.manifest.unsent:
            self.send_alerts(self)

    def _migrate(self) -> None:
        """Stage a run of format 1 as one of format 2. It stays as it is unless something is committed."""
        settings = replace(self.settings, text_encoder=None)
        for entry in self.manifest.blocks:
            assignments = current_part(self.store, ASSIGNMENTS, entry.part)
            block = Block(entry.key, bare(self.store.table(part_name(POSTS, entry.part))))
            self._put_posts(entry, extracted(block, settings), Assigned.of(assignments))
            self.store.put(part_name(ASSIGNMENTS, entry.part), assignments)
            self.index.add(PostKeys(block.posts).held(), entry.part)
        self.sums[DEVELOPMENT].touch(0).append(current_part(self.store, DEVELOPMENT.sightings, 0))
        for part in self.manifest.event_parts:
            self.sums[EVENT].touch(part)
