"""Learn how much a word says about an event, from how it is used and never from which word it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from hmg.arrays.matrices import chunks, row_numbers, scale_rows
from hmg.arrays.threads import in_threads
from hmg.blocks import hours_of
from hmg.heterograph import GraphBuilder
from hmg.labels import CHATTER
from hmg.models.detectors.default.block_terms import BlockTerms, time_focus
from hmg.models.detectors.default.graph import builder_of, weighted
from hmg.models.trainer import draw_order, with_neighbours
from hmg.relations import GraphConfig

WORD_FEATURES = 9
COHERENCE_POWER = 0.3
USUAL_COHERENCE = 0.15
RATE = 0.01
BATCH_POSTS, NEIGHBOURS = 64, 3
TEMPERATURE = 0.1
# The power of the learned weights. At full strength, a story's leading names split it into themes.
TRUST = 0.35


@dataclass(frozen=True)
class WordUse:
    """How a block uses each of its words."""

    block: BlockTerms
    builder: GraphBuilder
    features: np.ndarray  # (words, WORD_FEATURES), the same in any language.
    coherence: np.ndarray  # Among the neighbours of the posts that hold it, the share that hold it too.


def word_use(block: BlockTerms, config: GraphConfig) -> WordUse:
    builder = builder_of(block, config)
    edges = builder.edges
    held, here = block.terms["word"].matrix.sign(), block.counts["word"]
    columns = [  # Each is scaled to lie roughly between -1 and 1.
        np.log(here.counts) / 2 - 1,
        np.log(here.counts / (here.posts + 100)) / 2 + 3,
        block.idf["word"] / 2 - 3,
        here.counts == 1,
        (block.earlier > 0).sum(axis=0) / max(len(block.earlier), 1),
        block.counts["entity"].lookup(here.hashes) / here.counts > 0.5,
        np.log(block.spellings.str.len().clip(upper=20)) * 2 - 3.5,
        block.spellings.str.isdigit(),
        5 * time_focus(held.T.tocsr(), hours_of(block.posts).to_numpy()),
    ]
    shares = scale_rows(edges["word"], 1 / edges["word"].sum(axis=1).clip(min=1e-6))
    parts = chunks(np.diff(held.indptr))
    echoes = sum(in_threads(lambda part: (shares[part] @ held).multiply(held[part]).sum(axis=0), parts))
    coherence = (echoes + USUAL_COHERENCE) / (held.sum(axis=0) + 1)
    return WordUse(block, builder, np.stack(columns, axis=1, dtype=np.float32), coherence)


class WordWeights(nn.Module):
    """Maps (words, WORD_FEATURES) to positive weights. It starts out as a constant."""

    def __init__(self, hidden: int = 16) -> None:
        super().__init__()
        last = nn.Linear(hidden, 1)
        nn.init.zeros_(last.weight)
        self.layers = nn.Sequential(nn.Linear(WORD_FEATURES, hidden), nn.Tanh(), last)

    def forward(self, features: Tensor) -> Tensor:
        return softplus(self.layers(features)[:, 0])

    def of(self, use: WordUse) -> np.ndarray:
        """What each word weighs, beside its rarity. Filler is seldom echoed by a post's neighbours."""
        with torch.no_grad():
            learned = self(torch.from_numpy(use.features)).numpy()
        return (learned / learned.mean()) ** TRUST * (use.coherence / USUAL_COHERENCE) ** COHERENCE_POWER

    def fit(self, blocks: Sequence[tuple[WordUse, np.ndarray]], *, rate_factor: float, seed: int) -> None:
        """Make each post's nearest posts, by the cosine of their weighted words, those of its own event.

        Takes a step for each of `blocks`.
        """
        rng, optimizer = np.random.default_rng(seed), torch.optim.Adam(self.parameters())
        for step, (use, labels) in enumerate(blocks):
            optimizer.param_groups[0]["lr"] = RATE * rate_factor * (1 - step / len(blocks))
            known = np.flatnonzero(labels >= CHATTER)
            batch = known[draw_order(labels[known], 0.5, rng)[:BATCH_POSTS]]
            batch = with_neighbours(
                batch,
                use.builder.edges["word"].indices,
                row_numbers(use.builder.edges["word"]),
                NEIGHBOURS,
                rng,
            )
            batch = np.intersect1d(batch, known)
            truth, others = torch.from_numpy(labels[batch]), ~torch.eye(len(batch), dtype=torch.bool)
            same = (truth[:, None] == truth) & (truth >= 0) & others
            anchors = same.any(dim=1)
            if not anchors.any():
                continue
            counts = weighted(use.block, "word", use.coherence**COHERENCE_POWER).matrix[batch]
            used = np.unique(counts.indices)
            rows = torch.from_numpy(counts[:, used].toarray())
            rows = normalize(rows * self(torch.from_numpy(use.features[used])))
            chances = (rows @ rows.T / TEMPERATURE).masked_fill(~others, -1e4).log_softmax(dim=1)
            optimizer.zero_grad()
            (-(chances * same).sum(dim=1)[anchors] / same.sum(dim=1)[anchors]).mean().backward()
            optimizer.step()
