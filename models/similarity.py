"""How alike two groups are, view by view. The learned similarity is an SVM over these features.

A feature is NaN where either group lacks its view, which is not the same as being unlike.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import Any

import numpy as np
from scipy import sparse

from hmg.arrays.matrices import keep_values, ranks_within, row_dots, row_numbers, squared_norms, unit_rows
from hmg.models.groups import Groups

MINUTES_PER_YEAR = 525_600
EARTH_RADIUS_KM = 6371.0
HEAD_TERMS = 4
MIN_CROWD, MAX_CROWD = 30, 2000  # No labelled block has many more.


def _once[Result](method: Callable[..., Result]) -> Callable[..., Result]:
    """Keep the result with the instance, as several features share it."""

    @wraps(method)
    def call(pairs: Pairs, *arguments: str) -> Result:
        if (key := (method.__name__, *arguments)) not in pairs.kept:
            pairs.kept[key] = method(pairs, *arguments)
        return pairs.kept[key]

    return call


class Pairs:
    """The pairs `large[i]`, `small[i]` of `groups`. When a post meets an event, the post is `small`."""

    def __init__(
        self, groups: Groups, large: np.ndarray, small: np.ndarray, block: Groups | None = None
    ) -> None:
        """`block` holds each post once. Give it if `groups` overlap, or are only a part of their block."""
        self.groups, self.large, self.small, self.block = groups, large, small, block or groups
        self.kept: dict[tuple[object, ...], Any] = {}

    def features(self, names: Sequence[str]) -> np.ndarray:
        """A (pairs, features) matrix of the named `FEATURES`."""
        return self._table(*names)

    @_once
    def _table(self, *names: str) -> np.ndarray:
        table = np.empty((len(self.large), len(names)), np.float32)
        for column, name in enumerate(names):
            table[:, column] = FEATURES[name](self)
        return table

    @_once
    def dots(self, view: str) -> np.ndarray:
        both = self.groups.counts[view][self.large] * self.groups.counts[view][self.small] > 0
        dots = np.full(len(both), np.nan, np.float32)
        dots[both] = row_dots(self.groups.sums[view], self.large[both], self.small[both])
        return dots

    @_once
    def totals(self, view: str) -> np.ndarray:
        return self.block.sums[view].sum(axis=0)

    @_once
    def norms(self, view: str) -> np.ndarray:
        return np.sqrt(squared_norms(self.groups.sums[view])).clip(min=1e-12)

    @_once
    def centroid_cosine(self, view: str) -> np.ndarray:
        if view not in self.groups.sums:
            return np.full(len(self.large), np.nan)
        return (self.dots(view) / (self.norms(view)[self.large] * self.norms(view)[self.small])).clip(0, 1)

    def mean_cosine(self, view: str) -> np.ndarray:
        """The mean cosine between a post of one group and a post of the other."""
        counts = self.groups.counts[view].clip(min=1)
        return (self.dots(view) / (counts[self.large] * counts[self.small])).clip(0, 1)

    def breadth(self, view: str) -> np.ndarray:
        """How many terms the cosine rests on, by the inverse Simpson index of their parts in it."""
        parts = self.groups.sums[view][self.large].multiply(self.groups.sums[view][self.small])
        return parts.sum(axis=1) ** 2 / squared_norms(parts).clip(min=1e-12)

    def share_of_best(self, view: str, side: np.ndarray) -> np.ndarray:
        """The centroid cosine, as a share of the highest one that the group on `side` has in any pair."""
        cosine, best = self.centroid_cosine(view), np.full(len(self.groups), 1e-6, np.float32)
        for rows in (self.large, self.small):
            np.maximum.at(best, rows, np.nan_to_num(cosine))
        return cosine / best[side]

    def profile_cosine(self, view: str) -> np.ndarray:
        """Cosine of the roots of the term counts, in which a group's lesser terms also get a say."""
        counts = self.groups.sums[view]
        if not self.totals(view).any():
            return np.full(len(self.large), np.nan)
        return row_dots(unit_rows(counts.sqrt()), self.large, self.small)

    @_once
    def heads(self, view: str) -> tuple[np.ndarray, np.ndarray]:
        return head_terms(self.groups, view, self.totals(view))

    @_once
    def echo(self, view: str, side: str) -> tuple[np.ndarray, np.ndarray]:
        """How far the other group takes up the head terms of `side`: the mean over them, and the best.

        Each is the log of the other group's count over the count that the same rate would give. Counts
        are smoothed, so only a large group's silence is evidence. This keeps apart two matches that
        share every word but the teams.
        """
        source, other = (self.large, self.small) if side == "large" else (self.small, self.large)
        terms, shares = (table[source] for table in self.heads(view))
        used = np.zeros(terms.shape, np.float32)
        pair, rank = np.nonzero(shares)
        if len(pair):
            used[pair, rank] = self.groups.sums[view][other[pair], terms[pair, rank]]
        ratios = np.log((used + 1) / (self.groups.sizes[other, None] * shares + 1))
        mean = (ratios * shares).sum(axis=1) / shares.sum(axis=1).clip(min=1e-9)
        best = np.where(shares > 0, ratios, -np.inf).max(axis=1)
        return np.where(shares[:, 0] > 0, mean, np.nan), np.where(shares[:, 0] > 0, best, np.nan)

    def head_share(self, view: str, side: np.ndarray) -> np.ndarray:
        """The share of the group's posts that hold its first head term."""
        return np.where(self.totals(view).any(), self.heads(view)[1][side, 0], np.nan)

    @cached_property
    def gap_hours(self) -> np.ndarray:
        means = self.groups.mean_hours()
        return np.abs(means[self.large] - means[self.small])

    def distance_hours(self) -> np.ndarray:
        """Root mean square of the time between a post of one group and a post of the other."""
        spread = self.groups.spread_hours()
        return np.sqrt(self.gap_hours**2 + spread[self.large] ** 2 + spread[self.small] ** 2)

    def time(self) -> np.ndarray:
        """1 within a minute, falling with the log of the gap between mean times to 0 at a year."""
        return (1 - np.log((60 * self.gap_hours).clip(min=1)) / np.log(MINUTES_PER_YEAR)).clip(min=0)

    def separation(self) -> np.ndarray:
        """Log of the gap between mean times, in units of how far the two groups spread."""
        spread = self.groups.spread_hours()
        return np.log1p(self.gap_hours / (1 + spread[self.large] + spread[self.small]))

    @cached_property
    def gap_km(self) -> np.ndarray:
        placed, points = self.groups.counts["place"] > 0, self.groups.sums["place"]
        both = placed[self.large] & placed[self.small]
        chord = np.linalg.norm(
            unit_rows(points[self.large[both]]) - unit_rows(points[self.small[both]]), axis=1
        )
        km = np.full(len(both), np.nan)
        km[both] = 2 * EARTH_RADIUS_KM * np.arcsin((chord / 2).clip(max=1))
        return km

    def place(self) -> np.ndarray:
        """1 within 100 m, falling with the log of the distance between mean places to 0 at the antipode."""
        return 1 - np.log((10 * self.gap_km).clip(min=1)) / np.log(10 * np.pi * EARTH_RADIUS_KM)

    def own_place(self) -> np.ndarray:
        """`place`, where most posts of both groups have one. Stray geotags only show where authors are."""
        placed = self.groups.counts["place"] > self.groups.sizes / 2
        return np.where(placed[self.large] & placed[self.small], self.place(), np.nan)


