"""One block's graph with its posts, and the same graph for pandas, SciPy and NetworkX."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from hmg.backend import DGLGraph
from hmg.blocks import Key
from hmg.errors import InputError
from hmg.relations import COMBINED

if TYPE_CHECKING:
    import networkx as nx

_NOT_XML = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


@dataclass(frozen=True)
class BlockGraph:
    """Node `i` of `graph` is row `i` of `posts`."""

    key: Key
    graph: DGLGraph
    posts: pd.DataFrame

    @property
    def ids(self) -> np.ndarray:
        return self.posts.id.to_numpy()

    def edges(self, relation: str | None = None) -> pd.DataFrame:
        """The `relation`, `source`, `target` and `weight` of each edge of one relation, or of all.

        The ends are post ids, as categories whose codes are the node numbers.
        """
        names = self.graph.etypes if relation is None else [relation]
        sources, targets, weights = zip(*map(self._arrays, names))
        relations = np.repeat(np.arange(len(names)), list(map(len, weights)))
        return pd.DataFrame(
            {
                "relation": pd.Categorical.from_codes(relations, names),
                "source": pd.Categorical.from_codes(np.concatenate(sources), self.posts.id),
                "target": pd.Categorical.from_codes(np.concatenate(targets), self.posts.id),
                "weight": np.concatenate(weights),
            }
        )

    def to_scipy(self, relation: str = COMBINED) -> sparse.csr_array:
        """The (source, target) matrix of weights, by node number."""
        *ends, weights = self._arrays(relation)
        # Much of SciPy and scikit-learn takes only 32-bit indices.
        return sparse.csr_array((weights, [side.astype(np.int32) for side in ends]), (len(self.posts),) * 2)

    def to_networkx(self, relation: str = COMBINED) -> nx.DiGraph:
        """Nodes are post ids. All attributes are plain values that GEXF and GraphML can hold."""
        import networkx as nx

        posts = self.posts.assign(created_at=self.posts.created_at.dt.strftime("%Y-%m-%dT%H:%M:%SZ"))
        graph = nx.DiGraph()
        graph.add_nodes_from(self.ids)
        for name in ("text", "author", "created_at", "event"):
            values = posts[name].set_axis(self.ids).dropna().astype("str")
            nx.set_node_attributes(graph, values.str.replace(_NOT_XML, " ", regex=True).to_dict(), name)
        sources, targets, weights = self._arrays(relation)
        graph.add_weighted_edges_from(zip(self.ids[sources], self.ids[targets], weights.tolist()))
        return graph

    def _arrays(self, relation: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if relation not in self.graph.etypes:
            raise InputError(
                f"There is no relation {relation!r}. Choose from {', '.join(self.graph.etypes)}."
            )
        sources, targets = self.graph.edges(etype=relation)
        return sources.numpy(), targets.numpy(), self.graph.edges[relation].data["weight"].numpy()
