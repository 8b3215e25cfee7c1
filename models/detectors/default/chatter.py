"""What tells an event from chatter, in terms that do not depend on the language or the collection."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from hmg.arrays.matrices import membership, row_numbers, squared_norms
from hmg.blocks import hours_of
from hmg.models.detectors.default.block_terms import BlockTerms, time_focus
from hmg.models.detectors.default.config import RulesConfig
from hmg.models.detectors.default.support import AuthorSupport
from hmg.models.groups import Groups
from hmg.models.incremental import IncrementalClassifier
from hmg.models.similarity import head_terms, loose_share
from hmg.models.svm import Examples
from hmg.terms import PRIOR_POSTS

# A block with fewer posts and fewer hours has no rhythm to stand out from, so `burst` is missing.
RHYTHM_POSTS, RHYTHM_HOURS = 50, 8.0
MAX_VOICES = 200  # Few labelled groups have more, and sheer size must not outweigh all else.
SPARE_USES = 10  # Added to a word's uses, so that a small block's rare words do not all count in full.


def event_scores(
    classifier: IncrementalClassifier,
    features: np.ndarray,
    support: AuthorSupport,
    rules: RulesConfig,
) -> np.ndarray:
    """Each group's chance of being an event."""
    scores = support.voices / (support.voices + 1)  # No labels have shown any chatter yet.
    if classifier.fitted:
        scores = classifier.fitted(features)
    return np.maximum(scores, rules.passing_score * support.storm)


def event_features(
    block: BlockTerms,
    members: np.ndarray,
    groups: Groups,
    voices: np.ndarray,
    agreement: np.ndarray,
    names: Sequence[str],
) -> np.ndarray:
    """The (groups, names) matrix, where `members` gives each distinct post's group."""
    words, word_shares = head_terms(groups, "word_posts")
    entity_shares = head_terms(groups, "entity_posts")[1]
    novelty = np.append(block.novelty, np.nan)[words]
    worded = groups.counts["word"]
    couples = np.where(worded > 1, worded * (worded - 1), np.inf)  # A single text has no cohesion.
    hours = hours_of(block.posts)
    has_rhythm = len(hours) >= RHYTHM_POSTS or hours.max() - hours.min() >= RHYTHM_HOURS
    timed = (groups.counts["time"] > 1) & has_rhythm
    uses, rarities = _word_sums(block, members)
    columns = {
        "voices": np.log(voices.clip(max=MAX_VOICES)),
        "cohesion": np.sqrt(((squared_norms(groups.sums["word"]) - worded) / couples).clip(min=0)),
        "burst": np.where(timed, time_focus(membership(members), hours.to_numpy()), np.nan),
        "novelty": (novelty * word_shares).sum(axis=1) / word_shares.sum(axis=1).clip(min=1e-9),
        "own_words": _own_words(groups),
        "surprise": _surprise(uses, rarities, members),
        "first_word": word_shares[:, 0],
        "last_word": word_shares[:, -1],
        "first_entity": np.where(groups.sums["entity_posts"].nnz, entity_shares[:, 0], np.nan),
        "loose": np.full(len(groups), loose_share(groups)),
        "digits": (uses @ block.spellings.str.isdigit().to_numpy()) / uses.sum(axis=1).clip(min=1),
        "excess": _excess(uses, rarities, members),
        "agreement": agreement,
    }
    return np.stack([columns[name] for name in names], axis=1, dtype=np.float32)


def _word_sums(block: BlockTerms, members: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Per group and word: the posts that hold it, and the sum of its IDF in those."""
    held, rows = block.terms["word"].matrix.sign(), membership(members)
    rarities = sparse.csr_array((block.rarity["word"], held.indices, held.indptr), held.shape)
    return rows @ held, rows @ rarities


def _surprise(uses: sparse.csr_array, rarities: sparse.csr_array, members: np.ndarray) -> np.ndarray:
    """The IDF of the words that two posts of a group share, against what picking two posts would explain."""
    sizes, shared = np.bincount(members), rarities.multiply(uses).sum(axis=1) - rarities.sum(axis=1)
    return np.sqrt(
        shared.clip(min=0) / (sizes * (sizes - 1)).clip(min=1) / np.log(len(members) + PRIOR_POSTS)
    )


def _excess(uses: sparse.csr_array, rarities: sparse.csr_array, members: np.ndarray) -> np.ndarray:
    """Per post, the nats that a group's shared words save, less those that it costs to pick its posts.

    The larger a block, the more alike its best chance groups are, and the more a pick costs. So this
    stays near or below 0 for them at any size.
    """
    uses, rarities, sizes = uses.sorted_indices(), rarities.sorted_indices(), np.bincount(members)
    group = row_numbers(uses)
    saved = (uses.data - 1) * (rarities.data / uses.data + np.log(uses.data / sizes[group])).clip(min=0)
    cost = np.log((len(members) + PRIOR_POSTS) / sizes)
    return np.log((np.bincount(group, saved, len(sizes)) / (sizes - 1).clip(min=1) + 1) / (cost + 1))


def _own_words(groups: Groups) -> np.ndarray:
    """How many words a post shares with its group, each by the share of its uses that are there.

    In a large block, a few posts share common words by chance. The root spreads out the low values.
    """
    uses = groups.sums["word_posts"]
    inside = (uses.data - 1) / (uses.sum(axis=0)[uses.indices] + SPARE_USES)
    return np.sqrt(np.bincount(row_numbers(uses), (uses.data - 1) * inside, len(groups)) / groups.sizes)


def group_examples(features: np.ndarray, answers: np.ndarray, weights: np.ndarray) -> Examples:
    known = weights > 0
    return Examples(
        features[known], answers[known], weights[known].astype(np.float32), np.arange(known.sum())
    )
