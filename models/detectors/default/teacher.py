"""Follow a labelled stream with the right links, to collect examples of what a group has to choose from."""

from collections.abc import Sequence

import numpy as np

from hmg.models.detectors.contract import ScoredGroups
from hmg.models.detectors.default.config import DetectorConfig
from hmg.models.detectors.default.linking import FOLLOW_FEATURES, Links, to_remember, unlinked
from hmg.models.detectors.default.stories import stories_of
from hmg.models.detectors.memory import REMEMBERED_BLOCKS, Memory
from hmg.models.members import NONE
from hmg.models.svm import Examples
from hmg.terms import TermCounts

# Labels also join groups that share hardly a word. No detector would, so its stories are never that broad.
VISIBLE_COSINE = 0.16


class Teacher:
    def __init__(self, past: Sequence[Memory], config: DetectorConfig) -> None:
        self.past, self.config = list(past), config
        self.next_event = 1 + max((memory.events.max(initial=0) for memory in past), default=0)

    def examples(
        self, scored: ScoredGroups, counts: dict[str, TermCounts], labels: np.ndarray, *, advance: bool
    ) -> tuple[Examples, Examples]:
        """The same pairs for the SVM and for the network. To `advance` makes the groups part of the past."""
        config, choices = self.config.stories, unlinked(scored)
        examples = Examples.none(len(self.config.link_features)), Examples.none(len(FOLLOW_FEATURES) - 1)
        if stories := stories_of(self.past, scored.start_hours, config):
            links = Links(scored, stories, [*(each.counts for each in self.past), counts])
            compared, cosine = (
                links.pairs.features(self.config.link_features),
                links.pairs.centroid_cosine("word"),
            )
            examples = links.examples(compared, labels), links.examples(links.describe(), labels)
            right = links.answers(labels)[0] & (cosine > VISIBLE_COSINE)
            choices = links.choose(np.where(right, 0.9 + cosine / 10, 0), 0.5, self.config)
        if advance:
            real = choices.real
            groups, pending, rest = to_remember(scored, real, config)
            events = np.where(choices.links != NONE, choices.links, self.next_event + np.arange(len(real)))
            self.next_event += len(real)
            own, adopted = (
                (groups, events[real], labels[real]),
                choices.adopted and choices.adopted.numbered(events),
            )
            memory = Memory(counts, *own, scored.end_hours, None, pending, adopted, labels[rest])
            self.past = [*self.past, memory][-REMEMBERED_BLOCKS:]
        return examples
