"""Train along a stream: learn the first blocks, then predict each later one and learn every W-th."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from torch import nn

from hmg.blocks import Block
from hmg.errors import InputError
from hmg.models.detectors.contract import LabelledStream
from hmg.models.members import commonest
from hmg.pipeline.events.tables import assignments_of
from hmg.pipeline.storage.counters import put_counters, used_ordinals
from hmg.pipeline.storage.memories import Memories, entry_for
from hmg.pipeline.storage.model import Model
from hmg.pipeline.storage.run import memory_name
from hmg.pipeline.storage.settings import Settings
from hmg.pipeline.streaming.jobs import progress
from hmg.pipeline.streaming.step import State, step
from hmg.pipeline.writers.predictions import embeddings_of
from hmg.store import Writer, part_name
from hmg.text.extraction import extracted

INITIAL_BLOCKS = 3


@dataclass(frozen=True)
class Job:
    blocks: Sequence[Block]
    labels: Sequence[np.ndarray]
    settings: Settings
    initial_blocks: int
    window: int
    seed: int
    embeddings: bool


def count_initial(
    labels: Sequence[np.ndarray], asked: int | None, is_trained: bool, *, predicting: bool
) -> int:
    """By default the first three blocks, or as many more as it takes to see two events."""
    events: set[int] = set()
    enough = [len(events := events | set(np.unique(each[each >= 0])[:2])) > 1 for each in labels]
    if not any(enough):
        raise InputError(
            f"Training needs the posts of at least two events, and the `event` column names {len(events)}. "
            "To find events without labels, use `hmg detect`."
        )
    initial = max(INITIAL_BLOCKS, enough.index(True) + 1) if asked is None else asked
    if initial < (0 if is_trained else enough.index(True) + 1):
        raise InputError(
            f"The first {initial} blocks do not hold two labelled events. "
            f"Pass --initial-blocks {enough.index(True) + 1} or more."
        )
    if predicting and initial >= len(labels):
        raise InputError(
            f"All {len(labels)} blocks would be trained on first, which leaves none to predict. "
            "Lower --initial-blocks, or use shorter blocks."
        )
    return min(initial, len(labels))


def follow(job: Job, model: Model, checkpoint: Writer, name: str, encoder: nn.Module | None) -> Model:
    """Take the blocks that `checkpoint` has not seen, with a commit after each."""
    if checkpoint.manifest.get("job") == name:
        model = Model.read(checkpoint, checkpoint.manifest["model"], encoder=encoder)
    else:
        first = _learn_initial(job, model)
        checkpoint.commit({"job": name, "model": model.put(checkpoint), "next_event": 1, "blocks": []})
        job = replace(job, blocks=[*first, *job.blocks[len(first) :]])

    memories = Memories(checkpoint)
    for part in progress(range(len(checkpoint.manifest["blocks"]), len(job.blocks)), "Training"):
        block, labels = extracted(job.blocks[part], job.settings), job.labels[part]
        past, used = memories.before(block), partial(used_ordinals, checkpoint)
        state = State(model, past, checkpoint.manifest["next_event"], used_ordinals=used)
        outcome = step(state, block)
        predictions = assignments_of(block, outcome.events, outcome.scores, outcome.developments)
        checkpoint.put(part_name("predictions", part), predictions)
        if job.embeddings:
            found = model.detector.embed(block.posts.drop(columns="event"), state.past)
            checkpoint.put(part_name("embeddings", part), embeddings_of(block, found))
        entry = entry_for(block, part, outcome.memory, trained_on=model.was_trained_on(block.posts))

        # Only now are the block's labels used: to teach which later groups continue its events.
        known = commonest(outcome.events, labels, outcome.next_event)
        checkpoint.put(
            memory_name(part), replace(outcome.memory, labels=known[outcome.memory.events]).to_arrays()
        )
        since = part + 1 - job.initial_blocks
        if since > 0 and since % job.window == 0 and (labels >= 0).any():
            model.detector.learn([LabelledStream(state.past, [(block.posts, labels)])], block.seed(job.seed))
            model.record(block.posts)
        blocks = [*checkpoint.manifest["blocks"], entry]
        checkpoint.commit(
            {"job": name, "model": model.put(checkpoint), "next_event": outcome.next_event, "blocks": blocks}
            | put_counters(checkpoint, outcome.developments)
        )
    return model


def _learn_initial(job: Job, model: Model) -> list[Block]:
    blocks = [
        extracted(block, job.settings) for block in progress(job.blocks[: job.initial_blocks], "Extracting")
    ]
    if blocks:
        streams = [LabelledStream([], [(block.posts, labels) for block, labels in zip(blocks, job.labels)])]
        for stream in progress(streams, "Learning"):
            model.detector.learn([stream], blocks[0].seed(job.seed))
    if not model.detector.is_trained:
        raise InputError(
            f"The first {len(blocks)} blocks are too few to learn from: no block has groups of posts that "
            "share words and could be confused. Label more posts, raise --initial-blocks, or add "
            "`--model default`."
        )
    for block in blocks:
        model.record(block.posts)
    return blocks
