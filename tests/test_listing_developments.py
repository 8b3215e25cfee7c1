"""Developments in the terminal, in exports and in Python."""

import json
import re

import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import story
from planting import CARD, GOAL, STRIKE, match, moment, planted

import hmg
from hmg.cli import main
from hmg.errors import InputError


@pytest.fixture(scope="module")
def table():
    return pd.concat([match(), match("2024-05-07")[:-20]], ignore_index=True)


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    with planted():
        return hmg.detect(table, tmp_path_factory.mktemp("run")).run


def command(*words, code=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stdout if code == 0 else result.output


def ids_in(text):
    return re.findall(r"^(?:<th>)?(e[\d.]+)", text, re.MULTILINE)


def test_an_event_lists_its_largest_developments_in_order_of_time_before_its_posts(run):
    text = command("events", run.path, "e1", "--limit", 3)

    assert ids_in(text) == ["e1", "e1.2", "e1.3", "e1.5"]
    assert text.index("2024-05-06 15:36") < text.index("and 3 lesser") < text.index("\n  ")
    assert ids_in(command("events", run.path, "e1", "--limit", 0))[1:] == [f"e1.{at}" for at in range(1, 7)]
    assert ids_in(command("events", run.path, "e1", "--since", "2024-05-07T15:30"))[1:] == ["e1.5", "e1.6"]
    assert "development" not in command("events", run.path, "e2")


def test_a_development_shows_and_exports_its_own_posts(run, table):
    expected = table[table.text.str.endswith(CARD) & (table.created_at < "2024-05-07")]

    text = command("events", run.path, "E1.3")
    exported = json.loads(command("events", run.path, "e1.3", "--format", "json"))

    assert ids_in(text) == ["e1.3"] and "part of   e1, " in text
    assert text.partition("in order of time:")[2].count("\n  ") == 20
    assert all(post in text for post in expected.text)
    assert [(post["id"], post["development"]) for post in exported] == [(id, "e1.3") for id in expected.id]
    assert hmg.event_posts(run, "e1").development.count() == table.text.str.contains("~").sum()


@pytest.mark.parametrize(
    ("name", "problem"),
    [("e1.99", "no development 'e1.99'"), ("e1.x", "no development"), ("e9.1", "no event 'e9'")],
)
def test_an_unknown_id_is_explained(name, problem, run):
    assert problem in command("events", run.path, name, code=1)


def test_a_period_counts_each_developments_own_posts(run, table):
    since = pd.Timestamp("2024-05-07T15:36:30Z")
    expected = table.text[table.created_at >= since].str.partition(" ~ ")[2].value_counts()

    found = hmg.list_developments(run, since=since)

    assert found.period_posts.tolist() == expected[[GOAL, CARD]].tolist()
    assert found.posts.tolist() == [30, 15]
    assert hmg.list_developments(run, "e2").empty and hmg.list_developments(run, since="2030-01-01").empty
    with pytest.raises(InputError, match="is a development"):
        hmg.list_developments(run, "e1.2")


@pytest.mark.parametrize(("strikers", "leads"), [(84, True), (85, False)])
def test_an_event_with_over_half_of_the_posts_leads_with_its_developments(strikers, leads, tmp_path):
    posts = pd.concat([match(), story(STRIKE, strikers, "2024-05-06T16:00")])
    posts.to_parquet(tmp_path / "posts.parquet")

    with planted():
        summary = command("detect", tmp_path / "posts.parquet", "-o", tmp_path / "run")
        result = hmg.detect(posts)

    assert sorted(result.events.posts) == [15 + strikers, 100]
    expected = ["e1.1", "e1.2", "e1.3"] * leads + result.events.event.tolist()
    for text in (summary, command("events", tmp_path / "run"), repr(result), result._repr_html_()):
        assert ids_in(text) == expected


def test_the_lead_follows_the_filters_and_stays_out_of_exports(run):
    assert ids_in(command("events", run.path, "--search", "ferry")) == ["e2"]
    assert ids_in(command("events", run.path, "--since", "2024-05-07")) == ["e1.4", "e1.5", "e1.6", "e1"]
    assert [row["event"] for row in json.loads(command("events", run.path, "--format", "json"))] == [
        "e1",
        "e2",
    ]


def test_a_developments_text_stays_text(tmp_path):
    odd = moment('<script>alarm "\x1b[2J \u202ebells', 9, "2024-05-06T15:20", name="odd")
    with planted():
        result = hmg.detect(pd.concat([match(), odd]), tmp_path)

    texts = [repr(result), *(command("events", tmp_path, *words) for words in ([], ["e1"], ["e1.2"]))]

    assert all("alarm" in text.lower() and not set(text) & {"\x1b", "\u202e"} for text in texts)
    assert "alarm" in result._repr_html_().lower() and "<script" not in result._repr_html_()
