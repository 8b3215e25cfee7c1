import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import QUICK, story, themes

import hmg
from hmg.errors import InputError, StoreError
from hmg.store import writing


def predict(table, folder, preset, **options):
    folder.mkdir(exist_ok=True)
    options = {"initial_blocks": 2, "window": 1, "config": QUICK[preset]} | options
    hmg.train(table, folder / "model", preset=preset, predictions=folder / "p.parquet", **options)
    return pd.read_parquet(folder / "p.parquet")


@pytest.fixture(scope="module", params=QUICK)
def trained(request, days, tmp_path_factory):
    folder, table = tmp_path_factory.mktemp(request.param), pd.concat(days[:4], ignore_index=True)[::2]
    return request.param, table, folder, predict(table, folder, request.param)


def test_predictions_cover_the_later_blocks_and_find_their_events(trained):
    _, table, folder, found = trained

    assert list(found) == ["id", "block", "event", "score", "development"]
    assert set(found.id) == set(table.id[table.created_at >= "2024-05-08"])
    assert hmg.evaluate(folder / "p.parquet", table).mean.ari > 0.85


def test_predictions_do_not_change_with_row_order_or_the_blocks_own_labels(trained, tmp_path):
    preset, table, _, found = trained
    last = table.created_at >= "2024-05-09"
    changed = table.assign(event=table.event.mask(last, pd.Series(np.arange(len(table)) % 3).astype(str)))

    pd.testing.assert_frame_equal(predict(changed.sample(frac=1, random_state=0), tmp_path, preset), found)


def test_predictions_do_not_change_when_later_blocks_are_deleted(trained, tmp_path):
    preset, table, _, found = trained

    shorter = predict(table[table.created_at < "2024-05-09"], tmp_path, preset)

    pd.testing.assert_frame_equal(shorter, found[found.block < "2024-05-09"])


def test_running_again_gives_the_same_predictions_and_weights(trained):
    preset, table, folder, found = trained
    weights = (folder / "model" / "weights.safetensors").read_bytes()

    pd.testing.assert_frame_equal(predict(table, folder, preset), found)
    assert (folder / "model" / "weights.safetensors").read_bytes() == weights
    assert sorted(file.name for file in (folder / "model").iterdir()) == [
        "manifest.json",
        "weights.safetensors",
    ]


def test_a_saved_model_detects_and_its_training_blocks_stay_out_of_the_mean(trained, posts, tmp_path):
    renamed = posts[::2].assign(id="x" + posts.id)
    hmg.detect(renamed, tmp_path, model=trained[2] / "model")

    scores = hmg.evaluate(tmp_path, renamed)

    assert scores.blocks.trained_on.tolist() == [True, True, True, True, False]
    assert scores.mean.ari == scores.blocks.ari.iloc[-1]


def test_a_saved_model_trains_further_with_new_label_integers(trained, days, tmp_path):
    start = hmg.load_model(trained[2] / "model")

    further = hmg.train(days[4], tmp_path, model=trained[2] / "model")

    assert further.labels_seen == start.labels_seen + days[4].event[days[4].event != "-1"].nunique()
    before, after = start.detector.to_arrays(), further.detector.to_arrays()
    assert any(not np.array_equal(before[name], after[name]) for name in before)


def test_only_every_wth_block_is_learned(posts, days, tmp_path):
    model = hmg.train(
        posts[::3], tmp_path, preset="similarity", initial_blocks=1, window=2, config=QUICK["similarity"]
    )

    assert [model.was_trained_on(day) for day in days] == [True, False, True, False, True]


@pytest.mark.parametrize("preset", QUICK)
def test_partly_labelled_one_label_and_edgeless_blocks_are_no_obstacle(preset, days, tmp_path):
    partly = days[0].assign(event=days[0].event.where(np.arange(len(days[0])) % 2 == 0))
    one_label = story("Marrowby flood river banks burst levee", 10, "2024-05-07T10:00")
    edgeless = story("", 3, "2024-05-08T10:00", name="lone").assign(event=["a", "b", "-1"])
    single = story("", 1, "2024-05-09T10:00", name="single")
    table = pd.concat([partly, one_label, edgeless, single, days[4].assign(event=None)])

    found = predict(table, tmp_path, preset, initial_blocks=1)

    assert len(found) == len(table) - len(partly)
    assert hmg.evaluate(found, days[4]).mean.ari > 0.8


def test_the_shipped_model_adapts_to_a_broader_idea_of_an_event(tmp_path):
    hmg.train(pd.concat([themes(10), themes(11)]), tmp_path, model="default")

    shipped, adapted = (hmg.detect(themes(20), model=model).events for model in (None, tmp_path))
    assert len(shipped) > len(adapted) == 4


