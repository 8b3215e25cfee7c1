"""From a block's evidence to its graph, and from the graph to small groups that are nearly always pure."""

from dataclasses import dataclass

import numpy as np

from hmg.backend import DGLGraph
from hmg.blocks import hours_of
from hmg.heterograph import heterograph, vectors_of
from hmg.matrices import keep_values, unit_rows
from hmg.models.agglomeration import Couples, agglomerate
from hmg.models.evidence import Evidence, grams_of, hour_bins
from hmg.models.groups import Groups
from hmg.models.similarity import Pairs
from hmg.relations import GraphConfig, find_edges
from hmg.terms import Terms, hashed_features, term_vectors, weigh

VIEW_WEIGHTS = {"word": 0.4, "encoder": 0.4, "entity": 0.15, "user": 0.05}
TIME_SCALE_HOURS = 4.0
SHARED_TERM_POSTS = 3  # Rarer terms cannot mark a group.
LOOSE_POSTS = 2


@dataclass(frozen=True)
class Scene:
    """A block's distinct posts as a heterograph, and the weighted terms that it was built from."""

    weighted: dict[str, Terms]
    graph: DGLGraph


@dataclass(frozen=True)
class Grouping:
    members: np.ndarray  # The group of each distinct post.
    groups: Groups


def build_scene(evidence: Evidence, word_weights: np.ndarray, config: GraphConfig) -> Scene:
    weighted = {
        name: weigh(terms, word_weights if name == "word" else np.sqrt(evidence.idf[name]))
        for name, terms in evidence.terms.items()
    }
    # Half of a word's vector comes from its 4-grams, so that inflections and misspellings lie close.
    words = weighted["word"]
    vectors = hashed_features(grams_of(evidence.spellings), config.text_width)
    vectors += term_vectors(words.hashes, config.text_width)
    text = unit_rows(words.matrix @ unit_rows(vectors))
    del vectors
    return Scene(weighted, heterograph(find_edges(weighted, config), text, evidence.posts))


def tight_groups(
    evidence: Evidence, weighted: dict[str, Terms], embeddings: np.ndarray, edges: Couples, cut: float
) -> Grouping:
    """Average linkage along the graph's `edges`, on the views' mean cosine, damped by time and place."""
    posts = evidence.posts
    views: dict[str, Terms | np.ndarray] = {**weighted, "encoder": embeddings}
    singles = Groups.of_posts(posts, views)
    weights = {name: weight for name, weight in VIEW_WEIGHTS.items() if singles.counts[name].any()}

    def score(pairs: Pairs) -> np.ndarray:
        alike = sum(weight * np.nan_to_num(pairs.dots(name)) for name, weight in weights.items())
        near = np.nan_to_num(np.exp(-pairs.gap_hours / TIME_SCALE_HOURS), nan=0.5)
        near *= np.nan_to_num(pairs.own_place(), nan=1)
        couples = pairs.groups.sizes[pairs.large] * pairs.groups.sizes[pairs.small]
        return alike / (sum(weights.values()) or 1) / couples * (1 + near) / 2

    members, groups = agglomerate(singles, edges, score, threshold=cut, floor=cut / 2, near_best=0.8)

    views = {"loose": (groups.sizes <= LOOSE_POSTS)[members, None].astype(np.float32)}
    views["hours"] = hour_bins(hours_of(posts).to_numpy(), 3.0)
    for name in ("word", "entity"):
        terms = evidence.terms[name]
        shared = evidence.counts[name].counts[terms.matrix.indices] >= SHARED_TERM_POSTS
        views[f"{name}_posts"] = Terms(keep_values(terms.matrix, shared).sign(), terms.hashes)
    if "vector" in posts:
        views["vector"] = unit_rows(vectors_of(posts.vector))
    more = Groups.of_posts(posts, views).merge(members)
    both = Groups(
        groups.sizes, groups.sums | more.sums, groups.counts | more.counts, groups.hashes | more.hashes
    )
    return Grouping(members, both)
