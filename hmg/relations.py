"""The terms behind each relation, and the edges that they give."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from hmg.arrays.lists import gather, to_arrow
from hmg.arrays.neighbours import all_neighbours, nearest_neighbours
from hmg.errors import InputError
from hmg.terms import (
    MAX_TERM_SHARE,
    History,
    TermCounts,
    Terms,
    count_terms,
    inverse_frequency,
    recent_counts,
    weigh,
)

TERM_RELATIONS = ("entity", "word", "user")
COMBINED = "combined"
MAX_EXACT_PAIRS = 200_000_000
Edges = dict[str, sparse.csr_array]  # Per relation, a (target, source) matrix of weights.


@dataclass(frozen=True, kw_only=True)
class GraphConfig:
    max_neighbours: int | None = 12  # Edges into a post, per relation. None gives the exact graph.
    min_term_posts: int = 2  # Rarer terms form no relation.
    max_term_share: float = MAX_TERM_SHARE  # Nor do commoner ones.
    text_width: int = 256  # Of the hashed text features.

    def __post_init__(self) -> None:
        if self.max_neighbours is not None and self.max_neighbours < 1:
            raise InputError(f"max_neighbours={self.max_neighbours} allows no edge. Try 12, or None for all.")
        if not 0 < self.max_term_share <= 1:
            raise InputError(f"max_term_share={self.max_term_share} must be above 0 and at most 1.")
        if self.min_term_posts < 1 or self.text_width < 1:
            raise InputError("min_term_posts and text_width must be at least 1.")


def relation_terms(posts: pd.DataFrame, extra: Mapping[str, str] | None = None) -> dict[str, Terms]:
    """Count the terms of each relation in extracted posts. `extra` maps more relations to list columns."""
    named = np.flatnonzero(posts.author.notna())
    authors = gather(named, to_arrow(accounts(posts).iloc[named]), len(posts))
    terms = {
        "entity": count_terms(posts.entities, posts.hashtags),
        "word": count_terms(posts.words),
        "user": count_terms(posts.mentions, pd.Series(authors)),
    }
    for relation, column in (extra or {}).items():
        if relation in (*TERM_RELATIONS, COMBINED):
            raise InputError(f"The relation {relation!r} is built in. Give yours another name.")
        if column not in posts:
            raise InputError(f"There is no column {column!r} for the relation {relation!r}.")
        terms[relation] = count_terms(posts[column])
    return terms


def accounts(posts: pd.DataFrame) -> pd.Series:
    """Authors, spelled as mentions of them are."""
    return posts.author.str.removeprefix("@").str.lower()


def weighted_terms(terms: Mapping[str, Terms], history: History, config: GraphConfig) -> dict[str, Terms]:
    """TF-IDF rows per relation, without the terms that are too common."""
    return {
        name: weigh(
            found,
            inverse_frequency([*recent_counts(history, name), TermCounts.of(found)], config.max_term_share),
        )
        for name, found in terms.items()
    }


def find_edges(weighted: Mapping[str, Terms], config: GraphConfig) -> Edges:
    """The cosines between posts that share a term."""
    edges = {}
    for name, terms in weighted.items():
        posts_with = TermCounts.of(terms).counts
        posts_with = posts_with * (posts_with >= max(config.min_term_posts, 2))
        rows = terms.matrix[:, np.flatnonzero(posts_with)]
        if config.max_neighbours is not None:
            edges[name] = nearest_neighbours(rows, config.max_neighbours)
        elif (pairs := min((posts_with**2).sum(), rows.shape[0] ** 2)) <= MAX_EXACT_PAIRS:
            edges[name] = all_neighbours(rows)
        else:
            raise InputError(
                f"The exact {name} relation would join up to {pairs:,} pairs of posts; the limit is "
                f"{MAX_EXACT_PAIRS:,}. Set max_neighbours, or use shorter blocks."
            )
    return edges
