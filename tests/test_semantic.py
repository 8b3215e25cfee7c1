import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import events_by_id, story

import hmg
from hmg.cli import main
from hmg.pipeline.streaming import step

WORDS = {
    ("flood", "en"): "flood river burst banks homes evacuated rescue boats",
    ("flood", "ru"): "наводнение река вышла берегов дома эвакуация спасатели лодки",
    ("strike", "en"): "ferry strike crews wages harbour pickets timetable union",
    ("strike", "ru"): "паром забастовка экипажи зарплата гавань пикеты расписание профсоюз",
}


@pytest.fixture
def encoded(monkeypatch):
    """An encoder that knows the words above: an axis for each story, and one for each language."""
    texts, axes = [], ["flood", "strike", "en", "ru"]

    def meanings(posts, name):
        texts.extend(posts)
        kinds = [max(WORDS, key=lambda kind: len({*WORDS[kind].split()} & {*text.split()})) for text in posts]
        return np.array(
            [[(1 if at < 2 else 0.4) * (axis in kind) for at, axis in enumerate(axes)] for kind in kinds], "f"
        )

    monkeypatch.setattr(step, "meanings", meanings)
    monkeypatch.setattr("hmg.text.pretrained.meanings", meanings)
    return texts


def told(days):
    return pd.concat(
        story(words, 40, f"2024-05-{days[lang]:02}T10:00", name=name + lang).assign(event=name, lang=lang)
        for (name, lang), words in WORDS.items()
    )


@pytest.mark.parametrize("russian_day", [6, 7])
def test_a_story_is_joined_across_languages_within_a_day_and_between_days(russian_day, encoded):
    posts = told({"en": 6, "ru": russian_day})

    found = events_by_id(hmg.detect(posts, semantic=True))

    assert found[posts.id].groupby(posts.event.array).nunique(dropna=False).tolist() == [1, 1]
    assert found.nunique() == 2
    assert len(encoded) <= 1 + 4 * 3


def test_without_the_option_nothing_is_encoded(encoded):
    assert len(hmg.detect(told({"en": 6, "ru": 6})).events) == 4
    assert not encoded


def test_a_run_keeps_the_choice_until_redo_changes_it(encoded, tmp_path, caplog):
    caplog.set_level("INFO", "hmg")
    hmg.detect(told({"en": 6, "ru": 6}), tmp_path)
    assert "several languages (en, ru)" in caplog.text

    found = [len(hmg.list_events(hmg.redo(tmp_path, semantic=each).run)) for each in (True, None)]
    hmg.forget(tmp_path, ids="flooden-0")
    CliRunner().invoke(main, ["redo", str(tmp_path), "--no-semantic"], catch_exceptions=False)

    assert [*found, len(hmg.list_events(tmp_path))] == [2, 2, 4]
