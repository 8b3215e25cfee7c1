"""The report as it is read: keeping one's place, searching, printing, and the words for times."""

# ruff: noqa: F811

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from browsing import browser, listed, visit  # noqa: F401
from conftest import story
from playwright.sync_api import expect

import hmg
from hmg.pipeline import reporting
from hmg.pipeline.presentation import report_posts

ARABIC = "إضراب عمال الميناء يُوقِف العبارات صباح اليوم الأحد"
SPECIAL = {
    "ferry": "Skerrow ferry strike picket harbour wages crews timetable",
    "club": "l'OM signe attaquant brésilien transfert stade cœur virage",
    "rap": "Booba Kaaris bagarre aéroport dommages parfumerie tribunal prison",
    "arabic": ARABIC,
}


@pytest.fixture(scope="module")
def table():
    """Over a hundred stories in two years. The ferry strike is the largest, and has likes and links."""
    rng, days = (
        np.random.default_rng(0),
        pd.date_range("2022-02-01T09:00", "2023-12-01T09:00", 106).floor("D"),
    )
    words = [" ".join(map("".join, rng.choice(list("bcdfgklnprtvz"), (9, 7)))) for _ in days]
    parts = [story(each, 8, day, name=f"s{at}n", seed=at) for at, (each, day) in enumerate(zip(words, days))]
    for name, each in SPECIAL.items():
        posts = story(each, 60 if name == "ferry" else 20, "2022-08-04T10:00", hours=5, name=name)
        parts.append(posts.assign(text="RT @newsdesk_channel: " * (name == "arabic") + posts.text))
    table = pd.concat(parts, ignore_index=True).set_index("id", drop=False)
    table.loc["ferry-1", "text"] += " Mbappé N’Golo"
    table.loc[["ferry-5", "ferry-9"], "text"] += " https://example.org/strike"
    table.loc[["ferry-5", "ferry-6", "ferry-7"], "author"] = "Gazette"
    return table.assign(likes=pd.Series({"ferry-20": 900, "ferry-30": 40})).reset_index(drop=True)


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    return hmg.detect(table, tmp_path_factory.mktemp("run"), block="200w").run


@pytest.fixture(scope="module")
def ids(run):
    events = run.assignments().set_index("id").event
    return {name: events[f"{name}-1"] for name in SPECIAL}


@pytest.fixture(scope="module")
def file(run):
    return hmg.report(run)


@pytest.fixture
def page(file, visit):
    return visit(file)


def test_the_place_outlasts_a_reload_and_closing_leaves_no_history(page, ids):
    def place():
        values = [page.input_value(f"#{name}") for name in ("search", "trend", "sort")]
        return values, listed(page), page.evaluate("scrollY")

    page.select_option("#trend", "new")
    page.select_option("#sort", "oldest")
    page.click("#more")
    expect(page.locator("#events li a").nth(50)).to_be_focused()
    page.locator("#events a").nth(70).scroll_into_view_if_needed()
    before = place()
    assert len(before[1]) == 100 and before[2] > 2000

    page.locator("#events a").nth(70).click()
    page.reload()
    expect(page.locator("#when")).to_contain_text(before[1][70])
    page.go_back()
    expect(page.locator("#detail")).to_be_hidden()
    expect(page.locator("#events a").nth(70)).to_be_focused()
    assert place() == before

    page.fill("#search", "ferry")
    for _ in range(3):
        page.click("#events a")
        page.click("#close")
        page.wait_for_url("**.html")
    page.reload()
    assert place()[:2] == (["ferry", "new", "oldest"], [ids["ferry"]])
    assert page.evaluate("[navigation.currentEntry.index, navigation.entries().length]") == [0, 2]


def test_an_unknown_address_says_so(page, ids):
    page.evaluate("location.hash = 'e9999'")
    expect(page.locator("#missing")).to_have_text("There is no event e9999 in this page.")
    page.evaluate(f"location.hash = '{ids['rap']}'")
    expect(page.locator("#missing")).to_be_hidden()


def test_an_event_shows_who_drives_it(page, ids, table):
    page.evaluate(f"location.hash = '{ids['ferry']}'")
    texts = table.set_index("id").text

    expect(page.locator("#first")).to_contain_text(texts["ferry-0"])
    expect(page.locator("#top li")).to_contain_text([texts["ferry-20"], texts["ferry-30"]])
    expect(page.locator("#facts")).to_contain_text("940 likes")
    expect(page.locator("#top_authors li").first).to_have_text("Gazette3 posts")
    expect(page.locator("#top_links a")).to_have_attribute("href", "https://example.org/strike")
    expect(page.get_by_text("Accounts reposted most")).to_be_hidden()
    page.evaluate(f"location.hash = '{ids['arabic']}'")
    expect(page.locator("#top_reposted")).to_have_text("newsdesk_channel20 reposts")


def test_paper_gets_all_events_in_dark_ink_and_an_open_event_once(page, run, ids):
    def pages():
        return len(re.findall(rb"/Type /Page\b", page.pdf(format="A4")))

    page.emulate_media(color_scheme="dark")
    page.evaluate(
        """addEventListener("beforeprint", () => { window.printed = [
            document.querySelectorAll("#events li").length, Chart.getChart("timeline").width, colour("ink"),
        ] })"""
    )
    assert pages() > 5
    rows, width, ink = page.evaluate("printed")
    assert rows == len(hmg.list_events(run)) > 100 and width <= 680 and ink == "#1b2330"
    assert len(listed(page)) == 50 and page.evaluate("colour('ink')") != ink

    page.evaluate(f"location.hash = '{ids['ferry']}'")
    expect(page.locator("#detail")).to_be_visible()
    assert pages() <= 2


