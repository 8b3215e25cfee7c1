"""The first paper's system alone: its encoder, then average linkage at a cut learned in training."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import torch
from torch import nn

from hmg.arrays.lists import vectors_of
from hmg.backend import DGLGraph
from hmg.errors import InputError
from hmg.heterograph import heterograph
from hmg.models.dense_linkage import CUTS, best_cut, check_size, cut_linkage, cut_scores
from hmg.models.detectors.contract import Clustering, LabelledStream
from hmg.models.detectors.memory import Memory
from hmg.models.members import NONE, renumber
from hmg.models.paper_encoder import PaperEncoder
from hmg.models.state import Arrays
from hmg.models.trainer import Trainer, TrainerConfig, embed, seeded
from hmg.relations import GraphConfig, find_edges, relation_terms, weighted_terms
from hmg.terms import History, TermCounts, counts_of, hashed_features


@dataclass(frozen=True, kw_only=True)
class PaperConfig:
    graph: GraphConfig = field(default_factory=lambda: GraphConfig(max_neighbours=800, text_width=300))
    trainer: TrainerConfig = field(default_factory=TrainerConfig)
    width: int = 32
    heads: int = 4


class PaperDetector:
    """Each block stands alone: the paper links no events, and calls nothing chatter but a lone post."""

    def __init__(self, config: PaperConfig, *, seed: int = 0, encoder: nn.Module | None = None) -> None:
        self.config, self.seed = config, seed
        self.trainer = Trainer(encoder, config.trainer) if encoder else None
        self.vector_width: int | None = None  # Settled by the first training: 0 stands for hashed features.
        self.cut_scores = np.zeros(len(CUTS))

    def cluster(self, posts: pd.DataFrame, past: Sequence[Memory], granularity: float) -> Clustering:
        graph, counts = self._graph(posts, [memory.counts for memory in past])
        cut = best_cut(self.cut_scores) * 2 * (1 - granularity)
        members = cut_linkage(embed(self._trainer().encoder, graph), [cut])[0]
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
        # Posts that were trained on lie closer together than new ones, and would give too low a cut.
        # So the last block is scored before it is learned, unless there is nothing else to learn from.
        trainer = self._trainer()
        if len(graphs) > 1 or not self.is_trained:
            trainer.fit(graphs[:-1] or graphs, seed=seed)
        labels = graphs[-1].ndata["label"].numpy()
        self.cut_scores += cut_scores(embed(trainer.encoder, graphs[-1]), labels, "ari")
        trainer.fit(graphs[-1:], seed=seed)

    @property
    def is_trained(self) -> bool:
        return self.trainer is not None and self.trainer.alignment is not None

    def downweight_past(self) -> None:
        self.cut_scores /= max(self.cut_scores.max(), 1)

    def _trainer(self) -> Trainer:
        if self.trainer is None:
            config, features = self.config, (self.vector_width or self.config.graph.text_width) + 2
            with seeded(self.seed):
                encoder = PaperEncoder(features, config.width, config.heads, config.trainer.batch_posts)
            self.trainer = Trainer(encoder, config.trainer)
        return self.trainer

    def _graph(self, posts: pd.DataFrame, history: History) -> tuple[DGLGraph, dict[str, TermCounts]]:
        check_size(len(posts))
        terms = relation_terms(posts)
        weighted = weighted_terms(terms, history, self.config.graph)
        if not self.vector_width:
            # Unit length would be small beside word vectors, which the paper's settings were chosen for.
            text = hashed_features(weighted["word"], self.config.graph.text_width) * 4
        elif "vector" not in posts or (text := vectors_of(posts.vector)).shape[1] != self.vector_width:
            raise InputError(
                f"This model needs text vectors of width {self.vector_width}. "
                "Name the spaCy model or text encoder that it was trained with."
            )
        graph = heterograph(find_edges(weighted, self.config.graph), text, posts)
        return graph, counts_of(terms)

    def to_arrays(self) -> Arrays:
        own = {"cut_scores": self.cut_scores, "vector_width": np.array([self.vector_width or 0])}
        return self._trainer().to_arrays() | own

    def restore(self, arrays: Arrays) -> None:
        self.cut_scores, self.vector_width = arrays["cut_scores"].copy(), int(arrays["vector_width"][0])
        self._trainer().restore(arrays)
