"""The first paper's system alone: its encoder, then average linkage, cut where few edges cross.

No distance between embeddings means the same in two blocks, but the graph's edge weights do. So the
embeddings decide which posts can go together, and the edges how far up the tree they do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import nn

from hmg.arrays.lists import vectors_of
from hmg.backend import DGLGraph
from hmg.errors import InputError
from hmg.heterograph import GraphBuilder
from hmg.models.dense_linkage import check_size, join_examples, join_features, linkage_tree
from hmg.models.detectors.contract import Clustering, InOrder, LabelledStream
from hmg.models.detectors.memory import Memory
from hmg.models.incremental import IncrementalClassifier
from hmg.models.members import NONE, renumber
from hmg.models.paper_encoder import PaperEncoder
from hmg.models.state import Arrays, prefixed, under
from hmg.models.svm import SvmConfig
from hmg.models.trainer import Trainer, TrainerConfig, embed, seeded
from hmg.models.tree import Tree
from hmg.relations import COMBINED, GraphConfig
from hmg.terms import History, TermCounts

USUAL_DENSITY = 0.02  # At which a join is as likely right as wrong, until labels say otherwise.


@dataclass(frozen=True, kw_only=True)
class PaperConfig:
    graph: GraphConfig = field(default_factory=lambda: GraphConfig(max_neighbours=800, text_width=300))
    trainer: TrainerConfig = field(default_factory=TrainerConfig)
    width: int = 32
    heads: int = 4


class PaperDetector(InOrder):
    """Each block stands alone: the paper links no events, and calls nothing chatter but a lone post."""

    def __init__(self, config: PaperConfig, *, seed: int = 0, encoder: nn.Module | None = None) -> None:
        self.config, self.seed = config, seed
        self.trainer = Trainer(encoder, config.trainer) if encoder else None
        self.vector_width: int | None = None  # Settled by the first training: 0 stands for hashed features.
        self.cut = IncrementalClassifier(["density"], SvmConfig(svm="standard"), capacity=20_000)

    def link(self, posts: pd.DataFrame, past: Sequence[Memory], granularity: float) -> Clustering:
        graph, counts = self._graph(posts, [memory.counts for memory in past])
        members = self._groups(self._tree(graph), granularity) if len(posts) > 1 else np.arange(len(posts))
        sizes = np.bincount(members)
        scores = 1 - 1 / sizes[sizes > 1]
        return Clustering(renumber(members, sizes > 1), scores, np.full(len(scores), NONE), None, counts)

    def embed(self, posts: pd.DataFrame, past: Sequence[Memory]) -> np.ndarray:
        return embed(self._trainer().encoder, self._graph(posts, [memory.counts for memory in past])[0])

    def learn(self, streams: Sequence[LabelledStream], seed: int) -> None:
        graphs = []
        for stream in streams:
            history = [memory.counts for memory in stream.past]
            for posts, labels in stream.blocks:
                if self.vector_width is None:
                    self.vector_width = vectors_of(posts.vector).shape[1] if "vector" in posts else 0
                graph, counts = self._graph(posts, history)
                graph.ndata["label"] = torch.from_numpy(labels)
                history.append(counts)
                if len(np.unique(labels[labels >= 0])) > 1:
                    graphs.append(graph)
        if not graphs:
            return
        # Posts that were trained on lie closer together than new ones, and would give too pure a tree.
        # So the cut learns from the last block before the encoder does, unless there is no other.
        trainer = self._trainer()
        if len(graphs) > 1 or not self.is_trained:
            trainer.fit(graphs[:-1] or graphs, seed=seed)
        examples = join_examples(self._tree(graphs[-1]), graphs[-1].ndata["label"].numpy())
        self.cut.partial_fit([examples], np.random.default_rng(seed))
        trainer.fit(graphs[-1:], seed=seed)

    @property
    def is_trained(self) -> bool:
        return self.trainer is not None and self.trainer.alignment is not None

    def downweight_past(self) -> None:
        self.cut.downweight_past()

    def _tree(self, graph: DGLGraph) -> Tree:
        ends = tuple(side.numpy() for side in graph.edges(etype=COMBINED))
        weights = graph.edges[COMBINED].data["weight"].numpy()
        edges = sparse.coo_array((weights, ends), (graph.num_nodes(),) * 2)
        return linkage_tree(embed(self._trainer().encoder, graph), edges)

    def _groups(self, tree: Tree, granularity: float) -> np.ndarray:
        """The cut with the most pairs of posts that are likelier than `granularity` to share an event."""
        if self.cut.fitted:
            chances = self.cut.fitted(join_features(tree)) * (tree.scores > 0)
        else:
            chances = tree.scores / (tree.scores + USUAL_DENSITY)
        return tree.cut((chances - granularity) * tree.sizes[tree.large] * tree.sizes[tree.small])

    def _trainer(self) -> Trainer:
        if self.trainer is None:
            config, features = self.config, (self.vector_width or self.config.graph.text_width) + 2
            with seeded(self.seed):
                encoder = PaperEncoder(features, config.width, config.heads, config.trainer.batch_posts)
            self.trainer = Trainer(encoder, config.trainer)
        return self.trainer

    def _graph(self, posts: pd.DataFrame, history: History) -> tuple[DGLGraph, dict[str, TermCounts]]:
        check_size(len(posts))
        builder = GraphBuilder.by_tf_idf(posts, history, self.config.graph)
        if not self.vector_width:
            # Unit length would be small beside word vectors, which the paper's settings were chosen for.
            text = builder.hashed_text() * 4
        elif "vector" not in posts or (text := vectors_of(posts.vector)).shape[1] != self.vector_width:
            raise InputError(
                f"This model needs text vectors of width {self.vector_width}. "
                "Name the spaCy model or text encoder that it was trained with."
            )
        return builder.graph(text), builder.counts

    def to_arrays(self) -> Arrays:
        own = prefixed("cut", self.cut.to_arrays()) | {"vector_width": np.array([self.vector_width or 0])}
        return self._trainer().to_arrays() | own

    def restore(self, arrays: Arrays) -> None:
        self.vector_width = int(arrays["vector_width"][0])
        if cut := under(arrays, "cut"):  # Models of format 1 have none.
            self.cut.restore(cut)
        self._trainer().restore(arrays)
