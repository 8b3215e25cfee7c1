"""The report, driven in headless Chromium."""

# ruff: noqa: F811

import pandas as pd
import pytest
from browsing import browser, listed, visit  # noqa: F401
from conftest import story
from planting import match, moment, planted
from playwright.sync_api import expect

import hmg
from hmg.errors import HmgError
from hmg.pipeline import reporting

MARKUP = "</script><!--<script>window.ran=1</script><img src=x onerror=window.ran=1><b>{{ 7*7 }}</b>"


@pytest.fixture(scope="module")
def table(posts):
    flood = story("Marrowby flood river banks burst levee", 20, "2024-05-08T10:00")
    links = ["https://example.org/" + flood.id[0], "javascript:window.ran=1"] * 10
    odd = flood.assign(text=flood.text + " " + MARKUP, author=MARKUP + flood.author, place=MARKUP, url=links)
    return pd.concat([posts, odd.assign(event=MARKUP)], ignore_index=True)


@pytest.fixture(scope="module")
def run(table, tmp_path_factory):
    return hmg.detect(table, tmp_path_factory.mktemp("run")).run


def test_search_sort_and_open_an_event(run, visit):
    page, events = visit(hmg.report(run, min_posts=8)), hmg.list_events(run, min_posts=8).set_index("event")
    assert listed(page) == list(events.index)

    page.select_option("#sort", "oldest")
    assert listed(page) == list(events.sort_values("start").index)
    page.select_option("#sort", "posts")
    assert events.posts[listed(page)].is_monotonic_decreasing
    page.select_option("#trend", "new")
    assert set(listed(page)) == set(events.index[events.trend == "new"])
    page.select_option("#trend", "")
    page.fill("#search", "no such words")
    assert listed(page) == []
    page.fill("#search", "SKERROW ferr")
    [event] = listed(page)

    page.click("#events a")
    expect(page.locator("#name")).to_have_text(events["name"][event])
    texts = page.locator("#samples p[dir]").all_inner_texts()
    assert texts[0] == events.headline[event]
    assert len(set(texts) & set(hmg.event_posts(run, event).text)) == 8
    assert (
        page.evaluate("Chart.getChart('curve').data.datasets[0].data.reduce((n, at) => n + at.y, 0)") == 150
    )
    expect(page.locator("#why")).to_contain_text("Vellmouth")
    page.keyboard.press("Escape")
    page.wait_for_url("**.html")

    page.click("#timeline", position={"x": 300, "y": 20})
    expect(page.locator("#name")).to_be_visible()


def test_markup_stays_text_and_only_web_links_are_made(run, table, visit, tmp_path):
    labels = table.assign(event=table.event.replace("comet", MARKUP))
    page = visit(hmg.report(run, tmp_path / "page.html", labels=labels, title=MARKUP))

    page.fill("#search", "levee")
    page.click("#events a")

    for place in ("h1", "#samples", "#splits"):
        expect(page.locator(place)).to_contain_text(MARKUP[:50])
    expect(page.locator("#samples p").first).to_contain_text(MARKUP)
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 4]
    links = page.eval_on_selector_all("#samples a", "all => all.map(a => a.href)")
    assert set(links) == {"https://example.org/s-0"}


def test_labels_add_scores_and_the_planted_mistakes_on_a_phone(run, table, visit, tmp_path):
    labels = table.assign(event=table.event.replace("comet", "earthquake"))
    labels.loc[(table.event == "ferry-strike") & (table.created_at >= "2024-05-08"), "event"] = (
        "second-strike"
    )

    page = visit(hmg.report(run, tmp_path / "page.html", labels=labels), width=360)

    assert page.locator("#scores tbody tr").count() == 5 + 1
    expect(page.locator("#merges .mistake").first).to_contain_text("45 of label second-strike")
    expect(page.locator("#splits .mistake").first).to_contain_text("Label earthquake")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_morning_view_holds_only_its_period(run, table, visit, tmp_path):
    recent = table[table.created_at >= "2024-05-10T06:00Z"]

    page = visit(hmg.report(run, tmp_path / "page.html", since="2024-05-10T06:00", min_posts=10))

    assert page.locator("#events .posts").all_inner_texts() == ["55 posts", "38 posts"]
    assert page.evaluate("data.volume.reduce((sum, count) => sum + count)") == len(recent)
    assert listed(visit(hmg.report(run, tmp_path / "none.html", since="2030-01-01"))) == []


@pytest.mark.parametrize("kept", [["text"], ["text", "block"]])
def test_posts_without_times_are_shown_by_block(kept, days, visit, tmp_path):
    table = pd.concat([days[0].assign(block="<i>one"), days[1].assign(block="two")])
    page = visit(hmg.report(hmg.detect(table[kept], tmp_path).run))

    assert page.is_visible("#timeline") == ("block" in kept)
    page.click("#events a")
    expect(page.locator("#samples li")).to_have_count(8)


