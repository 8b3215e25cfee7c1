"""The reusable builder: a DGL heterograph for each time block of any table of posts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from hmg.arrays.lists import vectors_of
from hmg.backend import DGLGraph
from hmg.blocks import Block, BlockConfig, Key, split_blocks
from hmg.cleaning.columns import name_columns
from hmg.corpus import Corpus
from hmg.errors import InputError
from hmg.heterograph import heterograph
from hmg.labels import LabelNumbers
from hmg.posts import clean_posts
from hmg.relations import GraphConfig, find_edges, relation_terms, weighted_terms
from hmg.terms import HISTORY_BLOCKS, TermCounts, counts_of, hashed_features
from hmg.text.extraction import ExtractionConfig, extract


@dataclass(frozen=True)
class BlockGraph:
    """Node `i` of `graph` is row `i` of `posts`."""

    key: Key
    graph: DGLGraph
    posts: pd.DataFrame

    @property
    def ids(self) -> np.ndarray:
        return self.posts.id.to_numpy()


def build_graphs(posts: pd.DataFrame | str | Path, **options: Any) -> list[BlockGraph]:
    """All the graphs of `iter_graphs` at once."""
    return list(iter_graphs(posts, **options))


def iter_graphs(
    posts: pd.DataFrame | str | Path,
    *,
    relations: Mapping[str, str] | None = None,
    features: str | None = None,
    **options: Any,
) -> Iterator[BlockGraph]:
    """Yield a graph per block of a DataFrame or a corpus folder, oldest first.

    `relations` adds a relation for each {name: list column}. `features` names a column of vectors to use
    as text features. The list columns `words`, `entities`, `hashtags` and `mentions` are used as they are
    if present. `options` are the fields of `BlockConfig`, `ExtractionConfig` and `GraphConfig`.
    """
    given = {
        kind: {field.name: options.pop(field.name) for field in fields(kind) if field.name in options}
        for kind in (BlockConfig, ExtractionConfig, GraphConfig)
    }
    if options:
        raise InputError(f"build_graphs has no option {min(options)!r}. See docs/graphs.md for its options.")
    config, corpus = GraphConfig(**given[GraphConfig]), None
    if isinstance(posts, str | Path):
        if given[BlockConfig] or given[ExtractionConfig]:
            raise InputError("A corpus is already cut and extracted. Give those options to `hmg preprocess`.")
        corpus = Corpus(Path(posts))
        blocks = corpus.blocks()
    else:
        blocks = _extracted(
            posts, BlockConfig(**given[BlockConfig]), ExtractionConfig(**given[ExtractionConfig])
        )

    history: list[dict[str, TermCounts]] = []
    numbers = LabelNumbers()
    for number, block in enumerate(blocks):
        terms = relation_terms(block.posts, relations)
        weighted = weighted_terms(terms, history, config)
        history = [*history, counts_of(terms)][-HISTORY_BLOCKS:]
        if corpus and corpus.graph == config and not relations:
            edges = corpus.edges(number, len(block.posts))
        else:
            edges = find_edges(weighted, config)
        if features and features not in block.posts:
            raise InputError(f"There is no column {features!r} to take features from.")
        if features or "vector" in block.posts:
            text = vectors_of(block.posts[features or "vector"])
        else:
            text = hashed_features(weighted["word"], config.text_width)
        graph = heterograph(edges, text, block.posts)
        graph.ndata["label"] = torch.from_numpy(numbers(block.posts.event))
        yield BlockGraph(block.key, graph, block.posts)


def _extracted(posts: pd.DataFrame, blocks: BlockConfig, extraction: ExtractionConfig) -> Iterator[Block]:
    if isinstance(posts, pd.DataFrame) and "words" in posts and "text" not in name_columns(posts):
        posts = posts.assign(text="")
    for block in split_blocks(clean_posts(posts, timezone=blocks.timezone), blocks):
        yield Block(block.key, extract(block.posts, extraction))
