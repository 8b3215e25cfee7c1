"""Who drives each event, what its posts link to, and how much they are liked and reposted.

A sighting lists its commonest of each with their counts, and an event's are the sum of its sightings'.
"""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hmg.arrays.lists import flatten, lists_by_row, matches
from hmg.arrays.matrices import best_within, ranks_within
from hmg.pipeline.names.offered import column_of
from hmg.terms import hash_strings

KEPT, LISTED = 200, 5  # Of each kind, by a sighting and in a table.
# A table's column of items, and that of their counts. A sighting has only the first, with both.
TALLIES = {
    "top_authors": "top_author_posts",
    "top_reposted": "top_reposted_posts",
    "top_links": "top_link_posts",
}
REACTIONS = ("likes", "reposts")
_TALLY = pa.struct({"key": pa.string(), "item": pa.string(), "posts": pa.int64()})
_POST = pa.struct({"key": pa.uint64(), "id": pa.string(), "likes": pa.int64(), "reposts": pa.int64()})
_LINK = re.compile(r"https?://[\w-]+\.(?:[^\s()<>\[\]\"“”«»\x00-\x1f]|\([^\s()]*\))+", re.IGNORECASE)
# A site's front page or an account's page, which is about no event.
_HOME = r"(?i)^https?://([^/?]+|(www\.)?(t\.me|(x|twitter|facebook|instagram|vk)\.com)/[^/?]+)/?$"
_MAX_LINK_CHARACTERS = 500
_SAME_CHARACTERS = 60  # A repost may be cut short, so only this much is compared with its original.


def spread_of(posts: pd.DataFrame, members: np.ndarray, count: int) -> dict[str, Any]:
    """The columns of sightings. `members` numbers each post's event from 0, or is -1."""
    authors, reposted = (pc.utf8_ltrim(_strings(posts, name), "@") for name in ("author", "repost_of"))
    rows, links = _links(posts, members, authors)
    return {
        "top_authors": _tallied(members, authors, pc.utf8_lower(authors), count),
        "top_reposted": _tallied(members, reposted, pc.utf8_lower(reposted), count),
        "top_links": _tallied(members[rows], links, links, count),
        **_reactions(posts, members, count, pc.coalesce(reposted, authors), reposted.is_null()),
    }


def _strings(posts: pd.DataFrame, name: str) -> pa.Array:
    return column_of(posts, name, pa.string())


