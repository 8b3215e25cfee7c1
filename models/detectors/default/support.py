"""Who stands behind each group: how many accounts, and how many voices that do not just repeat."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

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
    account = np.where(account < 0, np.arange(len(posts)) + account.max() + 1, account)
    words = block.terms["word"].matrix.sign() @ ~block.spellings.str.isdigit().to_numpy()
    length = (words / rules.news_words + is_photo(block.posts)).clip(max=1)
    said = pd.DataFrame({"row": block.original, "account": account}).drop_duplicates()
    said = said[(length == 1)[said.row] | ~said.row.duplicated()]  # Copies of a greeting count once.
    said["group"] = members[said.row]
    each = said.groupby(["group", "account"]).size()
    effective = (each.groupby("group").sum() ** 2 / (each**2).groupby("group").sum()).to_numpy()

    turns = said.drop_duplicates("row").sort_values("row").groupby(["group", "account"]).cumcount().to_numpy()
    voices = np.bincount(members, length / (1 + turns))
    copies, is_named = np.bincount(said.row), block.posts.entities.list.len().to_numpy() > 0
    stormy = is_named & (copies >= max(rules.storm_accounts, rules.storm_share * len(posts)))
    storm = np.bincount(members, copies * stormy) > np.bincount(members, copies) / 2

    leading = commonest(said.group.to_numpy(), said.account.to_numpy(), len(storm)).clip(max=len(names))
    leader = np.append(hash_strings(pa.array(names.to_numpy(), pa.string())), np.uint64(0))[leading]
    has_news = np.bincount(members, (words > 1) | (length == 1)) > 0
    return AuthorSupport(effective * has_news, voices.clip(min=1 / rules.news_words), leader, storm)
