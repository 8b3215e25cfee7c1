"""The first paper's encoder: one GAT over each relation, then cross-layer attention."""

import torch
from torch import Tensor, nn

from hmg.backend import DGLGraph, GATConv, dgl
from hmg.models.attention import CrossLayerAttention
from hmg.relations import COMBINED, TERM_RELATIONS


def relation_graph(graph: DGLGraph, relation: str) -> DGLGraph:
    """One relation as a plain graph with the same nodes and edge order, and no data."""
    return dgl.graph(graph.edges(etype=relation), num_nodes=graph.num_nodes())


class RelationGAT(nn.Module):
    """Equation 1: two GATConv layers with residuals, the first with its heads side by side.

    Maps a plain graph and (posts, features) to (posts, width). Each post also attends to itself,
    so that posts without neighbours do not all come out alike.
    """

    def __init__(self, features: int, width: int = 32, heads: int = 4) -> None:
        super().__init__()
        self.first = GATConv(features, width // heads, heads, residual=True)
        self.second = GATConv(width // heads * heads, width, 1, residual=True)
        self.width = width

    def forward(self, graph: DGLGraph, features: Tensor) -> Tensor:
        if not len(features):  # GATConv's residual cannot be reshaped.
            return features.new_zeros(0, self.width)
        graph = dgl.add_self_loop(graph)
        hidden = self.first(graph, features).flatten(1).relu()
        return self.second(graph, hidden).sum(dim=1).relu()


class PaperEncoder(nn.Module):
    """Maps a heterograph with `feat` (posts, features) to (posts, width).

    The paper attends over a batch of posts. Here every n-th post of the block forms a batch, which
    gives each one the spread of a random sample, and the same result on every pass.
    """

    def __init__(self, features: int, width: int = 32, heads: int = 4, batch_posts: int = 1000) -> None:
        super().__init__()
        self.gat = RelationGAT(features, width, heads)
        self.attention = CrossLayerAttention(width, heads)
        self.batch_posts = batch_posts

    def forward(self, graph: DGLGraph) -> Tensor:
        combined, *others = (
            self.gat(relation_graph(graph, name), graph.ndata["feat"]) for name in (COMBINED, *TERM_RELATIONS)
        )
        batches = -(-len(combined) // self.batch_posts)
        embeddings = torch.empty_like(combined)
        for at in range(batches):
            embeddings[at::batches] = self.attention(combined[at::batches], [x[at::batches] for x in others])
        return embeddings
