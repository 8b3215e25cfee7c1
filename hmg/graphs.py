"""The reusable builder: a DGL heterograph for each time block of any posts that `detect` can read."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

import pandas as pd
import torch

from hmg.arrays.lists import vectors_of
from hmg.block_graph import BlockGraph
from hmg.blocks import Block, split_blocks
from hmg.cleaning.columns import COLUMNS, name_columns
from hmg.errors import InputError
from hmg.heterograph import GraphBuilder
from hmg.labels import LabelNumbers
from hmg.own_terms import as_terms, holds_terms
from hmg.pipeline.sources import Inputs, Source
from hmg.pipeline.storage.settings import Settings, given_settings
from hmg.pipeline.writers.files import Location
from hmg.relations import GraphConfig
from hmg.terms import HISTORY_BLOCKS, TermCounts
from hmg.text.extraction import TERM_COLUMNS, extract


def build_graphs(posts: Inputs, **options: Any) -> list[BlockGraph]:
    """All the graphs of `iter_graphs` at once."""
    return list(iter_graphs(posts, **options))


def iter_graphs(
    posts: Inputs,
    *,
    relations: Mapping[str, str] | None = None,
    features: str | None = None,
    labels: pd.DataFrame | Location | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    include_private: bool = False,
    **options: Any,
) -> Iterator[BlockGraph]:
    """Yield a graph per block of a DataFrame, of files or of a corpus folder, oldest first.

    `relations` adds a relation for each {name: column}. `features` names a column of vectors to use as text
    features. The columns `words`, `entities`, `hashtags` and `mentions` replace the extracted terms if
    present. `options` are the fields of `Settings` and `GraphConfig`.
    """
    shape = {field.name: options.pop(field.name) for field in fields(GraphConfig) if field.name in options}
    if unknown := options.keys() - {field.name for field in fields(Settings)}:
        raise InputError(f"build_graphs has no option {min(unknown)!r}. See docs/graphs.md for its options.")
    if (
        isinstance(posts, pd.DataFrame)
        and "words" in posts
        and "text" not in name_columns(posts, columns=columns)
    ):
        posts = posts.assign(text="")
    own_columns = [*TERM_COLUMNS, *(relations or {}).values(), features or "vector"]
    source = Source(
        posts,
        columns=columns,
        encoding=encoding,
        date_order=date_order,
        labels=labels,
        include_private=include_private,
        keep=list(dict.fromkeys([*getattr(posts, "columns", []), *own_columns])),
    )
    config, corpus = GraphConfig(**shape), source.corpus
    settings = Settings(**(corpus.settings if corpus else {}) | source.settings(given_settings(options)))
    if corpus and (labels is not None or settings != Settings(**corpus.settings)):
        corpus = None  # It must be read again like any other input.
    blocks = corpus.blocks() if corpus else _extracted(source, settings, relations or {})

    history: list[dict[str, TermCounts]] = []
    numbers = LabelNumbers()
    for number, block in enumerate(blocks):
        builder = GraphBuilder.by_tf_idf(block.posts, history, config, relations)
        history = [*history, builder.counts][-HISTORY_BLOCKS:]
        if corpus and corpus.graph == config and not relations:
            builder = replace(builder, stored_edges=corpus.edges(number, len(block.posts)))
        if features and features not in block.posts:
            raise InputError(f"There is no column {features!r} to take features from.")
        vectors = block.posts.get(features or "vector")
        graph = builder.graph(builder.hashed_text() if vectors is None else vectors_of(vectors))
        graph.ndata["label"] = torch.from_numpy(numbers(block.posts.event))
        yield BlockGraph(block.key, graph, block.posts)


def _extracted(source: Source, settings: Settings, relations: Mapping[str, str]) -> Iterator[Block]:
    posts = source.read(settings, labels=True)
    if not source.corpus:
        posts = posts.drop(
            columns=[name for name in TERM_COLUMNS if name in posts and not holds_terms(posts[name])]
        )
        listed = [name for name in {*TERM_COLUMNS, *relations.values()} - {*COLUMNS} if name in posts]
        posts = posts.assign(**{name: as_terms(posts[name]) for name in listed})
    for block in split_blocks(posts, settings):
        yield Block(block.key, extract(block.posts, settings))
