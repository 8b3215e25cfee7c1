"""A run of format 1 gains developments. test_crashes.py kills the migration halfway."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import assert_same_run
from planting import GOAL, STRIKE, by_ending, match, moment, planted

import hmg
from hmg.cli import main
from hmg.errors import HmgError

RELEASED = Path(__file__).parent / "format_1" / "run"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "run")


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def format_of(folder):
    return json.loads((folder / "manifest.json").read_text())["format"]


def test_reading_shows_no_developments_and_changes_no_file(old, tmp_path):
    run, stored = hmg.Run(old), pd.read_parquet(old / "assignments.parquet")

    pd.testing.assert_frame_equal(run.assignments(), stored.assign(development=pd.Series(dtype="str")))
    assert run.developments().empty and list(run.developments()) == ["development", *run.events()]
    assert hmg.event_posts(run, "e1").development.isna().tolist() == [True] * 24
    for words in ([], ["e1"], ["--since", "1d"]):
        assert "e1 " in CliRunner().invoke(main, ["events", str(old), *words], catch_exceptions=False).stdout
    hmg.report(run, tmp_path / "page.html")
    assert hmg.EventDetector.load(old).developments_.empty
    assert hmg.detect(pd.read_parquet(old / "posts.parquet").drop(columns="block"), old).added == 0
    with pytest.raises(HmgError, match="cannot change"):
        hmg.detect(match("2024-05-08"), old, block="6h")
    assert contents(old) == contents(RELEASED)


@pytest.mark.parametrize("date", ["2024-05-06", "2024-05-07", "2024-05-08"], ids=["late", "newest", "later"])
def test_after_an_append_pandas_opens_every_table_whole(date, old):
    stored = pd.read_parquet(old / "assignments.parquet").set_index("id")
    posts = moment(GOAL, 6, f"{date}T12:00", event=STRIKE)

    with planted():
        run = hmg.detect(posts, old).run

    after = pd.read_parquet(old / "assignments.parquet").set_index("id")
    # Only the newest block is clustered again, which may change its scores.
    columns = ["block", "event"] if date == "2024-05-07" else list(stored)
    pd.testing.assert_frame_equal(after.loc[stored.index, columns], stored[columns])
    assert after.development.dropna().to_dict() == dict.fromkeys(posts.id, "e2.1")
    assert by_ending(run, posts) == {GOAL: {"e2.1"}}
    assert pd.read_parquet(old / "developments.parquet").posts.tolist() == [6]
    assert format_of(old) == 2


def test_the_estimator_copies_an_old_run_as_it_is_and_migrates_it_when_it_grows(old, tmp_path):
    detector = hmg.EventDetector.load(old)
    detector.save(tmp_path / "copy")
    assert format_of(tmp_path / "copy") == 1

    with planted():
        detector.partial_fit(match("2024-05-08")).save(old)
        hmg.detect(match("2024-05-08"), tmp_path / "copy")

    assert len(hmg.Run(old).developments()) == 3
    assert_same_run(old, tmp_path / "copy")
