import io
import json
import shutil
import subprocess
import sys
from unicodedata import east_asian_width

import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import story

import hmg
from hmg.cleaning.ids import addresses
from hmg.cli import main
from hmg.errors import InputError
from hmg.pipeline.presentation.terminal import events_text
from hmg.pipeline.writers.sheets import csv_text

# Posts on the morning of each of three days.
STORIES = {
    "over": ("Quillford Tarnside goal keeper penalty striker", (14, 0, 0)),
    "growing": ("Évrecourt flood river banks burst levee", (0, 12, 30)),
    "fading": ("Dunmarrow warehouse blaze smoke firefighters roof", (20, 26, 11)),
    "steady": ("Skerrow ferry strike picket harbour wages", (0, 13, 13)),
    "new": ("Zennick earthquake tremor aftershock magnitude epicentre", (0, 0, 16)),
}


@pytest.fixture(scope="module")
def table():
    parts = [
        story(words, count, f"2024-05-0{6 + day}T08:00", name=f"{name}{day}", seed=day).assign(event=name)
        for name, (words, counts) in STORIES.items()
        for day, count in enumerate(counts)
        if count
    ]
    table = pd.concat(parts, ignore_index=True)
    table.loc[3, "text"] += " zebra"
    return table


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    return hmg.detect(table, tmp_path_factory.mktemp("run"), timezone="Europe/Paris").run


