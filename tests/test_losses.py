import math
from itertools import permutations

import pytest
import torch

from hmg.models.losses import AffinityLoss, AlignmentLoss, TripletLoss

LABELS = torch.tensor([0, 0, 0, 1, 1, 7, -1, -1, -2, -2])


@pytest.fixture
def embeddings():
    return torch.randn(len(LABELS), 4, generator=torch.Generator().manual_seed(0)).mul(0.6).requires_grad_()


def distance(x, i, j):
    return sum((a - b) ** 2 for a, b in zip(x[i].tolist(), x[j].tolist()))


def test_affinity_is_equation_8_without_the_diagonal_or_unknown_pairs(embeddings):
    total = 0
    for i, j in permutations(range(8), 2):
        if not LABELS[i] == LABELS[j] == -1:
            total += (math.exp(-distance(embeddings, i, j) / 2) - (LABELS[i] == LABELS[j]).item()) ** 2

    assert AffinityLoss(sigma=2)(embeddings, LABELS).item() == pytest.approx(math.sqrt(total), rel=1e-5)


def test_alignment_is_equation_13(embeddings):
    loss = AlignmentLoss(4, hidden=5)

    def network(layers, x):
        return layers[2].weight @ (layers[0].weight @ x + layers[0].bias).relu() + layers[2].bias

    cosines = []
    for i in range(6):
        a, b = network(loss.of_embedding, embeddings[i]), network(loss.of_label, LABELS[i, None].float())
        cosines.append((a @ b / a.norm() / b.norm()).item())

    assert loss(embeddings, LABELS).item() == pytest.approx(1 - sum(cosines) / 6, rel=1e-5)


def test_triplets_average_to_the_mean_hinge_of_each_pairs_violating_negatives(embeddings):
    means = []
    for anchor, positive in permutations(range(6), 2):
        if LABELS[anchor] == LABELS[positive]:
            others = [n for n in range(8) if LABELS[n] != LABELS[anchor]]
            hinges = [
                distance(embeddings, anchor, positive) - distance(embeddings, anchor, n) + 1 for n in others
            ]
            if violating := [hinge for hinge in hinges if hinge > 0]:
                means.append(sum(violating) / len(violating))
    generator = torch.Generator().manual_seed(0)

    draws = [TripletLoss(margin=1)(embeddings, LABELS, generator).item() for _ in range(1500)]

    assert sum(draws) / len(draws) == pytest.approx(sum(means) / len(means), rel=0.02)


@pytest.mark.parametrize("labels", [[-2] * 10, [-1] * 10, []])
@pytest.mark.parametrize(
    "loss", [TripletLoss(), AffinityLoss(), AffinityLoss(per_pair=True), AlignmentLoss(4)]
)
def test_with_nothing_to_learn_a_loss_is_zero_and_so_is_its_gradient(loss, labels, embeddings):
    value = loss(embeddings[: len(labels)], torch.tensor(labels, dtype=torch.long))
    value.backward()

    assert value.item() == 0
    assert not embeddings.grad.any()


def test_one_label_gives_no_triplet(embeddings):
    assert TripletLoss()(embeddings, torch.zeros(10, dtype=torch.long)).item() == 0
