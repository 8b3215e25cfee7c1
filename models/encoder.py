"""The default encoder, which learns whom each post should listen to and never projects its words."""

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, normalize

from hmg.backend import DGLGraph, GATConv, dgl
from hmg.models.attention import CrossLayerAttention
from hmg.models.paper_encoder import relation_graph
from hmg.relations import COMBINED, TERM_RELATIONS

RELATIONS = (*TERM_RELATIONS, COMBINED)


class NeighbourEncoder(nn.Module):
    """Maps a heterograph to (posts, text width): each post's text features, averaged with its neighbours'.

    Weights that act on word features memorise past events. These see only edge weights, degrees and time
    gaps, which mean the same in any language. GATConv and the edge's own features weigh the neighbours
    within each relation, and cross-layer attention decides how far each post trusts each relation.
    """

    def __init__(self, width: int = 8, heads: int = 2, hops: int = 2) -> None:
        super().__init__()
        self.hops = hops
        statistics = 4 * len(TERM_RELATIONS)
        self.gats = nn.ModuleDict(
            {
                name: GATConv(statistics, width // heads, heads, residual=True, allow_zero_in_degree=True)
                for name in RELATIONS
            }
        )
        self.attention = CrossLayerAttention(width, heads)
        self.edge_scores = nn.ModuleDict(
            {name: nn.Linear(3 + len(TERM_RELATIONS) * (name == COMBINED), 1) for name in RELATIONS}
        )
        self.trust = nn.Linear(width, len(RELATIONS) + 1)

    def forward(self, graph: DGLGraph) -> Tensor:
        edge_shares, own_share = self._shares(graph)
        combined, embeddings = relation_graph(graph, COMBINED), graph.ndata["feat"][:, :-2].contiguous()
        for _ in range(self.hops):
            embeddings = dgl.ops.u_mul_e_sum(combined, embeddings, edge_shares).addcmul_(
                own_share, embeddings
            )
            embeddings = normalize(embeddings)
        return embeddings

    def _shares(self, graph: DGLGraph) -> tuple[Tensor, Tensor]:
        """How much a post takes from each of its edges in the combined relation, and from itself."""
        plain = {name: relation_graph(graph, name) for name in RELATIONS}
        weights = {name: graph.edges[name].data["weight"] for name in RELATIONS}
        places = _places_in_combined(plain)
        statistics = torch.cat([_statistics(plain[name], weights[name]) for name in TERM_RELATIONS], dim=1)

        hidden, shares = {}, {}
        for name in RELATIONS:
            output, attention = self.gats[name](plain[name], statistics, get_attention=True)
            hidden[name] = elu(output.flatten(1))
            parts = [(places[part], weights[part]) for part in TERM_RELATIONS if name == COMBINED]
            logits = 3 * self.edge_scores[name](
                _edge_features(plain[name], weights[name], graph.ndata["hours"], parts)
            )
            logits = logits + (attention.mean(1) + 1e-9).log()
            shares[name] = dgl.ops.edge_softmax(plain[name], logits)
        context = self.attention(
            hidden[COMBINED],
            [hidden[name] for name in TERM_RELATIONS],
            [plain[name] for name in TERM_RELATIONS],
        )
        trust = self.trust(context).softmax(dim=1)

        *trusted, mixed = (
            dgl.ops.e_mul_v(plain[name], shares[name], trust[:, at, None])
            for at, name in enumerate(RELATIONS)
        )
        for name, part in zip(TERM_RELATIONS, trusted):
            mixed = mixed.index_add(0, places[name], part)
        return mixed, trust[:, -1:] + 1e-4


def _places_in_combined(plain: dict[str, DGLGraph]) -> dict[str, Tensor]:
    """For each edge of a term relation, the number of the same edge in the combined one."""
    keys = {name: (graph.edges()[1] << 32) + graph.edges()[0] for name, graph in plain.items()}
    ordered, order = keys[COMBINED].sort()
    return {name: order[torch.searchsorted(ordered, keys[name])] for name in TERM_RELATIONS}


def _statistics(graph: DGLGraph, weights: Tensor) -> Tensor:
    blank, (sources, targets) = torch.zeros(graph.num_nodes()), graph.edges()
    # DGL would build and keep another copy of the edges for each kind of degree.
    inward, outward = (torch.bincount(ends, minlength=len(blank)) for ends in (targets, sources))
    columns = [
        inward.log1p() / 3,
        outward.log1p() / 3,
        blank.index_add(0, targets, weights) / inward.clamp(min=1),
        blank.scatter_reduce(0, targets, weights, "amax"),
    ]
    return torch.stack(columns, dim=1)


def _edge_features(
    graph: DGLGraph, weights: Tensor, hours: Tensor, parts: list[tuple[Tensor, Tensor]]
) -> Tensor:
    """(edges, 3 + parts): weight, nearness in time, and the weights of `parts` at their places."""
    sources, targets = graph.edges()
    gap = (hours[sources] - hours[targets]).abs().nan_to_num(nan=2.0)  # An unknown gap counts as middling.
    table = torch.zeros(len(weights), 3 + len(parts))
    table[:, 0] = weights.sqrt()
    table[:, 1] = torch.exp(-gap / 0.5)
    table[:, 2] = torch.exp(-gap / 4)
    for column, (places, part) in enumerate(parts, 3):
        table[places, column] = part.sqrt()
    return table
