"""The manual's examples run, on invented posts under its file names, and its links lead somewhere."""

import gzip
import json
import pkgutil
import re
import shlex
import shutil
from compression import zstd
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner

import hmg
from hmg.cli import main
from hmg.pipeline.tails import Files

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(), re.DOTALL)


def commands(example):
    """Those that need a cluster are in test_cluster.py."""
    lines = [shlex.split(line, comments=True) for line in example.splitlines()]
    return [line[1:] for line in lines if line[0] == "hmg" and "--scheduler" not in line]


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def write_exports(folder, rows):
    tweets = [{"id_str": row.id, "text": row.text, "user": {"screen_name": row.author}} for row in rows]
    tweets = [tweet | {"created_at": str(row.created_at)} for tweet, row in zip(tweets, rows)]
    commit = {
        "operation": "create",
        "collection": "app.bsky.feed.post",
        "rkey": "a",
        "record": {"text": "Hi"},
    }
    jetstream = [{"did": "did:plc:ana", "time_us": 1714989600 * 10**6, "commit": commit}]
    reddit = [{"id": "a", "subreddit": "ferries", "body": "No sailings", "created_utc": 1714989600}]
    photos = "".join(
        f'<photo id="{row.id}" dateTaken="{row.created_at}"><title>{escape(row.text)}</title></photo>'
        for row in rows
    )
    (folder / "tweets.jsonl").write_bytes(json_lines(tweets))
    (folder / "jetstream.jsonl.gz").write_bytes(gzip.compress(json_lines(jetstream)))
    (folder / "RC_2024-05.zst").write_bytes(zstd.compress(json_lines(reddit)))
    (folder / "photos.xml").write_text(f"<photos>{photos}</photos>")
    cells = [
        [r.id, r.text, r.event, [], r.text.lower().split(), [], r.author, str(r.created_at), [], [], []]
        for r in rows
    ]
    for name in ("event2012.npy", "event2018.npy"):
        np.save(folder / name, pd.DataFrame(cells).to_numpy())


@pytest.fixture(scope="module")
def files(days, tmp_path_factory):
    folder, labelled = tmp_path_factory.mktemp("manual"), pd.concat(days[:4])[::3]
    tables = {"posts": pd.concat(days[:4]), "labelled": labelled, "more": days[4], "tomorrow": days[4]}
    for name, table in (tables | {"monday": days[0]}).items():
        table.to_csv(folder / f"{name}.csv", index=False)
    days[1].to_json(folder / "tuesday.jsonl.gz", orient="records", lines=True, date_format="iso")
    days[0][["id", "event"]].to_csv(folder / "labels.tsv", sep="\t", index=False)
    (folder / "exports").mkdir()
    days[4].assign(id="b" + days[4].id, created_at=days[4].created_at + pd.Timedelta(days=9)).to_csv(
        folder / "exports" / "noon.csv", index=False
    )
    hmg.detect(folder / "posts.csv", folder / "stored")
    write_exports(folder, list(days[0].itertuples()))
    return folder


@pytest.fixture
def folder(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "folder"))
    # The examples only have to run, so their networks learn briefly.
    monkeypatch.setattr("hmg.models.network.MAX_EPOCHS", 1)
    monkeypatch.setattr("hmg.models.network.MIN_STEPS", 40)


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param(lines, id=f"{page} {' '.join(lines[0][:2])}")
        for page in PAGES
        # The walk through a morning is one story. Other examples stand alone.
        for example in (["".join(examples(page, "sh"))] if page == "morning.md" else examples(page, "sh"))
        if (lines := commands(example))
    ],
)
def test_the_commands_run(lines, folder, monkeypatch):
    if lines[0][1] == "run":
        Path("stored").rename("run")
    monkeypatch.setattr(Files, "has_ended", property(lambda files: bool(files.tails)))  # In place of Ctrl-C.

    for line in lines:
        result = CliRunner().invoke(main, line, catch_exceptions=False)

        assert result.exit_code == 0 and result.stdout, (line, result.output)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page, "python")])
def test_the_python_examples_run(page, folder, capsys, monkeypatch):
    if not hasattr(
        torch.jit, "script"
    ):  # PyTorch Geometric calls it on import. `make test-oldest` has the real one.
        monkeypatch.setattr(torch.jit, "script", lambda code: code, raising=False)

    exec("\n".join(examples(page, "python")), {})

    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_map_of_the_papers_names_code_and_tests_that_exist():
    rows = re.findall(
        r"^\| [12] \|[^|]*\| `([\w.]+)`[^|]*\| `(test_\w+\.py)`", PAGES["papers.md"].read_text(), re.M
    )

    assert len(rows) > 10
    for code, test in rows:
        assert callable(pkgutil.resolve_name(f"hmg.{code}"))
        assert (ROOT / "tests" / test).is_file()
