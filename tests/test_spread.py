"""An event's first post, its accounts, links and reactions, from planted sightings."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from conftest import story
from hypothesis import given
from hypothesis import strategies as st

from hmg.blocks import Block
from hmg.pipeline.events.peaks import burstiness
from hmg.pipeline.events.sightings import sightings_of
from hmg.pipeline.events.spread import spread_of, summed_spread
from hmg.pipeline.events.tables import events_of
from hmg.posts import clean_posts
from hmg.text.extraction import extract

BLAST = "Quillford marathon explosion finish injured ambulances police runners"
OTHERS = story("kettle sofa garden sunday biscuits rain", 30, "2024-05-06", hours=40, name="chat")


def summed(posts, others=OTHERS):
    """The row of one event with these `posts`, sighted day by day among `others`."""
    table = clean_posts(pd.concat([posts.assign(event="1"), others.assign(event="-1")]).assign(lang="en"))
    blocks = [Block.of(str(day), each) for day, each in table.groupby(table.created_at.dt.date)]
    sightings = [
        sightings_of(
            Block(each.key, extract(each.posts)),
            each.posts.event.astype(int).to_numpy(),
            np.ones(len(each.posts)),
            {},
        )
        for each in blocks
    ]
    return events_of(pd.concat(sightings, ignore_index=True)).iloc[0]


def one(text, time, **columns):
    return pd.DataFrame([{"id": "one", "text": text, "created_at": pd.Timestamp(time, tz="UTC"), **columns}])


@pytest.mark.parametrize("time", ["2024-05-07T01:00", "2024-05-06T23:00"])
def test_a_stray_member_neither_starts_an_event_nor_is_its_first_post(time):
    blast = story(BLAST, 80, "2024-05-07T19:00")

    event = summed(pd.concat([one("Good luck at the Quillford marathon tomorrow", time), blast]))

    assert (event.first_post, event.start, event.posts) == ("s-0", blast.created_at[0], 81)


@pytest.mark.parametrize("time", ["2024-05-07T01:00", "2024-05-06T23:00"])
def test_a_lone_early_report_of_the_same_thing_is_the_first_post(time):
    event = summed(pd.concat([one(BLAST, time), story(BLAST, 80, "2024-05-07T19:00")]))

    assert (event.first_post, event.start) == ("one", pd.Timestamp(time, tz="UTC"))


def test_a_member_about_something_else_is_not_the_first_post():
    posts = pd.concat(
        [one("Lovely lunch in Quillford", "2024-05-07T18:59"), story(BLAST, 80, "2024-05-07T19:00")]
    )

    assert summed(posts).first_post == "s-0"


def test_reposts_count_once_across_days_and_name_their_source():
    news = f"{BLAST} says the mayor of the town this morning"
    copies = story(BLAST, 6, "2024-05-06T21:00", hours=6).assign(
        text=f"RT @Gazette: {news}"[:90] + "…", reposts=[10, 20, 30, 40, 50, 60]
    )
    original = one(news, "2024-05-06T20:00", author="gazette", reposts=5, likes=7)
    other = one(f"awful {BLAST}", "2024-05-06T22:00", author="ana", reposts=2).assign(id="two")

    event = summed(pd.concat([original, other, copies]))

    assert (event.likes, event.reposts, event.top_posts) == (7, 62, ["one", "two"])
    assert (event.top_reposted, event.top_reposted_posts) == (["Gazette"], [6])
    assert np.isnan(summed(story(BLAST, 5, "2024-05-06T20:00")).likes)


def test_links_leave_out_footers_front_pages_and_what_is_cut_short():
    footer = " [Subscribe](https://example.org/join/lantern)"
    posts = story(BLAST, 5, "2024-05-06T12:00").assign(author="lantern")
    links = [
        "(https://example.org/a_(b)).",
        "https://example.org/a_(b)",
        "https://t.me/own",
        "https://example.org/c…",
        "http://x.org/d,",
    ]
    others = OTHERS.assign(author="lantern", text=OTHERS.text + footer)

    event = summed(posts.assign(text=posts.text + " " + links + footer), others)

    assert dict(zip(event.top_links, event.top_link_posts)) == {
        "https://example.org/a_(b)": 2,
        "http://x.org/d": 1,
    }


@given(
    st.lists(st.tuples(st.integers(0, 2), st.sampled_from([None, *"abcdefg", "@A"])), min_size=1, max_size=40)
)
def test_top_authors_are_those_of_a_plain_count(rows):
    members, authors = pd.factorize(np.array([row[0] for row in rows]))[0], [row[1] for row in rows]
    posts = pd.DataFrame({"id": "x", "text": "", "author": pd.array(authors, "str")})
    sightings = pd.DataFrame(spread_of(posts, members, members.max() + 1))

    found = summed_spread(sightings, np.zeros(len(sightings), int), 1)

    counts = Counter(author.lstrip("@").lower() for author in authors if author)
    assert found["top_author_posts"][0] == [count for _, count in counts.most_common(5)]
    assert [counts[author.lower()] for author in found["top_authors"][0]] == found["top_author_posts"][0]


def test_a_development_that_comes_at_once_is_burstier_than_one_that_keeps_pace():
    steady, burst, alone = np.arange(400), np.full(100, 200), np.arange(50)
    owners, ticks = np.repeat([0, 1, 2], [400, 100, 50]), np.concatenate([steady, burst, alone])

    found = burstiness(owners, ticks, np.ones(len(ticks)), np.array([7, 7, 9]))

    assert found[0] < 0.2 and found[1] > 0.5 and found[2] == 0
