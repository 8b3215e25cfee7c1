"""The default encoder, which learns whom each post should listen to and never projects its words."""

import warnings

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, embedding_bag, normalize

from hmg.backend import DGLGraph, GATConv, dgl
from hmg.models.attention import CrossLayerAttention
from hmg.models.paper_encoder import relation_graph
from hmg.relations import COMBINED, TERM_RELATIONS

RELATIONS = (*TERM_RELATIONS, COMBINED)
NODE_STATISTICS = 6 * len(TERM_RELATIONS) + 1
EDGE_FEATURES = 5 + len(TERM_RELATIONS)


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
        plain = {name: relation_graph(graph, name) for name in RELATIONS}
        embeddings = graph.ndata["feat"][:, :-2].contiguous()
        into = _Incoming(plain[COMBINED])
        gates = self._gates(plain, *_describe(graph, plain, into, embeddings))
        for _ in range(self.hops):
            embeddings = into.blend(embeddings, gates[:, 0])
        return embeddings

    def _gates(self, plain: dict[str, DGLGraph], nodes: Tensor, edges: Tensor) -> Tensor:
        """How much a post takes from each of its edges in the combined relation, against 1 from itself."""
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
        return torch.sigmoid(logits + dgl.ops.u_add_v(plain[COMBINED], heard, listening) - 2)


class _Incoming:
    """A graph's edges by target. On rows this wide, torch's kernels are several times faster than DGL's."""

    def __init__(self, graph: DGLGraph) -> None:
        sources, targets = graph.edges()
        self.keys, self.order = ((targets << 32) + sources).sort()
        self.sources = sources[self.order]
        self.starts = torch.searchsorted(self.keys, torch.arange(graph.num_nodes() + 1) << 32)

    def blend(self, rows: Tensor, weights: Tensor) -> Tensor:
        """Each of `rows` plus those of its sources, by the edges' `weights`, scaled to length one."""
        sums = embedding_bag(
            self.sources, rows, self.starts[:-1], mode="sum", per_sample_weights=weights[self.order]
        )
        if sums.requires_grad:
            return normalize(sums + rows)
        return normalize(sums.add_(rows), out=sums)

    def cosines(self, rows: Tensor) -> Tensor:
        """Per edge, the dot product of the rows at its ends."""
        blank = torch.zeros(len(self.keys))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            pattern = torch.sparse_csr_tensor(
                self.starts, self.sources, blank, (len(rows),) * 2, check_invariants=False
            )
        return blank.index_put(
            (self.order,), torch.sparse.sampled_addmm(pattern, rows, rows.T, beta=0).values()
        )


def _describe(
    graph: DGLGraph, plain: dict[str, DGLGraph], into: _Incoming, text: Tensor
) -> tuple[Tensor, Tensor]:
    """(posts, NODE_STATISTICS) and (combined edges, EDGE_FEATURES), roughly centred and of unit scale."""
    combined, hours = plain[COMBINED], graph.ndata["hours"]
    weights = {name: graph.edges[name].data["weight"] for name in RELATIONS}
    sources, targets = combined.edges()
    edges = torch.zeros(len(sources), EDGE_FEATURES)
    cosines = into.cosines(text)
    around = into.blend(text, cosines.clamp(min=0))
    edges[:, 0] = 5 * cosines - 1.5
    edges[:, 1] = 5 * into.cosines(around) - 2.5  # Do they keep the same company?
    del around
    gap = (hours[sources] - hours[targets]).abs().nan_to_num(nan=2.0)  # An unknown gap counts as middling.
    edges[:, 2] = 3 * torch.exp(-gap / 0.3) - 0.5
    edges[:, 3] = 3 * torch.exp(-gap / 4) - 1.5
    keys, order = into.keys, into.order
    back = torch.searchsorted(keys, (sources << 32) + targets).clamp(max=len(keys) - 1)
    edges[:, 4] = 2.0 * (keys[back] == (sources << 32) + targets) - 1  # Is it mutual?

    columns = [hours.isnan().float()]
    for column, name in enumerate(TERM_RELATIONS, 5):
        sources, targets = plain[name].edges()
        places = order[torch.searchsorted(keys, (targets << 32) + sources)]
        edges[places, column] = 3 * weights[name].sqrt()
        columns += _statistics(plain[name], weights[name], edges[places, 1:3])
    return torch.stack(columns, dim=1), edges


def _statistics(graph: DGLGraph, weights: Tensor, averaged: Tensor) -> list[Tensor]:
    blank, (sources, targets) = torch.zeros(graph.num_nodes()), graph.edges()
    # DGL would build and keep another copy of the edges for each kind of degree.
    inward, outward = (torch.bincount(ends, minlength=len(blank)) for ends in (targets, sources))
    return [
        inward.log1p() / 2 - 1,
        outward.log1p() / 2 - 1,
        4 * blank.index_add(0, targets, weights) / inward.clamp(min=1) - 1,
        3 * blank.scatter_reduce(0, targets, weights, "amax") - 1.5,
        *(blank.index_add(0, targets, values) / inward.clamp(min=1) for values in averaged.T),
    ]
