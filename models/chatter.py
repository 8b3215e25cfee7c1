"""What tells an event from chatter, in terms that do not depend on the language or the collection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hmg.blocks import hours_of
from hmg.heterograph import UNKNOWN
from hmg.matrices import membership, row_numbers, squared_norms
from hmg.models.evidence import Evidence, is_photo, time_focus
from hmg.models.groups import Groups
from hmg.models.similarity import head_terms, loose_share
from hmg.models.svm import Examples
from hmg.relations import accounts

SIGNS = ("voices", "cohesion", "burst", "novelty", "own_words", "last_word", "first_entity")
EVENT_FEATURES = (*SIGNS, "first_word", "loose", "crowd")
MIN_WITNESSES = 1.5
# A block with fewer posts and fewer hours has no rhythm to stand out from, so `burst` is missing.
RHYTHM_POSTS, RHYTHM_HOURS = 50, 8.0
# Between these sizes, a block's chatter starts to form groups that pass for small events. A penalty that
# kept growing with the block would drop real ones.
CROWD_POSTS = (2000, 3000)
SPARE_USES = 10  # Added to a word's uses, so that a small block's rare words do not all count in full.
STORM_ACCOUNTS = 10
STORM_WORDS = 3
FEW_WITNESSES = 3
PASSING_SCORE = 0.55


@dataclass(frozen=True)
class Witnesses:
    """Who stands behind each group."""

    accounts: np.ndarray  # By the inverse Simpson index: one that writes nine posts in ten makes 1.2.
    voices: np.ndarray  # One per distinct text, plus the logarithm of the accounts that copy it.
    storm: np.ndarray  # Whether it is mostly copies of a text, longer than a greeting, by many accounts.


def witnesses(posts: pd.DataFrame, evidence: Evidence, members: np.ndarray) -> Witnesses:
    """A post with no author is its own account, as is a photo: most events have one photographer."""
    account = pd.factorize(accounts(posts).mask(is_photo(posts)))[0]
    account = np.where(account < 0, np.arange(len(posts)) + account.max() + 1, account)
    said = pd.DataFrame({"row": evidence.original, "account": account}).drop_duplicates()
    said["group"] = members[said.row]
    each = said.groupby(["group", "account"]).size()
    effective = each.groupby("group").sum() ** 2 / (each**2).groupby("group").sum()
    copies = np.bincount(said.row)
    stormy = (copies >= STORM_ACCOUNTS) & (np.diff(evidence.terms["word"].matrix.indptr) >= STORM_WORDS)
    storm = np.bincount(members, copies * stormy) > np.bincount(members, copies) / 2
    return Witnesses(effective.to_numpy(), np.bincount(members, 1 + np.log(copies)), storm)


def named_by_few(groups: Groups, behind: Witnesses) -> np.ndarray:
    """In a tiny block, whether several accounts, each in its own words, speak of one name."""
    if groups.sizes.sum() >= RHYTHM_POSTS:
        return np.zeros(len(groups), bool)
    enough = np.minimum(behind.accounts.round(), groups.sizes) >= FEW_WITNESSES
    return enough & (head_terms(groups, "entity_posts")[1][:, 0] > 0.5)


def event_features(
    evidence: Evidence, members: np.ndarray, groups: Groups, voices: np.ndarray, names: Sequence[str]
) -> np.ndarray:
    """The (groups, names) matrix, where `members` gives each distinct post's group."""
    words, word_shares = head_terms(groups, "word_posts")
    entity_shares = head_terms(groups, "entity_posts")[1]
    novelty = np.append(evidence.novelty, np.nan)[words]
    worded = groups.counts["word"]
    couples = np.where(worded > 1, worded * (worded - 1), np.inf)  # A single text has no cohesion.
    hours = hours_of(evidence.posts)
    has_rhythm = len(hours) >= RHYTHM_POSTS or hours.max() - hours.min() >= RHYTHM_HOURS
    timed = (groups.counts["time"] > 1) & has_rhythm
    largeness = np.log(np.clip(groups.sizes.sum(), *CROWD_POSTS) / CROWD_POSTS[0])
    columns = {
        "voices": np.log(voices),
        "cohesion": np.sqrt(((squared_norms(groups.sums["word"]) - worded) / couples).clip(min=0)),
        "burst": np.where(timed, time_focus(membership(members), hours.to_numpy()), np.nan),
        "novelty": (novelty * word_shares).sum(axis=1) / word_shares.sum(axis=1).clip(min=1e-9),
        "own_words": _own_words(groups),
        "first_word": word_shares[:, 0],
        "last_word": word_shares[:, -1],
        "first_entity": np.where(groups.sums["entity_posts"].nnz, entity_shares[:, 0], np.nan),
        "loose": np.full(len(groups), loose_share(groups)),
        "crowd": np.full(len(groups), loose_share(groups) * largeness),
    }
    return np.stack([columns[name] for name in names], axis=1, dtype=np.float32)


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
    return Examples(features[known], labels[known] >= 0, sizes[known] ** 0.5, np.arange(known.sum()))
