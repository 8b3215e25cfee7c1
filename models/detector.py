"""The default detector: graph, encoder, tight groups, learned merging, then the chatter filter and links."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import torch
from torch import nn

from hmg.blocks import hours_of
from hmg.errors import InputError
from hmg.heterograph import UNKNOWN
from hmg.matrices import distinct_pairs, unit_rows
from hmg.models import merging
from hmg.models.arrays import Arrays, prefixed, set_weights, under, weights_of
from hmg.models.chatter import (
    EVENT_FEATURES,
    MIN_WITNESSES,
    PASSING_SCORE,
    SIGNS,
    event_examples,
    event_features,
    named_by_few,
    witnesses,
)
from hmg.models.contract import Candidates, Clustering, Course
from hmg.models.encoder import NeighbourEncoder
from hmg.models.evidence import Evidence, gather_evidence
from hmg.models.judge import Judge
from hmg.models.linking import FEW_POSTS, LINK_FEATURES, choose_links, link_examples, link_pairs
from hmg.models.members import NONE, commonest, renumber
from hmg.models.memory import REMEMBERED_TERMS, Memory, unexpired
from hmg.models.merging import LIKENESSES, MERGE_FEATURES
from hmg.models.similarity import FEATURES
from hmg.models.svm import Examples, SvmConfig
from hmg.models.tight import Grouping, Scene, build_scene, tight_groups
from hmg.models.trainer import Trainer, TrainerConfig, embed, seeded
from hmg.models.variants import Variant, variants_of
from hmg.models.word_weights import WordWeights
from hmg.relations import COMBINED, GraphConfig
from hmg.terms import History

# Of the learning rates, once there is something to keep. It is low because the judges' stored examples
# were measured with the earlier weights.
LATER_RATE = 0.05
TRAINER = TrainerConfig(
    epochs=10,
    patience=3,
    batch_posts=384,
    whole_graph=True,  # With 12 neighbours each, a batch alone would have few edges.
    max_batches=2,
    validate_by="loss",
    learning_rate=0.02,
    margin=0.4,
    affinity_per_pair=True,
    affinity_weight=0.1,
    alignment_weight=0.05,
    balance=0.5,
)


@dataclass(frozen=True, kw_only=True)
class DetectorConfig:
    graph: GraphConfig = field(default_factory=GraphConfig)
    trainer: TrainerConfig = TRAINER
    merging: SvmConfig = field(default_factory=lambda: SvmConfig(svm="standard", c=0.1))
    linking: SvmConfig = field(default_factory=lambda: SvmConfig(svm="standard", c=0.01))
    chatter: SvmConfig = field(default_factory=lambda: SvmConfig(svm="standard", c=0.01))
    merge_features: tuple[str, ...] = MERGE_FEATURES
    link_features: tuple[str, ...] = LINK_FEATURES
    event_features: tuple[str, ...] = EVENT_FEATURES
    use_encoder: bool = True  # Without it, the posts' own text features stand in for its output.
    tight_cut: float = 0.3
    variants: int = 6  # Altered samples of each labelled block.

    def __post_init__(self) -> None:
        unknown = {*self.merge_features, *self.link_features} - set(FEATURES)
        if unknown := unknown | set(self.event_features) - set(EVENT_FEATURES):
            raise InputError(f"There is no feature {min(unknown)!r}. docs/method.md lists them.")
        if not 0 < self.tight_cut < 1 or self.variants < 0:
            raise InputError("tight_cut must lie between 0 and 1, and variants cannot be negative.")


class GraphDetector:
    def __init__(self, config: DetectorConfig, *, seed: int = 0, encoder: nn.Module | None = None) -> None:
        self.config = config
        with seeded(seed):
            self.word_weights = WordWeights()
            self.trainer = Trainer(NeighbourEncoder() if encoder is None else encoder, config.trainer)
        self.merger = Judge(config.merge_features, config.merging, capacity=12_000, rising=LIKENESSES)
        self.linker = Judge(config.link_features, config.linking, capacity=4000)
        self.filter = Judge(config.event_features, config.chatter, capacity=4000, rising=SIGNS)

    @property
    def is_trained(self) -> bool:
        return len(self.merger.examples) > 0

    def cluster(self, posts: pd.DataFrame, past: Sequence[Memory], granularity: float) -> Clustering:
        return self.link(self.find(posts, [memory.counts for memory in past], granularity), past, granularity)

    def find(self, posts: pd.DataFrame, history: History, granularity: float) -> Candidates:
        """Nearly all of the work. Of earlier blocks it needs only term counts, so it can run anywhere."""
        evidence = gather_evidence(posts, history)
        tight = self._tight(evidence, max(1, 2 * granularity))
        # The odds are squared, since most pairs score close to 0 or 1.
        threshold = granularity**2 / (granularity**2 + (1 - granularity) ** 2)
        found = merging.merge_judged(tight, self.merger, threshold)
        behind = witnesses(posts, evidence, found.members)
        scores = behind.voices / (behind.voices + 1)
        if self.filter.svm:
            features = event_features(
                evidence, found.members, found.groups, behind.voices, self.filter.features
            )
            scores = self.filter.svm(features)
        # Labelled corpora hold too few storms and tiny blocks to teach the filter about them.
        scores = np.maximum(scores, PASSING_SCORE * (behind.storm | named_by_few(found.groups, behind)))
        scores[behind.accounts < MIN_WITNESSES] = 0
        members = found.members[evidence.original]
        return Candidates(members, scores, found.groups, evidence.counts, hours_of(posts).min())

    def link(self, found: Candidates, past: Sequence[Memory], granularity: float) -> Clustering:
        links, scores = np.full(len(found.scores), NONE), found.scores
        if recent := unexpired(past, found.start_hours):
            pairs = link_pairs(found.groups, recent)
            links, strength = choose_links(
                pairs, merging.similarity(self.linker, pairs), recent, granularity**0.75
            )
            # A few posts cannot show that they are an event, but they can continue one.
            scores = np.maximum(scores, strength * (found.groups.sizes < FEW_POSTS))
        real = scores > 0.5
        groups = found.groups.take(np.flatnonzero(real)).trimmed(REMEMBERED_TERMS)
        return Clustering(renumber(found.members, real), scores[real], links[real], groups, found.counts)

    def embed(self, posts: pd.DataFrame, past: Sequence[Memory]) -> np.ndarray:
        evidence = gather_evidence(posts, [memory.counts for memory in past])
        return self._embed(self._scene(evidence))[evidence.original]

    def _scene(self, evidence: Evidence) -> Scene:
        return build_scene(evidence, self.word_weights.of(evidence), self.config.graph)

    def _embed(self, scene: Scene) -> np.ndarray:
        if self.config.use_encoder:
            return embed(self.trainer.encoder, scene.graph)
        return scene.graph.ndata["feat"][:, :-2].numpy()

    def _tight(self, evidence: Evidence, cut_factor: float) -> Grouping:
        scene = self._scene(evidence)
        embeddings, weighted = self._embed(scene), scene.weighted
        # Half of the edges, and in arrays that do not keep the graph alive.
        couples = distinct_pairs(*(ends.numpy() for ends in scene.graph.edges(etype=COMBINED)))
        del scene  # The graph of a million posts takes two gigabytes.
        embeddings = unit_rows(embeddings)
        return tight_groups(evidence, weighted, embeddings, couples, self.config.tight_cut * cut_factor)

    def learn(self, courses: Sequence[Course], seed: int) -> None:
        """Each stage learns from what the stages before it, already updated, make of the blocks."""
        rng = np.random.default_rng(seed)
        lessons = [list(variants_of(course, self.config.variants, rng)) for course in courses]
        every = [variant for lesson in lessons for variant in lesson]
        if not every:
            return
        rate = LATER_RATE if self.is_trained else 1
        self.word_weights.fit([(v.evidence, v.labels) for v in every], rate_factor=rate, seed=seed)
        if self.config.use_encoder:
            whole = [variant for variant in every if variant.is_whole]
            graphs = [self._scene(variant.evidence).graph for variant in whole]
            for graph, variant in zip(graphs, whole):
                graph.ndata["label"] = torch.from_numpy(variant.labels)
            self.trainer.fit(graphs, seed=seed, rate_factor=rate)
        tight = {variant: self._tight(variant.evidence, variant.cut_factor) for variant in every}
        self._learn_merging(tight, rng)
        examples = [
            pair
            for course, lesson in zip(courses, lessons)
            for pair in self._event_examples(course.past, {variant: tight[variant] for variant in lesson})
        ]
        self.filter.teach([events for events, _ in examples], rng)
        self.linker.teach([links for _, links in examples], rng)

    def _learn_merging(self, tight: Mapping[Variant, Grouping], rng: np.random.Generator) -> None:
        def merge_examples(guided: bool) -> list[Examples]:
            return [
                merging.merge_examples(each.groups, each.members, variant.labels, self.merger, guided=guided)
                for variant, each in tight.items()
            ]

        is_new = not self.is_trained
        self.merger.teach(merge_examples(True) + merge_examples(False), rng)
        if is_new:  # Now that there is a judge, it can meet its own mistakes.
            self.merger.teach(merge_examples(False), rng)

    def _event_examples(
        self, past: Sequence[Memory], tight: Mapping[Variant, Grouping]
    ) -> Iterator[tuple[Examples, Examples]]:
        """For each variant of one course, in order: examples for the filter and for the linker."""
        for variant, each in tight.items():
            found, hours = merging.merge_judged(each, self.merger, 0.5), hours_of(variant.posts)
            labels = commonest(found.members, variant.labels, len(found.groups))
            behind = witnesses(variant.posts, variant.evidence, found.members)
            witnessed = np.where(behind.accounts >= MIN_WITNESSES, labels, UNKNOWN)
            features = event_features(
                variant.evidence, found.members, found.groups, behind.voices, self.filter.features
            )
            yield (
                event_examples(features, witnessed, found.groups.sizes),
                link_examples(found.groups, labels, unexpired(past, hours.min()), self.linker.features),
            )
            if variant.is_whole:
                real = np.flatnonzero(witnessed >= 0)
                groups = found.groups.take(real).trimmed(REMEMBERED_TERMS)
                past = [*past, Memory({}, groups, labels[real], labels[real], hours.max())]

    def _parts(self) -> dict[str, Judge | Trainer]:
        return {"trainer": self.trainer, "merger": self.merger, "linker": self.linker, "filter": self.filter}

    def make_room(self) -> None:
        for judge in (self.merger, self.linker, self.filter):
            judge.make_room()

    def to_arrays(self) -> Arrays:
        arrays = prefixed("word_weights", weights_of(self.word_weights))
        for name, part in self._parts().items():
            arrays |= prefixed(name, part.to_arrays())
        return arrays

    def restore(self, arrays: Arrays) -> None:
        set_weights(self.word_weights, under(arrays, "word_weights"))
        for name, part in self._parts().items():
            part.restore(under(arrays, name))
