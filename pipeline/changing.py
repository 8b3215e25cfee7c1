"""Take a run's lock to change it, and keep its own report from showing what was taken back."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hmg.pipeline.reporting import REPORT, own_report_options, report
from hmg.pipeline.streaming.rewriting import RunWriter
from hmg.pipeline.writers.files import Location
from hmg.store import Store, writing

WAIT_SECONDS = 60  # For the lock, which `--follow` takes every few seconds.
_log = logging.getLogger("hmg")


@contextmanager
def changing(location: Location) -> Iterator[RunWriter]:
    """An existing run. What the caller has put is committed at the end."""
    path = Store(Path(location), "run").path
    with writing(path, "run", wait_seconds=WAIT_SECONDS) as store, keeping_report(run := RunWriter(store)):
        yield run
        run.commit()


@contextmanager
def keeping_report(run: RunWriter, *, renew: bool = True) -> Iterator[None]:
    """The report goes in the commit that outdates it, and with `renew` is written again afterwards."""
    options = own_report_options(run.path)
    run.outdated += [] if options is None else [REPORT]
    yield
    if options is not None and not (run.path / REPORT).exists():
        if renew and any(entry.posts for entry in run.manifest.blocks):
            report(run.path, **options)
        else:
            _log.info(f"Removed {run.path / REPORT}, which showed posts that are gone.")
