"""Write a corpus: posts with their terms, and each block's edges."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hmg.blocks import split_blocks
from hmg.corpus import Corpus, commit_corpus, put_block
from hmg.errors import StoreError
from hmg.heterograph import GraphBuilder
from hmg.pipeline.sources import Inputs, Source
from hmg.pipeline.storage.settings import Settings, given_settings
from hmg.pipeline.streaming.jobs import digest, progress
from hmg.pipeline.streaming.workers import Work, workers_at
from hmg.pipeline.writers.files import Location
from hmg.relations import Edges, GraphConfig, relation_terms
from hmg.store import writing
from hmg.terms import History, TermCounts, counts_of


def preprocess(
    inputs: Inputs,
    output: Location,
    *,
    overwrite: bool = False,
    labels: pd.DataFrame | Location | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    include_private: bool = False,
    scheduler: str | None = None,
    **options: Any,
) -> Corpus:
    """Extract `inputs` into the folder `output`. `options` are the fields of `Settings`."""
    source = Source(
        inputs,
        columns=columns,
        encoding=encoding,
        date_order=date_order,
        labels=labels,
        include_private=include_private,
    )
    path, config = Path(output), GraphConfig()
    settings = Settings(**source.settings(given_settings(options)))
    with workers_at(scheduler) as workers, writing(path, "corpus") as writer:
        posts = source.read(settings, labels=True)
        source.refuse_empty(posts)
        blocks = list(split_blocks(posts, settings))
        job = digest(blocks, settings)
        if writer.manifest and writer.manifest.get("job") != job and not overwrite:
            raise StoreError(f"{path} holds another corpus. Choose a new folder, or pass --overwrite.")
        ready = workers.along(blocks, settings, Work(_counts, partial(_edges, config=config)))
        for number in progress(range(len(blocks)), "Extracting"):
            put_block(writer, number, *next(ready))
        keys = [block.key for block in blocks]
        commit_corpus(
            writer, keys, config, job=job, settings=asdict(settings), has_block_column="block" in posts
        )
        source.save_rejects(path)
    return Corpus(path)


def _counts(posts: pd.DataFrame) -> dict[str, TermCounts]:
    return counts_of(relation_terms(posts))


def _edges(posts: pd.DataFrame, history: History, config: GraphConfig) -> Edges:
    return GraphBuilder.by_tf_idf(posts, history, config).edges
