"""What tells an event from chatter, in terms that do not depend on the language or the collection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from hmg.arrays.matrices import membership, row_numbers, squared_norms
from hmg.blocks import hours_of
from hmg.labels import UNKNOWN
from hmg.models.detectors.default.background import is_photo, text_accounts
from hmg.models.detectors.default.block_terms import BlockTerms, time_focus
from hmg.models.detectors.default.config import RulesConfig
from hmg.models.groups import Groups
from hmg.models.incremental import IncrementalClassifier
from hmg.models.members import commonest
from hmg.models.similarity import head_terms, loose_share
from hmg.models.svm import Examples
from hmg.terms import PRIOR_POSTS, hash_strings

# A block with fewer posts and fewer hours has no rhythm to stand out from, so `burst` is missing.
RHYTHM_POSTS, RHYTHM_HOURS = 50, 8.0
# Between these sizes, a block's chatter starts to form groups that pass for small events. A penalty that
# kept growing with the block would drop real ones.
CROWD_POSTS = (2000, 3000)
SPARE_USES = 10  # Added to a word's uses, so that a small block's rare words do not all count in full.


@dataclass(frozen=True)
class AuthorSupport:
    """Who stands behind each group."""

    accounts: np.ndarray  # By the inverse Simpson index: one that writes nine posts in ten makes 1.2.
    voices: np.ndarray  # One per distinct text, plus the logarithm of the accounts that copy it.
    leader: np.ndarray  # The hash of the account that wrote most of it, or 0 if that is unknown.
    storm: np.ndarray  # Whether it is mostly copies of a text, longer than a greeting, by many accounts.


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


def author_support(
    posts: pd.DataFrame, block: BlockTerms, members: np.ndarray, rules: RulesConfig
) -> AuthorSupport:
    """A post with no author is its own account, as is a photo: most events have one photographer."""
    account, names = pd.factorize(text_accounts(posts))
    account = np.where(account < 0, np.arange(len(posts)) + account.max() + 1, account)
    has_news = (block.posts.words.list.len().to_numpy() >= rules.news_words) | is_photo(block.posts)
    said = pd.DataFrame({"row": block.original, "account": account}).drop_duplicates()
    said = said[has_news[said.row] | ~said.row.duplicated()]  # Those who repeat a greeting witness nothing.
    said["group"] = members[said.row]
    each = said.groupby(["group", "account"]).size()
    effective = each.groupby("group").sum() ** 2 / (each**2).groupby("group").sum()
    copies = np.bincount(said.row)
    stormy = copies >= rules.storm_accounts
    storm = np.bincount(members, copies * stormy) > np.bincount(members, copies) / 2
    leading = commonest(said.group.to_numpy(), said.account.to_numpy(), len(storm)).clip(max=len(names))
    leader = np.append(hash_strings(pa.array(names.to_numpy(), pa.string())), np.uint64(0))[leading]
    return AuthorSupport(effective.to_numpy(), np.bincount(members, 1 + np.log(copies)), leader, storm)


def event_features(
    block: BlockTerms, members: np.ndarray, groups: Groups, voices: np.ndarray, names: Sequence[str]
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
    largeness = np.log(np.clip(groups.sizes.sum(), *CROWD_POSTS) / CROWD_POSTS[0])
    columns = {
        "voices": np.log(voices),
        "cohesion": np.sqrt(((squared_norms(groups.sums["word"]) - worded) / couples).clip(min=0)),
        "burst": np.where(timed, time_focus(membership(members), hours.to_numpy()), np.nan),
        "novelty": (novelty * word_shares).sum(axis=1) / word_shares.sum(axis=1).clip(min=1e-9),
        "own_words": _own_words(groups),
        "surprise": _surprise(block, members),
        "first_word": word_shares[:, 0],
        "last_word": word_shares[:, -1],
        "first_entity": np.where(groups.sums["entity_posts"].nnz, entity_shares[:, 0], np.nan),
        "loose": np.full(len(groups), loose_share(groups)),
        "crowd": np.full(len(groups), loose_share(groups) * largeness),
    }
    return np.stack([columns[name] for name in names], axis=1, dtype=np.float32)


def _surprise(block: BlockTerms, members: np.ndarray) -> np.ndarray:
    """The IDF of the words that two posts of a group share, against what picking two posts would explain."""
    held, rows, sizes = block.terms["word"].matrix.sign(), membership(members), np.bincount(members)
    rarities = sparse.csr_array((block.rarity["word"], held.indices, held.indptr), held.shape)
    sums = rows @ rarities
    shared = sums.multiply(rows @ held).sum(axis=1) - sums.sum(axis=1)
    return np.sqrt(
        shared.clip(min=0) / (sizes * (sizes - 1)).clip(min=1) / np.log(len(members) + PRIOR_POSTS)
    )


def _own_words(groups: Groups) -> np.ndarray:
    """How many words a post shares with its group, each by the share of its uses that are there.

    In a large block, a few posts share common words by chance. The root spreads out the low values.
    """
    uses = groups.sums["word_posts"]
    inside = (uses.data - 1) / (uses.sum(axis=0)[uses.indices] + SPARE_USES)
    return np.sqrt(np.bincount(row_numbers(uses), (uses.data - 1) * inside, len(groups)) / groups.sizes)


def event_examples(features: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> Examples:
    """The groups whose commonest label is known. Large ones are the ones that users see, and weigh more."""
    known = labels != UNKNOWN
    return Examples(
        features[known], labels[known] >= 0, sizes[known].clip(max=100) ** 0.5, np.arange(known.sum())
    )
