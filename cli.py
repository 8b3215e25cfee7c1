"""The `hmg` command. Each subcommand turns its options into one call, and prints the result."""

import io
import logging
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import hmg
from hmg.errors import HmgError

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path)
LISTED_EVENTS, TOP_EVENTS = 20, 10


class _Notes(logging.Handler):
    """Prints what the package says about its input."""

    def emit(self, record: logging.LogRecord) -> None:
        from hmg.pipeline.display import plain

        click.echo(plain(record.getMessage()), err=True)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Posts hold characters that an old locale lacks.
            sys.stdout.reconfigure(errors="backslashreplace")
        notes, logger = _Notes(), logging.getLogger("hmg")
        logger.addHandler(notes)
        logger.setLevel(logging.INFO)
        ctx.call_on_close(lambda: logger.removeHandler(notes))
        try:
            return super().invoke(ctx)
        except HmgError as error:
            from hmg.pipeline.display import plain

            raise click.ClickException(plain(error)) from error


def _together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _pairs(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str] | None:
    if wrong := [value for value in values if "=" not in value]:
        raise click.BadParameter(f"{wrong[0]!r} has no '='. Write it like text=body.")
    return dict(value.split("=", 1) for value in values) or None


_reading = _together(
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="FIELD=COLUMN",
        callback=_pairs,
        help="Take a field from this column, like text=body. May be repeated.",
    ),
    click.option("--encoding", metavar="NAME", help="Like cp1252 or utf-16. UTF-8 by default."),
    click.option(
        "--date-order",
        type=click.Choice(["day-first", "month-first"]),
        help="How to read dates like 01/02/2024, where the column does not settle it.",
    ),
)
_labels = click.option("--labels", metavar="FILE", type=PATH, help="A separate table of ids and events.")


def _files(output: str) -> Decorator:
    """The inputs, the output folder, and how posts are cut and read."""
    return _together(
        click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH),
        click.option("-o", "--output", metavar=output, required=True, type=PATH, help="The folder to write."),
        click.option(
            "--block", metavar="LENGTH", help="Like 6h, 1d or 1w. Days by default; a block column wins."
        ),
        click.option("--first-block", metavar="LENGTH", help="Another length for the first block, like 7d."),
        click.option(
            "--timezone",
            metavar="NAME",
            help="Like Europe/Paris, for midnight and bare times. UTC by default.",
        ),
        click.option(
            "--lang", metavar="CODE", help="One language for all posts, in place of each post's own."
        ),
        click.option(
            "--spacy-model",
            metavar="NAME_OR_PATH",
            help="A trained spaCy pipeline, for entities and vectors.",
        ),
        click.option("--text-encoder", metavar="NAME", help="A sentence-transformers model, for vectors."),
        _reading,
    )


_overwrite = click.option("--overwrite", is_flag=True, help="Replace the earlier result of another command.")
_scheduler = click.option("--scheduler", metavar="ADDRESS", help="Work on the blocks in a Dask cluster.")
_seed = click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32 - 1), metavar="N")
_similarity = _together(
    click.option(
        "--svm", type=click.Choice(["ranking", "standard"]), help="Similarity preset; ranking by default."
    ),
    click.option(
        "--kernel", type=click.Choice(["linear", "rbf"]), help="Similarity preset; linear by default."
    ),
    click.option(
        "--sampling",
        type=click.Choice(["random", "time", "nearest"]),
        help="Similarity preset; nearest by default.",
    ),
    click.option("--examples", type=int, metavar="N", help="Similarity preset: matching examples to draw."),
)


def _similarity_config(options: dict[str, Any], wanted: bool, hint: str) -> dict[str, Any]:
    """Take the second paper's options out of `options`."""

    def take(*names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := options.pop(name)) is not None}

    config = take("sampling", "examples") | ({"svm": svm} if (svm := take("svm", "kernel")) else {})
    if config and not wanted:
        raise click.UsageError(f"--svm, --kernel, --sampling and --examples need {hint}.")
    return config


_filters = _together(
    click.option("--since", metavar="TIME", help="Like 2024-05-07T06:00, or 12h before the newest post."),
    click.option("--until", metavar="TIME", help="The time to stop before, written likewise."),
    click.option(
        "--min-posts", default=1, type=click.IntRange(1), metavar="N", help="Leave out smaller events."
    ),
    click.option("--search", metavar="WORDS", help="Keep events that mention all of these words."),
)
_replace = click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")


def _width() -> int:
    """Lines are only cut short on a terminal."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000


@click.group(cls=_Commands)
@click.version_option(package_name="hmg")
def main() -> None:
    """Turn social posts into the real-world events they are about.

    INPUT is a table of posts, a platform's export, a folder of them, or a CORPUS. Only text is required.
    """


@main.command()
@click.option(
    "-o", "--output", metavar="RUN", type=PATH, help="The folder to write; a temporary one by default."
)
def demo(output: Path | None) -> None:
    """Find the events in a bundled corpus of invented posts, and write their report."""
    from hmg.pipeline import demo

    click.echo(demo.demo(output, _width()))


@main.command()
@_files("CORPUS")
@_scheduler
@_labels
@_overwrite
def preprocess(inputs: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Extract terms and build graphs, as Parquet for reuse."""
    corpus = hmg.preprocess(inputs, output, **options)
    click.echo(f"Wrote {len(corpus.keys):,} block(s) to {output}.")


