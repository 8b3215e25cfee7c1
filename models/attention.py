"""Multi-head cross-layer attention: equations 2 to 6 of the first paper."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from hmg.backend import DGLGraph, dgl
from hmg.errors import InputError


class CrossLayerAttention(nn.Module):
    """Queries the features of each relation with those of the combined relation. Keys double as values."""

    def __init__(self, width: int, heads: int = 4, relations: int = 3) -> None:
        super().__init__()
        if heads < 1 or width % heads:
            raise InputError(f"Cannot split width={width} over heads={heads}. Try 32 and 4.")
        self.heads = heads
        self.query = nn.Linear(width, width, bias=False)
        self.key = nn.Linear(width, width, bias=False)
        self.output = nn.Linear((relations + 1) * width, width)

    def forward(
        self, combined: Tensor, relations: Sequence[Tensor], graphs: Sequence[DGLGraph] | None = None
    ) -> Tensor:
        """Map `combined` and each of `relations`, all (posts, width), to (posts, width).

        A post attends to all the posts, at quadratic cost; given a graph per relation, only to its
        neighbours there.
        """
        query = self.query(combined).unflatten(1, (self.heads, -1)) / combined.shape[1] ** 0.5
        parts = [combined]
        for index, features in enumerate(relations):
            key = self.key(features).unflatten(1, (self.heads, -1))
            if graphs is None:
                queries, keys = (each.transpose(0, 1)[None] for each in (query, key))
                context = scaled_dot_product_attention(queries, keys, keys, scale=1)[0].transpose(0, 1)
            else:
                graph = graphs[index]
                weights = dgl.ops.edge_softmax(graph, dgl.ops.u_dot_v(graph, key, query))
                context = dgl.ops.u_mul_e_sum(graph, key, weights)
            parts.append(context.flatten(1))
        return self.output(torch.cat(parts, dim=1))
