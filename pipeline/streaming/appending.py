"""Add new posts to a run: open new blocks, cluster open ones again, and place late posts in settled ones."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from hmg.blocks import Block, Key, key_order
from hmg.models.members import NONE
from hmg.pipeline.storage.manifest import Entry
from hmg.pipeline.storage.memories import entry_of
from hmg.pipeline.storage.post_keys import PostKeys
from hmg.pipeline.streaming.arrivals import Arrivals
from hmg.pipeline.streaming.assigned import Assigned
from hmg.pipeline.streaming.edits import keeping_edited
from hmg.pipeline.streaming.finding import Finder
from hmg.pipeline.streaming.jobs import progress
from hmg.pipeline.streaming.late_posts import placed
from hmg.pipeline.streaming.numbering import Earlier
from hmg.pipeline.streaming.removing import take_out
from hmg.pipeline.streaming.rewriting import Stored
from hmg.pipeline.streaming.scrubbing import regrouped
from hmg.pipeline.streaming.step import Outcome
from hmg.posts import bare
from hmg.text.extraction import extracted

GRACE_HOURS = 2 / 60  # For which a live stream's block stays open after its last post, as posts overtake.


class Appender:
    """With `live`, answers come quickly, and may be provisional until their block is finished."""

    def __init__(self, finder: Finder, *, live: bool = False) -> None:
        self.finder, self.run, self.manifest, self.live = finder, finder.run, finder.manifest, live
        self.languages: Counter[str] = Counter()  # Of the posts in new blocks.

    def add(self, arrivals: Arrivals) -> None:
        """Stage all, and commit the full batches."""
        if arrivals.blocks:
            self.manifest.last_added = []
        count = len({*arrivals.blocks, *arrivals.leaving})
        for _, key in zip(progress(range(count), "Detecting"), self._each(arrivals), strict=True):
            self.manifest.last_added += [key] if key in arrivals.blocks else []
            self.run.commit(when_due=True)

    def _each(self, arrivals: Arrivals) -> Iterator[Key]:
        entries = {entry.key: entry for entry in self.manifest.blocks}
        for is_known, keys in groupby(
            sorted({*entries, *arrivals.blocks}, key=key_order), entries.__contains__
        ):
            if not is_known:
                yield from self._open([arrivals.blocks[key] for key in keys])
                continue
            for key in keys:
                if key in arrivals.leaving:
                    take_out(self.run, entries[key], arrivals.leaving[key])
                if key in arrivals.blocks:
                    self._extend(entries[key], arrivals.blocks[key])
                if key in arrivals.leaving or key in arrivals.blocks:
                    yield key

    def settle(self, before: list[Block] | None = None) -> None:
        """Cluster the finished blocks that are provisional. `before` are about to be opened."""
        coming = [entry_of(block) for block in before[-1:]] if before else []
        for entry in self.manifest.blocks[: self.manifest.place_of(before[0].key) if before else None]:
            if entry.provisional and entry.posts and not (self.live and self._is_open(entry, coming)):
                stored = self.run.read(entry)
                self._recluster(entry, replace(stored, block=Block(entry.key, bare(stored.block.posts))))

    def _is_open(self, entry: Entry, coming: list[Entry]) -> bool:
        """Whether it is the newest block. One that holds only a stray time does not close another."""
        manifest = replace(self.manifest, blocks=[*self.manifest.blocks, *coming])
        later = [other for other in manifest.regular() if key_order(other.key) > key_order(entry.key)]
        ends = np.array([each.end_hours for each in (entry, *later)], float)
        return not later or (self.live and ends.max() - ends[0] <= GRACE_HOURS)

    def _open(self, blocks: list[Block]) -> Iterator[Key]:
        self.settle(blocks)
        for block, outcome in self.finder.along(blocks):
            entry = Entry(key=block.key, part=len(self.manifest.blocks), model=self.manifest.model)
            self.run.index.add(PostKeys(block.posts).held(), entry.part)
            self.run.put(entry, block, _assigned(outcome), outcome.memory)
            self._mark(entry, block, is_exact=True)
            self.languages.update(block.posts.get("language", block.posts.lang).value_counts().to_dict())
            yield block.key

    def _extend(self, entry: Entry, new: Block) -> None:
        stored = self.run.read(entry)
        both = pd.concat(
            [bare(stored.block.posts).assign(row=np.arange(entry.posts)), bare(new.posts).assign(row=NONE)]
        )
        block = Block.of(entry.key, both)
        rows = block.posts.pop("row").to_numpy()
        grown = Stored(block, stored.found.take(rows), stored.shown.take(rows))
        self.run.index.add(PostKeys(new.posts).held(), entry.part)
        is_open = entry.provisional or self._is_open(entry, [])
        # Clustering a live block again in every round would be slow, and its ids would come and go.
        if not entry.posts or (is_open and not (self.live and len(new.posts) < entry.posts)):
            return self._recluster(entry, grown)
        block, found, memory = placed(self.finder, entry, stored, grown, rows, provisional=is_open)
        self.run.put(entry, block, found, memory, was=grown.shown, removed=Assigned.none(0))
        if is_open:
            self._mark(entry, block, is_exact=False)

    def _recluster(self, entry: Entry, stored: Stored) -> None:
        block, earlier = extracted(stored.block, self.run.settings), stored.found
        # Only a link continues an event of an earlier block, as it would if these posts had come at once.
        past = [memory.events for memory in self.finder.state(block, entry.model).past]
        own = np.where(np.isin(earlier.events, np.concatenate([[NONE], *past])), NONE, earlier.events)
        outcome = self.finder.step(block, entry.model, Earlier(own, earlier.developments))
        found = keeping_edited(self.manifest.edits, earlier, _assigned(outcome))
        memory = regrouped(outcome.memory, block.posts, _assigned(outcome), found)
        self.run.put(entry, block, found, memory, was=stored.shown)
        self._mark(entry, block, is_exact=True)

    def _mark(self, entry: Entry, block: Block, *, is_exact: bool) -> None:
        """A block is provisional if it was not clustered whole, or if an earlier one has changed since."""
        at, blocks = self.manifest.place_of(entry.key), self.manifest.blocks
        if is_exact:
            entry.trained_on = self.finder.model(entry.model).was_trained_on(block.posts)
        if (self.live and self._is_open(entry, [])) or entry.provisional:
            for later in blocks[at + 1 :]:
                later.provisional = True
        is_exact &= not (self.live and entry.end_hours is None)  # It stays open for more posts without times.
        entry.provisional = not is_exact or any(other.provisional and other.posts for other in blocks[:at])


def _assigned(outcome: Outcome) -> Assigned:
    return Assigned(outcome.events, outcome.scores, outcome.developments)