def _links(posts: pd.DataFrame, members: np.ndarray, authors: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Rows and their web addresses. One that its author also puts under unrelated posts is a footer."""
    texts = _strings(posts, "text")
    linking = np.flatnonzero(matches(texts, "://"))
    found = [
        (row, link.rstrip(".,:;!?'*_"))
        for row, text in zip(linking.tolist(), texts.take(linking).to_pylist())
        for link in _LINK.findall(text)
        if not link.endswith(("…", "..."))
    ]
    rows, links = np.array([row for row, _ in found], int), pa.array([link for _, link in found], pa.string())
    if "platform_links" in posts:  # They are what the short links in the text stand for.
        given_rows, given = flatten(posts.platform_links)
        web = matches(given, r"(?i)^https?://\S+$")
        own = ~np.isin(rows, given_rows[web])
        rows = np.append(rows[own], given_rows[web])
        links = pa.concat_arrays([links.filter(own), given.filter(web)])
    codes = links.dictionary_encode().indices.to_numpy().astype(np.int64)
    writers = authors.take(rows).dictionary_encode().indices.fill_null(-1).to_numpy()
    habits = pd.factorize((codes << 32) + writers + 1)[0]
    places = np.bincount(np.unique((habits << 32) + members[rows] + 1) >> 32)[habits]
    kept = ((places == 1) | (writers < 0)) & (pc.utf8_length(links).to_numpy() <= _MAX_LINK_CHARACTERS)
    kept &= ~matches(links, _HOME) & ~pd.Index((codes << 32) + rows).duplicated()
    return rows[kept], links.filter(kept)


def _commonest(
    events: np.ndarray, keys: pa.Array, weights: np.ndarray, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each event's weightiest keys, in order of event and weight, and those weights."""
    codes = keys.dictionary_encode().indices.fill_null(-1).to_numpy()
    rows = np.flatnonzero((events >= 0) & (codes >= 0))
    _, firsts, pairs = np.unique((events[rows] << 32) + codes[rows], return_index=True, return_inverse=True)
    order = np.argsort(firsts)  # Ties go to the earlier.
    firsts, sums = rows[firsts[order]], np.bincount(pairs, weights[rows])[order].astype(np.int64)
    kept = _leading(events[firsts], sums, limit)
    return firsts[kept], sums[kept]


def _leading(events: np.ndarray, weights: np.ndarray, limit: int) -> np.ndarray:
    ranks = ranks_within(events, weights)
    kept = np.flatnonzero(ranks < limit)
    return kept[np.argsort(events[kept] * limit + ranks[kept])]


def _tallied(events: np.ndarray, items: pa.Array, keys: pa.Array, count: int) -> Any:
    rows, posts = _commonest(events, keys, np.ones(len(events)), KEPT)
    listed = pa.StructArray.from_arrays([keys.take(rows), items.take(rows), posts], fields=_TALLY)
    return lists_by_row(events[rows], listed, count)


def _reactions(
    posts: pd.DataFrame, members: np.ndarray, count: int, writers: pa.Array, is_original: pa.Array
) -> dict[str, Any]:
    """Every repost repeats its original's counts, so all copies of a post count once, with their highest."""
    counts = np.stack([column_of(posts, name, pa.float64()).to_numpy(False) for name in REACTIONS], axis=1)
    rows = np.flatnonzero((members >= 0) & ~np.isnan(counts).all(axis=1))
    counts, events, keys = counts[rows], members[rows], np.zeros(0, np.uint64)
    if len(rows):
        texts = pc.replace_substring_regex(_strings(posts, "text").take(rows), r"^RT @[^\s:]+:?\s*", "")
        who = pc.utf8_lower(pc.coalesce(writers, _strings(posts, "id")).take(rows))
        keys = hash_strings(
            pc.binary_join_element_wise(who, pc.utf8_slice_codeunits(texts, 0, _SAME_CHARACTERS), " ")
        )
    original = is_original.take(rows).to_numpy(zero_copy_only=False)
    best, highest = _once(events, keys, np.nan_to_num(counts).astype(np.int64), original)
    kept = _leading(events[best], highest.sum(axis=1), KEPT)
    fields = [keys[best[kept]], _strings(posts, "id").take(rows[best[kept]]), *highest[kept].T]
    columns = {
        "top_posts": lists_by_row(events[best[kept]], pa.StructArray.from_arrays(fields, fields=_POST), count)
    }
    for at, name in enumerate(REACTIONS):
        known = np.bincount(events, ~np.isnan(counts[:, at]), count) > 0
        columns[name] = np.where(known, np.bincount(events[best], highest[:, at], count), np.nan)
    return columns


def _once(
    events: np.ndarray, keys: np.ndarray, counts: np.ndarray, preferred: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A row for each key of each event, if possible a `preferred` one, and the key's highest `counts`."""
    posts = pd.factorize((events << 32) + pd.factorize(keys)[0])[0]
    best = best_within(posts, preferred)
    highest = np.zeros((len(best), counts.shape[1]), np.int64)
    np.maximum.at(highest, posts, counts)
    return best, highest


def summed_spread(sightings: pd.DataFrame, owners: np.ndarray, count: int) -> dict[str, Any]:
    """The columns of a table. `owners` numbers each sighting's event from 0."""

    def items(name: str, kind: pa.DataType) -> tuple[np.ndarray, pa.StructArray]:
        lists = column_of(sightings, name, pa.list_(kind))
        return owners[pc.list_parent_indices(lists).to_numpy()], lists.flatten()

    columns = {}
    for name, counted in TALLIES.items():
        events, tally = items(name, _TALLY)
        rows, posts = _commonest(events, tally.field("key"), tally.field("posts").to_numpy(), LISTED)
        columns[name] = lists_by_row(events[rows], tally.field("item").take(rows), count)
        columns[counted] = lists_by_row(events[rows], posts, count)
    events, listed = items("top_posts", _POST)
    counts = np.stack([listed.field(name).to_numpy() for name in REACTIONS], axis=1)
    best, highest = _once(events, listed.field("key").to_numpy(), counts, np.ones(len(events)))
    for at, name in enumerate(REACTIONS):
        own = column_of(sightings, name, pa.float64()).to_numpy(zero_copy_only=False)
        # A post that is reposted on several days is in the sum of each.
        again = np.bincount(events, counts[:, at], count) - np.bincount(events[best], highest[:, at], count)
        known = np.bincount(owners, ~np.isnan(own), count) > 0
        columns[name] = np.where(known, np.bincount(owners, np.nan_to_num(own), count) - again, np.nan)
    kept = _leading(events[best], highest.sum(axis=1), LISTED)
    kept = best[kept[highest[kept].any(axis=1)]]
    return columns | {"top_posts": lists_by_row(events[kept], listed.field("id").take(kept), count)}
