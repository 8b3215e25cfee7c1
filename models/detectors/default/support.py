"""Who stands behind each group: how many accounts, and how many voices that do not just repeat."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from hmg.arrays.matrices import ranks_within
from hmg.models.detectors.default.background import is_photo, text_accounts
from hmg.models.detectors.default.block_terms import BlockTerms
from hmg.models.detectors.default.config import RulesConfig
from hmg.models.members import commonest
from hmg.terms import hash_strings


@dataclass(frozen=True)
class AuthorSupport:
    # By the inverse Simpson index: one that writes nine posts in ten makes 1.2. It is 0 if no post has two
    # words, leaving out numbers and background, as with the readings of a weather bot.
    accounts: np.ndarray
    voices: np.ndarray  # Distinct texts. A short one counts less, and so do an account's later ones.
    leader: np.ndarray  # The hash of the account that wrote most of it, or 0 if that is unknown.
    storm: np.ndarray  # Whether it is mostly copies of a text with a name, by unusually many accounts.


def author_support(
    posts: pd.DataFrame, block: BlockTerms, members: np.ndarray, rules: RulesConfig
) -> AuthorSupport:
    """A post with no author is its own account, as is a photo: most events have one photographer."""
    account, names = pd.factorize(text_accounts(posts))
    account, span = np.where(account < 0, np.arange(len(posts)) + len(names), account), 2 * len(posts)
    words = block.terms["word"].matrix.sign() @ ~block.spellings.str.isdigit().to_numpy()
    length = (words / rules.news_words + is_photo(block.posts)).clip(max=1)
    # One entry for each account that posts a text. Copies of a greeting count once.
    said = np.flatnonzero(~pd.Series(block.original * span + account).duplicated())
    firsts = np.unique(block.original, return_index=True)[1]
    said = np.union1d(firsts, said[length[block.original[said]] == 1])
    texts, groups = block.original[said], members[block.original[said]]
    owners, pairs = pd.factorize(groups * span + account[said])
    squares = np.bincount(pairs // span, np.bincount(owners) ** 2)
    effective = np.bincount(groups) ** 2 / squares

    voices = np.bincount(members, length / (1 + ranks_within(owners[np.searchsorted(said, firsts)], length)))
    copies, is_named = np.bincount(texts), block.posts.entities.list.len().to_numpy() > 0
    stormy = is_named & (copies >= max(rules.storm_accounts, rules.storm_share * len(posts)))
    storm = np.bincount(members, copies * stormy) > np.bincount(members, copies) / 2

    leading = commonest(groups, account[said], len(storm)).clip(max=len(names))
    leader = np.append(hash_strings(pa.array(names.to_numpy(), pa.string())), np.uint64(0))[leading]
    has_news = np.bincount(members, (words > 1) | (length == 1)) > 0
    return AuthorSupport(effective * has_news, voices.clip(min=1 / rules.news_words), leader, storm)
