"""Time a command or a Python statement in a process of its own, with its peak memory."""

import json
import os
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
_PROGRAM = """
import time, pandas as pd, hmg
[getattr(hmg, name) for name in hmg.__all__]
{setup}
start = time.perf_counter()
{statement}
print(globals().get("seconds", time.perf_counter() - start))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        digits = 2 if self.seconds < 1 else 1 if self.seconds < 100 else 0
        return f"{self.seconds:.{digits}f} s, {self.gigabytes:.1f} GB"


class Stopwatch:
    """Processes run in `folder`, which also keeps each named cost, so that it is measured once."""

    def __init__(self, folder: Path, threads: int | None = None) -> None:
        self.folder, self.file = folder, folder / f"costs on {threads or 'all'} cores.json"
        self.variables = {"PYTHONPATH": str(ROOT)} | ({"OMP_NUM_THREADS": str(threads)} if threads else {})
        self.costs = json.loads(self.file.read_text()) if self.file.exists() else {}

    def command(self, name: str, *arguments: object) -> Cost:
        """The whole process."""
        return self._measure(name, ["-m", "hmg.cli", *map(str, arguments)], times_itself=False)

    def python(self, name: str, statement: str, setup: str = "") -> Cost:
        """`statement` alone, after imports and `setup`. It may set `seconds` to time only a part."""
        program = _PROGRAM.format(setup=setup, statement=statement)
        return self._measure(name, ["-c", program], times_itself=True)

    def _measure(self, name: str, arguments: list[str], *, times_itself: bool) -> Cost:
        if name not in self.costs:
            variables = os.environ | self.variables
            start = time.perf_counter()
            with subprocess.Popen(
                [sys.executable, *arguments],
                cwd=self.folder,
                env=variables,
                stdout=subprocess.PIPE,
                text=True,
            ) as process:
                output = process.stdout.read()
                _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit(f"{name!r} failed.")
            seconds = float(output.split()[-1]) if times_itself else time.perf_counter() - start
            cost = Cost(seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024))
            self.costs[name] = asdict(cost)
            self.file.write_text(json.dumps(self.costs, indent=1))
            print(f"{name}: {cost}", flush=True)
        return Cost(**self.costs[name])
