"""Folders of each format, written from invented posts. Never rewrite those of a released one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import assert_sound, story
from safetensors.numpy import load_file

import hmg
from hmg.pipeline.storage import model_migration

FLOOD = "Marrowby flood river banks burst levee sandbags evacuation"
STRIKE = "Skerrow ferry strike crews wages harbour pickets timetable"


every_format = pytest.mark.parametrize("released", [1, 2], indirect=True)


@pytest.fixture
def released(request, tmp_path):
    return (Path(__file__).parent / f"format_{getattr(request, 'param', 1)}").copy(tmp_path / "copy")


def day(date):
    """The run and the corpus hold the 6th and the 7th. The model learned a part of the demo corpus."""
    return pd.concat(
        story(words, count, f"2024-05-{date:02}T{hour}", hours=12, name=f"{event}{date}", seed=date).assign(
            event=event
        )
        for event, words, count, hour in [("flood", FLOOD, 12, "08:00"), ("strike", STRIKE, 8, "09:00")]
    )


@every_format
def test_a_released_run_opens_whole_and_its_events_go_on(released):
    run = hmg.Run(released / "run")

    assert sorted(run.assignments().id) == sorted(pd.concat([day(6), day(7)]).id)
    assert run.events().set_index("event").posts.to_dict() == {"e1": 24, "e2": 16}
    assert "Marrowby" in hmg.report(released / "run").read_text()
    assert hmg.detect(day(8), released / "run").assignments.event.tolist() == ["e1"] * 12 + ["e2"] * 8


@every_format
def test_a_released_corpus_gives_its_graphs(released):
    graphs = hmg.build_graphs(released / "corpus")

    assert [sorted(block.ids) for block in graphs] == [sorted(day(date).id) for date in (6, 7)]
    for block in graphs:
        sources, targets = block.graph.edges(etype="word")
        labels = block.graph.ndata["label"]
        assert len(sources) and (labels[sources] == labels[targets]).all()


@every_format
def test_a_released_model_detects_and_trains_further(released):
    found = hmg.detect(day(9), model=released / "model").assignments
    further = hmg.train(day(9), released / "more", model=released / "model")

    assert hmg.evaluate(found, day(9)).mean.ari == 1
    assert further.labels_seen == hmg.load_model(released / "model").labels_seen + 2


def test_a_released_model_keeps_its_word_weights_filter_and_links(released):
    stored = load_file(released / "model" / "weights.safetensors")
    own, shipped = (hmg.load_model(each).detector.to_arrays() for each in (released / "model", "default"))

    for name, array in own.items():
        is_kept = name.startswith(("word_weights", "linker"))
        if not name.startswith("filter"):
            np.testing.assert_array_equal(array, stored[f"detector.{name}"] if is_kept else shipped[name])
    features, answers = own["filter.examples.features"], own["filter.examples.matches"]
    np.testing.assert_array_equal(features[:, :4], stored["detector.filter.examples.features"][:, :4])
    learned = hmg.load_model(released / "model").detector.stages.filter.fitted(features)
    assert ((learned > 0.5) == answers).mean() > 0.9


@pytest.mark.parametrize("was_shipped", [False, True])
def test_a_released_run_stores_the_model_of_its_new_blocks_and_keeps_its_old_ones(
    was_shipped, released, monkeypatch
):
    run = released / "run"
    (old,) = json.loads((run / "manifest.json").read_text())["models"]
    stored = pd.read_parquet(run / "assignments.parquet")
    if was_shipped:
        monkeypatch.setattr(model_migration, "FIRST_SHIPPED", old["checksum"])

    for date in (8, 9):
        hmg.detect(day(date), run)

    manifest = json.loads((run / "manifest.json").read_text())
    expected = hmg.load_model("default" if was_shipped else released / "model").describe()
    assert [each["checksum"] for each in manifest["models"]] == [old["checksum"], expected["checksum"]]
    assert (expected == hmg.load_model().describe()) == was_shipped
    assert [entry["model"] for entry in manifest["blocks"]] == [0, 0, 1, 1]
    pd.testing.assert_frame_equal(hmg.Run(run).assignments()[: len(stored)][list(stored)], stored)


@pytest.mark.parametrize("released", [2], indirect=True)
def test_a_released_run_keeps_its_developments_edits_and_forgotten_posts(released, days):
    path = released / "edited"
    stored = hmg.Run(path).assignments()
    assert hmg.Run(path).events().set_index("event").name["e1"] == "The strike"
    assert stored.development.nunique() == hmg.Run(path).developments().posts.gt(0).sum() > 0

    assert "demo-0000" not in hmg.detect(days[0], path).run.assignments().id.tolist()
    hmg.edit(path, "undo")

    assert hmg.Run(path).events().set_index("event").name["e1"] != "The strike"
    assert_sound(path)