def test_a_researchers_encoder_is_trained_saved_and_restored(posts, tmp_path):
    class Mine(torch.nn.Linear):
        def forward(self, graph):
            return super().forward(graph.ndata["feat"])

    encoder, fresh = Mine(302, 16), Mine(302, 16)
    first = encoder.weight.clone()
    options = {"config": QUICK["paper"], "embeddings": tmp_path / "e.parquet"}
    hmg.train(posts[::3], tmp_path / "m", preset="paper", encoder=encoder, **options)
    hmg.load_model(tmp_path / "m", encoder=fresh)

    assert not torch.equal(encoder.weight, first)
    assert torch.equal(fresh.weight, encoder.weight)
    assert hmg.evaluate(tmp_path / "e.parquet", posts).oracle
    with pytest.raises(StoreError, match="encoder 'Mine'"):
        hmg.load_model(tmp_path / "m")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"event": None}, {}, "at least two events"),
        ({"event": "same"}, {}, "at least two events"),
        ({}, {"initial_blocks": 0}, "--initial-blocks 1 or more"),
        ({}, {"initial_blocks": 9, "predictions": "p.parquet"}, "none to predict"),
        ({}, {"window": 0}, "at least 1"),
        ({}, {"model": "default", "preset": "paper"}, "keeps its preset"),
        ({}, {"preset": "similarity", "embeddings": "e.parquet"}, "no embeddings"),
        ({}, {"config": {"depth": 3}}, "no setting 'depth'"),
    ],
)
def test_hopeless_training_is_refused_and_leaves_nothing(
    change, options, message, posts, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)

    with pytest.raises(InputError, match=message):
        hmg.train(posts[::10].assign(**change), "model", **options)
    assert not list(tmp_path.iterdir())


def test_a_block_too_large_for_the_paper_preset_is_refused_before_any_work(posts, tmp_path):
    huge = pd.DataFrame(
        {"text": "hello", "id": range(20_001), "created_at": pd.Timestamp("2024-06-01", tz="UTC")}
    )

    with pytest.raises(InputError, match="limited to 20,000"):
        hmg.train(pd.concat([posts, huge]), tmp_path, preset="paper")
    assert not list(tmp_path.iterdir())


def test_neither_another_model_nor_another_file_is_overwritten(posts, own_model, tmp_path):
    posts.to_parquet(tmp_path / "posts.parquet")

    with pytest.raises(StoreError, match="holds another model"):
        hmg.train(posts, own_model)
    with pytest.raises(StoreError, match="holds something else"):
        hmg.train(posts, tmp_path / "m", predictions=tmp_path / "posts.parquet")


def flip_a_weight(path):
    data = bytearray((path / "weights.safetensors").read_bytes())
    data[-5] ^= 1
    (path / "weights.safetensors").write_bytes(data)


def edit(**changes):
    return lambda path: (path / "manifest.json").write_text(
        json.dumps(json.loads((path / "manifest.json").read_text()) | changes)
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (flip_a_weight, "checksum"),
        (lambda path: (path / "weights.safetensors").write_bytes(b"\x80\x04pickle"), "damaged"),
        (lambda path: (path / "weights.safetensors").unlink(), "damaged"),
        (lambda path: (path / "manifest.json").write_text("{"), "damaged"),
        (edit(model={}), "damaged"),
        (edit(format=99), "Upgrade hmg"),
        (edit(hmg="run"), "not a model"),
    ],
)
def test_a_damaged_model_is_named(damage, message, own_model, tmp_path):
    damage(shutil.copytree(own_model, tmp_path / "copy"))

    with pytest.raises(StoreError, match=message):
        hmg.load_model(tmp_path / "copy")


def test_a_paper_model_without_a_learned_cut_keeps_its_encoder_and_finds_events(days, tmp_path):
    model = hmg.train(days[0], tmp_path / "new", preset="paper", config=QUICK["paper"])
    arrays = {
        name: array for name, array in model.detector.to_arrays().items() if not name.startswith("cut.")
    }
    model.detector.to_arrays = lambda: arrays | {"cut_scores": np.ones(40)}  # As format 1 has it.
    with writing(tmp_path / "old", "model") as writer:
        writer.commit({"model": model.put(writer)})

    found = hmg.detect(days[1], model=tmp_path / "old")

    assert hmg.evaluate(found.assignments, days[1]).mean.ari > 0.85
    assert hmg.train(days[1], tmp_path / "further", model=tmp_path / "old").detector.cut.fitted
