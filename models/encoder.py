"""The default encoder, which learns whom each post should listen to and never projects its words."""

import warnings
from collections.abc import Iterable

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import elu, embedding_bag

from hmg.backend import DGLGraph, GATConv, dgl
from hmg.models.attention import CrossLayerAttention
from hmg.models.paper_encoder import relation_graph
from hmg.relations import COMBINED, TERM_RELATIONS

RELATIONS = (*TERM_RELATIONS, COMBINED)
NODE_STATISTICS = 6 * len(TERM_RELATIONS) + 1
EDGE_FEATURES = 5 + len(TERM_RELATIONS)
STRIP_VALUES, MIN_STRIP = 2**25, 64
_TINY = 1e-12  # A squared length, below which a row counts as empty.


class NeighbourEncoder(nn.Module):
    """Maps a heterograph to (posts, text width): each post's text features, plus some of its neighbours'.

    Weights that act on word features memorise past events. These see only edge weights, degrees and time
    gaps, which mean the same in any language. GATConv per relation and cross-layer attention describe each
    post's surroundings, and those decide what an edge must be like to be trusted. Each edge has a gate of
    its own, so a post among strangers can shut them all.
    """

    def __init__(self, width: int = 8, heads: int = 2, hops: int = 2) -> None:
        super().__init__()
        self.hops = hops
        self.gats = nn.ModuleDict(
            {
                name: GATConv(
                    NODE_STATISTICS, width // heads, heads, residual=True, allow_zero_in_degree=True
                )
                for name in RELATIONS
            }
        )
        self.attention = CrossLayerAttention(width, heads)
        # For each post: a weight per edge feature, how readily it listens, and how readily it is heard.
        self.gates = nn.Linear(width, EDGE_FEATURES + 2)
        nn.init.normal_(self.gates.weight, std=0.05)
        nn.init.zeros_(self.gates.bias)

    def forward(self, graph: DGLGraph) -> Tensor:
        rows, into = graph.ndata["feat"][:, :-2], _Incoming(graph, COMBINED)
        gates = self._gates(graph, *_describe(graph, into, rows))[into.edges, 0]
        embeddings, scales = torch.empty(rows.shape), torch.ones(len(rows), 1)
        for _ in range(self.hops):
            squares = torch.zeros(len(rows), 1)
            for columns in _strips(rows):
                embeddings[:, columns] = strip = into.blend(rows[:, columns].clone().mul_(scales), gates)
                squares = squares + torch.linalg.vecdot(strip, strip)[:, None]
            rows, scales = embeddings, squares.clamp(min=_TINY).rsqrt()
        return embeddings.mul_(scales)

    def _gates(self, graph: DGLGraph, nodes: Tensor, edges: Tensor) -> Tensor:
        """How much a post takes from each of its edges in the combined relation, against 1 from itself."""
        plain = {name: relation_graph(graph, name) for name in RELATIONS}
        hidden = {name: elu(self.gats[name](plain[name], nodes).flatten(1)) for name in RELATIONS}
        context = self.attention(
            hidden[COMBINED],
            [hidden[name] for name in TERM_RELATIONS],
            [plain[name] for name in TERM_RELATIONS],
        )
        weights, listening, heard = (
            part.contiguous() for part in self.gates(context).split([EDGE_FEATURES, 1, 1], 1)
        )
        logits = dgl.ops.e_dot_v(plain[COMBINED], edges, weights)
        return torch.sigmoid(logits + dgl.ops.u_add_v(plain[COMBINED], heard - 2, listening))