def loose_share(groups: Groups) -> float:
    """The share of the block's posts that resemble almost nothing, which tells how much chatter to expect."""
    return float(groups.sums["loose"].sum() / groups.sizes.sum())


def crowd(groups: Groups) -> float:
    """The log of their number, which tells how many chance meetings to expect."""
    return float(np.log(min(groups.sums["loose"].sum(), MAX_CROWD) + MIN_CROWD))


def head_terms(groups: Groups, view: str, totals: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The columns of the terms that mark each group most, and the share of its posts that hold them.

    `view` counts posts per term, and `totals` does so for the block if `groups` are not all of it.
    Both results are (groups, HEAD_TERMS); a share of 0 is padding.
    """
    counts: sparse.csr_array = groups.sums[view]
    totals = counts.sum(axis=0) if totals is None else totals
    ranks = ranks_within(row_numbers(counts), counts.data * (counts.data / totals[counts.indices]) ** 0.25)
    top = keep_values(counts, ranks < HEAD_TERMS)
    at = row_numbers(top), ranks[ranks < HEAD_TERMS]
    terms, shares = (
        np.zeros((len(groups), HEAD_TERMS), np.int32),
        np.zeros((len(groups), HEAD_TERMS), np.float32),
    )
    terms[at], shares[at] = top.indices, top.data / (groups.sizes[at[0]] + 1)
    return terms, shares


# Roots spread out the low cosines, where most decisions fall.
FEATURES: dict[str, Callable[[Pairs], np.ndarray]] = {
    "time": Pairs.time,
    "hours": lambda p: p.centroid_cosine("hours"),
    "separation": Pairs.separation,
    "place": Pairs.place,
    "own_place": Pairs.own_place,
    "tags": lambda p: p.centroid_cosine("tags"),
    "vector": lambda p: p.centroid_cosine("vector"),
    "encoder": lambda p: np.sqrt(p.centroid_cosine("encoder")),
    "encoder_mean": lambda p: np.sqrt(p.mean_cosine("encoder")),
    "cohesion_large": lambda p: p.norms("encoder")[p.large] / p.groups.sizes[p.large],
    "cohesion_small": lambda p: p.norms("encoder")[p.small] / p.groups.sizes[p.small],
    "word_profile": lambda p: np.sqrt(p.profile_cosine("word_posts")),
    "word_best_large": lambda p: p.share_of_best("word", p.large),
    "word_best_small": lambda p: p.share_of_best("word", p.small),
    "word": lambda p: np.sqrt(p.centroid_cosine("word")),
    "word_breadth": lambda p: np.log1p(p.breadth("word")),
    "stem": lambda p: np.sqrt(p.centroid_cosine("stem")),
    "entity": lambda p: np.sqrt(p.centroid_cosine("entity")),
    "word_head_large": lambda p: p.head_share("word_posts", p.large),
    "word_head_small": lambda p: p.head_share("word_posts", p.small),
    "word_echo_large": lambda p: p.echo("word_posts", "large")[0],
    "word_echo_small": lambda p: p.echo("word_posts", "small")[0],
    "word_top": lambda p: np.fmax(p.echo("word_posts", "large")[1], p.echo("word_posts", "small")[1]),
    "entity_profile": lambda p: np.sqrt(p.profile_cosine("entity_posts")),
    "entity_head_large": lambda p: p.head_share("entity_posts", p.large),
    "entity_head_small": lambda p: p.head_share("entity_posts", p.small),
    "entity_top_large": lambda p: p.echo("entity_posts", "large")[1],
    "entity_top_small": lambda p: p.echo("entity_posts", "small")[1],
    "user": lambda p: np.sqrt(p.centroid_cosine("user")),
    "user_mean": lambda p: np.sqrt(p.mean_cosine("user")),
    "loose": lambda p: np.full(len(p.large), loose_share(p.block)),
    "size_large": lambda p: np.log(p.groups.sizes[p.large]),
    "size_small": lambda p: np.log(p.groups.sizes[p.small]),
}
