"""The first paper's three losses. Each takes embeddings (posts, width) and integer labels (posts,).

Label -1 is chatter: apart from every event, and never the same event as another post.
Any lower label is unknown, and takes no part.
"""

import torch
from torch import Tensor, nn

from hmg.labels import CHATTER


def _squared_distances(embeddings: Tensor) -> Tensor:
    norms = embeddings.square().sum(dim=1)
    return (norms[:, None] + norms - 2 * embeddings @ embeddings.T).clamp(min=0)


def _pair_masks(labels: Tensor) -> tuple[Tensor, Tensor]:
    """Which pairs of different posts are known to share an event, and which are known not to."""
    known = labels >= CHATTER
    equal = labels[:, None] == labels
    same = equal & (labels >= 0) & ~torch.eye(len(labels), dtype=torch.bool)
    return same, ~equal & known & known[:, None]


class TripletLoss(nn.Module):
    """Mean hinge on squared distances, over each same-event pair and one random negative that violates it.

    Sorting each anchor's negatives finds the violators without a posts-cubed mask. With none, it is zero.
    """

    def __init__(self, margin: float = 3.0) -> None:
        super().__init__()
        self.margin = margin

    def forward(self, embeddings: Tensor, labels: Tensor, generator: torch.Generator | None = None) -> Tensor:
        distances = _squared_distances(embeddings)
        same, apart = _pair_masks(labels)
        negatives = distances.masked_fill(~apart, torch.inf).sort(dim=1, stable=True).values
        violators = torch.searchsorted(negatives.detach(), distances.detach() + self.margin)
        picks = (torch.rand(violators.shape, generator=generator) * violators).long()
        hinges = (distances + self.margin - negatives.gather(1, picks))[same & (violators > 0)]
        return hinges.sum() / max(len(hinges), 1)


class AffinityLoss(nn.Module):
    """Equations 7 and 8: the norm of exp(-squared distance / sigma) minus the same-event matrix.

    The diagonal would only add a constant, so it is left out. With `per_pair`, the root of the mean
    replaces the root of the sum, so that the loss does not grow with the batch.
    """

    def __init__(self, sigma: float = 1.0, *, per_pair: bool = False) -> None:
        super().__init__()
        self.sigma, self.per_pair = sigma, per_pair

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        same, apart = _pair_masks(labels)
        errors = (torch.exp(-_squared_distances(embeddings) / self.sigma) - same.float())[same | apart]
        norm = torch.linalg.vector_norm(errors)
        return norm / max(len(errors), 1) ** 0.5 if self.per_pair else norm


class AlignmentLoss(nn.Module):
    """Equations 9 to 13: one minus the mean cosine between two networks' maps of embedding and label.

    Both networks have weights: give them to the optimiser, and keep the module from block to block.
    """

    def __init__(self, width: int, hidden: int = 32) -> None:
        super().__init__()
        self.of_embedding = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, hidden))
        self.of_label = nn.Sequential(nn.Linear(1, hidden), nn.ReLU(), nn.Linear(hidden, hidden))

    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        in_event = labels >= 0
        targets = self.of_label(labels[in_event, None].to(embeddings.dtype))
        cosines = torch.cosine_similarity(self.of_embedding(embeddings[in_event]), targets)
        return (1 - cosines).sum() / max(len(cosines), 1)
