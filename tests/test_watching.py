"""Alerts, and following inputs that grow."""

import csv
import io
import json
import os
import signal
import threading
import time
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import assert_sound, events_in
from hypothesis import given
from hypothesis import strategies as st
from planting import match, planted

import hmg
from hmg.cli import main
from hmg.pipeline import following, tails


def test_each_event_and_development_is_printed_once_and_nothing_else(tmp_path):
    match().to_csv(tmp_path / "posts.csv", index=False)
    command = ["detect", str(tmp_path / "posts.csv"), "-o", str(tmp_path / "run"), "--alerts"]

    with planted():
        first, again = (CliRunner().invoke(main, command, catch_exceptions=False) for _ in range(2))

    alerts = [json.loads(line) for line in first.stdout.splitlines()]
    assert [(each["kind"], each["id"], each["event"], each["posts"]) for each in alerts] == [
        *[("event", "e1", "e1", 100), ("event", "e2", "e2", 15)],
        *[("development", f"e1.{at}", "e1", posts) for at, posts in ((1, 10), (2, 30), (3, 20))],
    ]
    assert (alerts[3]["peak"], alerts[3]["as_of"]) == ("2024-05-06T15:36:00Z", "2024-05-06T17:00:00Z")
    assert again.stdout == "" and "Added 0" in again.stderr


def test_alerts_that_could_not_be_sent_come_with_the_next_call(news, tmp_path):
    sent = []

    def fail_after_one(alert):
        if sent:
            raise ConnectionError("The webhook is down")
        sent.append(alert)

    with pytest.raises(hmg.HmgError, match="alert for e2: The webhook is down"):
        hmg.detect(news[0], tmp_path, alerts=fail_after_one)
    for day in (news[0], news[1]):
        hmg.detect(day, tmp_path, alerts=sent.append)

    assert [alert["id"] for alert in sent] == ["e1", "e2", "e3"]


@given(
    st.lists(st.tuples(st.text('a ,;"\n\ré', min_size=1), st.just("x")), min_size=1, max_size=30),
    st.sampled_from(",;\t"),
    st.integers(1, 40),
)
def test_a_table_is_cut_only_between_records_however_its_bytes_come(rows, delimiter, size):
    written = io.StringIO(newline="")
    csv.writer(written, delimiter=delimiter).writerows([("text", "author"), *rows])
    data, tail, found = written.getvalue().encode(), tails.Tail(Path("posts.csv")), []

    for start in range(0, len(data), size):
        tail.feed(data[start : start + size])
        if piece := tail.take():
            found += map(
                tuple, csv.reader(io.StringIO(piece.records.decode(), newline=""), delimiter=delimiter)
            )

    assert found == [("text", "author"), *rows]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def holds(run, count):
    return lambda: (run / "manifest.json").exists() and len(events_in(run)) == count


def groups_in(run):
    found = events_in(run)
    return {frozenset(ids) for event, ids in found.groupby(found).groups.items() if event}


def test_a_growing_file_ends_grouped_as_in_one_call_and_ctrl_c_stops_cleanly(days, tmp_path, monkeypatch):
    monkeypatch.setattr(following, "PAUSE_SECONDS", 0.06)
    posts, file, run = pd.concat(days[:2]).sort_values("created_at"), tmp_path / "posts.csv", tmp_path / "run"
    lines, provisional = posts.to_csv(index=False).encode().splitlines(keepends=True), []
    ends = [len(days[0]) - 40, len(days[0]) - 5, len(posts) - 30, len(posts)]
    file.touch()

    def write():
        try:
            for end in ends:
                with file.open("ab") as growing:  # The next line has only begun.
                    growing.write(
                        (b"".join(lines[: end + 1]) + b"".join(lines[end + 1 :])[:9])[file.stat().st_size :]
                    )
                until(holds(run, end))
                provisional.append([entry.provisional for entry in hmg.Run(run).manifest.blocks])
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=write).start()
    result = hmg.detect(file, run, follow=True)

    assert provisional == [[False], [True], [False, False], [False, True]]
    assert (result.added, result.skipped) == (len(posts), 0)
    assert groups_in(run) == groups_in(hmg.detect(file, tmp_path / "once").run.path)
    assert_sound(run)


def test_a_folder_is_followed_while_the_run_is_edited(news, tmp_path, monkeypatch):
    monkeypatch.setattr(tails, "QUIET_SECONDS", 0)
    inbox, run, stop = tmp_path / "inbox", tmp_path / "run", threading.Event()
    inbox.mkdir()
    follower = threading.Thread(target=hmg.detect, args=(inbox, run), kwargs={"follow": stop})
    follower.start()
    try:
        (inbox / "half copied.parquet").write_bytes(b"PAR1")
        lines = news[0].to_json(orient="records", lines=True, date_format="iso")
        (inbox / "monday.jsonl").write_text(lines)
        until(holds(run, 30))
        hmg.edit(run, "dismiss", events_in(run)["vote6-0"])
        (inbox / "monday.jsonl").write_text(lines + "{broken\n")
        news[1].to_parquet(inbox / "half copied.parquet")
        until(holds(run, 60))
    finally:
        stop.set()
        follower.join()

    assert events_in(run)["vote7-0"] == "" != events_in(run)["flood7-0"]
    (rejects,) = run.glob("rejected-*.csv")
    assert pd.read_csv(rejects)[["file", "line"]].to_numpy().tolist() == [["monday.jsonl", 31]]


def test_standard_input_is_followed_to_its_end(news, tmp_path):
    lines = news[0].to_json(orient="records", lines=True, date_format="iso").rstrip()

    result = CliRunner().invoke(
        main, ["detect", "-", "-o", str(tmp_path), "--follow", "--alerts"], input=lines
    )

    assert [json.loads(line)["posts"] for line in result.stdout.splitlines()] == [12, 10, 8]