@main.command()
@_files("MODEL")
@_labels
@click.option("--preset", type=click.Choice(["default", "paper", "similarity"]), help="The system to train.")
@click.option("--model", metavar="MODEL", help="Go on from this model; `default` names the shipped one.")
@click.option(
    "--initial-blocks", type=int, metavar="N", help="Blocks to learn before any is predicted; 3 by default."
)
@click.option(
    "--window", type=int, metavar="W", help="Learn every W-th later block; 1 by default, 3 for paper."
)
@click.option(
    "--predictions", metavar="FILE", type=PATH, help="Write each later block's events, as predicted unseen."
)
@click.option(
    "--embeddings", metavar="FILE", type=PATH, help="Write each later block's embeddings, likewise."
)
@click.option("--run", metavar="RUN", type=PATH, help="The run of a corrected block, if it has moved.")
@_similarity
@_seed
@_overwrite
def train(inputs: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Train a model on posts with an event column, or on corrected blocks from `hmg export`."""
    config = _similarity_config(options, options["preset"] == "similarity", "--preset similarity")
    hmg.train(inputs, output, config=config, **options)
    click.echo(f"Wrote the model to {output}.")


@main.command()
@_files("RUN")
@click.option("--model", metavar="MODEL", help="By default the run's own, or for a new run the shipped one.")
@click.option(
    "--granularity",
    type=float,
    metavar="G",
    help="From 0.05 (broad stories) to 0.95 (narrow); 0.5 by default.",
)
@_scheduler
def detect(inputs: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Find events. If RUN exists, the new posts are added to it."""
    from hmg.pipeline.display import detection_text

    click.echo(detection_text(hmg.detect(inputs, output, **options), TOP_EVENTS, _width()))


@main.command()
@click.argument("found", metavar="RUN|FILE", type=PATH)
@click.option("--labels", metavar="FILE", type=PATH, help="A table with id and event columns.")
@click.option(
    "--preset",
    type=click.Choice(["similarity"]),
    help="Take FILE as labelled posts, and report the second paper's leave-one-out accuracy.",
)
@_similarity
@_seed
def evaluate(found: Path, labels: Path | None, preset: str | None, seed: int, **options: Any) -> None:
    """Score a run, predictions or embeddings against labels."""
    from hmg.pipeline.display import evaluation_text

    config = _similarity_config(options, preset is not None, "--preset similarity")
    if preset:
        table = hmg.leave_one_out(found, labels, seed=seed, config=config)
        click.echo(table.round(3).to_string(index=False))
        click.echo(f"Mean leave-one-out accuracy: {table.accuracy.mean():.3f}")
    elif labels is None:
        raise click.UsageError("Give the true events with --labels FILE.")
    else:
        click.echo(evaluation_text(hmg.evaluate(found, labels, seed=seed)))


@main.command()
@click.argument("run", type=PATH)
@click.argument("event", required=False)
@_filters
@click.option(
    "--trend",
    type=click.Choice(["new", "growing", "steady", "fading", "over"]),
    help="Keep only such events.",
)
@click.option("--sort", type=click.Choice(["rank", "posts", "authors", "newest", "oldest"]), default="rank")
@click.option(
    "--limit", type=click.IntRange(0), metavar="N", help=f"0 for all. {LISTED_EVENTS} in a table, else all."
)
@click.option("--format", "form", type=click.Choice(["csv", "json"]), help="In place of a table.")
@click.option("-o", "--output", metavar="FILE", type=PATH, help="Write a .csv or .json file.")
@_replace
def events(
    run: Path,
    event: str | None,
    limit: int | None,
    form: str | None,
    output: Path | None,
    overwrite: bool,
    **filters: Any,
) -> None:
    """List the events of RUN, the most notable first. With an EVENT such as e12, list its posts."""
    from hmg.pipeline import display, sheets

    opened = hmg.Run(run)
    if event and (
        filters["search"] or filters["trend"] or filters["min_posts"] > 1 or filters["sort"] != "rank"
    ):
        raise click.UsageError("Of the filters, only --since and --until apply to an event's posts.")
    period = {name: filters[name] for name in ("since", "until")}
    table = hmg.event_posts(opened, event, **period) if event else hmg.list_events(opened, **filters)
    if output:
        sheets.write_sheet(table := table[: limit or None], output, form, overwrite=overwrite)
        click.echo(f"Wrote {len(table):,} {'post' if event else 'event'}(s) to {output}.")
    elif form:
        click.echo(sheets.sheet_text(table[: limit or None], form), nl=False)
    elif event:
        click.echo(display.event_text(opened, table, LISTED_EVENTS if limit is None else limit))
    else:
        click.echo(display.events_text(opened, table, LISTED_EVENTS if limit is None else limit, _width()))


@main.command()
@click.argument("run", type=PATH)
@click.option("-o", "--output", metavar="FILE", type=PATH, help="RUN/report.html by default.")
@_filters
@click.option("--labels", metavar="FILE", type=PATH, help="Add scores against a table of ids and events.")
@click.option("--title", metavar="TEXT", help="The page's heading.")
@_replace
def report(run: Path, output: Path | None, **options: Any) -> None:
    """Write one HTML page that shows the events of RUN, and works offline."""
    click.echo(hmg.report(run, output, **options))


@main.command()
@click.argument("run", type=PATH)
@click.option("-o", "--output", metavar="FILE", required=True, type=PATH, help="The .csv file to write.")
@click.option("--block", metavar="KEY", help="Like 2024-05-07. The newest by default.")
@_replace
def export(run: Path, output: Path, **options: Any) -> None:
    """Write one block's posts, to correct their events in a spreadsheet and train on them."""
    from hmg.pipeline.display import plain

    key = hmg.export_block(run, output, **options)
    click.echo(f"Wrote block {plain(key)} to {output}. Fix its event column (-1 is chatter), then:")
    click.echo(f"  hmg train {shlex.quote(str(output))} -o MODEL")


if __name__ == "__main__":
    main()