def test_times_are_as_exact_as_their_bars_and_the_axis_follows_a_search(page, ids):
    chart = "Chart.getChart('timeline')"
    lane = f"{chart}.data.datasets.find(lane => lane.event?.event === '{ids['ferry']}')"
    tooltip = f"{chart}.options.plugins.tooltip.callbacks.title([{{raw: {lane}.data.find(at => at.count)}}])"

    assert page.evaluate(tooltip) == "1 Aug 2022 to 7 Aug 2022"
    assert all(
        re.search(r" 202\d$", tick) for tick in page.evaluate(f"{chart}.scales.x.ticks.map(at => at.label)")
    )
    page.fill("#search", "ferry")
    assert page.evaluate(f"{chart}.scales.x.max - {chart}.scales.x.min") < 6 * 3600
    assert page.evaluate(tooltip).startswith("Thu 4 Aug 2022, 10:00")


def test_the_stated_peak_is_the_tallest_bar_and_lies_in_the_period(detected, visit, tmp_path):
    run, since = detected.run, "2024-05-09"
    event = hmg.list_events(run, search="Skerrow ferries", sort="posts").event[0]
    for name, period in (("whole", {}), ("late", {"since": since})):
        page = visit(hmg.report(run, tmp_path / f"{name}.html", **period))
        for each in listed(page)[:3] if period else [event]:
            step = page.evaluate(f"events.get('{each}').curve.step")
            bars = hmg.event_posts(run, each, **period).created_at.dt.floor(f"{step}s").value_counts()
            tallest = [f"peak {at:%a} {at.day} {at:%b %Y, %H:%M}" for at in bars.index[bars == bars.max()]]
            assert page.inner_text(f"#events a[href='#{each}'] .words").startswith(tuple(tallest))
    assert (hmg.list_events(run, since=since).peak >= f"{since}T00:00Z").all()


def test_arabic_runs_from_the_right_after_the_mark_of_a_repost(page, ids):
    page.evaluate(
        """() => { const draw = CanvasRenderingContext2D.prototype.fillText; window.drawn = {};
        CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
            drawn[text] = this.direction; draw.call(this, text, ...rest); }; }"""
    )
    page.fill("#search", "عمال")
    name = page.inner_text("#events .name")
    assert page.evaluate("name => drawn[name]", name) == "rtl"

    page.click("#events a")
    post = page.locator("#samples p").first
    expect(post).to_have_css("direction", "rtl")
    expect(post.locator("bdi")).to_have_text("RT @newsdesk_channel:")


def test_the_page_finds_what_the_command_finds(page, run, ids):
    searches = {
        **dict.fromkeys(["Mbappé", "MBAPPE", "n'golo", "#skerrow ferr", "fer"], "ferry"),
        **dict.fromkeys(["OM", "l’om", "coeur", "CŒUR"], "club"),
        "Booba, Kaaris": "rap",
        **dict.fromkeys(["اضراب", "إِضْراب", "يوقف", "ميناء الاحد"], "arabic"),
        **dict.fromkeys(["Booba ferry", "Mbappé ferry5x", "(("]),
    }
    for search, name in searches.items():
        page.fill("#search", search)
        expected = [ids[name]] if name else []
        assert listed(page) == list(hmg.list_events(run, search=search).event) == expected, search
    expect(page.locator("#count")).to_contain_text("0 of")


def test_a_page_that_searches_a_sample_says_so_and_finds_its_own_search(
    run, ids, visit, tmp_path, monkeypatch
):
    monkeypatch.setattr(report_posts, "INDEXED_BYTES", 0)
    page = visit(hmg.report(run, tmp_path / "page.html", search="Mbappé"))

    page.fill("#search", "Mbappé")

    assert listed(page) == [ids["ferry"]]
    expect(page.locator("#count")).to_contain_text("searches a sample")


def test_the_page_speaks_a_readers_words(run, detected, days, visit, tmp_path):
    nothing = visit(hmg.report(run, tmp_path / "none.html", search="walrus"))
    expect(nothing.locator("#count")).to_have_text("No event mentions “walrus”.")
    daily = visit(hmg.report(detected.run, tmp_path / "daily.html"))
    expect(daily.locator("footer")).to_contain_text("the last day with")
    untimed = visit(hmg.report(hmg.detect(days[0][["text"]], tmp_path / "run").run))
    assert untimed.locator(".trend, #trend:visible, option[value=newest], option[value=oldest]").count() == 0

    for page in (daily, untimed):
        page.click("#events a")
        assert not re.search(r"block|\(s\)", page.inner_text("header") + page.inner_text("#detail"))


def test_the_runs_own_page_remembers_its_options(run, tmp_path):
    copy = shutil.copytree(run.path, tmp_path / "run", ignore=shutil.ignore_patterns("*.html"))
    options = {"since": "2023-06-01", "until": None, "min_posts": 3, "search": None, "title": '"Tôt" <b>'}
    assert reporting.own_report_options(copy) is None

    hmg.report(copy, **options)

    assert reporting.own_report_options(copy) == options
