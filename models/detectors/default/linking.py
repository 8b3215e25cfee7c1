"""Decide which story, if any, each of a block's groups continues, and so which groups are events."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from hmg.arrays.matrices import ranks_within, top_per_row, unit_rows
from hmg.arrays.neighbours import best_matches
from hmg.labels import CHATTER, UNKNOWN
from hmg.models.detectors.contract import ScoredGroups
from hmg.models.detectors.default.config import DetectorConfig, StoriesConfig
from hmg.models.detectors.default.joins import CHATTER_APART
from hmg.models.detectors.default.semantic import chances_by_meaning, nearest_in_meaning
from hmg.models.detectors.default.shared_words import SHARED_WORD_FEATURES, shared_words
from hmg.models.detectors.default.stories import Stories
from hmg.models.detectors.memory import REMEMBERED_TERMS, Adopted, Pending
from hmg.models.groups import Groups
from hmg.models.members import NONE
from hmg.models.similarity import Pairs, crowd
from hmg.models.svm import Examples
from hmg.terms import History

CANDIDATES = 5
SEARCH_TERMS = 40
PAIR_FEATURES = (
    *("stem", "word", "word_breadth", "word_profile", "word_best_large", "word_best_small"),
    *("word_top", "word_echo_large", "word_echo_small", "word_head_large", "word_head_small"),
    *("entity", "entity_profile"),
    *("encoder", "encoder_mean", "cohesion_large", "cohesion_small", "user", "size_large", "size_small"),
)
FOLLOW_FEATURES = (
    *("similarity", *PAIR_FEATURES, "latest_stem", "origin_word", "quiet", "blocks", "span"),
    *("score", "pending_score", "lead", "claim"),
    *("crowd", "word_mean", *SHARED_WORD_FEATURES),
)


@dataclass(frozen=True)
class Choices:
    """Per group."""

    links: np.ndarray  # The number of the event that it continues, or NONE.
    scores: np.ndarray  # Its chance of being an event, given the stories.
    real: np.ndarray  # Whether it is listed as one.
    adopted: Adopted | None = None  # By the groups that are, numbered among all.


class Links:
    """Likely pairs of a story and one of a block's groups."""

    def __init__(self, scored: ScoredGroups, stories: Stories, history: History) -> None:
        """`history` ends with this block's counts."""
        self.counts = [block["word"] for block in history if "word" in block]
        both, earlier = Groups.concat([stories.groups, scored.groups]), len(stories.groups)
        rows = _search_rows(both)
        found = best_matches(rows[earlier:], rows[:earlier], CANDIDATES)
        if "meaning" in both.sums:
            later, story = nearest_in_meaning(
                both, np.arange(earlier, len(both)), np.arange(earlier), CANDIDATES
            )
            found += sparse.csr_array((np.ones(len(story)), (later - earlier, story)), found.shape)
        found.sort_indices()
        found = found.tocoo()
        self.scored, self.stories, self.group, self.story = scored, stories, found.row, found.col
        self.pairs, self.about = Pairs(both, found.col, found.row + earlier), stories.table.iloc[found.col]

    @cached_property
    def origin_cosine(self) -> np.ndarray:
        both = Groups.concat([self.stories.origin, self.scored.groups.only("word")])
        return Pairs(both, self.pairs.large, self.pairs.small).centroid_cosine("word")

    def describe(self) -> np.ndarray:
        """All of `FOLLOW_FEATURES` after the first."""
        pairs, about = self.pairs, self.about
        latest = Groups.concat([self.stories.latest, self.scored.groups.only("stem", "time")])
        last = Pairs(latest, pairs.large, pairs.small)
        word = np.sqrt(np.nan_to_num(pairs.centroid_cosine("word")))
        ranks, claims = ranks_within(self.group, word), word * pairs.groups.sizes[pairs.small]
        first, second = (np.bincount(self.group, word * (ranks == rank))[self.group] for rank in (0, 1))
        strongest = np.bincount(self.story, claims * (ranks_within(self.story, claims) == 0)).clip(min=1e-6)
        columns = [
            *(np.sqrt(last.centroid_cosine("stem")), np.sqrt(self.origin_cosine), np.log1p(last.gap_hours)),
            *(np.log(about.blocks), np.log1p(about.span)),
            *(self.scored.scores[self.group], about.score, word - np.where(ranks == 0, second, first)),
            claims / strongest[self.story],
            np.full(len(word), crowd(self.scored.groups)),
            np.sqrt(pairs.mean_cosine("word")),
            *shared_words(pairs, self.counts),
        ]
        return np.hstack([pairs.features(PAIR_FEATURES), np.stack(columns, axis=1)], dtype=np.float32)

    def choose(self, chances: np.ndarray, threshold: float, settings: DetectorConfig) -> Choices:
        """A group that is an event by itself needs `threshold` to continue one. Any other needs more."""
        scored, group, story, config = self.scored, self.group, self.story, settings.stories
        events, accounts = self.about.event.to_numpy(), self.about.account.to_numpy()
        is_event, is_pending = scored.are_events[group], events == NONE
        allowed = ~(self.origin_cosine < config.origin_cosine)
        if "meaning" in self.pairs.groups.sums:
            meant = chances_by_meaning(self.pairs, settings.semantic.link, settings.semantic)
            chances, allowed = np.maximum(chances * allowed, meant * (meant > 0.5)), allowed | (meant > 0.5)
        allowed &= ~(is_pending & (accounts != 0) & (accounts == scored.accounts[group]))
        adoptions = chances * (allowed & is_pending & (chances > config.adoption))
        allowed &= ~(is_pending & is_event)
        # One pending group is seldom enough, since chatter repeats itself too. Several add up.
        hints = chances * (allowed & is_pending & (chances > config.hint))
        together = -np.expm1(np.bincount(group, np.log1p(-hints.clip(max=0.999999))))[group]
        chances = np.where(hints > 0, together, chances)
        bars = np.where(is_event, 0, np.where(is_pending, 0.5, config.follow_up))
        likely = allowed & (chances > bars.clip(min=threshold))
        best = likely & (ranks_within(group, likely * (chances + ~is_pending)) == 0)
        # The cut has told these groups apart. A link joins two events again only where the cut was in doubt.
        leads = best & (ranks_within(story, best * scored.groups.sizes[group] * chances) == 0)
        families = np.full(len(self.stories.groups), NONE)
        families[story[leads]] = scored.families[group[leads]]
        rejoins = (chances > config.rejoin) & (families[story] == scored.families[group])
        best &= leads | (~is_pending & (rejoins | ~is_event))
        choices = unlinked(scored)
        choices.links[group[best]], choices.real[group[best]] = events[best], True
        choices.scores[group[best & ~is_event]] = chances[best & ~is_event]
        adoptions *= choices.real[group]
        adopted = (adoptions > 0) & (ranks_within(story, adoptions) == 0)
        keys = self.about.key.to_numpy()[adopted]
        return replace(choices, adopted=Adopted(keys, group[adopted]) if len(keys) else None)

    def answers(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each pair is one event by the groups' commonest `labels`, and how far those can tell."""
        earlier, later = self.about.label.to_numpy(), labels[self.group]
        judged = (earlier != UNKNOWN) & (later != UNKNOWN)
        chatter = (earlier == CHATTER) & (later == CHATTER)
        return judged & ~chatter & (earlier == later), judged * np.where(chatter, CHATTER_APART, 1)

    def examples(self, features: np.ndarray, labels: np.ndarray) -> Examples:
        (matches, judged), sizes = self.answers(labels), self.pairs.groups.sizes
        large, small = sizes[self.pairs.large], sizes[self.pairs.small]
        weights, known = (
            (judged * np.minimum(large, small) ** 0.25 * small**0.35).astype(np.float32),
            judged > 0,
        )
        return Examples(features[known], matches[known], weights[known], self.group[known].astype(np.int64))


def _search_rows(groups: Groups) -> sparse.csr_array:
    """Each group's strongest words and entities, as the rows that candidates are searched by."""
    rows = sparse.hstack(
        [unit_rows(groups.sums["word"]), 0.7 * unit_rows(groups.sums["entity"])], format="csr"
    )
    return top_per_row(rows, SEARCH_TERMS)


def unlinked(scored: ScoredGroups) -> Choices:
    return Choices(np.full(len(scored.scores), NONE), scored.scores * scored.witnessed, scored.are_events)


def to_remember(
    scored: ScoredGroups, real: np.ndarray, config: StoriesConfig
) -> tuple[Groups, Pending | None, np.ndarray]:
    """The `real` groups, the most promising of the others, and which those are."""
    rest = np.flatnonzero(~real)
    rest = np.sort(rest[np.argsort(-scored.scores[rest], kind="stable")[: config.pending_groups]])
    events, pending = (
        scored.groups.take(rows).trimmed(REMEMBERED_TERMS) for rows in (np.flatnonzero(real), rest)
    )
    return events, Pending(pending, scored.scores[rest], scored.accounts[rest]) if len(rest) else None, rest
