"""The one builder of a block's DGL heterograph, for every preset and for `build_graphs`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add
from typing import Self

import numpy as np
import pandas as pd
import torch

from hmg.arrays.matrices import row_numbers, unit_rows
from hmg.arrays.threads import in_threads
from hmg.backend import DGLGraph, dgl
from hmg.blocks import hours_of
from hmg.relations import COMBINED, Edges, GraphConfig, find_edges, relation_terms, weighted_terms
from hmg.terms import History, TermCounts, Terms, counts_of, term_vectors

_DAYS_1899_TO_1970 = 25569
_PART_POSTS = 20_000


@dataclass(frozen=True)
class GraphBuilder:
    """`weighted` holds, for each relation, a row of term weights per post. Edges are found once."""

    posts: pd.DataFrame
    weighted: Mapping[str, Terms]
    config: GraphConfig
    counts: dict[str, TermCounts] = field(default_factory=dict)  # For the history of later blocks.
    stored_edges: Edges | None = None

    @classmethod
    def by_tf_idf(
        cls,
        posts: pd.DataFrame,
        history: History,
        config: GraphConfig,
        extra: Mapping[str, str] | None = None,
    ) -> Self:
        """`posts` are extracted. `extra` maps more relations to their list columns."""
        terms = relation_terms(posts, extra)
        return cls(posts, weighted_terms(terms, history, config), config, counts_of(terms))

    @cached_property
    def edges(self) -> Edges:
        return self.stored_edges or find_edges(self.weighted, self.config)

    def hashed_text(self, views: Sequence[Terms] = ()) -> np.ndarray:
        """A unit vector per post that roughly keeps the cosines in `views`, by default in the words."""
        text = np.zeros((len(self.posts), self.config.text_width), np.float32)

        def fill(first: int) -> None:  # The vectors of all terms at once would be larger than the result.
            rows = slice(first, first + _PART_POSTS)
            for view in views or [self.weighted["word"]]:
                used = np.unique((matrix := view.matrix[rows]).indices)
                text[rows] += matrix[:, used] @ term_vectors(view.hashes[used], self.config.text_width)
            text[rows] = unit_rows(text[rows])

        in_threads(fill, range(0, len(text), _PART_POSTS))
        return text

    def graph(self, text: np.ndarray) -> DGLGraph:
        """A graph of `post` nodes with each relation and their union, `combined`.

        Node data: `feat` (posts, text width + 2) is `text` and then the paper's two time features; `hours`
        counts from the block's first post. Edge data: `weight`, for `combined` the mean over the relations.
        """
        edges = {**self.edges, COMBINED: reduce(add, self.edges.values()) / len(self.edges)}
        for matrix in edges.values():
            matrix.sort_indices()
        graph = dgl.heterograph(
            {
                ("post", name, "post"): (
                    torch.from_numpy(matrix.indices).long(),
                    torch.from_numpy(row_numbers(matrix)),
                )
                for name, matrix in edges.items()
            },
            num_nodes_dict={"post": len(self.posts)},
        )
        for name, matrix in edges.items():
            graph.edges[name].data["weight"] = torch.from_numpy(matrix.data).float()
        hours = hours_of(self.posts)
        time = np.stack([(hours // 24 + _DAYS_1899_TO_1970) / 1e5, hours % 24 / 24], axis=1)
        graph.ndata["feat"] = torch.from_numpy(np.hstack([text, np.nan_to_num(time)], dtype=np.float32))
        graph.ndata["hours"] = torch.tensor((hours - hours.min()).to_numpy(), dtype=torch.float32)
        return graph
