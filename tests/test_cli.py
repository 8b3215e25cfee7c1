import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from conftest import story

from hmg.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, posts):
    monkeypatch.chdir(tmp_path)
    posts.to_csv("posts.csv", index=False)


def hmg(command, code=0):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def test_the_demo_prints_events_and_says_they_are_invented():
    output = hmg("demo -o run").stdout

    assert "invented" in output
    assert "strike" in output
    assert hmg("events run --limit 0").stdout in output
    assert output.split()[-1] == str(Path("run", "report.html"))
    assert hmg("report run").stdout == "run/report.html\n"


def test_the_demo_keeps_its_posts_out_of_a_real_run():
    story("Marrowby flood river banks burst levee", 20, "2024-05-06T10:00").to_csv("real.csv")
    hmg("detect real.csv -o run")

    assert "other posts" in hmg("demo -o run", code=1).stderr


def test_an_append_ends_with_the_top_events_of_its_own_blocks(days):
    days[0].to_csv("monday.csv", index=False)
    days[4].to_csv("friday.csv", index=False)

    monday, friday = (hmg(f"detect {day}.csv -o run").stdout for day in ("monday", "friday"))

    assert "Thrandle" in monday and "Thrandle" not in friday
    assert "Veskari" in friday


def test_the_commands_fit_together():
    hmg("preprocess posts.csv -o corpus")
    options = "--preset similarity --svm standard --sampling time --initial-blocks 4"
    hmg(f"train corpus -o model {options} --predictions p.parquet")
    detected = hmg("detect corpus -o run --model model")

    assert "Added 1,203 post(s)" in detected.stdout
    assert detected.stderr == ""
    assert "No mean" in hmg("evaluate run --labels corpus").stdout
    assert re.search(r"mean +0\.\d+|mean +1\.000", hmg("evaluate p.parquet --labels posts.csv").stdout)
    assert "Mean leave-one-out accuracy" in hmg("evaluate posts.csv --preset similarity --kernel rbf").stdout


def test_no_new_posts_is_a_success():
    Path("empty.jsonl").touch()
    hmg("detect posts.csv -o run")

    assert "skipped 1,203" in hmg("detect posts.csv -o run").stdout
    assert "Added 0 post(s)" in hmg("detect empty.jsonl -o run").stdout


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("detect empty.csv -o out", "no posts in empty.csv"),
        ("preprocess empty.csv -o out", "no posts in empty.csv"),
        ("train empty.csv -o out", "no posts in empty.csv"),
        ("detect numbers.csv -o out", "No text column"),
        ("detect absent.csv -o out", "no file"),
        ("detect posts.csv -o out --model absent", "no model at absent"),
        ("detect posts.csv -o out --granularity 7", "from 0.05"),
        ("detect posts.csv -o out --timezone Mars/Base", "Mars/Base"),
        ("detect posts.csv -o out --spacy-model xx_none", "spacy download"),
        ("events out", "no run at out"),
        ("report out", "no run at out"),
        ("export out -o block.csv", "no run at out"),
        ("train posts.csv -o out --run elsewhere", "--run is for"),
    ],
)
def test_bad_input_gives_one_message_and_no_output(command, message):
    Path("empty.csv").touch()
    Path("numbers.csv").write_text("a,b\n1,2\n")

    result = hmg(command, code=1)

    assert message in result.stderr.splitlines()[-1]
    assert result.stderr.count("Error") == 1
    assert not Path("out").exists()


def test_posts_cannot_steer_the_terminal():
    table = story("Marrowby flood river banks burst levee", 20, "2024-05-06T10:00")
    odd = "\x1b]0;title\x07\u202e\r\x9b2J\x7f"
    table = table.assign(text=odd + table.text + odd, author=odd + table.author, place=odd, block=odd)
    table.to_parquet("odd.parquet")

    outputs = [hmg("detect odd.parquet -o run").output, hmg("export run -o block.csv").output]
    for form in ("", "--format csv", "--format json"):
        outputs += [hmg(f"events run {event} {form}").output for event in ("", "e1")]

    assert "title" in outputs[3]
    assert all(char.isprintable() or char == "\n" for char in "".join(outputs))


@pytest.mark.parametrize(
    ("statement", "unneeded"),
    [
        ("import hmg.cli", ("torch", "pandas", "hmg.models")),
        (
            "import pandas; hmg.build_graphs(pandas.DataFrame({'text': ['hi']}))",
            ("hmg.models", "hmg.pipeline.streaming", "hmg.pipeline.training"),
        ),
    ],
)
def test_help_is_light_and_the_builder_is_silent_and_needs_no_models(statement, unneeded, tmp_path):
    program = f"import sys, hmg; {statement}; assert not [m for m in sys.modules if m.startswith({unneeded})]"
    home = tmp_path / "home"
    home.mkdir()
    environment = {name: value for name, value in os.environ.items() if name != "DGLBACKEND"} | {
        "HOME": str(home)
    }

    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=environment)

    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    assert not list(home.iterdir())
