"""The keys under which a run's index knows a post."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hmg.cleaning.ids import is_derived
from hmg.cleaning.repeats import plain_ids
from hmg.pipeline.storage.index import FORGOTTEN, Index, hashes_of, keys_of
from hmg.posts import text_or_tags


def id_keys(ids: Collection[str] | pd.Series, kind: str = "id") -> np.ndarray:
    return keys_of(kind, ids if isinstance(ids, pd.Series) else pd.Series(sorted(ids), dtype="str"))


def account_keys(names: Collection[str] | pd.Series) -> np.ndarray:
    names = names if isinstance(names, pd.Series) else pd.Series(sorted(names), dtype="str")
    return keys_of("account", names.str.removeprefix("@").str.lower())


@dataclass(frozen=True)
class PostKeys:
    posts: pd.DataFrame

    @cached_property
    def derived(self) -> np.ndarray:
        return is_derived(self.posts.id).to_numpy()

    @cached_property
    def _ids(self) -> np.ndarray:
        return hashes_of(plain_ids(self.posts))

    @cached_property
    def _texts(self) -> np.ndarray:
        return hashes_of(text_or_tags(self.posts))

    def ids(self) -> np.ndarray:
        return keys_of("id", self._ids)

    def versions(self) -> np.ndarray:
        """Unlike ids, which may be row numbers, these are seldom in more than one block."""
        return keys_of("version", self._ids, self._texts)

    def undated(self) -> np.ndarray:
        """For the posts that have neither an id nor a time to be found by."""
        return keys_of("text", self._texts[self.derived & self.posts.created_at.isna().to_numpy()])

    def held(self) -> np.ndarray:
        """All that lead to the block of these posts."""
        posts = self.posts
        accounts = pd.concat([posts.author, posts.platform_author]).dropna().drop_duplicates()
        changed = id_keys(pd.concat([posts.id[posts.id != plain_ids(posts)], posts.reposted_id.dropna()]))
        given = id_keys(posts.given_id.dropna(), "given id")
        return np.concatenate(
            [self.ids(), changed, given, self.versions(), self.undated(), account_keys(accounts)]
        )

    def _by_id(self) -> list[np.ndarray]:
        own = hashes_of(self.posts.id)
        return [self.versions(), keys_of("id and time", own, self.posts.created_at)]

    def _said(self) -> np.ndarray:
        return keys_of("said", self._texts, account_keys(self.posts.author))

    def _timed(self, signed: np.ndarray) -> np.ndarray:
        return keys_of("timed", self._texts, self.posts.created_at, signed.astype(np.uint64))

    def forget(self, index: Index) -> None:
        """Keep these posts out, though they come again with another text, time or set of columns."""
        signed = self.posts.author.notna().to_numpy()
        index.add(np.concatenate([*self._by_id(), self._said()[signed], self._timed(signed)]), FORGOTTEN)

    def are_forgotten(self, index: Index) -> np.ndarray:
        if not index.has(FORGOTTEN):
            return np.zeros(len(self.posts), bool)
        posts, signed = self.posts, self.posts.author.notna().to_numpy()
        checks = [
            *((keys, True) for keys in (id_keys(posts.id), *self._by_id())),
            (id_keys(posts.reposted_id), posts.reposted_id.notna().to_numpy()),
            (id_keys(posts.given_id, "given id"), posts.given_id.notna().to_numpy()),
            *(
                (account_keys(posts[name]), posts[name].notna().to_numpy())
                for name in ("author", "platform_author")
            ),
        ]
        if self.derived.any():
            checks += [
                (self._said(), self.derived & signed),
                (self._timed(np.zeros_like(signed)), self.derived),
                (self._timed(np.ones_like(signed)), self.derived & ~signed),
            ]
        return np.any([index.marked(keys, FORGOTTEN) & applies for keys, applies in checks], axis=0)
