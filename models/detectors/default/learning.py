"""Train the stages in turn. Each learns from what those before it, already updated, make of the blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
import torch

from hmg.labels import CHATTER, UNKNOWN
from hmg.models.detectors.contract import LabelledStream
from hmg.models.detectors.default.augmentation import AugmentedBlock, augment
from hmg.models.detectors.default.chatter import group_examples
from hmg.models.detectors.default.config import DetectorConfig
from hmg.models.detectors.default.feeds import news_feeds
from hmg.models.detectors.default.joins import cut_examples, similarity_examples
from hmg.models.detectors.default.stages import BlockTree, Grouping, Stages
from hmg.models.detectors.default.teacher import Teacher
from hmg.models.detectors.default.thinning import thin_streams
from hmg.models.detectors.default.word_weights import WordUse, word_use
from hmg.models.members import commonest
from hmg.models.svm import Examples

# Of the learning rates, once there is something to keep. It is low because the stored examples were
# measured with the earlier weights.
LATER_RATE = 0.05
ENCODER_GRAPHS, LATER_ENCODER_GRAPHS = 48, 3
WEIGHT_BLOCKS, LATER_WEIGHT_BLOCKS = 300, 16
# Of the thin streams, and of the news feeds, against the corpora that they are made of. A model of one corpus
# is mostly for more of the same.
THIN_WEIGHT, OWN_THIN_WEIGHT = 0.6, 0.15
SINGLE_WEIGHT = 0.05
CHATTER_COST, NOISE_COST = 2, 12  # Of listing a group of either, against that of missing an event.


@dataclass(frozen=True, eq=False)
class Sample:
    augmented: AugmentedBlock
    use: WordUse
    stream: int


def learn(stages: Stages, streams: Sequence[LabelledStream], seed: int) -> None:
    rng = np.random.default_rng(seed)
    if not (samples := _samples(streams, stages.config, rng)):
        return
    learn_views(stages, streams, samples, rng)
    invented = chain(thin_streams(streams, rng), news_feeds(streams, rng))
    weight = THIN_WEIGHT if len(streams) > 1 else OWN_THIN_WEIGHT
    thin = [replace(stream, weight=weight * stream.weight) for stream in invented]
    for sample in _samples(thin, replace(stages.config, variants=0), rng):
        samples.append(replace(sample, stream=len(streams) + sample.stream))
    streams, trees = [*streams, *thin], [stages.tree(sample.use) for sample in samples]
    learn_cut(stages, streams, samples, trees, rng)
    learn_filter(stages, streams, samples, trees, rng)
    learn_links(stages, streams, samples, [_grouped(stages, *each) for each in zip(samples, trees)], rng)


def _samples(
    streams: Sequence[LabelledStream], config: DetectorConfig, rng: np.random.Generator
) -> list[Sample]:
    return [
        Sample(each, word_use(each.block, config.graph), number)
        for number, stream in enumerate(streams)
        for each in augment(stream, [other for other in streams if other is not stream], config, rng)
    ]


def _factors(
    streams: Sequence[LabelledStream], samples: Sequence[Sample], totals: Sequence[float]
) -> np.ndarray:
    """What to scale each total by, so that each stream gets its weight, half of it in whole blocks."""
    table = pd.DataFrame(
        {"stream": [s.stream for s in samples], "whole": [s.augmented.is_whole for s in samples]}
    )
    sums = pd.Series(totals, dtype=float).groupby([table.stream, table.whole]).transform("sum")
    factors = table.stream.map(lambda at: streams[at].weight) / sums.clip(lower=1e-9)
    return (factors * sum(totals) / max((factors * totals).sum(), 1e-9)).to_numpy(np.float32)


def _balanced(
    streams: Sequence[LabelledStream], samples: Sequence[Sample], parts: Sequence[Examples]
) -> list[Examples]:
    factors = _factors(streams, samples, [part.weights.sum() for part in parts])
    return [replace(part, weights=part.weights * factor) for part, factor in zip(parts, factors)]


def learn_views(
    stages: Stages, streams: Sequence[LabelledStream], samples: Sequence[Sample], rng: np.random.Generator
) -> None:
    """The word weights, and then the encoder."""
    sizes = [len(sample.augmented.labels) for sample in samples]
    chances = (_factors(streams, samples, sizes) * sizes).cumsum()
    is_new, seed = not len(stages.cutter.examples), int(rng.integers(2**31))

    def draw(count: int) -> list[Sample]:
        """At even steps through the weights, so that every stream has its turn."""
        places = np.searchsorted(chances, chances[-1] * (np.arange(count) + rng.random()) / count)
        return [samples[at] for at in rng.permutation(places)]

    rate = 1 if is_new else LATER_RATE
    drawn = draw(WEIGHT_BLOCKS if is_new else LATER_WEIGHT_BLOCKS)
    stages.word_weights.fit(
        [(each.use, each.augmented.labels) for each in drawn], rate_factor=rate, seed=seed
    )
    if stages.config.use_encoder:
        graphs = []
        for sample in draw(min(ENCODER_GRAPHS if is_new else LATER_ENCODER_GRAPHS, 2 * len(samples))):
            graphs.append(stages.graph(sample.use)[1])
            graphs[-1].ndata["label"] = torch.from_numpy(sample.augmented.labels)
        stages.trainer.fit(graphs, seed=seed, rate_factor=rate)


def learn_cut(
    stages: Stages,
    streams: Sequence[LabelledStream],
    samples: Sequence[Sample],
    trees: Sequence[BlockTree],
    rng: np.random.Generator,
) -> None:
    """The similarity SVM, and then the network that takes its score."""
    labelled = [(found, sample.augmented.labels) for found, sample in zip(trees, samples)]
    ranked = [
        similarity_examples(found.tree, found.singles, stages.merger.features, labels)
        for found, labels in labelled
    ]
    stages.merger.partial_fit(_balanced(streams, samples, ranked), rng)
    joins = [cut_examples(found.tree, stages.cut_features(found), labels) for found, labels in labelled]
    stages.cutter.partial_fit(_balanced(streams, samples, joins), rng)


def _wary(samples: Sequence[Sample], parts: Sequence[Examples]) -> list[Examples]:
    """Few corpora have chatter, so samples with real chatter get half of the weight, and it counts more."""
    made_up = np.array([sample.augmented.has_noise for sample in samples])
    noisy = (np.array([CHATTER in sample.augmented.labels for sample in samples]) & ~made_up).astype(int)
    totals = np.bincount(noisy, [part.weights.sum() for part in parts], 2)
    factors, costs = (
        (totals.sum() / 2 / totals.clip(min=1e-9))[noisy],
        np.where(made_up, NOISE_COST, CHATTER_COST),
    )
    return [
        replace(part, weights=(part.weights * factor * np.where(part.matches, 1, cost)).astype(np.float32))
        for part, factor, cost in zip(parts, factors, costs)
    ]


def _grouped(stages: Stages, sample: Sample, found: BlockTree) -> tuple[Grouping, np.ndarray]:
    """The groups that the stages make of a sample as they stand, and the commonest label of each."""
    each = sample.augmented
    grouping = stages.group(each.posts, each.block, found, 0.5)
    return grouping, commonest(grouping.members, each.labels, len(grouping.features))


def learn_filter(
    stages: Stages,
    streams: Sequence[LabelledStream],
    samples: Sequence[Sample],
    trees: Sequence[BlockTree],
    rng: np.random.Generator,
) -> None:
    """Whether a group is an event at all, and then whether it is only one."""
    real, pure = [], []
    for sample, found in zip(samples, trees):
        (grouping, labels), own = _grouped(stages, sample, found), sample.augmented.labels
        members, sizes = grouping.members, grouping.scored.groups.sizes
        # Large groups are the ones that users see. Single texts show what a much copied one is worth.
        weights = np.where(
            grouping.scored.witnessed, sizes.clip(max=100) ** 0.8, SINGLE_WEIGHT * (sizes == 1)
        )
        agreeing, known = (np.bincount(members, each) for each in (own == labels[members], own != UNKNOWN))
        is_pure, is_real = agreeing > known / 2, (labels >= 0) & (agreeing >= known.clip(max=2))
        real.append(group_examples(grouping.features, is_real, weights * (labels != UNKNOWN)))
        pure.append(group_examples(grouping.features, is_pure, weights * is_real))
    stages.filter.partial_fit(_wary(samples, _balanced(streams, samples, real)), rng)
    stages.purity.partial_fit(_balanced(streams, samples, pure), rng)


def learn_links(
    stages: Stages,
    streams: Sequence[LabelledStream],
    samples: Sequence[Sample],
    grouped: Sequence[tuple[Grouping, np.ndarray]],
    rng: np.random.Generator,
) -> None:
    """The SVM that compares a group with a story, and then the network that takes its score."""
    teachers = [Teacher(stream.past, stages.config) for stream in streams]
    compared, described = zip(
        *(
            teachers[sample.stream].examples(
                grouping.scored, sample.augmented.block.counts, labels, advance=sample.augmented.is_whole
            )
            for sample, (grouping, labels) in zip(samples, grouped)
        )
    )
    stages.linker.partial_fit(_balanced(streams, samples, compared), rng)
    stacked = [
        replace(each, features=stages.follow_features(pairs.features, each.features))
        for pairs, each in zip(compared, described)
    ]
    stages.follower.partial_fit(_balanced(streams, samples, stacked), rng)
