"""The result of `hmg.detect`, and the estimator."""

import gc

import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import assert_same_run, story
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import hmg
from hmg.cli import main
from hmg.errors import HmgError

FLOOD = "Marrowby flood river banks burst levee"
MATCH = "Quillford Tarnside goal keeper penalty striker"


@pytest.fixture(scope="module")
def small(days):
    return [day.iloc[::2] for day in days[:3]]


def test_assignments_line_up_with_a_messy_frame_which_is_not_changed():
    table = pd.concat(
        [story(FLOOD, 20, "2024-05-07T10:00", name="a"), story(MATCH, 12, "2024-05-06", name="b")]
    )
    table = table.assign(id=table.id.mask(table.index % 3 == 0))
    lone = pd.DataFrame({"text": ["my soggy kettle"], "event": ["-1"]}, index=[5])
    table = pd.concat([table, table[:4], lone]).sample(frac=1, random_state=0).rename_axis("row")
    before = table.copy(deep=True)

    found = hmg.detect(table).assignments

    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_index_equal(found.index, table.index)
    assert found.id[table.id.notna().to_numpy()].tolist() == table.id.dropna().tolist()
    assert pd.factorize(found.event)[0].tolist() == pd.factorize(table.event.replace("-1", None))[0].tolist()
    assert hmg.evaluate(found, table.assign(id=found.id.array)).mean.ari == 1


def test_an_append_answers_for_its_own_rows_even_if_ids_repeat_in_other_blocks(tmp_path):
    first, second = story(FLOOD, 12, "2024-05-06T10:00"), story(MATCH, 12, "2024-05-07T10:00")
    events = [
        hmg.detect(table, tmp_path).assignments.event for table in (first, second, first[::-2], first[:0])
    ]

    assert [each.tolist() for each in events] == [["e1"] * 12, ["e2"] * 12, ["e1"] * 6, []]
    assert len(hmg.Run(tmp_path).assignments()) == 24


def test_a_result_shows_its_events_as_text_in_a_notebook():
    table = story(FLOOD, 12, "2024-05-06T10:00")
    result = hmg.detect(table.assign(text=table.text + ' "><script>\x1b[2J'))

    assert result.events.name[0] in repr(result) and result.events.name[0] in result._repr_html_()
    assert "<script" not in result._repr_html_() and "\x1b" not in repr(result)
    assert "No events" in hmg.detect(table[:1])._repr_html_()


def test_the_estimator_and_the_commands_agree_across_save_and_load(small, tmp_path):
    pd.concat(small).to_parquet(tmp_path / "posts.parquet")
    CliRunner().invoke(main, f"detect {tmp_path}/posts.parquet -o {tmp_path}/command --block 12h")
    hmg.EventDetector(block="12h").fit(small[0]).partial_fit(small[1]).save(tmp_path / "saved")

    loaded = hmg.EventDetector.load(tmp_path / "saved").partial_fit(small[2])
    assert len(hmg.Run(tmp_path / "saved").assignments()) == len(small[0]) + len(small[1])
    loaded.save(tmp_path / "saved")

    assert_same_run(tmp_path / "saved", tmp_path / "command")
    command = hmg.Run(tmp_path / "command")
    pd.testing.assert_frame_equal(loaded.events_, command.events())
    expected = small[2].id.map(command.assignments().set_index("id").event)
    assert [f"e{label}" for label in loaded.labels_] == expected.fillna("e-1").tolist()
    assert loaded.get_params()["block"] == "12h"


def test_fit_starts_afresh_and_leaves_nothing_behind():
    detector = hmg.EventDetector(granularity=0.4)
    with pytest.raises(NotFittedError):
        _ = detector.events_
    folder = detector.fit(story(MATCH, 12, "2024-05-06")).run_.path

    labels = detector.fit_predict(["my soggy kettle", *story(FLOOD, 12, "2024-05-06").text])

    assert labels.tolist() == [-1] + [1] * 12
    assert not hasattr(clone(detector), "labels_") and clone(detector).granularity == 0.4
    gc.collect()
    assert not folder.exists()
    with pytest.raises(HmgError, match="must be a DataFrame"):
        detector.fit("posts.csv")


def test_saving_never_loses_posts_unasked(small, tmp_path):
    detector = hmg.EventDetector().fit(small[0])
    detector.save(tmp_path)
    hmg.detect(small[1], tmp_path)

    with pytest.raises(HmgError, match="has changed since"):
        detector.save(tmp_path)
    detector.save(tmp_path, overwrite=True)

    assert len(pd.read_parquet(tmp_path / "assignments.parquet")) == len(small[0])
