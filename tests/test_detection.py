import numpy as np
import pandas as pd
import pytest
from conftest import events_by_id, story, themes

import hmg
from hmg.pipeline.storage.model import SHIPPED_PATH

FLOOD = "flood Marrowby river burst banks homes evacuated rescue boats"
MATCH = "match Quillford Tarnside goal keeper penalty striker whistle"


def test_planted_events_are_found_and_chatter_is_left_out(posts, detected):
    found = events_by_id(detected)[posts.id].to_numpy()
    chatter = (posts.event == "-1").to_numpy()

    assert hmg.evaluate(detected.assignments, posts).mean.ari > 0.95
    assert pd.isna(found[chatter]).mean() > 0.9
    assert pd.notna(found[~chatter]).mean() > 0.97


def test_the_events_table_agrees_with_the_assignments(posts, detected):
    events = detected.events.set_index("event").sort_index()
    joined = detected.assignments.merge(posts[["id", "created_at"]]).groupby("event")

    assert events.posts.to_dict() == joined.size().to_dict()
    assert events.start.to_dict() == joined.created_at.min().to_dict()
    assert events.last_block.to_dict() == joined.block.max().to_dict()
    assert events.score.between(0, 1).all()
    assert "strike" in events.name[events.posts.idxmax()]


@pytest.mark.parametrize("label", ["ferry-strike", "missing-hiker", "warehouse-fire"])
def test_a_story_keeps_its_id_over_days_a_quiet_day_and_midnight(label, posts, detected):
    own = detected.assignments[detected.assignments.id.isin(posts.id[posts.event == label])]

    assert own.block.nunique() > 1
    assert own.event.value_counts().iloc[0] > 0.95 * len(own)


def test_events_expire(days):
    again = days[0].assign(id=days[0].id + "b", created_at=days[0].created_at + pd.Timedelta(days=10))

    events = hmg.detect(pd.concat([days[0], again])).events

    assert (events.first_block == events.last_block).all()
    assert events.first_block.nunique() == 2


def test_the_next_days_match_of_other_teams_is_a_new_event(days):
    first = story(f"{MATCH} Harlow thrashing corner", 60, "2024-05-06T19:00", hours=2, name="first")
    other = MATCH.replace("Quillford Tarnside", "Brackwen Ostraven")
    second = story(f"{other} Fenwarre draw crossbar", 60, "2024-05-07T19:00", hours=2, name="second", seed=1)

    found = events_by_id(hmg.detect(pd.concat([*days[:2], first, second])))

    assert found[first.id].nunique() == found[second.id].nunique() == 1
    assert found[first.id].iloc[0] != found[second.id].iloc[0]


def test_labels_and_row_order_change_nothing(posts, detected):
    other = posts.sample(frac=1, random_state=1).assign(event=[{"not": "a label"}] * len(posts))

    pd.testing.assert_frame_equal(hmg.detect(other).assignments.sort_index(), detected.assignments)


def test_a_keyword_on_every_post_changes_next_to_nothing(posts, detected):
    marked = hmg.detect(posts.assign(text=posts.text + " #Zorbix Quenthia @vornadesk"))

    same = hmg.evaluate(marked.assignments, detected.assignments)

    assert same.mean.ari > 0.98
    assert (marked.events.posts >= 5).sum() == (detected.events.posts >= 5).sum()


@pytest.mark.parametrize(
    "texts",
    [
        ["ferry strike in Oslo", "new tram line opens", "comet visible tonight"],
        ["one post"],
        ["", " ", "the", "🙂"],
    ],
)
def test_unrelated_or_empty_posts_form_no_event(texts):
    result = hmg.detect(pd.DataFrame({"text": texts}))

    assert result.assignments.event.isna().tolist() == [True] * len(texts)
    assert result.events.empty


def test_a_small_file_about_one_event_gives_one_event():
    assert hmg.detect(story(FLOOD, 20, "2024-05-06T10:00")).events.posts.tolist() == [20]


def test_one_account_repeating_itself_is_no_event_but_many_accounts_are(days):
    flood = story(FLOOD, 80, "2024-05-06T10:00")

    alone, many = (
        events_by_id(hmg.detect(pd.concat([days[0], each]))) for each in (flood.assign(author="bot"), flood)
    )

    assert alone[flood.id].isna().all()
    assert many[flood.id].notna().all()


