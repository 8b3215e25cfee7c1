"""The whole job on the invented corpus."""

import tempfile
from pathlib import Path

from hmg.errors import StoreError
from hmg.pipeline.demo_corpus import invented_posts
from hmg.pipeline.detection import detect
from hmg.pipeline.evaluation import evaluate
from hmg.pipeline.listing import list_events
from hmg.pipeline.presentation.terminal import events_text
from hmg.pipeline.reporting import report
from hmg.pipeline.storage.run import Run
from hmg.store import kind_of


def demo(output: Path | None, width: int) -> str:
    """Make a run and its report in `output`, or in a new temporary folder, and say what was found."""
    posts, output = invented_posts(), output or Path(tempfile.mkdtemp(prefix="hmg-demo-"))
    if kind_of(output) == "run" and not Run(output).assignments().id.isin(posts.id).all():
        raise StoreError(f"{output} holds a run of other posts. Choose a new folder for the invented ones.")
    run = detect(posts, output).run
    return "\n\n".join(
        [
            f"{len(posts):,} invented posts, about invented events and nothing in particular.",
            events_text(run, list_events(run), 0, width),
            f"Mean ARI per day against the planted events: {evaluate(output, posts).mean.ari:.2f}",
            f"Open the report: {report(run, title='Invented events on an invented coast')}",
        ]
    )
