"""The default detector: graph, encoder, linkage tree and learned cut, then the chatter filter and links."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from torch import nn

from hmg.models.detectors.contract import Candidates, Clustering, Encode, LabelledStream
from hmg.models.detectors.default.block_terms import block_terms, distinct_counts
from hmg.models.detectors.default.config import DetectorConfig
from hmg.models.detectors.default.developments import CENTROID_TERMS, find_developments, link_developments
from hmg.models.detectors.default.learning import learn
from hmg.models.detectors.default.linking import Links, to_remember, unlinked
from hmg.models.detectors.default.semantic import join_languages, with_meaning
from hmg.models.detectors.default.stages import Stages
from hmg.models.detectors.default.stories import stories_of
from hmg.models.detectors.default.strays import gather_strays
from hmg.models.detectors.default.word_weights import word_use
from hmg.models.detectors.memory import Memory, unexpired
from hmg.models.members import NONE, commonest, renumber
from hmg.models.state import Arrays
from hmg.terms import History

# A link needs a chance of the granularity to this power: 0.18 by default. It is low because an event that
# misses one link has lost its id for good.
LINK_POWER = 2.5


class GraphDetector:
    def __init__(self, config: DetectorConfig, *, seed: int = 0, encoder: nn.Module | None = None) -> None:
        self.config, self.stages = config, Stages(config, seed, encoder)

    @property
    def is_trained(self) -> bool:
        return len(self.stages.cutter.examples) > 0

    count = staticmethod(distinct_counts)

    def find(
        self, posts: pd.DataFrame, history: History, granularity: float, encode: Encode | None = None
    ) -> Candidates:
        """Nearly all of the work. Of earlier blocks it needs only term counts, so it can run anywhere."""
        block = block_terms(posts, history, self.config.graph.max_term_share)
        found = self.stages.tree(word_use(block, self.config.graph))
        grouping = self.stages.group(posts, block, found, granularity)
        members, scored = gather_strays(found.singles, grouping.members, grouping.scored, self.config.strays)
        developments = find_developments(found.tree, found.singles, members, self.config.developments)
        if encode:
            scored = with_meaning(block, found.singles, members, scored, encode, self.config.semantic)
            members, scored = join_languages(members, scored, self.config.semantic)
        inner = found.singles.only("word").merge(developments).trimmed(CENTROID_TERMS)
        return Candidates(members[block.original], scored, block.counts, developments[block.original], inner)

    def link(self, found: Candidates, past: Sequence[Memory], granularity: float) -> Clustering:
        scored, config, choices = found.scored, self.config.stories, unlinked(found.scored)
        if stories := stories_of(past, scored.start_hours, config):
            pairs = Links(scored, stories, [*(each.counts for each in past), found.counts])
            choices = pairs.choose(self.stages.link_chances(pairs), granularity**LINK_POWER, self.config)
        links, scores, real = choices.links, choices.scores * scored.purities, choices.real
        groups, pending, _ = to_remember(scored, real, config)
        recent = unexpired(past, scored.start_hours)
        inner, earlier = found.development_groups, [each.developments for each in recent if each.developments]
        homes = commonest(found.developments, np.where(real, links, NONE)[found.members], len(inner), NONE)
        inner_links = link_developments(inner, homes, earlier, self.config.developments.link_cosine)
        members, developments = (
            renumber(found.members, real),
            np.where(real[found.members], found.developments, NONE),
        )
        return Clustering(
            members,
            scores[real],
            links[real],
            groups,
            found.counts,
            developments,
            inner_links,
            inner,
            pending,
            choices.adopted and choices.adopted.numbered(real.cumsum() - 1),
        )

    def embed(self, posts: pd.DataFrame, past: Sequence[Memory]) -> np.ndarray:
        block = block_terms(posts, [memory.counts for memory in past], self.config.graph.max_term_share)
        return self.stages.embed(self.stages.graph(word_use(block, self.config.graph))[1])[block.original]

    def learn(self, streams: Sequence[LabelledStream], seed: int) -> None:
        learn(self.stages, streams, seed)

    def downweight_past(self) -> None:
        for classifier in self.stages.classifiers().values():
            classifier.downweight_past()

    def to_arrays(self) -> Arrays:
        return self.stages.to_arrays()

    def restore(self, arrays: Arrays) -> None:
        self.stages.restore(arrays)
