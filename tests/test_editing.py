import shutil

import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import assert_same_run, assert_sound, events_in
from planting import CARD, GOAL, STRIKE, by_ending, match, moment, planted

import hmg
from hmg.cli import main
from hmg.errors import InputError


def stories(run):
    """For each story of `news`, the events that its posts are in."""
    found = events_in(run)
    return found.groupby(found.index.str.replace(r"\d.*", "", regex=True)).agg(set).to_dict()


@pytest.fixture(scope="module")
def ids(stored_news):
    (fire,), (flood,), (vote,) = stories(stored_news).values()
    return flood, fire, vote


def go_on(run, news):
    """A late post, one more in the newest block, a new block, and then everything again."""
    more = pd.concat([day.iloc[[0, 12, 22]] for day in news[:2]])
    yield hmg.detect(pd.concat([more.assign(id=more.id + "b", author=more.author + "b"), news[2]]), run)
    yield hmg.redo(run, granularity=0.9)


def test_a_merge_a_dismissal_and_a_name_show_at_once_and_last(news, news_run, ids):
    flood, fire, vote = ids
    hmg.report(news_run)

    assert hmg.edit(news_run, "merge", fire, flood) == [fire, flood]
    hmg.edit(news_run, "dismiss", vote)
    said = CliRunner().invoke(main, ["edit", str(news_run), "rename", flood, " A bad\nday "]).stdout

    assert said == f"{fire}: 44 post(s), A bad day\n"
    page = (news_run / "report.html").read_text()
    assert "A bad day" in page and "Pellam" not in page
    assert hmg.Run(news_run).events().set_index("event").merged_into.dropna().to_dict() == {flood: fire}
    for result in go_on(news_run, news):
        assert stories(news_run) == {"flood": {fire}, "fire": {fire}, "vote": {""}}
        for since in (None, "1d"):
            assert hmg.list_events(result.run, since=since)["name"].tolist() == ["A bad day"]
        assert_sound(news_run)

    for _ in range(3):
        hmg.edit(news_run, "undo")
    assert stories(news_run) == {"flood": {flood}, "fire": {fire}, "vote": {vote}}
    assert "A bad day" not in hmg.Run(news_run).events()["name"].tolist()
    assert_sound(news_run)


def test_a_split_parts_two_stories_also_in_later_posts(news, news_run, ids):
    flood, fire, _ = ids
    hmg.edit(news_run, "merge", flood, fire)

    assert hmg.edit(news_run, "split", flood) == [flood, "e4"]

    for _ in go_on(news_run, news):
        assert [stories(news_run)[name] for name in ("flood", "fire")] == [{flood}, {"e4"}]
        assert_sound(news_run)
    assert "Oxhollow" in " ".join(hmg.Run(news_run).events().set_index("event").keywords["e4"])


def test_undo_restores_the_tables(news_run, stored_news, ids):
    for action in (("merge", *ids), ("dismiss", ids[1]), ("rename", ids[2], "x")):
        hmg.edit(news_run, *action)
        hmg.edit(news_run, "undo")

        assert_same_run(news_run, stored_news)


def test_developments_follow_a_merge_under_ids_that_last(tmp_path):
    posts, more = match(), moment(GOAL, 5, "2024-05-06T15:37", name="more")
    with planted():
        hmg.detect(posts, tmp_path)
        hmg.edit(tmp_path, "merge", "e2", "e1")
        hmg.edit(tmp_path, "rename", "e2.2", "The goal")
        run = hmg.detect(
            pd.concat([more, moment("talks fail", 6, "2024-05-06T16:30", event=STRIKE)]), tmp_path
        ).run

    found = by_ending(run, pd.concat([posts, more]))
    assert (found[GOAL], found[CARD]) == ({"e2.2"}, {"e2.3"})
    table = run.developments().set_index("development")
    assert (table["name"]["e2.2"], table.merged_into["e1.2"], table.posts["e2.4"]) == ("The goal", "e2.2", 6)
    assert_sound(tmp_path)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (["undo"], "no edit to undo"),
        (["merge", "e1"], "Write it like"),
        (["merge", "e1", "E1"], "at least two different"),
        (["dismiss", "e99"], "There is no event"),
        (["rename", "e1", " "], "A name has 1 to"),
        (["join", "e1", "e2"], "There is no edit"),
    ],
)
def test_a_wrong_edit_is_refused_and_changes_nothing(action, message, news_run, stored_news):
    with pytest.raises(InputError, match=message):
        hmg.edit(news_run, *action)

    assert (news_run / "manifest.json").read_bytes() == (stored_news / "manifest.json").read_bytes()


def test_a_model_learns_from_the_edits(news, news_run, ids, tmp_path):
    with pytest.raises(InputError, match="no edits to learn from"):
        hmg.train(news_run, tmp_path / "model")
    hmg.edit(news_run, "dismiss", ids[2])

    hmg.train(news_run, tmp_path / "model")

    scores = [
        hmg.detect(news[2], model=model).assignments.score.fillna(0).iloc[-1]
        for model in (None, tmp_path / "model")
    ]
    assert scores[1] < scores[0]


def groups_of(assignments, level):
    return {frozenset(ids) for _, ids in assignments.groupby(level).id}


def test_redo_groups_like_a_new_run_and_carries_the_ids_over(days, tmp_path):
    posts = pd.concat(days[:2])
    before = hmg.detect(posts, tmp_path / "run").run.assignments()
    fresh = hmg.detect(posts, tmp_path / "fresh", granularity=0.95).run.assignments()
    unchanged = shutil.copytree(tmp_path / "run", tmp_path / "unchanged")
    hmg.redo(unchanged)
    assert_same_run(unchanged, tmp_path / "run")

    after = hmg.redo(tmp_path / "run", granularity=0.95).assignments

    for level in ("event", "development"):
        assert groups_of(after, level) == groups_of(fresh, level)
    assert groups_of(after, "event") != groups_of(before, "event")
    for event, own in after.event.groupby(before.event):
        assert own.isna().all() or event in own.mode().tolist()
    assert_sound(tmp_path / "run")
    later = [hmg.detect(days[2], tmp_path / name).run.assignments() for name in ("run", "fresh")]
    assert groups_of(later[0], "event") == groups_of(later[1], "event")
