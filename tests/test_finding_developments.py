import numpy as np
import pandas as pd
from conftest import story

import hmg

MOMENTS = {
    "kickoff": "kickoff whistle begins anthem tunnel captains",
    "goal": "Harlow header scores corner stunner netted",
    "card": "Brennik foul dismissed tackle reckless booking",
    "save": "Ostrev keeper fingertip parried diving glove",
    "end": "finished applause handshakes points table exhausted",
}
MATCH = "Quillford Tarnside derby stadium league fans"
BROAD = 0.2  # The moments are so distinct that they could pass for events.
STRIKE = "Skerrow ferry strike crews wages harbour pickets timetable"


def match(starts):
    """Each post has five of the match's words, and four of its moment's."""
    rng, parts = np.random.default_rng(0), []
    for at, (moment, start) in enumerate(starts):
        posts = story(MOMENTS[moment], 40, start, hours=0.05, name=f"{moment}{at}", seed=at)
        shared = [" ".join(rng.permutation(MATCH.split())[:5]) for _ in posts.text]
        parts.append(posts.assign(text=posts.text + " " + shared, event=moment))
    for date in {start[:10] for _, start in starts}:  # Without other news, the match's words are background.
        parts.append(story(STRIKE, 90, f"{date}T12:00", name=date).assign(event="strike"))
    return pd.concat(parts, ignore_index=True)


def by_moment(posts, found):
    own = posts[posts.event != "strike"]
    return own.id.map(found.set_index("id").development).groupby(own.event).agg(set).to_dict()


def test_the_moments_of_a_match_are_its_developments_in_order_of_time():
    posts = match(
        [("kickoff", "2024-05-06T15:00"), ("goal", "2024-05-06T15:20"), ("card", "2024-05-06T15:40")]
    )

    found = hmg.detect(posts, granularity=BROAD).assignments

    assert by_moment(posts, found) == {"kickoff": {"e2.1"}, "goal": {"e2.2"}, "card": {"e2.3"}}


def test_a_development_keeps_its_id_over_midnight_in_one_call_or_two(tmp_path):
    starts = ["2024-05-06T23:20", "2024-05-06T23:40", "2024-05-06T23:55"]
    starts += ["2024-05-07T00:00", "2024-05-07T00:20", "2024-05-07T00:40"]
    posts = match(list(zip(["kickoff", "card", "goal", "goal", "save", "end"], starts)))

    for _, day in posts.groupby(posts.created_at.dt.day):
        run = hmg.detect(day, tmp_path / "run", granularity=BROAD).run

    assert run.developments().set_index("development").posts["e2.3"] == 80
    for found in (run.assignments(), hmg.detect(posts, granularity=BROAD).assignments):
        moments = by_moment(posts, found)
        assert [moments[name] for name in ("goal", "save", "end")] == [{"e2.3"}, {"e2.4"}, {"e2.5"}]


def test_a_small_or_uniform_event_has_none():
    parts = [story(MOMENTS["goal"], 6, "2024-05-06T09:00", name="a"), story(STRIKE, 80, "2024-05-06T15:00")]

    result = hmg.detect(pd.concat(parts))

    assert len(result.events) == 2
    assert result.developments.empty
