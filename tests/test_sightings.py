"""What a row of events.parquet says, against plain loops over its posts."""

import re

import numpy as np
import pandas as pd
import pytest
from conftest import story

import hmg
from hmg.blocks import Block
from hmg.pipeline.events.sightings import sightings_of
from hmg.pipeline.events.tables import events_of
from hmg.posts import clean_posts
from hmg.text.extraction import extract


def sighted(table, events=None, key=0):
    posts = extract(clean_posts(pd.DataFrame(table)))
    events = np.ones(len(posts), int) if events is None else np.array(events)
    return sightings_of(Block(key, posts), events, np.full(len(posts), 0.9), {})


def described(table, events=None):
    return events_of(sighted(table, events)).iloc[0]


def test_figures_agree_with_the_posts_across_blocks(posts, detected):
    joined = detected.assignments[["id", "event"]].merge(posts.drop(columns="event"))

    for event in detected.events.itertuples():
        own = joined[joined.event == event.event]
        hours = own.created_at.dt.floor("h").value_counts()
        assert (event.posts, event.authors) == (len(own), len(set(own.author)))
        assert (event.start, event.end) == (own.created_at.min(), own.created_at.max())
        assert event.start <= event.peak <= event.end
        assert hours[event.peak.floor("h")] == hours.max()
        written = " ".join(own.text).replace("#", "").lower()
        assert all(phrase.lower() in written for phrase in re.split("[,:] ", event.name))
        assert event.headline in set(own.text)
        assert all(word.lower() in written for word in event.keywords + event.hashtags)


def test_names_and_terms_say_what_happened(detected):
    mayor = next(event for event in detected.events.itertuples() if "Thrandle" in " ".join(event.entities))

    assert "mayor" in mayor.name.lower()
    assert "Thrandle" in mayor.name
    assert set(mayor.hashtags) == {"Thrandle", "OstravenCouncil"}


def test_a_name_keeps_the_spelling_and_drops_the_clutter():
    news = "L'éclipse de Lune à Évrecourt attire 900 curieux"
    texts = [
        f"RT @ana: URGENT : {news} https://example.org/a #lune #ciel via @gazette",
        f"{news} - Gazette Régionale https://example.org/b",
        "je suis trop contente, l'éclipse de Lune à Évrecourt !!!",
        "900 curieux à Évrecourt",
    ]

    event = described({"text": texts, "lang": "fr"})

    assert event["name"] == news
    assert all(word in " ".join(event.keywords) for word in ("éclipse", "Évrecourt"))


@pytest.mark.parametrize(
    "text",
    [
        "港口渡轮工人今天开始罢工，" * 20,
        "x" * 5000,
        "flood " * 2000,
        "🔥🔥",
        "https://example.org/a",
        "| . |",
    ],
)
def test_any_text_gets_a_short_name(text):
    assert 0 < len(described({"text": [text] * 3})["name"]) <= 80


def test_a_script_without_spaces_is_named_by_a_clause():
    texts = ["今天天气不错。港口渡轮工人开始罢工！", "听说港口渡轮工人在罢工", "渡轮罢工了", "我的猫睡着了"]

    assert described({"text": texts}, [1, 1, 1, -1])["name"] in ("港口渡轮工人开始罢工", texts[1])


def test_photos_are_named_by_their_tags_and_placed_where_most_were_taken():
    event = described(
        {
            "text": ["IMG_01", "", "", "", ""],
            "tags": [["Quillford", "Lanterns"]] * 5,
            "lat": [-17.01, -17.02, -17.03, 48.0, None],
            "lon": [179.96, 179.97, 179.98, 2.0, None],
        }
    )

    assert set(event["name"].split(", ")) == {"Quillford", "Lanterns"}
    assert (event.place, event.lat, event.lon, event.authors) == ("-17.02, 179.97", -17.02, 179.97, 0)
    assert described({"text": ["a flood"] * 4, "place": ["Tarn", None, "Marrow", "Marrow"]}).place == "Marrow"


def test_a_relations_weight_is_the_mean_cosine_of_its_pairs():
    texts = ["flood river", "flood levee boats", "river boats flood", "kettle river", "sofa"]
    bags = [set(text.split()) for text in texts]
    rarity = {word: np.log(2 * len(bags) / sum(word in bag for bag in bags)) for word in set().union(*bags)}

    def dot(one, other):
        return sum(rarity[word] ** 2 for word in one & other)

    cosines = [dot(a, b) / (dot(a, a) * dot(b, b)) ** 0.5 for a in bags[:3] for b in bags[:3] if a is not b]
    seen = sighted({"text": texts, "author": list("aabcd")}, [4, 4, 4, -1, -1]).iloc[0]

    assert seen.word_weight == pytest.approx(np.mean(cosines), abs=1e-4)
    assert (seen.user_weight, seen.entity_weight) == (pytest.approx(1 / 3, abs=1e-4), 0)
    assert dict(zip(seen.keywords, seen.keywords_shares)) == pytest.approx(
        {"flood": 1, "river": 2 / 3, "boats": 2 / 3}
    )


def test_authors_are_estimated_closely_when_a_block_has_too_many_to_keep(monkeypatch):
    monkeypatch.setattr("hmg.pipeline.events.sightings.AUTHOR_HASHES", 1000)
    one, other = (
        sighted({"text": "flood", "author": [f"u{at}" for at in range(first, first + 4000)]}, key=first)
        for first in (0, 2000)
    )

    assert len(one.author_hashes[0]) == 1000
    assert events_of(one).authors[0] == 4000
    assert events_of(pd.concat([one, other])).authors[0] == pytest.approx(6000, rel=0.08)


def test_pandas_opens_parts_with_and_without_places_and_can_save_the_events(tmp_path):
    flood = story("Marrowby flood river banks burst levee", 20, "2024-05-06T10:00")
    hmg.detect(pd.DataFrame({"text": ["hello"], "created_at": ["2024-05-05"]}), tmp_path / "run")
    assert pd.read_parquet(tmp_path / "run" / "events.parquet").empty

    hmg.detect(flood.assign(place="Marrowby"), tmp_path / "run").events.to_parquet(tmp_path / "copy.parquet")

    for path in (tmp_path / "run" / "events.parquet", tmp_path / "copy.parquet"):
        assert pd.read_parquet(path).place.tolist() == ["Marrowby"]
