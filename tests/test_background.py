"""What many unrelated posts share must not join them, and stories of any size must come out whole."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import events_by_id

import hmg
from hmg.models.detectors.default.block_terms import block_terms
from hmg.terms import hash_strings

START = pd.Timestamp("2024-05-06", tz="UTC")
LATIN, KANJI = "bcdfghklmnprstvz", [chr(code) for code in range(0x4E00, 0x5A00)]


def invent(rng, count, letters=LATIN):
    return ["".join(rng.choice(list(letters), 7 if letters is LATIN else 2)) for _ in range(count)]


def stories(rng, sizes, write, day=0):
    """`write(words)` makes a post from the ten words of its story. All stories go on all day."""
    rows = [(write(words), words[0]) for size in sizes for words in [invent(rng, 10)] for _ in range(size)]
    posts = pd.DataFrame(rows, columns=["text", "event"])
    times = START + pd.to_timedelta(day * 86_400 + rng.integers(86_400, size=len(posts)), "s")
    return posts.assign(id=[f"{day}-{at}" for at in posts.index], created_at=times)


def short(rng, words):
    return " ".join([*rng.permutation(words[1:])[:6], words[0].title(), *invent(rng, 2)])


def assert_found(posts, part=None):
    part = posts if part is None else part
    found = events_by_id(hmg.detect(posts))[part.id].to_numpy()

    assert pd.notna(found).all()
    assert len(set(found)) == len(set(zip(found, part.event))) == part.event.nunique()


@pytest.mark.parametrize(
    "sizes", [[3] * 60, [3000, 2000], [1000, 100, 10, 3]], ids=["three", "thousands", "mixed"]
)
def test_the_same_settings_serve_stories_of_any_size(sizes):
    rng = np.random.default_rng(0)

    assert_found(stories(rng, sizes, lambda words: short(rng, words)))


def test_a_channels_footer_does_not_join_its_posts():
    rng = np.random.default_rng(1)
    footers = {f"channel{at}": " ".join(invent(rng, 12)) for at in range(4)}
    posts = stories(rng, [12] * 6, lambda words: short(rng, words))
    posts["author"] = np.resize(list(footers), len(posts))

    assert_found(posts.assign(text=posts.text + "\n\n" + posts.author.map(footers)))


def test_markdown_changes_nothing():
    rng = np.random.default_rng(2)
    posts = stories(rng, [8] * 5, lambda words: short(rng, words))
    marked = posts.text.str.replace(
        r"^(\w+) (\w+)", r"**\1** [\2](tg://join?invite=shared_by_all)", regex=True
    )

    pd.testing.assert_frame_equal(
        hmg.detect(posts.assign(text=marked)).assignments, hmg.detect(posts).assignments
    )


@pytest.mark.parametrize("length", [500, 5000])
def test_long_documents_keep_their_stories_apart(length):
    rng = np.random.default_rng(3)
    filler, topics = invent(rng, 3000), {}
    zipf = 1 / np.arange(1, len(filler) + 1)

    def write(words):
        own = topics.setdefault(words[0], invent(rng, 60))
        aside = rng.choice(filler, length // 4, p=zipf / zipf.sum())
        return " ".join(rng.permutation([*rng.choice(own, length - len(aside)), *aside]))

    assert_found(stories(rng, [8] * 8, write))


def test_a_languages_common_words_do_not_join_its_posts_in_a_mixed_block():
    rng = np.random.default_rng(4)
    common, own = invent(rng, 25, KANJI), {}

    def write(words):
        topic = own.setdefault(words[0], invent(rng, 6, KANJI))
        return " ".join([*rng.permutation(common)[:8], *rng.permutation(topic)[:4], *invent(rng, 2, KANJI)])

    english = stories(rng, [100] * 30, lambda words: short(rng, words)).assign(lang="en")
    japanese = stories(rng, [8] * 60, write).assign(id=lambda posts: posts.id + "j", lang="ja")

    assert_found(pd.concat([english, japanese]), japanese)


def test_a_standing_subject_does_not_join_its_stories_but_a_long_story_keeps_its_id():
    rng, days, lasting = np.random.default_rng(5), [], invent(np.random.default_rng(6), 10)
    for day in range(9):
        posts = stories(rng, [5] * 8 + [20], lambda words: short(rng, words), day)
        posts.loc[:19, "text"] += " Zorbix"
        posts.loc[40:, "text"], posts.loc[40:, "event"] = [short(rng, lasting) for _ in range(20)], "lasting"
        days.append(posts)
    posts = pd.concat(days)

    assert_found(posts, posts[(posts.event == "lasting") | posts.id.str.startswith("8-")])


def test_a_channel_that_often_mentions_itself_does_not_join_its_posts():
    rng = np.random.default_rng(8)
    posts = stories(rng, [6] * 5, lambda words: short(rng, words))
    alone = pd.DataFrame({
        "id": [f"alone{at}" for at in range(30)],
        "text": [" ".join(invent(rng, 40)) + " @deskfeed" * (at % 3 > 0) for at in range(30)],
        "author": "The Desk",
    })  # fmt: skip

    found = hmg.detect(pd.concat([posts, alone.assign(created_at=posts.created_at.max())])).assignments
    assert found[found.id.isin(alone.id)].event.isna().all() and found.event.nunique() == 5


@pytest.mark.parametrize(("hours", "kept"), [(24, False), (2, True)], ids=["all day", "in a burst"])
def test_a_tag_on_very_many_posts_is_background_unless_they_come_at_one_time(hours, kept):
    rng, tagged = np.random.default_rng(9), np.arange(4000) < 1200
    seconds = rng.integers(np.where(tagged, hours, 24) * 3600)
    texts = [" ".join(invent(rng, 4)) + " #breaking" * int(each) for each in tagged]
    (block,) = hmg.build_graphs(
        pd.DataFrame({"text": texts, "created_at": START + pd.to_timedelta(seconds, "s")})
    )

    words = block_terms(block.posts, []).terms["word"]

    assert words.matrix.sum(axis=0)[words.hashes == hash_strings(pa.array(["breaking"]))] == 1200 * kept
