"""Assemble one block's DGL heterograph from its edges and features."""

from collections.abc import Mapping
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from hmg.arrays.matrices import row_numbers
from hmg.backend import DGLGraph, dgl
from hmg.blocks import hours_of
from hmg.relations import COMBINED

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
