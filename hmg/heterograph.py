"""Assemble one block's DGL heterograph from its edges and features."""

from collections.abc import Mapping
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from hmg.backend import DGLGraph, dgl
from hmg.blocks import hours_of
from hmg.errors import InputError
from hmg.lists import to_arrow
from hmg.matrices import row_numbers
from hmg.posts import NO_EVENT
from hmg.relations import COMBINED

CHATTER = -1  # The label integer of a post that belongs to no event.
UNKNOWN = -2  # That of a post with no label.
_DAYS_1899_TO_1970 = 25569


def heterograph(edges: Mapping[str, sparse.csr_array], text: np.ndarray, posts: pd.DataFrame) -> DGLGraph:
    """A graph of `post` nodes with the given relations and their union, `combined`.

    Node data: `feat` (posts, text width + 2) is `text` and then the paper's two time features; `hours`
    counts from the block's first post. Edge data: `weight`, for `combined` the mean over the relations.
    """
    edges = {**edges, COMBINED: reduce(add, edges.values()) / len(edges)}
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
        num_nodes_dict={"post": len(posts)},
    )
    for name, matrix in edges.items():
        graph.edges[name].data["weight"] = torch.from_numpy(matrix.data).float()
    hours = hours_of(posts)
    time = np.stack([(hours // 24 + _DAYS_1899_TO_1970) / 1e5, hours % 24 / 24], axis=1)
    graph.ndata["feat"] = torch.from_numpy(np.hstack([text, np.nan_to_num(time)], dtype=np.float32))
    graph.ndata["hours"] = torch.tensor((hours - hours.min()).to_numpy(), dtype=torch.float32)
    return graph


def vectors_of(column: pd.Series) -> np.ndarray:
    """Stack a column of equally long lists of numbers into a (posts, width) array."""
    problem = f"Column {column.name!r} must hold the same number of finite values for every post."
    try:
        lists = to_arrow(column)
        lengths = np.unique(lists.value_lengths().to_numpy())
        vectors = np.array(lists.flatten().to_numpy(), np.float32).reshape(len(column), lengths[0])
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(problem) from error
    if len(lengths) > 1 or not np.isfinite(vectors).all():
        raise InputError(problem)
    return vectors


class LabelNumbers:
    """Gives each new label the next free integer, from `first` on, and remembers it across blocks."""

    def __init__(self, first: int = 0) -> None:
        self.next = first
        self.numbers = {NO_EVENT: CHATTER}

    def __call__(self, labels: pd.Series) -> np.ndarray:
        for label in labels.dropna().unique():
            if label not in self.numbers:
                self.numbers[label] = self.next
                self.next += 1
        return labels.map(self.numbers).fillna(UNKNOWN).to_numpy(np.int64, copy=True)
