import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import assert_sound, events_in, files_with, story

import hmg
from hmg.cli import main
from hmg.errors import InputError
from hmg.pipeline.streaming import scrubbing

SECRET = "Zyxquar clinic patient list leaked online records stolen"


@pytest.fixture(scope="module")
def leaky(news, tmp_path_factory):
    """One story, a word in another, and a lone post are all by accounts named leak."""
    first = news[0].copy()
    first.loc[:7, "text"] += " Vexmorrow"
    first.loc[:7, "author"] = [f"leak-{at}" for at in range(10, 18)]
    lone = story("Quolbeth hides treasure beneath mill wheel tonight", 1, "2024-05-06T09:00", name="leak1")
    secret = story(SECRET, 8, "2024-05-06T14:00", name="leak")
    posts = pd.concat(
        [first, lone.assign(text="Quolbeth hides treasure"), secret, news[1]], ignore_index=True
    )
    run = hmg.detect(posts, tmp_path_factory.mktemp("leaky")).run.path
    hmg.report(run)
    return posts, run


@pytest.mark.parametrize("recounted", [0, 1000], ids=["large block", "small block"])
def test_forgotten_posts_leave_no_word_in_any_file_and_the_others_keep_their_events(
    recounted, leaky, tmp_path, monkeypatch
):
    monkeypatch.setattr(scrubbing, "RECOUNTED_POSTS", recounted)
    (posts, stored), run = leaky, tmp_path / "run"
    gone, before = posts[posts.author.str.startswith("leak")], events_in(shutil.copytree(stored, run))
    assert files_with(run, "Zyxquar") >= {
        "posts.parquet",
        "events.parquet",
        "sightings.parquet",
        "memory",
        "report.html",
    }

    assert hmg.forget(run, ids=gone.id[:9], authors="@" + gone.author[9:].str.upper()) == 17

    for word in ("Zyxquar", "Vexmorrow", "Quolbeth", "leak-3", "leak-12", "leak1-0"):
        assert files_with(run, word) == set()
    pd.testing.assert_series_equal(events_in(run), before.drop(gone.id))
    assert "Marrowby" in (run / "report.html").read_text()
    assert_sound(run)


def test_forgotten_posts_do_not_come_back_and_the_story_goes_on(news, news_run):
    hmg.forget(news_run, ids=["flood6-0", "flood7-1", "not yet"], authors="fire7-2")
    before = events_in(news_run)
    changed = pd.concat(news[:2]).set_index("id", drop=False).loc[["flood6-0", "flood7-1", "fire7-2"]]
    changed.loc["flood6-0", "created_at"] += pd.Timedelta(days=1)
    changed.loc["flood7-1", "text"] = "Edited since"
    changed.loc["fire7-2", ["id", "text"]] = "another", "By the same account"
    unseen = news[0][-1:].assign(id="not yet", text="It had not come")

    for again in (pd.concat(news[:2]), pd.concat([changed.reset_index(drop=True), unseen])):
        assert hmg.detect(again, news_run).added == 0
    hmg.detect(news[2], news_run)

    after = events_in(news_run)
    pd.testing.assert_series_equal(after.drop(news[2].id), before)
    assert after["flood8-0"] == before["flood7-0"] != ""


def test_posts_without_ids_stay_forgotten_whatever_columns_they_come_with(news, tmp_path):
    plain = news[0][["text", "created_at"]]
    ids = hmg.detect(plain, tmp_path).assignments.id

    hmg.forget(tmp_path, ids=ids[:2])

    assert [hmg.detect(each, tmp_path).added for each in (plain, news[0].drop(columns="id"))] == [0, 0]
    assert len(events_in(tmp_path)) == 28


def test_before_empties_old_blocks_and_a_mistyped_year_does_not_bar_the_future(news, news_run):
    said = CliRunner().invoke(main, ["forget", str(news_run), "--before", "2024-05-07"]).stdout
    assert said.startswith("Removed 30 post(s)") and set(events_in(news_run).index) == set(news[1].id)
    assert hmg.detect(news[0].assign(id=news[0].id + "x"), news_run).added == 0
    assert_sound(news_run)

    assert [hmg.forget(news_run, before="2042-01-01") for _ in range(2)] == [30, 0]
    assert files_with(news_run, "Marrowby") == set() and hmg.list_events(news_run).empty
    assert hmg.report(news_run).exists()
    assert hmg.detect(pd.concat(news), news_run).added == 30
    assert_sound(news_run)


def test_a_run_of_format_1_can_forget(tmp_path):
    run = shutil.copytree(Path(__file__).parent / "format_1" / "run", tmp_path / "run")
    (run / "rejected-0123abcd.csv").write_text("file,line,reason,record\na.csv,2,bad,Marrowby\n")
    gone = hmg.event_posts(run, "e1").id

    assert hmg.forget(run, ids=gone) == 24

    assert files_with(run, "Marrowby") == set() and set(events_in(run)) == {"e2"}
    assert_sound(run)


def test_forgetting_needs_a_run_and_something_to_forget(news_run, tmp_path):
    with pytest.raises(InputError, match="--id, --author or --before"):
        hmg.forget(news_run)
    with pytest.raises(InputError, match="Cannot read --before"):
        hmg.forget(news_run, before="soon")
    with pytest.raises(hmg.HmgError, match="There is no run"):
        hmg.forget(tmp_path / "typo", ids="1")
    assert not (tmp_path / "typo").exists()


def test_forget_and_edit_load_no_model_library(news_run):
    code = (
        "import sys, hmg; run = sys.argv[1]; hmg.forget(run, ids='flood6-0');"
        "hmg.edit(run, 'merge', 'e1', 'e2');"
        "print({'torch', 'dgl', 'spacy', 'sklearn'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", code, news_run], text=True).strip() == "set()"
