"""The learned parts of the default detector, and the stages of a block that they take part in."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit
from torch import nn

from hmg.backend import DGLGraph
from hmg.matrices import distinct_pairs, unit_rows
from hmg.models.arrays import Arrays, prefixed, set_weights, under, weights_of
from hmg.models.detectors.default.config import DetectorConfig
from hmg.models.detectors.default.graph import block_graph, single_posts, term_views
from hmg.models.detectors.default.joins import CUT_FEATURES, describe_joins, join_weights
from hmg.models.detectors.default.linkage import linkage_tree
from hmg.models.detectors.default.word_weights import WordUse, WordWeights
from hmg.models.encoder import NeighbourEncoder
from hmg.models.groups import Groups
from hmg.models.incremental import IncrementalClassifier
from hmg.models.trainer import Trainer, embed, seeded
from hmg.models.tree import Tree
from hmg.relations import COMBINED
from hmg.terms import Terms

LOOSE_POSTS = 2
GRANULARITY_POWER = 2  # Of the odds that a join needs. The network is sure of most joins.


@dataclass(frozen=True)
class BlockTree:
    singles: Groups  # A group for each leaf, which is a distinct post.
    tree: Tree
    compared: np.ndarray  # Per join, the features of the similarity SVM.
    described: np.ndarray  # Per join, the other features of the cut.


class Stages:
    def __init__(self, config: DetectorConfig, seed: int, encoder: nn.Module | None) -> None:
        self.config = config
        with seeded(seed):
            self.word_weights = WordWeights()
            self.trainer = Trainer(NeighbourEncoder() if encoder is None else encoder, config.trainer)
        self.merger = IncrementalClassifier(config.merge_features, config.merging, capacity=8000)
        self.cutter = IncrementalClassifier(CUT_FEATURES, config.cut, capacity=15_000)
        self.linker = IncrementalClassifier(config.link_features, config.linking, capacity=4000)
        self.filter = IncrementalClassifier(config.event_features, config.chatter, capacity=4000)

    def graph(self, use: WordUse) -> tuple[dict[str, Terms], DGLGraph]:
        views = term_views(use.block, self.word_weights.of(use))
        return views, block_graph(use.block, use.edges, views, self.config.graph)

    def embed(self, graph: DGLGraph) -> np.ndarray:
        if self.config.use_encoder:
            return embed(self.trainer.encoder, graph)
        return graph.ndata["feat"][:, :-2].numpy()

    def tree(self, use: WordUse) -> BlockTree:
        views, graph = self.graph(use)
        embeddings = self.embed(graph)
        # Half of the edges, and in arrays that do not keep the graph alive.
        edges = distinct_pairs(*(ends.numpy() for ends in graph.edges(etype=COMBINED)))
        del graph  # That of a million posts takes two gigabytes.
        singles = single_posts(use.block, views, unit_rows(embeddings))
        del views, embeddings
        tree = linkage_tree(singles, edges)
        tight = tree.cut(tree.scores - self.config.tight_cut)
        loose = (np.bincount(tight) <= LOOSE_POSTS)[tight].astype(np.float32)
        singles = replace(
            singles, sums=singles.sums | {"loose": loose[:, None]}, counts=singles.counts | {"loose": loose}
        )
        return BlockTree(singles, tree, *describe_joins(tree, singles, self.merger.features))

    def cut_features(self, found: BlockTree) -> np.ndarray:
        svm = self.merger.fitted
        similarity = svm(found.compared) if svm else np.full(len(found.compared), np.nan)
        return np.hstack([similarity[:, None], found.described], dtype=np.float32)

    def chances(self, found: BlockTree) -> np.ndarray:
        """Per join, the chance that a post of one side and a post of the other are about one event."""
        if self.cutter.fitted:
            return self.cutter.fitted(self.cut_features(found))
        return found.tree.scores / (found.tree.scores + 0.05)  # No labels have shown where to cut yet.

    def cut(self, found: BlockTree, granularity: float) -> np.ndarray:
        """Each distinct post's group."""
        threshold = expit(GRANULARITY_POWER * logit(granularity))
        return found.tree.cut((self.chances(found) - threshold) * join_weights(found.tree))

    def classifiers(self) -> dict[str, IncrementalClassifier]:
        return {"merger": self.merger, "cutter": self.cutter, "linker": self.linker, "filter": self.filter}

    def to_arrays(self) -> Arrays:
        arrays = prefixed("word_weights", weights_of(self.word_weights))
        for name, part in self.classifiers().items():
            arrays |= prefixed(name, part.to_arrays())
        return arrays | prefixed("trainer", self.trainer.to_arrays())

    def restore(self, arrays: Arrays) -> None:
        set_weights(self.word_weights, under(arrays, "word_weights"))
        self.trainer.restore(under(arrays, "trainer"))
        for name, part in self.classifiers().items():
            part.restore(under(arrays, name))