def command(run, *words, code=0):
    result = CliRunner().invoke(main, ["events", str(run.path), *map(str, words)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def test_trends_follow_the_planted_volumes(run):
    events = hmg.list_events(run)

    assert dict(zip(events.trend, events.posts)) == {name: sum(each[1]) for name, each in STORIES.items()}
    assert hmg.list_events(run, trend="new").posts.tolist() == [16]


def test_without_times_trends_compare_blocks(table, tmp_path):
    hmg.detect(table.assign(block=table.created_at.dt.day).drop(columns="created_at"), tmp_path)
    events = hmg.list_events(tmp_path)

    assert dict(zip(events.trend, events.posts)) == {name: sum(each[1]) for name, each in STORIES.items()}
    with pytest.raises(InputError, match="have no times"):
        hmg.list_events(tmp_path, since="1d")


def test_an_event_without_times_among_others_is_marked_by_its_blocks(table, tmp_path):
    both = table[table.event.isin(["new", "over"])]
    hmg.detect(both.assign(created_at=both.created_at.mask(both.event == "over")), tmp_path)

    assert hmg.list_events(tmp_path).trend.tolist() == ["new", "new"]


@pytest.mark.parametrize(
    ("period", "first", "last"),
    [
        ({"since": "2024-05-08T10:30"}, "2024-05-08T08:30Z", "2025"),
        ({"since": "30min"}, "2024-05-08T08:30Z", "2025"),
        ({"since": "2024-05-07", "until": "2024-05-08"}, "2024-05-06T22:00Z", "2024-05-07T22:00Z"),
        ({"until": pd.Timestamp("2024-05-06T08:30Z")}, "2000", "2024-05-06T08:30Z"),
        ({"since": "2024-06-01"}, "2024-06", "2025"),
    ],
)
def test_a_period_counts_its_own_posts_on_the_runs_clock(period, first, last, run, table):
    expected = table[(table.created_at >= first) & (table.created_at < last)].event.value_counts()

    assert hmg.list_events(run, sort="posts", **period).period_posts.tolist() == expected.tolist()


def test_size_and_text_filters(run):
    def sizes(**filters):
        return hmg.list_events(run, **filters).posts.tolist()

    assert sizes(min_posts=26, sort="posts") == [57, 42, 26]
    assert sizes(search="EVRECOURT levee") == [42]
    assert sizes(search="zebra") == [14]
    assert sizes(search="levee blaze") == sizes(search=".*(") == []
    assert "No events match" in command(run, "--search", "walrus")


def test_one_events_posts_are_shown_and_exported(run, table):
    event = hmg.list_events(run, search="blaze").event[0]
    expected = table[table.event == "fading"].sort_values("created_at")

    assert hmg.event_posts(run, event).text.tolist() == expected.text.tolist()
    assert [post["id"] for post in json.loads(command(run, event, "--format", "json"))] == list(expected.id)
    assert "and 37 more" in command(run, event)
    assert expected.text.iloc[-1] in command(run, event, "--since", "1h")
    assert "no event 'e999'" in command(run, "e999", code=1)


def test_exports_hold_every_event_and_replace_no_file_unasked(run, tmp_path):
    file = tmp_path / "events.csv"
    command(run, "-o", file)
    assert pd.read_csv(file)["name"].tolist() == hmg.list_events(run)["name"].tolist()

    file.write_text("mine")
    assert "already exists" in command(run, "-o", file, code=1)
    assert file.read_text() == "mine"
    command(run, "-o", file, "--overwrite", "--limit", 2)
    assert len(pd.read_csv(file)) == 2


@pytest.mark.parametrize("since", ["yesterday", "5x", "2024-13-45", "", "01/02/2024"])
def test_an_unreadable_time_is_explained(since, run):
    assert "Cannot read --since" in command(run, "--since", since, code=1)


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_no_cell_is_a_formula_under_either_separator(delimiter):
    texts = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", " \r\n=1", "＝1", "a;=1+1", 'a;"=1', "\ufeff=1", '"=1']
    text = csv_text(pd.DataFrame({"text": texts, "tags": [[each] for each in texts], "lat": -1.5}))

    cells = [cell.lstrip('" ') for line in text.splitlines() for cell in line.split(delimiter)]

    assert not [cell for cell in cells if cell.startswith(tuple("=+-@＝")) and cell != "-1.5"]
    assert pd.read_csv(io.StringIO(text)).lat.tolist() == [-1.5] * len(texts)


def test_only_web_addresses_and_true_tweet_ids_are_linked():
    time = pd.Timestamp("2024-05-06T10:00Z")
    tweet = str((int(time.timestamp() * 1000) - 1288834974657) << 22)
    posts = pd.DataFrame(
        {
            "id": [tweet, tweet, "1234567890123456789", "a", "b"],
            "created_at": [time, pd.NaT, time, time, time],
            "url": [None, None, None, "javascript:alert(1)", "https://example.org/b"],
        }
    )

    assert addresses(posts).fillna("").tolist() == [
        f"https://x.com/i/status/{tweet}",
        *[""] * 3,
        "https://example.org/b",
    ]


@pytest.mark.parametrize(("since", "days"), [("12h", 1), ("24h", 1), ("2d", 2)])
def test_with_dates_alone_a_length_covers_whole_days(since, days, dated, table):
    expected = table.event[table.created_at.dt.day > 8 - days].value_counts()

    assert hmg.list_events(dated, since=since, sort="posts").period_posts.tolist() == expected.tolist()


@pytest.fixture(scope="module")
def dated(table):
    return hmg.detect(
        table.assign(created_at=table.created_at.dt.strftime("%Y-%m-%d")), timezone="Asia/Tokyo"
    ).run


def test_a_table_fits_the_terminal_in_any_script(run):
    events = hmg.list_events(run)[:2].assign(name=["港口渡轮" * 20, "[red]\x1b[2J" + "x" * 80])

    lines = events_text(run, events, 0, 70).splitlines()

    assert [sum(1 + (east_asian_width(char) == "W") for char in line) for line in lines[1:]] == [70, 70]
    assert lines[0].index("name") == lines[1].index("港") == lines[2].index("[red] [2J")


def test_listing_loads_no_model_library(run):
    script = (
        "import sys; from hmg.cli import main\n"
        "for more in [], ['e1', '--since', '9d'], ['--search', 'ferry']:\n"
        "    main(['events', sys.argv[1], *more], standalone_mode=False)\n"
        "print(sorted({'torch', 'dgl', 'spacy', 'sklearn'} & set(sys.modules)))"
    )
    shown = subprocess.run(
        [sys.executable, "-c", script, run.path], capture_output=True, text=True, check=True
    )

    assert "First post:" in shown.stdout and shown.stdout.endswith("\n[]\n")


@pytest.mark.parametrize("time", ["2042-05-08", "1970-01-02"])
def test_a_stray_time_changes_no_list_trend_or_span(time, run, tmp_path):
    stray = pd.DataFrame({"id": ["stray"], "text": "hello", "created_at": pd.Timestamp(time, tz="UTC")})
    other = hmg.detect(stray, shutil.copytree(run.path, tmp_path / "run")).run

    for period in ({}, {"since": "24h"}, {"until": "24h"}):
        pd.testing.assert_frame_equal(hmg.list_events(other, **period), hmg.list_events(run, **period))
    assert "Mon 6 May 2024, 10:00 to Wed 8 May 2024, 11:00" in hmg.report(other).read_text()
