"""Train any module that maps a graph to embeddings, with the three losses and early stopping."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from hmg.arrays.matrices import ranks_within
from hmg.backend import DGLGraph
from hmg.errors import InputError
from hmg.labels import CHATTER
from hmg.models.dense_linkage import best_nmi
from hmg.models.losses import AffinityLoss, AlignmentLoss, TripletLoss
from hmg.models.state import Arrays, prefixed, set_weights, under, weights_of


@dataclass(frozen=True, kw_only=True)
class TrainerConfig:
    """The defaults are the first paper's."""

    epochs: int = 15
    patience: int = 5  # Epochs without a better validation score before training stops.
    batch_posts: int = 1000
    whole_graph: bool = False  # Whether the encoder sees all posts, or only a batch and the edges within it.
    max_batches: int | None = None  # Per graph and epoch.
    validation_share: float = 0.2
    validate_by: str = "nmi"  # Or "loss".
    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    margin: float = 3.0
    sigma: float = 1.0
    affinity_per_pair: bool = False
    triplet_weight: float = 1.0
    affinity_weight: float = 1.0
    alignment_weight: float = 1.0
    neighbours: int = 0  # That each drawn post brings into its batch, as hard positives and negatives.
    balance: float = 0.0  # From 0, which draws posts evenly, to 1, which draws events evenly.

    def __post_init__(self) -> None:
        if min(self.epochs, self.patience, self.batch_posts - 1, self.max_batches or 1) < 1:
            raise InputError("epochs, patience and max_batches must be at least 1, and batch_posts 2.")
        if not 0 <= self.validation_share < 1:
            raise InputError(f"validation_share={self.validation_share} must be at least 0 and below 1.")
        if self.validate_by not in ("nmi", "loss"):
            raise InputError(f"validate_by={self.validate_by!r} must be 'nmi' or 'loss'.")


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for weights and dropout, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def embed(encoder: nn.Module, graph: DGLGraph) -> np.ndarray:
    """The encoder's (posts, width) output, from a graph that holds no labels."""
    with torch.no_grad():
        return _forward(encoder.eval(), graph).numpy()


def _forward(encoder: nn.Module, graph: DGLGraph) -> Tensor:
    unlabelled = graph.local_var()
    unlabelled.ndata.pop("label", None)
    embeddings = encoder(unlabelled)
    if not isinstance(embeddings, Tensor) or embeddings.ndim != 2 or len(embeddings) != graph.num_nodes():
        raise InputError(
            f"An encoder must return a tensor of shape ({graph.num_nodes()}, width): a row per post."
        )
    return embeddings


def draw_order(labels: np.ndarray, balance: float, rng: np.random.Generator) -> np.ndarray:
    """A random order of the posts in which, with `balance`, those of small events tend to come first."""
    _, inverse, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.argsort(rng.exponential(size=len(labels)) * sizes[inverse] ** balance)


