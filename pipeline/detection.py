"""Detect events in posts, starting a run or extending one."""

import json
import re
import tempfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from torch import nn

from hmg.blocks import Block, Key, first_number, split_blocks
from hmg.errors import InputError
from hmg.pipeline.presentation.result import Detection
from hmg.pipeline.sources import Inputs, Source
from hmg.pipeline.storage.migration import current_manifest, migrate
from hmg.pipeline.storage.model import SHIPPED, Model, load_model
from hmg.pipeline.storage.model_migration import predates_tree
from hmg.pipeline.storage.run import Run, model_name
from hmg.pipeline.storage.settings import Settings, agree, given_settings, preset_settings
from hmg.pipeline.streaming.appending import Appender
from hmg.pipeline.streaming.step import GRANULARITY, check_granularity
from hmg.pipeline.streaming.workers import Workers, workers_at
from hmg.pipeline.writers.files import Location
from hmg.store import Writer, reading, writing


def detect(
    inputs: Inputs,
    output: Location | None = None,
    *,
    model: Location | None = None,
    granularity: float | None = None,
    encoder: nn.Module | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    include_private: bool = False,
    scheduler: str | None = None,
    **options: Any,
) -> Detection:
    """Add the posts of `inputs` to the run at `output`; with no `output`, nothing is kept on disk.

    A new run takes the shipped model unless `model` names another; an existing one keeps its own.
    `options` are the fields of `Settings`. Labels are never read. `scheduler` is a Dask cluster's address.
    """
    source = Source(
        inputs, columns=columns, encoding=encoding, date_order=date_order, include_private=include_private
    )
    with workers_at(scheduler) as workers:
        if output is None:
            with tempfile.TemporaryDirectory() as folder:
                result = _detect(source, folder, model, granularity, encoder, workers, options)
                _ = result.assignments, result.events, result.developments
                return result
        result = _detect(source, output, model, granularity, encoder, workers, options)
    source.save_rejects(Path(output))
    return result


def _detect(
    source: Source,
    output: Location,
    model: Location | None,
    granularity: float | None,
    encoder: nn.Module | None,
    workers: Workers,
    options: Mapping[str, Any],
) -> Detection:
    given = source.settings(given_settings(options))
    with writing(Path(output), "run") as writer:
        writer.require(writer.files)
        wanted = None if model is None and writer.manifest else load_model(model or SHIPPED, encoder=encoder)
        with reading(writer.path):
            manifest = _next_manifest(writer, given, granularity, wanted)
            appender = Appender(writer, manifest, encoder)
        posts = source.read(appender.settings, labels=False)
        if not writer.manifest:
            source.refuse_empty(posts)
        blocks, homes = _new_blocks(posts, appender)
        if source.rows is not None:
            source.rows["block"] = homes.reindex(source.rows.id).array
        if wanted:
            _adopt(wanted, appender)
        elif blocks and predates_tree(manifest["models"][manifest["model"]]):
            # Opening it takes parts from the shipped model, and the run must hold all that it used.
            _adopt(appender.model(manifest["model"]), appender)
        appender.model(manifest["model"]).check_sizes(blocks)
        if blocks or manifest["model"] != writer.manifest["model"]:
            migrate(writer, manifest)
        appender.add(blocks, workers)
        if manifest["model"] != writer.manifest["model"]:
            writer.commit(manifest)
    added = sum(len(block.posts) for block in blocks)
    timed = "block" not in posts and posts.created_at.notna().any()
    undated = sum(int(block.posts.created_at.isna().sum()) for block in blocks if timed)
    textless = sum(int((block.posts.text == "").sum()) for block in blocks)
    return Detection(Run(Path(output)), added, len(posts) - added, undated, textless, source.rows)


def _next_manifest(
    writer: Writer, given: dict[str, Any], granularity: float | None, model: Model | None
) -> dict[str, Any]:
    needs = model.pretrained if model else {}
    if not writer.manifest:
        return {
            "settings": asdict(Settings(**needs | preset_settings(model.preset if model else "") | given)),
            "granularity": check_granularity(GRANULARITY if granularity is None else granularity),
            "models": [],
            "next_event": 1,
            "event_parts": [],
            "development_parts": [],
            "blocks": [],
        }
    manifest, keeper = current_manifest(writer), str(writer.path)
    agree(given, manifest["settings"], keeper)
    if granularity is not None:
        agree({"granularity": granularity}, manifest, keeper)
    preset = manifest["models"][manifest["model"]]["preset"]
    if model and (model.preset != preset or any(manifest["settings"][name] is None for name in needs)):
        raise InputError(
            f"The events of {keeper} cannot carry over to a model of another preset, or to one that needs "
            f"other pretrained models. Give a model of the {preset!r} preset, or start a new folder."
        )
    return manifest


def _adopt(model: Model, appender: Appender) -> None:
    """Copy `model` into the run, unless it is there, and use it for the blocks to come."""
    about, models = json.loads(json.dumps(model.describe())), appender.manifest["models"]
    if about not in models:
        model.put(appender.writer, model_name(len(models)))
        models = [*models, about]
    appender.manifest |= {"models": models, "model": models.index(about)}
    appender.models[models.index(about)] = model


def _new_blocks(posts: pd.DataFrame, appender: Appender) -> tuple[list[Block], pd.Series]:
    """The posts that the run lacks, under keys that fit the run's; and by id, the key of every post."""
    entries = appender.manifest["blocks"]
    if posts.empty:
        return [], pd.Series()
    homes = []
    keyed_by = "column" if "block" in posts else "time" if posts.created_at.notna().any() else "call"
    kept_by = appender.manifest.setdefault("keyed_by", keyed_by)
    if keyed_by not in (kept_by, "call"):
        how = {"column": "a block column", "time": "times and no block column", "call": "no times"}
        raise InputError(
            f"{appender.writer.path} was started from posts with {how[kept_by]}, and these have "
            f"{how[keyed_by]}. Give them the same columns, or start a new folder."
        )
    if keyed_by == "column" and entries:
        if isinstance(entries[0]["key"], str):
            posts = posts.assign(block=posts.block.astype("str"))
        elif posts.block.dtype != "int64":
            raise InputError(f"The blocks of {appender.writer.path} are whole numbers, and these are not.")
    elif keyed_by != "column":
        # A post without a time has no block of its own, so it may be in any that has such posts.
        undated = posts[posts.created_at.isna()]
        unseen = undated
        for entry in entries:
            if entry["undated"] and len(unseen):
                before, unseen = unseen, appender.unseen(unseen, entry)
                homes.append(pd.Series(entry["key"], index=before.id.drop(unseen.index)))
        posts = posts.drop(undated.index.difference(unseen.index))
        if keyed_by == "call" and entries:
            posts = posts.assign(block=_key_after(entries[-1]["key"]))
    blocks = []
    first = appender.manifest.get("first_number") if entries else first_number(posts, appender.settings)
    appender.manifest["first_number"] = first
    for block in split_blocks(posts, appender.settings, first):
        homes.append(pd.Series(block.key, index=block.posts.id))
        entry = appender.entry(block.key)
        fresh = appender.unseen(block.posts, entry) if entry else block.posts
        if len(fresh):
            blocks.append(Block(block.key, fresh.reset_index(drop=True)))
    return blocks, pd.concat([home for home in homes if len(home)])


def _key_after(key: Key) -> Key:
    if isinstance(key, int):
        return key + 1
    stem, _, count = key.rpartition("+") if re.search(r"\+[0-9]+$", key) else (key, "", "0")
    return f"{stem}+{int(count) + 1}"
