"""Announce each event and development once.

The ids to announce are committed with the posts that brought them. Each is noted in a log as soon as it is
sent, so a call that fails or is killed leaves just the others for the next.
"""

import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from hmg.errors import HmgError
from hmg.pipeline.events.levels import DEVELOPMENT, EVENT
from hmg.pipeline.storage.run import with_plain_lists
from hmg.pipeline.streaming.rewriting import RunWriter
from hmg.pipeline.streaming.summing import parts_of
from hmg.store import part_name

type Alert = dict[str, Any]
type Receiver = Callable[[Alert], object]
SENT = ".hmg-sent"
FIELDS = ["event", "name", "headline", "keywords", "posts", "authors", "start", "peak", "place", "score"]


def print_alert(alert: Alert) -> None:
    """As one line of ASCII, in which nothing can act on a terminal."""
    sys.stdout.write(json.dumps(alert) + "\n")
    sys.stdout.flush()


def send_alerts(run: RunWriter, receiver: Receiver) -> None:
    log = run.path / SENT
    sent = set(log.read_text().split()) if log.exists() else set()
    with log.open("ab", buffering=0) as file:
        for alert in _alerts(run, [name for name in run.manifest.unsent if name not in sent]):
            try:
                receiver(alert)
            except OSError as error:  # Such as a closed pipe, which is no fault of the run's folder.
                raise HmgError(
                    f"Cannot send the alert for {alert['id']}: {error}. The next call sends it."
                ) from error
            file.write(f"{alert['id']}\n".encode())
    run.manifest.unsent = []
    run.commit()
    log.unlink()


def _alerts(run: RunWriter, ids: list[str]) -> Iterator[Alert]:
    """Events first. Those that have lost their posts since are left out."""
    newest = max((entry.end_hours for entry in run.manifest.regular() if entry.end_hours), default=None)
    as_of = pd.to_datetime(newest, unit="h", utc=True)
    for level in (EVENT, DEVELOPMENT):
        own = pd.Series([name for name in ids if ("." in name) == (level is DEVELOPMENT)], dtype="str")
        for part in sorted(set(parts_of(level.numbers(own), level))):
            table = run.store.table(part_name(level.table, part))
            table = table[table[level.name].isin(own) & (table.posts > 0)]
            alerts = table[FIELDS].assign(as_of=as_of and as_of.round("s"))
            text = with_plain_lists(alerts).to_json(
                orient="records", date_format="iso", date_unit="s", double_precision=3
            )
            for name, fields in zip(table[level.name], json.loads(text)):
                yield {"kind": level.name, "id": name} | fields
