"""Join one story across languages, by what a multilingual sentence encoder makes of a few of its posts."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from hmg.arrays.lists import to_arrow
from hmg.arrays.matrices import membership, ranks_within, row_dots, squared_norms, unit_rows
from hmg.models.detectors.contract import Encode, ScoredGroups
from hmg.models.detectors.default.block_terms import BlockTerms
from hmg.models.detectors.default.config import SemanticConfig
from hmg.models.groups import Groups
from hmg.models.similarity import Pairs
from hmg.models.tree import IndexPairs, build_tree
from hmg.terms import from_hashes, hash_strings

MAX_TEXTS = 4000  # Of a block. It also bounds the search among their groups, which is exact.
NEIGHBOURS = 8
PRIOR_GROUPS = 20  # A language's mean is not taken from a few groups, since it would be their subject.
SOFTNESS = 0.05  # The likeness above the bar that makes odds e times higher.


def with_meaning(
    block: BlockTerms,
    singles: Groups,
    members: np.ndarray,
    scored: ScoredGroups,
    encode: Encode,
    config: SemanticConfig,
) -> ScoredGroups:
    """Add the views `meaning` and `language`. Groups that the budget does not reach lack the first."""
    groups, languages = scored.groups, block.posts.language
    rows = _typical_posts(singles, members, scored, languages, config)
    if not len(rows):
        return scored
    vectors, owners = unit_rows(encode(block.posts.text.iloc[rows])), members[rows]
    shares = 1 / np.bincount(owners)[owners].astype(np.float32)
    spoken = pd.factorize(languages.iloc[rows])[0]
    by_language = membership(spoken) * shares
    vectors -= (by_language @ vectors / (by_language.sum(axis=1) + PRIOR_GROUPS)[:, None])[spoken]
    weights = sparse.csr_array(
        (shares * groups.sizes[owners], (owners, np.arange(len(rows)))), (len(groups), len(rows))
    )
    meaning = (weights @ unit_rows(vectors)).astype(np.float32)
    language = from_hashes(members, hash_strings(to_arrow(languages)), len(groups))
    sums = groups.sums | {"meaning": meaning, "language": language.matrix}
    counts = groups.counts | {
        "meaning": groups.sizes * (squared_norms(meaning) > 0),
        "language": groups.sizes,
    }
    return replace(
        scored, groups=Groups(groups.sizes, sums, counts, groups.hashes | {"language": language.hashes})
    )


def _typical_posts(
    singles: Groups, members: np.ndarray, scored: ScoredGroups, languages: pd.Series, config: SemanticConfig
) -> np.ndarray:
    """Those nearest to their group's centre. Large groups come first. Chatter needs a mixed block."""
    words, sizes = singles.sums["word"], scored.groups.sizes[members]
    both = sparse.vstack([words, unit_rows(membership(members) @ words)], format="csr")
    ranks = ranks_within(members, row_dots(both, np.arange(len(members)), len(members) + members))
    is_mixed = languages.value_counts(normalize=True).iloc[0] < config.one_language
    rows = np.flatnonzero(
        (ranks < np.minimum(config.group_posts, sizes**0.5)) & (is_mixed | scored.are_events[members])
    )
    order = np.argsort(-(sizes + scored.scores[members])[rows] / (1 + ranks[rows]) ** 2, kind="stable")
    return rows[order[: min(config.block_posts + round(config.block_share * len(members)), MAX_TEXTS)]]


def chances_by_meaning(pairs: Pairs, bar: float, config: SemanticConfig) -> np.ndarray:
    """Within one language the words have decided, so a pair needs more there. 0 without a meaning."""
    cosine = pairs.centroid_cosine("meaning") ** 0.5 * pairs.mean_cosine("meaning") ** 0.5
    likeness = cosine + config.stem_weight * np.nan_to_num(pairs.centroid_cosine("stem"))
    likeness -= config.same_language * pairs.centroid_cosine("language")
    return np.nan_to_num(expit((likeness - bar) / SOFTNESS))


def nearest_in_meaning(groups: Groups, queries: np.ndarray, targets: np.ndarray, count: int) -> IndexPairs:
    """Up to `count` of the `targets` for each of the `queries`."""
    has = groups.counts["meaning"] > 0
    queries, targets = queries[has[queries]], targets[has[targets]]
    cosines = groups.sums["meaning"][queries] @ unit_rows(groups.sums["meaning"][targets]).T
    count = min(count, len(targets))
    best = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
    return np.repeat(queries, count), targets[best.ravel()]


def join_languages(
    members: np.ndarray, scored: ScoredGroups, config: SemanticConfig
) -> tuple[np.ndarray, ScoredGroups]:
    """`members` and `scored` with each story's groups joined. A story in two languages is an event."""
    if "meaning" not in scored.groups.sums:
        return members, scored

    def search(groups: Groups, among: np.ndarray) -> IndexPairs:
        return nearest_in_meaning(groups, among, np.arange(len(groups)), NEIGHBOURS + 1)

    groups = scored.groups.only("meaning", "language", "stem")
    candidates = search(groups, np.arange(len(groups)))
    tree = build_tree(
        groups, candidates, lambda pairs: chances_by_meaning(pairs, config.join, config), search, 0.5
    )
    targets = tree.cut(np.ones(len(tree.scores)))
    joined = scored.merge(targets)
    chances = np.nan_to_num(tree.mean_within(targets, tree.scores))
    several = pd.Series(scored.accounts).groupby(targets).nunique().to_numpy() > 1
    witnessed = joined.witnessed | several | ((chances > 0) & (joined.accounts == 0))
    scores = np.where(joined.are_events, joined.scores, np.maximum(joined.scores, chances))
    return targets[members], replace(joined, scores=scores, witnessed=witnessed)
