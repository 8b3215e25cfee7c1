"""The first paper's Table 3: its losses against others, on graphs whose nodes have classes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize, scale
from torch import Tensor, nn

from benchmarks.corpora import Places
from benchmarks.scores import MEAN
from hmg.backend import DGLGraph, dgl
from hmg.models.losses import AffinityLoss, AlignmentLoss, TripletLoss
from hmg.models.paper_encoder import RelationGAT
from hmg.models.trainer import seeded
from hmg.pipeline.evaluation import agreement, true_k_clusters

GRAPHS = {
    "Cora": "cora",
    "Computers": "amazon_computers",
    "Photo": "amazon_photo",
    "Flickr graph": "flickr_attributed",
}
PAIR_LOSSES = ("TripletMargin", "Contrastive", "MultiSimilarity", "Circle", "SupCon", "NCA")
CLASS_LOSSES = ("ProxyAnchor", "CosFace", "SoftTriple")
OWN_LOSSES = ("the paper's triplet", "triplet, affinity and alignment")
FEATURES, WIDTH, STEPS, BATCH_NODES, RATE, TEST_SHARE = 128, 32, 80, 256, 0.01, 0.3


class _Sum(nn.ModuleList):
    def forward(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        return sum(loss(embeddings, labels) for loss in self)


def _loss(name: str, classes: int) -> nn.Module:
    from pytorch_metric_learning import losses

    if name in OWN_LOSSES:
        more = [AffinityLoss(), AlignmentLoss(WIDTH)] if name == OWN_LOSSES[1] else []
        return _Sum([TripletLoss(), *more])
    sizes = {"num_classes": classes, "embedding_size": WIDTH} if name in CLASS_LOSSES else {}
    return getattr(losses, f"{name}Loss")(**sizes)


def _read(file: Path) -> tuple[DGLGraph, Tensor, np.ndarray]:
    with np.load(file) as arrays:
        edges, attributes = (
            sparse.csr_array(
                tuple(arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr")),
                arrays[f"{name}_shape"],
            )
            for name in ("adj", "attr")
        )
        labels = np.unique(arrays["labels"], return_inverse=True)[1]
    features = scale(
        TruncatedSVD(FEATURES, random_state=0).fit_transform(normalize(attributes.astype(float)))
    )
    ends = tuple(torch.from_numpy(side).long() for side in (edges + edges.T).nonzero())
    return dgl.graph(ends, num_nodes=len(labels)), torch.from_numpy(features / FEATURES**0.5).float(), labels


def compare(places: Places, name: str, seed: int) -> Iterator[pd.DataFrame]:
    """Train the paper's GAT with each loss, and cluster the held-out nodes by k-means with the true k."""
    graph, features, labels = _read(places.data / "graphs" / f"{GRAPHS[name]}.npz")
    classes = int(labels.max()) + 1
    for loss_name in (*PAIR_LOSSES, *CLASS_LOSSES, *OWN_LOSSES):
        rng = np.random.default_rng(seed)
        test, train = np.split(rng.permutation(len(labels)), [int(TEST_SHARE * len(labels))])
        with seeded(seed):
            gat, loss = RelationGAT(FEATURES, WIDTH), _loss(loss_name, classes)
            optimizer = torch.optim.Adam([*gat.parameters(), *loss.parameters()], RATE, weight_decay=1e-4)
            for _ in range(STEPS):
                batch = rng.choice(train, BATCH_NODES, replace=False)
                optimizer.zero_grad()
                loss(gat(graph, features)[batch], torch.from_numpy(labels[batch])).backward()
                optimizer.step()
        embeddings = gat(graph, features)[test].detach().numpy()
        if loss_name not in OWN_LOSSES:  # The library's losses compare directions.
            embeddings = normalize(embeddings)
        row = agreement(labels[test], true_k_clusters(embeddings, labels[test], seed))
        yield pd.DataFrame([row | {"system": loss_name, "corpus": name, "seed": seed, "block": MEAN}])