def test_a_page_that_would_be_too_large_says_what_it_leaves_out(run, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(reporting, "MAX_EVENT_BYTES", 10_000)
    events = list(hmg.list_events(run).event)

    page = visit(hmg.report(run, tmp_path / "page.html"))

    shown = listed(page)
    assert 0 < len(shown) < len(events)
    assert shown == events[: len(shown)]
    expect(page.locator("header .note").first).to_contain_text(f"other {len(events) - len(shown)},")


@pytest.fixture(scope="module")
def developing(tmp_path_factory):
    """A match with three large developments and twelve small ones, the last of which holds markup."""
    small = [moment(f"corner{at}a flag{at}b", 3, f"2024-05-06T16:{3 * at:02}") for at in range(11)]
    odd = moment(MARKUP, 4, "2024-05-06T16:40", name="odd")
    with planted():
        return hmg.detect(pd.concat([match(), *small, odd]), tmp_path_factory.mktemp("developing")).run


def developments_in(page, place):
    return page.eval_on_selector_all(f"{place} li a", "all => all.map(a => a.hash.slice(1))")


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_leads_with_the_developments_of_a_dominant_event(width, developing, visit):
    page, table = visit(hmg.report(developing), width), developing.developments().set_index("development")

    first = developments_in(page, "#lead")
    assert page.locator("main > section:visible").first.get_attribute("id") == "lead"
    assert len(first) == 12 and table.peak[first].is_monotonic_increasing
    assert set(table.posts.nlargest(3).index) < set(first)
    page.click("#lead button")
    expect(page.locator("#lead li a:focus")).to_have_count(1)
    assert developments_in(page, "#lead") == list(table.index)
    expect(page.locator("#lead q").last).to_contain_text(MARKUP)
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    assert page.evaluate("document.documentElement.scrollWidth") == width

    pins = {pin["mark"]["id"]: pin for pin in page.evaluate("Chart.getChart('lead-curve').pins")}
    at = page.evaluate("x => Chart.getChart('lead-curve').scales.x.getValueForPixel(x)", pins["e1.2"]["x"])
    assert at == pytest.approx(pd.Timestamp("2024-05-06T15:36Z").timestamp(), abs=1)
    page.click("#lead-curve", position={axis: pins["e1.2"][axis] for axis in "xy"})
    expect(page.locator("#name")).to_have_text(table["name"]["e1.2"])


def test_an_address_opens_a_development_which_leads_to_its_event(developing, visit):
    page, posts = visit(hmg.report(developing)), hmg.event_posts(developing, "e1.3")

    page.evaluate("location.hash = 'e1.3'")
    page.reload()

    expect(page.locator("#when")).to_contain_text("e1.3")
    texts = page.locator("#samples p[dir]").all_inner_texts()
    assert len(texts) == 8 and set(texts) <= set(posts.text)
    drawn = page.evaluate("Chart.getChart('curve').data.datasets[0].data.reduce((n, at) => n + at.y, 0)")
    assert drawn == len(posts) and not page.is_visible("#inside")
    page.click("#part-of a")
    expect(page.locator("#inside")).to_contain_text("The 12 main ones of 15 developments")
    page.click("#inside li a")
    expect(page.locator("#when")).to_contain_text("e1.1")
    page.keyboard.press("Escape")
    page.wait_for_url("**.html")


def test_a_page_keeps_the_main_developments_that_fit(developing, visit, tmp_path, monkeypatch):
    monkeypatch.setattr(reporting, "MAX_EVENT_BYTES", 30_000)

    page = visit(hmg.report(developing, tmp_path / "page.html"))

    shown = developments_in(page, "#lead")
    assert {"e1.2", "e1.3"} <= set(shown) and len(shown) < 12 and listed(page) == ["e1", "e2"]
    assert len(page.locator("#data").text_content().encode()) < 32_000
    expect(page.locator("#lead")).to_contain_text(f"leaves out the {15 - len(shown)} least notable")
    page.evaluate("location.hash = 'e1.14'")
    expect(page.locator("#part-of")).to_contain_text("e1.14 is not in this page")


@pytest.mark.parametrize("blocks", [1, 2])
def test_developments_without_times_are_listed(blocks, visit, tmp_path):
    table = pd.concat(match(f"2024-05-0{6 + at}").assign(block=at) for at in range(blocks))
    with planted():
        run = hmg.detect(table.drop(columns="created_at"), tmp_path).run

    page = visit(hmg.report(run))

    assert developments_in(page, "#lead") == [f"e1.{at + 1}" for at in range(3 * blocks)]
    assert page.is_visible("#lead-curve") == (blocks > 1)


def test_only_the_runs_own_report_is_replaced_unasked(run, tmp_path):
    assert hmg.report(run) == hmg.report(run) == run.path / "report.html"
    sent = hmg.report(run, tmp_path / "sent.html")
    (run.path / "report.html").write_text("my notes")

    for output in (sent, None, run.path / "manifest.json"):
        with pytest.raises(HmgError, match=r"already exists|End the name"):
            hmg.report(run, output)

    assert (run.path / "report.html").read_text() == "my notes"
    hmg.report(run, overwrite=True)
