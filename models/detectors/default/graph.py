"""From a block's terms to its heterograph, and to the views of each post that groups are compared by."""

import numpy as np
from scipy import sparse

from hmg.arrays.lists import vectors_of
from hmg.arrays.matrices import keep_values, scale_rows, squared_norms, unit_rows
from hmg.backend import DGLGraph
from hmg.blocks import hours_of
from hmg.heterograph import GraphBuilder
from hmg.models.detectors.default.block_terms import BlockTerms, hour_bins
from hmg.models.groups import Groups
from hmg.relations import GraphConfig
from hmg.terms import Terms

RARITY_POWER = 0.7
SPARE_LENGTH = 1.5  # Added to a row's own, so that a row of nothing but background stays short.
SHARES = {"word": 0.3, "stem": 0.6, "entity": 0.1, "user": 0.02}  # Of a post's `terms` view.
SHARED_TERM_POSTS = 3  # Rarer terms cannot mark a group.
BACKGROUND_IDF = 1.6  # Nor can those that are this common in a language or an author, and rarer elsewhere.


def weighted(block: BlockTerms, relation: str, factors: np.ndarray | None = None) -> Terms:
    """Sublinear TF-IDF rows of nearly length one. `factors` holds one more weight per column."""
    uses, hashes = block.terms[relation].matrix, block.terms[relation].hashes
    values = np.sqrt(uses.data) * block.rarity[relation] ** RARITY_POWER
    values = values if factors is None else values * factors[uses.indices]
    rows = sparse.csr_array((values.astype(np.float32), uses.indices, uses.indptr), uses.shape)
    return Terms(scale_rows(rows, (squared_norms(rows) + SPARE_LENGTH**2) ** -0.5), hashes)


def builder_of(block: BlockTerms, config: GraphConfig) -> GraphBuilder:
    return GraphBuilder(block.posts, {name: weighted(block, name) for name in block.terms}, config)


def term_views(block: BlockTerms, word_weights: np.ndarray) -> dict[str, Terms]:
    """Rows for each of `SHARES`. Stems let the inflections of a word meet, in any language."""
    views = {name: weighted(block, name, word_weights if name == "word" else None) for name in block.terms}
    stems = block.stems
    return views | {"stem": Terms(unit_rows(views["word"].matrix @ stems.matrix), stems.hashes)}


def block_graph(builder: GraphBuilder, views: dict[str, Terms]) -> DGLGraph:
    """Its text features are a random projection of the words and stems."""
    text = [Terms(views[name].matrix * SHARES[name] ** 0.5, views[name].hashes) for name in ("word", "stem")]
    return builder.graph(builder.hashed_text(text))


def all_terms(views: dict[str, Terms]) -> Terms:
    """The views side by side, in rows of length one. Columns keep no hashes, so this view is never stored."""
    parts = [view.matrix * np.float32(SHARES[name] ** 0.5) for name, view in views.items()]
    matrix = unit_rows(sparse.hstack(parts, format="csr"))
    return Terms(matrix, np.zeros(0, np.uint64))


def single_posts(block: BlockTerms, views: dict[str, Terms], embeddings: np.ndarray) -> Groups:
    """A group for each distinct post, with every view that the pair features use."""
    more: dict[str, Terms | np.ndarray] = {name: views[name] for name in block.terms}
    more |= {"encoder": embeddings, "hours": hour_bins(hours_of(block.posts).to_numpy(), 3.0)}
    for name in ("word", "entity"):
        terms = block.terms[name]
        shared = block.counts[name].counts[terms.matrix.indices] >= SHARED_TERM_POSTS
        shared &= block.rarity[name] > np.minimum(BACKGROUND_IDF, block.idf[name][terms.matrix.indices] - 1)
        more[f"{name}_posts"] = Terms(keep_values(terms.matrix, shared).sign(), terms.hashes)
    if "vector" in block.posts:
        more["vector"] = unit_rows(vectors_of(block.posts.vector))
    return Groups.of_posts(block.posts, more | {"terms": all_terms(views)})


def lasting_views(groups: Groups, block: BlockTerms) -> Groups:
    """`groups` as later blocks see them: with their stems, and without `terms`, which have no hashes."""
    kept, stems = groups.only(*groups.sums.keys() - {"terms"}), block.stems
    return Groups(
        kept.sizes,
        kept.sums | {"stem": kept.sums["word"] @ stems.matrix},
        kept.counts | {"stem": kept.counts["word"]},
        kept.hashes | {"stem": stems.hashes},
    )
