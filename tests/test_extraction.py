import sys

import numpy as np
import pandas as pd
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from hmg.errors import InputError
from hmg.posts import clean_posts
from hmg.text.extraction import TERM_COLUMNS, ExtractionConfig, extract
from hmg.text.languages import stop_words


def extracted(texts, config=None, **columns):
    return extract(clean_posts(pd.DataFrame({"text": texts, **columns})), ExtractionConfig(**config or {}))


def test_a_tweet_is_cut_into_its_parts():
    text = (
        "RT @Echo: The ferry to Vellmouth is stopped &amp; @Harbour_Desk waits #FerryStrike https://t.co/x1"
    )
    post = extracted([text, "nobody sails from Vellmouth"]).iloc[0]

    assert post.words == ["ferry", "vellmouth", "stopped", "waits", "ferry", "strike"]
    assert post.entities == ["vellmouth"]
    assert post.hashtags == ["ferrystrike"]
    assert post.mentions == ["harbour_desk"]


def test_a_name_is_known_from_the_rest_of_the_block():
    posts = extracted(["Storm hits Zennick", "big storm near Zennick", "zennick flooded", "STORM WARNING"])

    assert posts.entities.tolist() == [["zennick"], ["zennick"], ["zennick"], []]


def test_each_post_gets_the_stop_words_of_its_own_language():
    posts = extracted(
        [
            "The harbour car park is closed because of the strike",
            "L'accès au port est fermé car les marins sont en grève",
            "Die Fähre ist wegen des Streiks nicht gefahren",
        ]
    )

    assert posts.words.tolist() == [
        ["harbour", "car", "park", "closed", "strike"],
        ["acces", "port", "ferme", "marins", "greve"],
        ["fahre", "streiks", "gefahren"],
    ]


def test_a_given_language_beats_detection_and_the_option_beats_both():
    text = ["the die is cast and the game is over"]

    assert "die" in extracted(text).words[0]
    assert "die" not in extracted(text, lang=["de"]).words[0]
    assert "die" in extracted(text, {"lang": "en"}, lang=["de"]).words[0]


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("東京で地震がありました", "大きな地震です", "地震"),
        ("北京发生地震 NASA", "地震很强", "地震"),
        ("เกิดแผ่นดินไหวที่เชียงใหม่", "แผ่นดินไหวรุนแรง", "ไหว"),
        ("서울에서 지진 발생", "강한 지진 소식", "지진"),
        ("दिल्ली में भूकंप आया", "तेज़ भूकंप", "भूकंप"),
        ("زلزال قوي في المدينة", "وقع زلزال اليوم", "زلزال"),
        ("Сильный пожар на складе", "ПОЖАР в порту", "пожар"),
    ],
)
def test_other_scripts_share_their_words(first, second, shared):
    words = extracted([first, second]).words

    assert shared in set(words[0]) & set(words[1])


@pytest.mark.parametrize(
    ("text", "lang", "words"),
    [
        ("フェリーのストライキで混雑", "ja", ["フェリー", "ストライキ", "混雑"]),
        ("北京市发布暴雨红色预警", "zh", ["北京市", "发布", "暴雨", "红色", "预警"]),
        ("ភ្នំពេញទឹកជំនន់", "km", ["ភ្នំពេញ", "ទឹកជំនន់"]),
        ("lũ lú lụ", "vi", ["lũ", "lú", "lụ"]),
        ("زِلْزَال زلزال زلـزال", "ar", ["زلزال"] * 3),
        ("IŞIK ışık Işık", "tr", ["isik"] * 3),
        ("the ferry is on strike", "eng", ["ferry", "strike"]),
        ("ang mga tao sa lindol", "fil", ["tao", "lindol"]),
    ],
)
def test_words_are_those_that_a_reader_sees(text, lang, words):
    assert list(extracted([text], lang=[lang]).words[0]) == words


@pytest.mark.parametrize("tag", ["น้ำท่วม", "น้ำมันแพง", "นั่งรถไฟ", "ភ្នំពេញ", "ရန်ကုန်"])
def test_a_hashtag_keeps_its_marks(tag):
    assert list(extracted([f"#{tag}"]).hashtags[0]) == [tag]


def test_tags_are_hashtags_and_words():
    post = extracted([""], tags=[["Street Music", "#Bern"]]).iloc[0]

    assert (post.hashtags, post.words) == (["streetmusic", "bern"], ["street", "music", "bern"])


def test_an_email_address_is_no_mention_but_a_federated_handle_is():
    post = extracted(["write to desk@example.org or @ana@social.example and @bo.bsky.social."]).iloc[0]

    assert post.mentions == ["ana@social.example", "bo.bsky.social"]


@given(st.lists(st.text(max_size=40), min_size=1, max_size=5))
def test_any_text_gives_terms_without_spaces(texts):
    posts = extracted(texts, id=range(len(texts)))

    for column in TERM_COLUMNS:
        assert all(term and " " not in term for terms in posts[column] for term in terms)
    assert all(set(post.entities) <= set(post.words) for post in posts.itertuples())


def test_a_trained_pipeline_gives_entities_and_vectors(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": "new quillby"}])
    nlp.vocab.set_vector("flood", np.array([1, 0], np.float32))
    nlp.vocab.set_vector("rain", np.array([0, 3], np.float32))
    nlp.to_disk(tmp_path)

    post = extracted(["rain and flood in new quillby"], {"spacy_model": str(tmp_path)}).iloc[0]

    assert (post.entities, post.vector) == (["new quillby"], [0.5, 1.5])


def test_missing_models_say_how_to_get_them(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)

    with pytest.raises(InputError, match="python -m spacy download xx_none"):
        extracted(["hello"], {"spacy_model": "xx_none"})
    with pytest.raises(InputError, match=r"pip install .*encoders"):
        extracted(["hello"], {"text_encoder": "any"})
    with pytest.raises(InputError, match="no language 'english'"):
        ExtractionConfig(lang="english")


@pytest.mark.parametrize("lang", ["en", "de", "es", "ar", "zh", "ru"])
def test_stop_words_are_those_that_spacy_loads(lang):
    loaded = spacy.util.get_lang_class(lang).Defaults.stop_words

    assert stop_words(lang) == {word.replace("’", "'") for word in loaded}


def test_a_link_without_a_scheme_gives_no_words():
    assert list(extracted(["ferry strike vellpost.example/politics/harbo..."]).words[0]) == [
        "ferry",
        "strike",
    ]


def test_a_contraction_leaves_no_fragments():
    assert list(extracted(["the ferry is gonna sail"]).words[0]) == ["ferry", "going", "sail"]


def test_french_elisions_are_stop_words():
    words = extracted(["Qu'il grève jusqu'à l’aube, qu'elle soit à Saint-Malo"], {"lang": "fr"}).words[0]

    assert list(words) == ["greve", "aube", "saint", "malo"]
