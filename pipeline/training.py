"""Settle what a training starts from and writes, and run it on the `schedule`."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from hmg.blocks import split_blocks
from hmg.errors import InputError, StoreError
from hmg.labels import LabelNumbers
from hmg.models.detectors.presets import PRESETS
from hmg.pipeline.corrections import corrected
from hmg.pipeline.editing import edited_run
from hmg.pipeline.schedule import Job, count_initial, follow
from hmg.pipeline.sources import Inputs, Source
from hmg.pipeline.storage.model import Model, load_model
from hmg.pipeline.storage.run import Run
from hmg.pipeline.storage.settings import PRETRAINED, Settings, given_settings
from hmg.pipeline.streaming.jobs import digest
from hmg.pipeline.writers.files import Location
from hmg.pipeline.writers.predictions import check_export, export
from hmg.store import part_name, writing

CHECKPOINT = ".checkpoint"


def train(
    inputs: Inputs,
    output: Location,
    *,
    preset: str | None = None,
    model: Location | None = None,
    run: Location | None = None,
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
    include_private: bool = False,
    **options: Any,
) -> Model:
    """Train from scratch, or on from `model`, and save the result in the folder `output`.

    The first `initial_blocks` are learned together. Each later block is predicted, for the files
    `predictions` and `embeddings`, and every `window`-th is then learned. `config` changes the preset's
    settings, `encoder` replaces its encoder, and `options` are the fields of `Settings`.
    After an interruption, the same call goes on from the last whole block.

    `inputs` are labelled posts, an edited run, or corrected blocks from `export_block`. The last two take
    posts and settings from their run, or from `run` if it has moved, and by default go on from its model.
    """
    base: Location | Run | None = model
    given = given_settings(options)
    if found := edited_run(inputs) or corrected(inputs, run, encoding):
        if labels is not None:
            raise InputError("A corrected block has its own labels. Leave out --labels.")
        (inputs, home), columns = found, None
        given = given_settings({name: home.settings[name] for name in ("lang", *PRETRAINED)}) | given
        base = home if model is None and preset is None else model
    source = Source(
        inputs,
        columns=columns,
        encoding=encoding,
        date_order=date_order,
        labels=labels,
        include_private=include_private,
    )
    path = Path(output)
    exports = {
        name: Path(file) for name, file in [("predictions", predictions), ("embeddings", embeddings)] if file
    }
    check_export(list(exports.values()), overwrite=overwrite)
    with writing(path, "model") as writer:
        start = _starting_model(base, preset, dict(config or {}), seed, encoder)
        settings = Settings(**start.settings | source.settings(given))
        posts = source.read(settings, labels=True)
        source.refuse_empty(posts)
        blocks, numbers = list(split_blocks(posts, settings)), LabelNumbers(start.labels_seen)
        truth = [numbers(block.posts.event) for block in blocks]
        window = PRESETS[start.preset].window if window is None else window
        initial = count_initial(truth, initial_blocks, start.detector.is_trained, predicting=bool(exports))
        if window < 1 or seed < 0:
            raise InputError(
                f"The window must be at least 1 and the seed at least 0, not {window} and {seed}."
            )
        if embeddings and not PRESETS[start.preset].has_embeddings:
            raise InputError(f"The {start.preset} preset makes no embeddings. Leave out --embeddings.")
        start.check_sizes(blocks)
        job = Job(blocks, truth, settings, initial, window, seed, bool(embeddings))

        in_place = model is not None and Path(model).resolve() == path.resolve()
        origin = "itself" if in_place else start.describe() if base else (start.preset, start.detector.config)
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
            trained = follow(job, start, checkpoint, f"{name} {job.embeddings}", encoder)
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
    base: Location | Run | None,
    preset: str | None,
    config: dict[str, Any],
    seed: int,
    encoder: nn.Module | None,
) -> Model:
    if base is None:
        return Model.new(preset or "default", config, seed=seed, encoder=encoder)
    if isinstance(base, Run):
        model, name = Model.of_run(base.store, base.store.manifest["model"], encoder), str(base.path)
    else:
        model, name = load_model(base, encoder=encoder), str(base)
    if config or preset not in (None, model.preset):
        raise InputError(f"{name} keeps its preset, {model.preset!r}, and its settings. Leave those out.")
    model.detector.downweight_past()
    return model
