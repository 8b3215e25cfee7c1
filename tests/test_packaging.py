import configparser
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


def test_each_lower_bound_is_the_version_that_the_tests_run_with():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    tested = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines()[1:])
    needs = [Requirement(line) for line in setup["options"]["install_requires"].splitlines() if line]
    assert {need.name: str(need.specifier) for need in needs} == {
        need.name: f">={tested[need.name]}" for need in needs
    }


def test_dgl_is_installed_and_removed_with_hmg():
    installed = (each for each in distribution("hmg").discover(name="hmg") if each.read_text("RECORD"))
    files = {str(file) for file in next(installed).files}
    assert "dgl/heterograph.py" in files and not any("graphbolt/" in file for file in files)
