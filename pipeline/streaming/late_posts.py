"""Place new posts in a block by clustering them with some of its own, and leave what the others have."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hmg.blocks import Block
from hmg.models.detectors.memory import Memory
from hmg.models.groups import Groups
from hmg.models.members import NONE
from hmg.pipeline.events.levels import event_of
from hmg.pipeline.storage.manifest import Entry
from hmg.pipeline.streaming.assigned import Assigned
from hmg.pipeline.streaming.finding import Finder
from hmg.pipeline.streaming.numbering import Earlier
from hmg.pipeline.streaming.rewriting import Stored
from hmg.text.extraction import extracted

CONTEXT_POSTS = 50_000  # Of a settled block, chosen at random.
LATEST_POSTS, OLDER_POSTS = 2500, 1500  # Of a live one.
MIN_LIVE_POSTS = 4  # A smaller new event waits until its block is finished.


def placed(
    finder: Finder, entry: Entry, stored: Stored, grown: Stored, rows: np.ndarray, *, provisional: bool
) -> tuple[Block, Assigned, Memory]:
    """The `grown` block with the terms of all posts, what is found in it, and its memory.

    `rows` gives each post's row in the `stored` block, or NONE. If the answer is `provisional`, older posts
    that have no event or development may get one too, since the first posts about anything look like chatter.
    """
    posts, late, before = grown.block.posts, rows == NONE, grown.found
    chance = np.random.default_rng(grown.block.seed(0)).random(len(posts)) * len(posts)
    chosen = chance < (OLDER_POSTS if provisional else CONTEXT_POSTS)
    chosen[np.flatnonzero(~late)[-LATEST_POSTS:]] |= provisional
    among = np.flatnonzero(late | chosen)
    context = extracted(Block(entry.key, posts.iloc[among].reset_index(drop=True)), finder.run.settings)
    first_new = finder.manifest.next_event
    earlier = Earlier(before.events[among], before.developments[among], late[among], provisional)
    outcome = finder.step(context, entry.model, earlier)

    free = (earlier.events == NONE) & (late[among] | provisional)
    numbers, sizes = np.unique(outcome.events[free], return_counts=True)
    free &= ~np.isin(
        outcome.events, numbers[(sizes < (MIN_LIVE_POSTS if provisional else 2)) & (numbers >= first_new)]
    )
    events, scores, developments = (values.copy() for values in before)
    events[among[free]] = outcome.events[free]
    finder.manifest.next_event = max(first_new, int(events.max()) + 1)  # Numbers that were not used are free.
    known = pd.Series(before.scores).groupby(before.events).max().reindex(outcome.events[free])
    scores[among[free]] = np.where(known.isna(), outcome.scores[free], known)
    free = (earlier.developments == NONE) & (late[among] | provisional)
    free &= event_of(outcome.developments) == events[among]
    developments[among[free]] = outcome.developments[free]

    new = context.posts[late[among]].reindex(columns=stored.block.posts.columns)
    order = np.where(late, entry.posts + late.cumsum() - 1, rows)
    whole = pd.concat([stored.block.posts, new]).iloc[order].reset_index(drop=True)
    memory = _with_events(finder.run.memories.of(entry), outcome.memory, np.setdiff1d(events, before.events))
    return Block(entry.key, whole), Assigned(events, scores, developments), memory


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
