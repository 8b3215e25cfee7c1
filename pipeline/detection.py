"""Detect events in posts, starting a run or extending one."""

import tempfile
import threading
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from torch import nn

from hmg.errors import InputError
from hmg.pipeline.adding import Request, add_posts
from hmg.pipeline.alerts import Receiver, print_alert
from hmg.pipeline.annotating import Annotation
from hmg.pipeline.following import follow_inputs
from hmg.pipeline.presentation.result import Detection
from hmg.pipeline.sources import Inputs, Source
from hmg.pipeline.storage.settings import given_settings
from hmg.pipeline.streaming.finding import Engine, semantic_model
from hmg.pipeline.streaming.workers import workers_at
from hmg.pipeline.writers.files import Location


def detect(
    inputs: Inputs,
    output: Location | None = None,
    *,
    model: Location | None = None,
    granularity: float | None = None,
    semantic: Location | bool = False,
    encoder: nn.Module | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
    include_private: bool = False,
    scheduler: str | None = None,
    annotate: Location | None = None,
    alerts: Receiver | bool = False,
    follow: threading.Event | bool = False,
    **options: Any,
) -> Detection:
    """Add the posts of `inputs` to the run at `output`; with no `output`, nothing is kept on disk.

    A new run takes the shipped model unless `model` names another; an existing one keeps its own.
    `options` are the fields of `Settings`. Labels are never read. `scheduler` is a Dask cluster's address.
    `semantic` joins stories across languages from now on, with the usual sentence encoder or a named one.
    `annotate` names a .csv or .xlsx file for the input's own table, with each row's event added.
    `alerts` is called with a dictionary for each new event and development; True prints them as JSON lines.
    `follow` goes on reading as the inputs grow, until Ctrl-C, the end of standard input, or the event.
    """
    source_of = partial(
        Source, columns=columns, encoding=encoding, date_order=date_order, include_private=include_private
    )
    source, receiver = source_of(inputs), alerts if callable(alerts) else print_alert if alerts else None
    if follow and (output is None or source.corpus or not source.paths):
        raise InputError("Following needs files, folders or standard input to read, and a run to write.")
    if follow and annotate is not None:
        raise InputError("--annotate writes a whole table, so it cannot go with --follow.")
    annotation = None if annotate is None else Annotation(source, annotate)
    with workers_at(scheduler) as workers, tempfile.TemporaryDirectory() as folder:
        path, settings = Path(folder if output is None else output), source.settings(given_settings(options))
        request = Request(
            path, Engine(workers, encoder), model, granularity, settings, receiver, semantic_model(semantic)
        )
        if follow:
            stop = follow if isinstance(follow, threading.Event) else threading.Event()
            return follow_inputs(source.paths, source_of, request, stop)
        result = add_posts(source, request)
        result = annotation.write(result) if annotation else result
    if output is not None:
        source.save_rejects(path)
    return result
