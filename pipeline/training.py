"""Train a model along a stream: predict each block, then learn from every W-th."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from hmg.blocks import Block, split_blocks
from hmg.errors import InputError, StoreError
from hmg.heterograph import UNKNOWN, LabelNumbers
from hmg.models.contract import NONE, Course, commonest
from hmg.pipeline.exports import check_export, embeddings_of, export
from hmg.pipeline.model import Model, load_model
from hmg.pipeline.settings import PRETRAINED, Settings, given_settings, preset_settings
from hmg.pipeline.sources import Inputs, Location, Source, digest, extracted, progress
from hmg.pipeline.stream import State, entry_for, memory_name, past_of, step
from hmg.pipeline.tables import assignments_of
from hmg.store import Writer, part_name, writing

INITIAL_BLOCKS = 3
WINDOWS = {"default": 1, "paper": 3, "similarity": 1}
CHECKPOINT = ".checkpoint"


@dataclass(frozen=True)
class Job:
    blocks: Sequence[Block]
    labels: Sequence[np.ndarray]
    settings: Settings
    initial_blocks: int
    window: int
    seed: int
    embeddings: bool


def train(
    inputs: Inputs,
    output: Location,
    *,
    preset: str | None = None,
    model: Location | None = None,
    initial_blocks: int | None = None,
    window: int | None = None,
    predictions: Location | None = None,
    embeddings: Location | None = None,
    seed: int = 0,
    config: Mapping[str, Any] | None = None,
    encoder: nn.Module | None = None,
    overwrite: bool = False,
    labels: pd.DataFrame | Location | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    **options: Any,
) -> Model:
    """Train from scratch, or on from `model`, and save the result in the folder `output`.

    The first `initial_blocks` are learned together. Each later block is predicted, for the files
    `predictions` and `embeddings`, and every `window`-th is then learned. `config` changes the preset's
    settings, `encoder` replaces its encoder, and `options` are the fields of `Settings`.
    After an interruption, the same call goes on from the last whole block.
    """
    source = Source(inputs, columns=columns, encoding=encoding, date_order=date_order, labels=labels)
    path = Path(output)
    exports = {
        name: Path(file) for name, file in [("predictions", predictions), ("embeddings", embeddings)] if file
    }
    check_export(list(exports.values()), overwrite=overwrite)
    with writing(path, "model") as writer:
        start = _starting_model(model, preset, dict(config or {}), seed, encoder)
        given = source.settings(given_settings(options))
        settings = Settings(**start.pretrained | preset_settings(start.preset) | given)
        posts = source.read(settings, labels=True)
        source.refuse_empty(posts)
        blocks, numbers = list(split_blocks(posts, settings)), LabelNumbers(start.labels_seen)
        truth = [numbers(block.posts.event) for block in blocks]
        window = WINDOWS[start.preset] if window is None else window
        initial = _initial_blocks(truth, initial_blocks, start.detector.is_trained, predicting=bool(exports))
        if window < 1 or seed < 0:
            raise InputError(
                f"The window must be at least 1 and the seed at least 0, not {window} and {seed}."
            )
        if embeddings and start.preset == "similarity":
            raise InputError("The similarity preset makes no embeddings. Leave out --embeddings.")
        start.check_sizes(blocks)
        job = Job(blocks, truth, settings, initial, window, seed, bool(embeddings))

        in_place = model is not None and Path(model).resolve() == path.resolve()
        origin = (
            "itself" if in_place else start.describe() if model else (start.preset, start.detector.config)
        )
        name = digest(blocks, settings, initial, window, seed, origin, start.encoder_class)
        if writer.manifest.get("job") == name and in_place:
            if not all(file.exists() for file in exports.values()):
                raise InputError(f"{path} has already learned these posts, so it cannot predict them unseen.")
            shutil.rmtree(path / CHECKPOINT, ignore_errors=True)
            return start
        if writer.manifest and writer.manifest.get("job") != name and not (in_place or overwrite):
            raise StoreError(f"{path} holds another model. Choose a new folder, or pass --overwrite.")

        with writing(path / CHECKPOINT, "checkpoint") as checkpoint:
            start.pretrained = {key: value for key in PRETRAINED if (value := asdict(settings)[key])}
            start.labels_seen = numbers.next
            trained = _follow(job, start, checkpoint, f"{name} {job.embeddings}", encoder)
            marked = [
                entry["key"] for entry in checkpoint.manifest["blocks"][initial:] if entry["trained_on"]
            ]
            for table, file in exports.items():
                parts = [checkpoint.table(part_name(table, part)) for part in range(initial, len(blocks))]
                export(pd.concat(parts, ignore_index=True), file, trained_blocks=marked)
        writer.commit({"job": name, "model": trained.put(writer)})
        shutil.rmtree(path / CHECKPOINT, ignore_errors=True)
        # Beside the model and not in it: models are shared, and hold no posts.
        source.save_rejects(path.resolve().parent, f"{path.resolve().name}-")
    return trained


def _starting_model(
    location: Location | None,
    preset: str | None,
    config: dict[str, Any],
    seed: int,
    encoder: nn.Module | None,
) -> Model:
    if location is None:
        return Model.new(preset or "default", config, seed=seed, encoder=encoder)
    model = load_model(location, encoder=encoder)
    if config or preset not in (None, model.preset):
        raise InputError(f"{location} keeps its preset, {model.preset!r}, and its settings. Leave those out.")
    model.detector.make_room()
    return model


def _initial_blocks(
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


def _follow(job: Job, model: Model, checkpoint: Writer, name: str, encoder: nn.Module | None) -> Model:
    """Take the blocks that `checkpoint` has not seen, with a commit after each."""
    if checkpoint.manifest.get("job") == name:
        model = Model.read(checkpoint, checkpoint.manifest["model"], encoder=encoder)
    else:
        first = _learn_initial(job, model)
        checkpoint.commit({"job": name, "model": model.put(checkpoint), "next_event": 1, "blocks": []})
        job = replace(job, blocks=[*first, *job.blocks[len(first) :]])

    for part in progress(range(len(checkpoint.manifest["blocks"]), len(job.blocks)), "Training"):
        block, labels = extracted(job.blocks[part], job.settings), job.labels[part]
        state = State(model, past_of(checkpoint, block), checkpoint.manifest["next_event"])
        outcome = step(state, block)
        checkpoint.put(part_name("predictions", part), assignments_of(block, outcome.events, outcome.scores))
        if job.embeddings:
            found = model.detector.embed(block.posts.drop(columns="event"), state.past)
            checkpoint.put(part_name("embeddings", part), embeddings_of(block, found))
        entry = entry_for(block, part, outcome.memory, trained_on=model.was_trained_on(block.posts))

        # Only now are the block's labels used: to teach which later groups continue its events.
        known = commonest(outcome.events, labels, outcome.next_event, UNKNOWN)[0]
        checkpoint.put(
            memory_name(part), replace(outcome.memory, labels=known[outcome.memory.events]).to_arrays()
        )
        since = part + 1 - job.initial_blocks
        if since > 0 and since % job.window == 0 and (labels > NONE).any():
            model.detector.learn([Course(state.past, [(block.posts, labels)])], block.seed(job.seed))
            model.record(block.posts)
        blocks = [*checkpoint.manifest["blocks"], entry]
        checkpoint.commit(
            {"job": name, "model": model.put(checkpoint), "next_event": outcome.next_event, "blocks": blocks}
        )
    return model


def _learn_initial(job: Job, model: Model) -> list[Block]:
    blocks = [
        extracted(block, job.settings) for block in progress(job.blocks[: job.initial_blocks], "Extracting")
    ]
    if blocks:
        for course in progress(
            [Course([], [(b.posts, labels) for b, labels in zip(blocks, job.labels)])], "Learning"
        ):
            model.detector.learn([course], blocks[0].seed(job.seed))
    if not model.detector.is_trained:
        raise InputError(
            f"The first {len(blocks)} blocks are too few to learn from: no block has groups of posts that "
            "share words and could be confused. Label more posts, raise --initial-blocks, or add "
            "`--model default`."
        )
    for block in blocks:
        model.record(block.posts)
    return blocks