def with_neighbours(
    posts: np.ndarray, sources: np.ndarray, targets: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """`posts`, and the sources of `count` random edges into each."""
    edges = np.flatnonzero(np.isin(targets, posts))
    return np.union1d(posts, sources[edges[ranks_within(targets[edges], rng.random(len(edges))) < count]])


class Trainer:
    """Trains `encoder` in place. Keep one trainer for a stream: it holds the alignment networks."""

    def __init__(self, encoder: nn.Module, config: TrainerConfig | None = None) -> None:
        self.encoder, self.config = encoder, config or TrainerConfig()
        self.triplet = TripletLoss(self.config.margin)
        self.affinity = AffinityLoss(self.config.sigma, per_pair=self.config.affinity_per_pair)
        self.alignment: AlignmentLoss | None = None  # Made once the width of the embeddings is known.

    def fit(self, graphs: Sequence[DGLGraph], *, seed: int = 0, rate_factor: float = 1.0) -> list[float]:
        """Train on the posts with a known `label`, and keep the weights of the best epoch.

        Returns the validation score of each epoch; higher is better. Graphs without two different labels
        are passed over.
        """
        config, rng = self.config, np.random.default_rng(seed)
        splits = [split for graph in graphs if (split := self._split(graph, rng))]
        if not splits:
            return []
        with seeded(seed):
            if self.alignment is None:
                self.alignment = AlignmentLoss(embed(self.encoder, splits[0][0]).shape[1])
            modules = nn.ModuleList([self.encoder, self.alignment])
            optimizer = torch.optim.Adam(
                modules.parameters(), config.learning_rate * rate_factor, weight_decay=config.weight_decay
            )
            scores: list[float] = []
            while len(scores) < config.epochs:
                for graph, batch in self._batches(splits, rng):
                    optimizer.zero_grad()
                    embeddings = self._embeddings(self.encoder.train(), graph, batch)
                    self._loss(embeddings, graph.ndata["label"][batch]).backward()
                    optimizer.step()
                scores.append(float(np.mean([self._validate(graph, held) for graph, _, held in splits])))
                best = len(scores) - 1 - int(np.argmax(scores[::-1]))
                if best == len(scores) - 1:
                    kept = copy.deepcopy(modules.state_dict())
                elif len(scores) - 1 - best >= config.patience:
                    break
            modules.load_state_dict(kept)
        return scores

    def to_arrays(self) -> Arrays:
        alignment = weights_of(self.alignment) if self.alignment else {}
        return prefixed("encoder", weights_of(self.encoder)) | prefixed("alignment", alignment)

    def restore(self, arrays: Arrays) -> None:
        set_weights(self.encoder, under(arrays, "encoder"))
        if alignment := under(arrays, "alignment"):
            with seeded(0):
                self.alignment = AlignmentLoss(alignment["of_embedding.0.weight"].shape[1])
            set_weights(self.alignment, alignment)

    def _split(
        self, graph: DGLGraph, rng: np.random.Generator
    ) -> tuple[DGLGraph, np.ndarray, np.ndarray] | None:
        labels = graph.ndata["label"].numpy()
        known = rng.permutation(np.flatnonzero(labels >= CHATTER))
        if len(np.unique(labels[known])) < 2:
            return None
        held = min(int(len(known) * self.config.validation_share), self.config.batch_posts)
        # With too few posts to hold any out, the training posts stand in.
        return graph, known[held:], known[: held if held > 1 else self.config.batch_posts]

    def _batches(
        self, splits: Sequence[tuple[DGLGraph, np.ndarray, np.ndarray]], rng: np.random.Generator
    ) -> list[tuple[DGLGraph, np.ndarray]]:
        batches, size = [], max(self.config.batch_posts // (1 + self.config.neighbours), 1)
        for graph, posts, _ in splits:
            posts = posts[draw_order(graph.ndata["label"].numpy()[posts], self.config.balance, rng)]
            for part in np.array_split(posts, -(-len(posts) // size))[: self.config.max_batches]:
                if self.config.neighbours:
                    sources, targets = (each.numpy() for each in graph.edges(etype="word"))
                    part = np.intersect1d(
                        with_neighbours(part, sources, targets, self.config.neighbours, rng), posts
                    )
                batches.append((graph, part))
        return [batches[at] for at in rng.permutation(len(batches))]

    def _embeddings(self, encoder: nn.Module, graph: DGLGraph, posts: np.ndarray) -> Tensor:
        if self.config.whole_graph:
            return _forward(encoder, graph)[posts]
        return _forward(encoder, graph.subgraph(torch.from_numpy(posts)))

    def _loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        assert self.alignment is not None
        return (
            self.config.triplet_weight * self.triplet(embeddings, labels)
            + self.config.affinity_weight * self.affinity(embeddings, labels)
            + self.config.alignment_weight * self.alignment(embeddings, labels)
        )

    @torch.no_grad()
    def _validate(self, graph: DGLGraph, posts: np.ndarray) -> float:
        embeddings, labels = self._embeddings(self.encoder.eval(), graph, posts), graph.ndata["label"][posts]
        if self.config.validate_by == "nmi":
            return best_nmi(embeddings.numpy(), labels.numpy())
        with seeded(0):
            return -float(self._loss(embeddings, labels))