def test_a_repost_storm_is_one_story_and_ranks_below_independent_witnesses(days):
    storm = story(MATCH, 3000, "2024-05-06T15:00", name="storm")
    storm["text"] = "RT @" + storm.id.str[-1] + ": Otters spotted juggling pebbles at Nimbleford aquarium"
    flood = story(FLOOD, 80, "2024-05-06T10:00")

    found = hmg.detect(pd.concat([days[0], storm, flood])).assignments.set_index("id")

    assert found.event[storm.id].notna().all()
    assert found.event[storm.id].nunique() == 1
    assert found.score[storm.id].max() < found.score[flood.id].min()


def test_two_bots_with_a_template_rank_below_a_story_of_many_authors(days):
    rng, bots = np.random.default_rng(0), story(MATCH, 300, "2024-05-06T00:00", hours=23, name="bot")
    readings = rng.integers(10, 99, (300, 3))
    bots["text"] = [
        f"Harlowick weather: wind {a} km/h, barometer 10{b} hPa, humidity {c}%" for a, b, c in readings
    ]
    bots["author"] = ["north", "south"] * 150
    flood = story(FLOOD, 71, "2024-05-06T10:00")

    found = hmg.detect(pd.concat([days[0], bots, flood])).assignments.set_index("id").score.fillna(0)

    assert found[bots.id].max() < 0.5 < 0.9 < found[flood.id].min()


def test_reposts_and_single_words_make_no_events(days):
    chatter = days[0][days[0].event == "-1"]
    reposts = [chatter.assign(id=chatter.id + f"r{at}", author=chatter.id + f"r{at}") for at in range(5)]
    short = story(MATCH, 40, "2024-05-06T08:00", name="short").assign(
        text=["lol", "wow", "goodnight", "same"] * 10
    )

    plain, noisy = (events_by_id(hmg.detect(pd.concat([days[0], *more]))) for more in ([], [*reposts, short]))

    assert set(noisy[short.id].dropna()) <= set(noisy[days[0].id])
    assert noisy[chatter.id].count() <= plain[chatter.id].count() + 3


def test_a_file_of_nothing_but_copies_is_one_event_but_a_greeting_is_none():
    table = pd.DataFrame({"text": ["Huge fire at the Pellwick warehouse"] * 5000 + ["good morning"] * 12})

    assert hmg.detect(table).events.posts.tolist() == [5000]


@pytest.mark.parametrize("times", [None, pd.date_range("2024-05-06T10:00", periods=8, freq="7min")])
def test_a_handful_of_posts_is_enough(times):
    texts = [
        "Huge fire at the Pellwick warehouse in Dunmarrow",
        "Firefighters battle warehouse fire in Dunmarrow tonight",
        "Smoke over Dunmarrow as Pellwick warehouse burns",
        "Mayor Edda Thrandle resigns over expenses",
        "Thrandle quits as mayor after expenses scandal",
        "Ostraven mayor Thrandle has resigned",
        "my cat is asleep on the keyboard",
        "anyone know a good soup recipe",
    ]

    found = hmg.detect(pd.DataFrame({"id": range(8), "text": texts, "created_at": times})).assignments

    assert found.event.fillna("none").tolist() == ["e1"] * 3 + ["e2"] * 3 + ["none"] * 2


@pytest.mark.parametrize("lacking", [["author"], ["created_at"], ["author", "created_at"]])
def test_a_story_in_themes_stays_whole_without_some_columns(days, lacking):
    day = days[2].assign(text=days[2].text.str.replace(r"@\w+", "", regex=True))

    assert hmg.evaluate(hmg.detect(day.drop(columns=lacking)).assignments, day).mean.ari > 0.9


def test_languages_mix_in_one_block():
    stories = [
        story(FLOOD, 20, "2024-05-06T10:00", name="en"),
        story("пожар склад Зареченск дым пожарные тушат огонь эвакуация", 20, "2024-05-06T10:00", name="ru"),
        story("地震 青浦 房屋 倒塌 救援 震级 余震 伤亡", 20, "2024-05-06T10:00", name="zh"),
    ]
    table = pd.concat(stories)

    assert hmg.evaluate(hmg.detect(table).assignments, table).mean.ari == 1


def test_granularity_goes_from_whole_stories_to_their_themes():
    assert [len(hmg.detect(themes(20), granularity=each).events) for each in (0.05, 0.95)] == [4, 12]


def test_the_shipped_model_is_small_and_holds_only_numbers():
    files = sorted(file.name for file in SHIPPED_PATH.iterdir())

    assert files == ["manifest.json", "weights.safetensors"]
    assert sum((SHIPPED_PATH / name).stat().st_size for name in files) < 5_000_000
    assert all(
        np.issubdtype(a.dtype, np.number) or a.dtype == bool
        for a in hmg.load_model().detector.to_arrays().values()
    )
