"""What tells an event from chatter, in terms that do not depend on the language or the collection."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hmg.blocks import hours_of
from hmg.heterograph import UNKNOWN
from hmg.matrices import membership, squared_norms
from hmg.models.evidence import Evidence, time_focus
from hmg.models.groups import Groups
from hmg.models.similarity import head_terms, loose_share
from hmg.models.svm import Examples
from hmg.relations import accounts

EVENT_FEATURES = (
    "voices",
    "cohesion",
    "burst",
    "novelty",
    "first_word",
    "last_word",
    "first_entity",
    "loose",
)
MIN_WITNESSES = 1.5


def witnesses(posts: pd.DataFrame, evidence: Evidence, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each group, how many accounts stand behind it, and how many voices it has.

    Accounts are counted by the inverse Simpson index, so one that writes nine posts in ten still makes
    barely more than one. A post with no author is its own account, as is a photo with no text.
    Each distinct text is one voice, and the accounts that copy it add only their logarithm.
    """
    account = pd.factorize(accounts(posts).mask(posts.text == ""))[0]
    account = np.where(account < 0, np.arange(len(posts)) + account.max() + 1, account)
    said = pd.DataFrame({"row": evidence.original, "account": account}).drop_duplicates()
    said["group"] = members[said.row]
    each = said.groupby(["group", "account"]).size()
    count = each.groupby("group").sum() ** 2 / (each**2).groupby("group").sum()
    return count.to_numpy(), np.bincount(members, 1 + np.log(np.bincount(said.row)))


def event_features(
    evidence: Evidence, members: np.ndarray, groups: Groups, voices: np.ndarray, names: Sequence[str]
) -> np.ndarray:
    """The (groups, names) matrix, where `members` gives each distinct post's group."""
    words, word_shares = head_terms(groups, "word_posts")
    entity_shares = head_terms(groups, "entity_posts")[1]
    novelty = np.append(evidence.novelty, np.nan)[words]
    worded = groups.counts["word"]
    couples = np.where(worded > 1, worded * (worded - 1), np.nan)
    burst = time_focus(membership(members), hours_of(evidence.posts).to_numpy())
    columns = {
        "voices": np.log(voices),
        "cohesion": np.sqrt(((squared_norms(groups.sums["word"]) - worded) / couples).clip(min=0)),
        "burst": np.where(groups.counts["time"] > 1, burst, np.nan),
        "novelty": (novelty * word_shares).sum(axis=1) / word_shares.sum(axis=1).clip(min=1e-9),
        "first_word": word_shares[:, 0],
        "last_word": word_shares[:, -1],
        "first_entity": np.where(groups.sums["entity_posts"].nnz, entity_shares[:, 0], np.nan),
        "loose": np.full(len(groups), loose_share(groups)),
    }
    return np.stack([columns[name] for name in names], axis=1, dtype=np.float32)


def event_examples(features: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> Examples:
    """The groups whose commonest label is known. Large ones are the ones that users see, and weigh more."""
    known = labels != UNKNOWN
    return Examples(features[known], labels[known] >= 0, sizes[known] ** 0.5, np.arange(known.sum()))
