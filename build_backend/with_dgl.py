"""Build with setuptools, and put DGL into the wheel.

DGL's last wheels are marked for Python 3.12, so no installer takes them as a requirement. The mark is only
for an optional accelerator: DGL's own library is loaded through ctypes, and runs under any Python.
"""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from setuptools import build_meta
from setuptools.build_meta import build_sdist

__all__ = ["build_editable", "build_sdist", "build_wheel"]

DGL = "dgl==2.1.0"  # The last release with a wheel for Linux.
# These are compiled for one old version of Python or torch.
LEFT_OUT = ("dgl/_ffi/_cy3/", "dgl/_ffi/_cython/", "dgl/dgl_sparse/", "dgl/graphbolt/", "dgl/tensoradapter/")


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    return _with_dgl(Path(wheel_directory, build_meta.build_wheel(wheel_directory, config_settings)))


def build_editable(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    return _with_dgl(Path(wheel_directory, build_meta.build_editable(wheel_directory, config_settings)))


def _with_dgl(wheel: Path) -> str:
    """Replace `wheel` with one for this platform that holds DGL too, and return its name."""
    with tempfile.TemporaryDirectory() as work:
        options = ["--no-deps", "--only-binary", ":all:", "--python-version", "3.12", "--dest", work]
        _run("pip", "download", *options, DGL)
        with ZipFile(wheel) as own, ZipFile(next(Path(work).glob("dgl-*.whl"))) as dgl:
            own.extractall(tree := Path(work, "tree"))
            kept = [name for name in dgl.namelist() if name.startswith("dgl/")]
            dgl.extractall(tree, [name for name in kept if not name.startswith(LEFT_OUT)])
        _run("wheel", "pack", "--dest-dir", work, tree)
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        _run("wheel", "tags", "--remove", "--platform-tag", platform, next(Path(work).glob("hmg-*.whl")))
        wheel.unlink()
        return next(Path(work).glob("hmg-*.whl")).move_into(wheel.parent).name


def _run(module: str, *arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", module, *arguments], check=True)
