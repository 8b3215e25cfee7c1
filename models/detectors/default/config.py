"""The default detector's settings, which are saved with every model."""

from dataclasses import dataclass, field

from hmg.errors import InputError
from hmg.models.network import NetworkConfig
from hmg.models.similarity import FEATURES
from hmg.models.svm import SvmConfig
from hmg.models.trainer import TrainerConfig
from hmg.relations import GraphConfig

MERGE_FEATURES = ("time", "hours", "own_place", "word", "entity", "user", "vector")
LINK_FEATURES = (
    *("word", "word_profile", "word_best_large", "word_echo_large", "word_echo_small", "entity_profile"),
    *("encoder", "time", "separation", "size_large", "size_small"),
)
EVENT_FEATURES = (
    *("voices", "cohesion", "burst", "novelty", "own_words", "surprise"),
    *("first_word", "last_word", "first_entity", "excess", "agreement", "loose", "digits"),
)
TRAINER = TrainerConfig(
    epochs=5,
    patience=3,
    batch_posts=384,
    whole_graph=True,  # With 12 neighbours each, a batch alone would have few edges.
    max_batches=1,
    neighbours=3,
    validate_by="loss",
    learning_rate=0.015,
    margin=0.25,
    affinity_per_pair=True,
    affinity_weight=0.1,
    alignment_weight=0.05,
    balance=0.5,
)


@dataclass(frozen=True, kw_only=True)
class RulesConfig:
    """The rules that override a learned score. docs/method.md gives the measured reason for each."""

    min_accounts: float = 1.5
    storm_accounts: int = 10
    storm_share: float = 0.005  # Of the block's posts.
    news_words: int = 3
    passing_score: float = 0.55


@dataclass(frozen=True, kw_only=True)
class StraysConfig:
    posts: int = 4  # A group of up to this many distinct posts can move to a larger one.
    purity: float = 0.8  # That the larger one needs. A mixture would draw anything.
    cosine: float = 0.2  # That their centroids need.
    # They also need a share of the cosine of the larger one's own posts with it. Chatter has less to lose.
    event_share: float = 0.9
    chatter_share: float = 0.55


@dataclass(frozen=True, kw_only=True)
class StoriesConfig:
    """How events are followed from block to block."""

    decay: float = 0.6  # What an event's posts count for, per day or block that they lie before its last.
    patience: float = 2.0  # An event waits this many times as long as it has lasted,
    wait_hours: float = 168.0  # and at least this long.
    follow_up: float = 0.35  # The chance that a group which is no event by itself needs to continue one.
    pending_groups: int = 300  # Of a block's groups that are not events, this many are kept.
    pending_blocks: int = 7  # For this many blocks, and at most as many days.
    hint: float = 0.2  # The chance from which a pending group counts towards a new event.
    adoption: float = 0.35  # The chance from which it becomes part of what an event is known by.
    rejoin: float = 0.8  # The chance that a second group needs to continue the same event.
    origin_cosine: float = 0.12  # That a group needs with an event's first blocks, so that it cannot drift.


@dataclass(frozen=True, kw_only=True)
class SemanticConfig:
    """How languages are joined. No corpus that allows training has several, so these are not learned."""

    group_posts: int = 3  # The most that are encoded of one group.
    block_posts: int = 150  # And of one block, with `block_share` of its posts on top.
    block_share: float = 0.05
    one_language: float = 0.9  # Where this share of a block is in one language, only its events are encoded.
    # Two groups' likeness is that of their meanings, plus a part of their stems', less if in one language.
    stem_weight: float = 0.6
    same_language: float = 0.15
    join: float = 0.6  # The likeness that two groups of a block need.
    link: float = 0.75  # That which a group needs with a story.


@dataclass(frozen=True, kw_only=True)
class DevelopmentsConfig:
    """No corpus has labelled developments, so these are set and not learned."""

    event_posts: int = 10  # An event with fewer distinct posts in a block has no developments there.
    height: float = 0.25  # Of the tree, where its branches are taken.
    lift: float = 1.3  # It is at least this many times the mean height within the event.
    own_word: float = 0.5  # A development has a word on this much more of its posts than the event's others.
    posts_power: float = 0.25  # A development has at least its event's posts to this power.
    cosine: float = 0.27  # That a post needs with a development to move there.
    size_power: float = 0.12  # How much it prefers a larger one.
    link_cosine: float = 0.12  # That a development needs with an earlier one to continue it.


@dataclass(frozen=True, kw_only=True)
class DetectorConfig:
    graph: GraphConfig = field(default_factory=GraphConfig)
    trainer: TrainerConfig = TRAINER
    merging: SvmConfig = field(default_factory=lambda: SvmConfig(c=0.1))  # The second paper's similarity.
    cut: NetworkConfig = field(default_factory=NetworkConfig)
    linking: SvmConfig = field(default_factory=lambda: SvmConfig(svm="standard", c=0.01))
    following: NetworkConfig = field(
        default_factory=lambda: NetworkConfig(members=4, hidden=32, steps=2500, noise=0.18)
    )
    chatter: NetworkConfig = field(
        default_factory=lambda: NetworkConfig(members=4, hidden=32, steps=3000, noise=0.15)
    )
    purity: SvmConfig = field(default_factory=lambda: SvmConfig(svm="standard", c=0.1))
    developments: DevelopmentsConfig = field(default_factory=DevelopmentsConfig)
    strays: StraysConfig = field(default_factory=StraysConfig)
    semantic: SemanticConfig = field(default_factory=SemanticConfig)
    stories: StoriesConfig = field(default_factory=StoriesConfig)
    rules: RulesConfig = field(default_factory=RulesConfig)
    merge_features: tuple[str, ...] = MERGE_FEATURES
    link_features: tuple[str, ...] = LINK_FEATURES
    event_features: tuple[str, ...] = EVENT_FEATURES
    use_encoder: bool = True  # Without it, the posts' own text features stand in for its output.
    # The odds that a join needs from twice `large_join_posts` on. Training shows few joins that large, and a
    # wrong one costs less, since the event's developments tell the sides apart again.
    large_join_odds: float = 0.3
    large_join_posts: int = 1000
    tight_cut: float = 0.25  # A post that has joined hardly any other at this height of the tree is loose.
    variants: int = 6  # Altered samples of each labelled block.

    def __post_init__(self) -> None:
        unknown = {*self.merge_features, *self.link_features} - set(FEATURES)
        if unknown := unknown | set(self.event_features) - set(EVENT_FEATURES):
            raise InputError(f"There is no feature {min(unknown)!r}. docs/method.md lists them.")
        if not 0 < self.tight_cut < 1 or self.variants < 0:
            raise InputError("tight_cut must lie between 0 and 1, and variants cannot be negative.")
