"""Learn how much a word says about an event, from how it is used and never from which word it is."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from hmg.heterograph import CHATTER
from hmg.models.evidence import WORD_FEATURES, Evidence
from hmg.models.trainer import draw_order

STEPS = 150
RATE = 0.01
BATCH_POSTS = 256
TEMPERATURE = 0.1
# The power of the learned weights. At full strength, a story's leading names split it into themes.
TRUST = 0.35


class WordWeights(nn.Module):
    """Maps (words, WORD_FEATURES) to positive weights. It starts out as a constant."""

    def __init__(self, hidden: int = 16) -> None:
        super().__init__()
        last = nn.Linear(hidden, 1)
        nn.init.zeros_(last.weight)
        self.layers = nn.Sequential(nn.Linear(WORD_FEATURES, hidden), nn.Tanh(), last)

    def forward(self, features: Tensor) -> Tensor:
        return softplus(self.layers(features)[:, 0])

    def of(self, evidence: Evidence) -> np.ndarray:
        """The weight of each word of a block: the root of its IDF, corrected by what has been learned."""
        with torch.no_grad():
            learned = self(torch.from_numpy(evidence.word_features)).numpy()
        return learned**TRUST * np.sqrt(evidence.idf["word"])

    def fit(self, blocks: Sequence[tuple[Evidence, np.ndarray]], *, rate_factor: float, seed: int) -> None:
        """Make each post's nearest posts, by the cosine of their weighted words, those of its own event."""
        rng, optimizer = np.random.default_rng(seed), torch.optim.Adam(self.parameters(), RATE * rate_factor)
        for step in range(max(round(STEPS * rate_factor), 2 * len(blocks))):
            evidence, labels = blocks[step % len(blocks)]
            known = np.flatnonzero(labels >= CHATTER)
            batch = known[draw_order(labels[known], 0.5, rng)[:BATCH_POSTS]]
            truth, others = torch.from_numpy(labels[batch]), ~torch.eye(len(batch), dtype=torch.bool)
            same = (truth[:, None] == truth) & (truth >= 0) & others
            anchors = same.any(dim=1)
            if not anchors.any():
                continue
            counts = evidence.terms["word"].matrix[batch].sign()
            used = np.unique(counts.indices)
            rows = torch.from_numpy(counts[:, used].toarray() * np.sqrt(evidence.idf["word"][used]))
            rows = normalize(rows * self(torch.from_numpy(evidence.word_features[used])))
            chances = (rows @ rows.T / TEMPERATURE).masked_fill(~others, -1e4).log_softmax(dim=1)
            optimizer.zero_grad()
            (-(chances * same).sum(dim=1)[anchors] / same.sum(dim=1)[anchors]).mean().backward()
            optimizer.step()
