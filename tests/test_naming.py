"""Names and keywords of planted groups."""

import numpy as np
import pandas as pd
import pytest

from hmg.blocks import Block
from hmg.pipeline.events.ranking import ranked
from hmg.pipeline.events.sightings import sightings_of
from hmg.pipeline.events.tables import events_of
from hmg.posts import clean_posts
from hmg.text.extraction import extract

FERRY = "Ferry workers strike at Quillford harbour"
REMARKS = [
    f"{before} Ada Brennick {after}"
    for before, after in [
        ("honestly", "looks tired"),
        ("tonight", "dodged every question"),
        ("so", "wants cheaper trains"),
        ("poor", "lost the microphone"),
        ("maybe", "deserves applause"),
        ("apparently", "owns nine goats"),
        ("senator", "forgot the budget"),
        ("finally", "mentions schools"),
    ]
]
STORM = [
    "Roofs torn off as Hurricane Odile lands",
    "Flights grounded before Hurricane Odile arrives",
    "Shelters fill while Hurricane Odile nears",
    "Farmers fear Hurricane Odile",
    "Satellites track Hurricane Odile northwards",
    "Insurers count losses from Odile",
]


def chatter(count):
    letters = np.random.default_rng(0).choice(list("bcdfgklmnprtvz"), (count, 5, 6))
    return [" ".join("".join(word) for word in post) for post in letters]


def sighted(texts, others=None, key=0, **columns):
    """The sighting of one event with these `texts`, among `others` that are in none."""
    others = chatter(40) if others is None else others
    posts = extract(clean_posts(pd.DataFrame({"text": [*texts, *others], "lang": "en", **columns})))
    events = np.array([1] * len(texts) + [-1] * len(others))
    return sightings_of(Block(key, posts), events, np.full(len(posts), 0.9), {})


def name_of(*sightings):
    return events_of(pd.concat(sightings, ignore_index=True))["name"][0]


def test_a_sentence_that_most_posts_back_is_quoted():
    texts = [FERRY, f"{FERRY} again", "Strike by ferry workers, Quillford harbour shut", "ferry strike!"]

    assert name_of(sighted(texts)) == FERRY


def test_remarks_about_one_person_are_named_after_the_person():
    assert name_of(sighted(REMARKS)) == "Ada Brennick"


def test_a_reposted_insult_does_not_name_the_other_remarks():
    insults = [f"RT @fan{at}: Ada Brennick is a brainless lying clown" for at in range(8)]

    assert name_of(sighted(REMARKS + insults)) == "Ada Brennick"


def test_a_quote_that_half_the_posts_repeat_does_not_name_the_other_half():
    repeated = [f"Ada Brennick promises free harbour ferries. {word}" for word in chatter(8)]

    assert name_of(sighted(REMARKS + repeated)).startswith("Ada Brennick")
    assert "promises free harbour ferries" not in name_of(sighted(REMARKS + repeated))


def test_one_days_quote_does_not_name_the_other_days():
    day = sighted([f"Ada Brennick opens Tarn bridge. {word}" for word in chatter(4)])
    later = [sighted(REMARKS, key=key) for key in (1, 2, 3)]

    assert name_of(day) == "Ada Brennick opens Tarn bridge"
    assert name_of(day, *later) == "Ada Brennick"


@pytest.mark.parametrize(
    "form",
    [
        "**{}**",
        "⚡️ __{}__ 🔴 [Subscribe](https://example.org/join)",
        "BREAKING: {} https://example.org/a #ferry #news",
        "Watch live: {} - Evening Gazette",
    ],
)
def test_markup_and_bylines_are_left_out(form):
    assert name_of(sighted([form.format(FERRY)] * 4)) == FERRY


def test_a_sentence_that_is_too_long_is_not_cut():
    news = (
        "Rescuers pulled eleven miners out of the flooded Marrowby Colliery after an overnight search of the "
        "deepest tunnels"
    )

    name = name_of(sighted([news] * 4))

    assert len(name) <= 80
    assert all(f" {phrase.lower()} " in f" {news.lower()} " for phrase in name.split(", "))
    assert not {"the", "of", "an", "after"} & {phrase.split()[-1] for phrase in name.split(", ")}


def test_a_channels_footer_is_in_no_name_or_term():
    footer = ". Follow Daily Lantern for more stories"
    texts, others = [text + footer for text in STORM], [text + footer for text in chatter(20)] + chatter(300)
    authors = ["lantern"] * 26 + [f"user{at}" for at in range(300)]

    seen = sighted(texts, others, author=authors)

    assert name_of(seen) == "Hurricane Odile"
    assert "lantern" not in " ".join(seen.keywords[0] + seen.entities[0]).lower()


def test_keywords_and_entities_are_phrases_with_no_word_twice():
    seen = sighted(STORM).iloc[0]

    assert seen.keywords == seen.entities == ["Hurricane Odile"]
    assert seen.keywords_shares == pytest.approx([5 / 6], abs=0.1)


def test_a_sighting_of_format_1_keeps_its_name_until_a_larger_one_comes():
    old = (
        sighted(REMARKS)
        .drop(columns=["stems", "phrases", "voices", "onset", "first_post"])
        .assign(name="As stored")
    )

    assert name_of(old) == "As stored"
    assert name_of(old, sighted(REMARKS[:3], key=1)) == "As stored"
    assert name_of(old, sighted(REMARKS * 5, key=1)) == "Ada Brennick"


def test_a_block_without_events_has_no_names():
    assert events_of(sighted([])).empty


def test_who_comes_before_what():
    remarks = [f"{text} ferries" if at % 2 else f"ferries, {text}" for at, text in enumerate(REMARKS)]

    assert name_of(sighted(remarks)) == "Ada Brennick: ferries"


def test_one_days_full_name_does_not_name_a_theme():
    days = [sighted([f"{word} hospital" for word in chatter(30)[key::5]], key=key) for key in range(4)]
    named = sighted([f"{word} at Marrowby University Hospital today" for word in chatter(2)], key=9)

    assert name_of(named, *days) == "Hospital"


def test_a_story_outranks_a_larger_theme():
    theme = sighted([f"{word} hospital" for word in chatter(60)], chatter(200)[60:])
    story = sighted([f"{FERRY}. {word}" for word in chatter(12)]).assign(number=2)

    assert ranked(events_of(pd.concat([theme, story], ignore_index=True))).posts.tolist() == [12, 60]


@pytest.mark.parametrize(
    ("lang", "texts", "words"),
    [
        (
            "ja",
            [
                "フェリーのストライキで港が混乱",
                "明日もフェリーはストライキらしい",
                "ストライキのせいでフェリーに乗れない",
            ],
            {"フェリー", "ストライキ"},
        ),
        ("zh", ["听说港口工人在罢工", "罢工以后港口很安静", "港口因为罢工关闭"], {"港口", "罢工"}),
        ("th", ["คนงานประท้วงที่สนามบิน", "สนามบินปิดเพราะประท้วง", "ประท้วงใหญ่ใกล้สนามบิน"], {"ประท้วง", "สนามบิน"}),
        ("vi", ["bão lớn ở cảng", "cảng đóng vì bão", "tàu rời cảng tránh bão"], {"bão", "cảng"}),
    ],
)
def test_names_and_keywords_are_whole_words_in_any_script(lang, texts, words):
    seen = sighted(texts, lang=lang)

    assert all(word in name_of(seen).lower() for word in words)
    assert {each.lower() for each in seen.keywords[0]} == words
