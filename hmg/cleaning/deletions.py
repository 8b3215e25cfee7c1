"""The posts and accounts that an input says are deleted, removed or no longer public."""

from dataclasses import dataclass, field

import pandas as pd

NAMING_COLUMNS = ("id", "given_id", "author", "platform_author", "reposted_id")  # All that `covers` looks at.


@dataclass
class Deletions:
    ids: set[str] = field(default_factory=set)
    given_ids: set[str] = field(default_factory=set)  # Such as a Mastodon server's own number for a status.
    accounts: set[str] = field(default_factory=set)  # Each an `author` or a `platform_author`.
    # Those of the above that are only hidden for now: a private post, a suspended account. They may return.
    passing: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.ids or self.given_ids or self.accounts)

    def covers(self, posts: pd.DataFrame) -> pd.Series:
        """Which of the clean `posts` must go. A repost goes with the post that it repeats."""
        gone = pd.Series(False, index=posts.index)
        for name, values in zip(
            NAMING_COLUMNS, (self.ids, self.given_ids, self.accounts, self.accounts, self.ids)
        ):
            if values and name in posts:
                gone |= posts[name].isin(values)
        return gone
