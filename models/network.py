"""An ensemble of small networks that scores rows of features from 0 to 1, and is stored as plain arrays."""

from dataclasses import asdict, dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, silu

from hmg.errors import InputError
from hmg.models.state import Arrays
from hmg.models.svm import Examples

BATCH_ROWS = 256
MAX_EPOCHS, MIN_STEPS = 30, 150
RATE, DECAY = 0.01, 0.05
ENOUGH_ROWS = 10_000  # Fewer examples get more noise, or they would be learned by heart.
LIMIT = 4.0  # Features are held within this many deviations of their training mean.
_CHUNK_ROWS = 8192


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    members: int = 6
    hidden: int = 48
    steps: int = 3000  # At most. Few examples take fewer.
    noise: float = 0.2  # Added to the standardised features in training, so that no fine detail is learned.

    def __post_init__(self) -> None:
        if min(self.members, self.hidden, self.steps) < 1 or self.noise < 0:
            raise InputError("members, hidden and steps must be at least 1, and noise cannot be negative.")


@dataclass(frozen=True)
class Network:
    """A missing (NaN) feature counts as typical, and raises a flag that is a feature too.

    Each layer is (members, inputs + 1, outputs), with the bias last.
    """

    centre: np.ndarray
    scale: np.ndarray  # Zero for a feature or flag that did not vary in training.
    first: np.ndarray
    second: np.ndarray
    last: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """The probability that each row is a match."""
        layers = [torch.tensor(layer) for layer in (self.first, self.second, self.last)]
        parts = np.array_split(features, len(features) // _CHUNK_ROWS + 1)
        logits = [_forward(_inputs(part, self.centre, self.scale), layers).mean(dim=0) for part in parts]
        return expit(torch.cat(logits).numpy().astype(np.float64))

    def to_arrays(self) -> Arrays:
        return asdict(self)


def _inputs(features: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> Tensor:
    rows = (np.hstack([features, np.isnan(features)], dtype=np.float32) - centre) * scale
    return torch.from_numpy(np.nan_to_num(rows).clip(-LIMIT, LIMIT))


def _forward(rows: Tensor, layers: list[Tensor]) -> Tensor:
    """From (rows, inputs) or (members, rows, inputs) to logits of shape (members, rows)."""
    for depth, layer in enumerate(layers):
        rows = (silu(rows) if depth else rows) @ layer[:, :-1] + layer[:, -1:]
    return rows[..., 0]


def fit_network(examples: Examples, config: NetworkConfig, seed: int = 0) -> Network | None:
    """`matches` may be shares between 0 and 1. Returns None if the examples do not hold both kinds."""
    if (examples.matches > 0.5).all() or not (examples.matches > 0.5).any():
        return None
    raw, count = np.ma.masked_invalid(examples.features), examples.features.shape[1]
    missing, deviation = np.isnan(examples.features), raw.std(axis=0).filled(0)
    centre = np.append(raw.mean(axis=0).filled(0), np.zeros(count)).astype(np.float32)
    scale = np.where(deviation > 1e-4, 1 / deviation.clip(min=1e-4), 0)
    scale = np.append(scale, missing.any(axis=0) & ~missing.all(axis=0)).astype(np.float32)
    rows, truth = _inputs(examples.features, centre, scale), torch.tensor(examples.matches).float()

    generator = torch.Generator().manual_seed(seed)
    widths = [2 * count, config.hidden, (config.hidden + 1) // 2, 1]
    layers = [
        (
            torch.randn(config.members, inputs + 1, outputs, generator=generator) / (3 * inputs) ** 0.5
        ).requires_grad_()
        for inputs, outputs in pairwise(widths)
    ]
    optimizer = torch.optim.AdamW(layers, RATE, weight_decay=DECAY)
    steps = min(config.steps, MIN_STEPS + MAX_EPOCHS * len(rows) // BATCH_ROWS)
    noise = config.noise * float(np.clip(ENOUGH_ROWS / len(rows), 1, 50) ** 0.5)
    chances = examples.weights.astype(np.float64)
    batches = np.random.default_rng(seed).choice(
        len(rows), (steps, config.members, BATCH_ROWS), p=chances / chances.sum()
    )
    for step, batch in enumerate(torch.from_numpy(batches)):
        optimizer.param_groups[0]["lr"] = RATE * (1 - step / steps)
        noisy = rows[batch] + noise * torch.randn(BATCH_ROWS, 2 * count, generator=generator)
        optimizer.zero_grad()
        binary_cross_entropy_with_logits(_forward(noisy, layers), truth[batch]).backward()
        optimizer.step()
    return Network(centre, scale, *(layer.detach().numpy() for layer in layers))