def _strips(rows: Tensor) -> list[slice]:
    """Columns to take at a time. A whole copy of the rows of a million posts would cost a gigabyte."""
    width = max(STRIP_VALUES // max(len(rows), 1), MIN_STRIP)
    return [slice(start, start + width) for start in range(0, rows.shape[1], width)]


class _Incoming:
    """A relation's edges in order of target. On wide rows, torch's kernels are far faster than DGL's."""

    def __init__(self, graph: DGLGraph, relation: str) -> None:
        sources, targets = (ends.numpy().astype(np.int32) for ends in graph.edges(etype=relation))
        numbers = np.arange(1, len(sources) + 1, dtype=np.int32)
        self.numbers = sparse.csr_array((numbers, (targets, sources)), (graph.num_nodes(),) * 2)
        self.edges, self.sources, self.starts = map(
            torch.from_numpy, (self.numbers.data - 1, self.numbers.indices, self.numbers.indptr)
        )

    def among(self, others: sparse.csr_array) -> Tensor:
        """The ids of the edges that the (target, source) matrix `others` has too, in order of target."""
        return torch.from_numpy(self.numbers.multiply(others.astype(bool)).data - 1)

    def blend(self, rows: Tensor, weights: Tensor) -> Tensor:
        """Each of `rows` plus those of its sources, by `weights`."""
        return rows + embedding_bag(
            self.sources, rows, self.starts[:-1], mode="sum", per_sample_weights=weights
        )

    def cosines(self, strips: Iterable[Tensor]) -> Tensor:
        """Per edge, that of the rows at its ends, which come in `strips`."""
        squares = torch.zeros(self.numbers.shape[0])
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            dots = torch.sparse_csr_tensor(
                self.starts,
                self.sources,
                torch.zeros(len(self.edges)),
                self.numbers.shape,
                check_invariants=False,
            )
        for strip in strips:
            torch.sparse.sampled_addmm(dots, strip, strip.T, out=dots)
            squares += torch.linalg.vecdot(strip, strip)
        scales = squares.clamp(min=_TINY).rsqrt()
        return dots.values().mul_(scales[self.sources]).mul_(scales.repeat_interleave(self.starts.diff()))


def _describe(graph: DGLGraph, into: _Incoming, text: Tensor) -> tuple[Tensor, Tensor]:
    """(posts, NODE_STATISTICS) and (combined edges, EDGE_FEATURES), roughly centred and of unit scale."""
    alike = into.cosines(text[:, columns].contiguous() for columns in _strips(text))
    weights = alike.clamp(min=0)
    around = into.cosines(into.blend(text[:, columns].contiguous(), weights) for columns in _strips(text))
    edges, hours = torch.zeros(len(alike), EDGE_FEATURES), graph.ndata["hours"]
    edges[into.edges, 0] = alike.mul_(5).sub_(1.5)
    edges[into.edges, 1] = around.mul_(5).sub_(2.5)  # Do they keep the same company?
    del alike, weights, around
    sources, targets = graph.edges(etype=COMBINED)
    gap = hours[sources].sub_(hours[targets]).abs_().nan_to_num_(nan=2.0)  # An unknown gap is middling.
    edges[:, 2] = 3 * torch.exp(-gap / 0.3) - 0.5
    edges[:, 3] = 3 * torch.exp(-gap / 4) - 1.5
    edges[:, 4] = -1
    edges[into.among(into.numbers.T), 4] = 1  # Is it mutual?

    columns = [hours.isnan().float()]
    for column, name in enumerate(TERM_RELATIONS, 5):
        own = _Incoming(graph, name)
        places, weights = into.among(own.numbers), graph.edges[name].data["weight"][own.edges]
        edges[places, column] = 3 * weights.sqrt()
        columns += _statistics(own, weights, [edges[places, 1], edges[places, 2]])
    return torch.stack(columns, dim=1), edges


def _statistics(into: _Incoming, weights: Tensor, averaged: list[Tensor]) -> list[Tensor]:
    inward = into.starts.diff()
    blank, targets = torch.zeros(len(inward)), torch.repeat_interleave(inward.long())
    return [
        inward.log1p() / 2 - 1,
        torch.bincount(into.sources, minlength=len(blank)).log1p() / 2 - 1,
        4 * blank.index_add(0, targets, weights) / inward.clamp(min=1) - 1,
        3 * blank.scatter_reduce(0, targets, weights, "amax") - 1.5,
        *(blank.index_add(0, targets, values) / inward.clamp(min=1) for values in averaged),
    ]
