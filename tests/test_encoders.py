import pandas as pd
import pytest
import torch
from torch.nn.functional import leaky_relu

import hmg
from hmg.backend import dgl
from hmg.errors import InputError
from hmg.models.attention import CrossLayerAttention
from hmg.models.encoder import NeighbourEncoder
from hmg.models.paper_encoder import PaperEncoder, RelationGAT
from hmg.models.trainer import Trainer, TrainerConfig, embed, seeded

NEIGHBOURS = {0: [1, 2], 1: [0], 2: [0, 1, 3], 3: [2], 4: []}
GRAPH = dgl.graph(tuple(map(list, zip(*[(j, i) for i, js in NEIGHBOURS.items() for j in js]))), num_nodes=5)


def slow_gat_layer(layer, x):
    heads, width = layer.attn_l.shape[1:]
    z = (x @ layer.fc.weight.T).view(5, heads, width)
    output = layer.res_fc(x).view(5, heads, width).clone()
    if layer.bias is not None:
        output += layer.bias.view(heads, width)
    for i, others in NEIGHBOURS.items():
        for h in range(heads):
            logits = [layer.attn_l[0, h] @ z[j, h] + layer.attn_r[0, h] @ z[i, h] for j in [*others, i]]
            for j, weight in zip([*others, i], leaky_relu(torch.stack(logits), 0.2).softmax(0)):
                output[i, h] += weight * z[j, h]
    return output


def test_the_gat_is_equation_1_with_residuals():
    with seeded(0):
        gat, x = RelationGAT(6, width=8, heads=2), torch.randn(5, 6)

    hidden = slow_gat_layer(gat.first, x).relu().flatten(1)

    torch.testing.assert_close(gat(GRAPH, x), slow_gat_layer(gat.second, hidden).sum(1).relu())
    assert gat(dgl.graph(([], [])), x[:0]).shape == (0, 8)


@pytest.mark.parametrize("bounded", [False, True])
def test_cross_layer_attention_is_equations_2_to_6(bounded):
    with seeded(0):
        attention, (combined, *relations) = CrossLayerAttention(6, heads=2), torch.randn(4, 5, 6)

    rows = []
    for i in range(5):
        parts = [combined[i]]
        for x in relations:
            for head in (slice(0, 3), slice(3, 6)):
                query = (attention.query.weight @ combined[i])[head]
                keys = [(attention.key.weight @ x[j])[head] for j in (NEIGHBOURS[i] if bounded else range(5))]
                weights = [torch.exp(query @ key / 6**0.5) for key in keys]
                parts.append(sum((w / sum(weights) * key for w, key in zip(weights, keys)), torch.zeros(3)))
        rows.append(attention.output.weight @ torch.cat(parts) + attention.output.bias)

    torch.testing.assert_close(
        attention(combined, relations, [GRAPH] * 3 if bounded else None), torch.stack(rows)
    )


@pytest.mark.parametrize("make", [NeighbourEncoder, lambda: PaperEncoder(258)])
def test_posts_without_neighbours_stay_distinct(make):
    [block] = hmg.build_graphs(pd.DataFrame({"text": ["ferry strike", "new tram line", "comet tonight"]}))
    with seeded(0):
        embeddings = torch.from_numpy(embed(make(), block.graph))

    assert torch.pdist(embeddings).min() > 0.01


@pytest.fixture(scope="module")
def graph(days):
    return hmg.build_graphs(days[1])[0].graph


@pytest.mark.parametrize("make", [NeighbourEncoder, lambda: PaperEncoder(258)])
def test_training_reaches_every_weight_and_improves_validation(make, graph):
    with seeded(0):
        trainer = Trainer(make(), TrainerConfig(validate_by="loss", weight_decay=0, epochs=5))
    before = {name: weight.clone() for name, weight in trainer.encoder.named_parameters()}

    scores = trainer.fit([graph])

    assert max(scores) > scores[0]
    assert not [
        name for name, weight in trainer.encoder.named_parameters() if torch.equal(weight, before[name])
    ]


class Linear(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(258, 8)

    def forward(self, graph):
        assert "label" not in graph.ndata
        return self.layer(graph.ndata["feat"])


def test_any_module_trains_and_the_alignment_networks_carry_on(graph):
    trainer = Trainer(Linear(), TrainerConfig(epochs=2, batch_posts=50))
    trainer.fit([graph])
    alignment, first = trainer.alignment, trainer.alignment.of_label[0].weight.clone()

    trainer.fit([graph])

    assert trainer.alignment is alignment
    assert not torch.equal(alignment.of_label[0].weight, first)


def test_training_stops_early_and_keeps_the_best_epoch(graph):
    def run(epochs):
        with seeded(0):
            trainer = Trainer(
                Linear(), TrainerConfig(epochs=epochs, patience=2, learning_rate=3, validate_by="loss")
            )
        return trainer.fit([graph]), trainer.encoder.layer.weight

    scores, kept = run(200)

    assert len(scores) < 200
    assert max(scores) == scores[-3]
    assert torch.equal(kept, run(len(scores) - 2)[1])


def test_an_encoder_with_the_wrong_output_is_told_so(graph):
    class Pooled(Linear):
        def forward(self, graph):
            return super().forward(graph).mean(0)

    with pytest.raises(InputError, match="a row per post"):
        Trainer(Pooled()).fit([graph])


def test_the_default_encoder_gives_the_same_in_strips_of_columns_as_whole(days, monkeypatch):
    graph, encoder = hmg.build_graphs(days[0])[0].graph, NeighbourEncoder()
    whole = encoder(graph)

    monkeypatch.setattr("hmg.models.encoder.STRIP_VALUES", 1)

    torch.testing.assert_close(encoder(graph), whole)
    assert not torch.allclose(whole, graph.ndata["feat"][:, :-2], atol=0.01)
