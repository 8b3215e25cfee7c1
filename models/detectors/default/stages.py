"""The learned parts of the default detector, and the stages of a block that they take part in."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from torch import nn

from hmg.arrays.matrices import distinct_pairs, unit_rows
from hmg.backend import DGLGraph
from hmg.blocks import span_of
from hmg.models.detectors.contract import ScoredGroups
from hmg.models.detectors.default.block_terms import BlockTerms
from hmg.models.detectors.default.chatter import event_features, event_scores
from hmg.models.detectors.default.config import DetectorConfig
from hmg.models.detectors.default.graph import block_graph, lasting_views, single_posts, term_views
from hmg.models.detectors.default.joins import CUT_FEATURES, LOWEST_JOIN, describe_joins, join_weights
from hmg.models.detectors.default.linkage import linkage_tree
from hmg.models.detectors.default.linking import FOLLOW_FEATURES, Links
from hmg.models.detectors.default.support import author_support
from hmg.models.detectors.default.word_weights import WordUse, WordWeights
from hmg.models.encoder import NeighbourEncoder
from hmg.models.groups import Groups
from hmg.models.incremental import IncrementalClassifier
from hmg.models.members import commonest
from hmg.models.state import Arrays, prefixed, set_weights, under, weights_of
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
    compared: np.ndarray  # Per join that is judged, the features of the similarity SVM.
    described: np.ndarray  # And the other features of the cut.


@dataclass(frozen=True)
class Grouping:
    members: np.ndarray  # Each distinct post's group.
    scored: ScoredGroups
    features: np.ndarray  # Per group, those of the chatter filter.


class Stages:
    def __init__(self, config: DetectorConfig, seed: int, encoder: nn.Module | None) -> None:
        self.config = config
        with seeded(seed):
            self.word_weights = WordWeights()
            self.trainer = Trainer(NeighbourEncoder() if encoder is None else encoder, config.trainer)
        self.merger = IncrementalClassifier(config.merge_features, config.merging, capacity=8000)
        self.cutter = IncrementalClassifier(CUT_FEATURES, config.cut, capacity=15_000)
        self.linker = IncrementalClassifier(config.link_features, config.linking, capacity=4000)
        self.follower = IncrementalClassifier(FOLLOW_FEATURES, config.following, capacity=4000)
        self.filter = IncrementalClassifier(config.event_features, config.chatter, capacity=4000)
        self.purity = IncrementalClassifier(config.event_features, config.purity, capacity=2000)

    def graph(self, use: WordUse) -> tuple[dict[str, Terms], DGLGraph]:
        views = term_views(use.block, self.word_weights.of(use))
        return views, block_graph(use.builder, views)

    def embed(self, graph: DGLGraph) -> np.ndarray:
        if self.config.use_encoder:
            return embed(self.trainer.encoder, graph)
        return graph.ndata["feat"][:, :-2].numpy()

    def tree(self, use: WordUse) -> BlockTree:
        (views, graph), block = self.graph(use), use.block
        del use  # With a million posts, each of these steps frees from a half to two gigabytes.
        embeddings = self.embed(graph)
        # Half of the edges, and in arrays that do not keep the graph alive.
        edges = distinct_pairs(*(ends.numpy() for ends in graph.edges(etype=COMBINED)))
        del graph
        singles = single_posts(block, views, unit_rows(embeddings))
        del views, embeddings
        tree = linkage_tree(singles, edges)
        tight = tree.cut(tree.scores - self.config.tight_cut)
        loose = (np.bincount(tight) <= LOOSE_POSTS)[tight].astype(np.float32)
        singles = replace(
            singles, sums=singles.sums | {"loose": loose[:, None]}, counts=singles.counts | {"loose": loose}
        )
        return BlockTree(singles, tree, *describe_joins(tree, singles, self.merger.features))

    def cut_features(self, found: BlockTree) -> np.ndarray:
        return _with_similarity(self.merger, found.compared, found.described)

    def chances(self, found: BlockTree) -> np.ndarray:
        """Per join, the chance that a post of one side and a post of the other are about one event."""
        heights = found.tree.scores
        if not self.cutter.fitted:  # No labels have shown where to cut yet.
            return heights / (heights + 0.05)
        chances = np.zeros(len(heights))
        chances[heights >= LOWEST_JOIN] = self.cutter.fitted(self.cut_features(found))
        return chances

    def group(self, posts: pd.DataFrame, block: BlockTerms, found: BlockTree, granularity: float) -> Grouping:
        """Cut the tree, and score the groups."""
        tree, chances, rules = found.tree, self.chances(found), self.config.rules
        largeness = np.log2(tree.sizes[tree.joined] / self.config.large_join_posts).clip(0, 1)
        easing = largeness * np.log(self.config.large_join_odds)
        members, broad = (
            tree.cut((chances - expit(GRANULARITY_POWER * logit(each) + easing)) * join_weights(tree))
            for each in (granularity, granularity / 2)
        )
        groups, support = found.singles.merge(members), author_support(posts, block, members, rules)
        features = event_features(
            block, members, groups, support.voices, tree.mean_within(members, chances), self.filter.features
        )
        witnessed = support.accounts >= rules.min_accounts
        scored = ScoredGroups(
            lasting_views(groups, block),
            event_scores(self.filter, features, support, rules),
            self.purity.fitted(features) if self.purity.fitted else np.ones(len(groups)),
            witnessed,
            support.leader * ~witnessed,
            commonest(members, broad, len(groups)),
            *span_of(posts),
        )
        return Grouping(members, scored, features)

    def follow_features(self, compared: np.ndarray, described: np.ndarray) -> np.ndarray:
        return _with_similarity(self.linker, compared, described)

    def link_chances(self, links: Links) -> np.ndarray:
        """Per pair, the chance that the group continues the story."""
        if self.follower.fitted:
            compared = links.pairs.features(self.linker.features)
            return self.follower.fitted(self.follow_features(compared, links.describe()))
        cosine = np.nan_to_num(links.pairs.mean_cosine("word"))  # No labels have spanned two blocks yet.
        return cosine / (cosine + 0.05) * links.scored.are_events[links.group]

    def classifiers(self) -> dict[str, IncrementalClassifier]:
        names = ("merger", "cutter", "linker", "follower", "filter", "purity")
        return {name: getattr(self, name) for name in names}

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


def _with_similarity(svm: IncrementalClassifier, compared: np.ndarray, described: np.ndarray) -> np.ndarray:
    """A network's features: an SVM's score of `compared`, and then `described`."""
    similarity = svm.fitted(compared) if svm.fitted else np.full(len(compared), np.nan)
    return np.hstack([similarity[:, None], described], dtype=np.float32)
