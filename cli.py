"""The `hmg` command. Each subcommand turns its options into one call, and prints the result."""

import gc
import io
import logging
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

import click

import hmg
from hmg.errors import HmgError
from hmg.pipeline.options import (
    PATH,
    filter_options,
    input_options,
    labels_option,
    overwrite_option,
    replace_option,
    scheduler_option,
    seed_option,
    similarity_config,
    similarity_options,
)

LISTED_EVENTS, TOP_EVENTS = 20, 10


class _Notes(logging.Handler):
    """Prints what the package says about its input."""

    def emit(self, record: logging.LogRecord) -> None:
        from hmg.pipeline.presentation.terminal import plain

        click.echo(plain(record.getMessage()), err=True)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Posts hold characters that an old locale lacks.
            sys.stdout.reconfigure(errors="backslashreplace")
        gc.set_threshold(200_000, 50, 50)  # Importing torch and spaCy makes many objects, and no garbage.
        notes, logger = _Notes(), logging.getLogger("hmg")
        logger.addHandler(notes)
        logger.setLevel(logging.INFO)
        ctx.call_on_close(lambda: logger.removeHandler(notes))
        try:
            return super().invoke(ctx)
        except HmgError as error:
            from hmg.pipeline.presentation.terminal import plain

            raise click.ClickException(plain(error)) from error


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
@input_options("CORPUS")
@scheduler_option
@labels_option
@overwrite_option
def preprocess(inputs: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Extract terms and build graphs, as Parquet for reuse."""
    corpus = hmg.preprocess(inputs, output, **options)
    click.echo(f"Wrote {len(corpus.keys):,} block(s) to {output}.")


@main.command()
@input_options("MODEL")
@labels_option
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
@similarity_options
@seed_option
@overwrite_option
def train(inputs: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Train a model on posts with an event column, or on corrected blocks from `hmg export`."""
    config = similarity_config(options, options["preset"] == "similarity")
    hmg.train(inputs, output, config=config, **options)
    click.echo(f"Wrote the model to {output}.")


model_option = click.option(
    "--model", metavar="MODEL", help="By default the run's own, or for a new run the shipped one."
)
granularity_option = click.option(
    "--granularity", type=float, metavar="G", help="From 0.05 (broad stories) to 0.95 (narrow); at first 0.5."
)
semantic_model_option = click.option(
    "--semantic-model", metavar="NAME", help="--semantic, with another sentence-transformers model."
)
SEMANTIC_HELP = "Join a story across languages, with a sentence encoder."


@main.command()
@input_options("RUN")
@model_option
@granularity_option
@click.option("--semantic", is_flag=True, help=SEMANTIC_HELP)
@semantic_model_option
@click.option(
    "--alerts", is_flag=True, help="Print a JSON line for each new event or development, and no more."
)
@click.option("--annotate", metavar="FILE", type=PATH, help="Write the input back with each row's event.")
@click.option("--follow", is_flag=True, help="Go on reading as INPUT grows, until Ctrl-C.")
@scheduler_option
def detect(inputs: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Find events. If RUN exists, the new posts are added to it."""
    from hmg.pipeline.presentation.terminal import detection_text

    options["semantic"] = options.pop("semantic_model") or options["semantic"]
    result = hmg.detect(inputs, output, **options)
    click.echo(detection_text(result, TOP_EVENTS, _width()), err=options["alerts"])


@main.command()
@click.argument("run", type=PATH)
@granularity_option
@click.option("--semantic/--no-semantic", default=None, help=SEMANTIC_HELP)
@semantic_model_option
@model_option
@scheduler_option
def redo(run: Path, **options: Any) -> None:
    """Find the events of RUN again from its posts. Ids carry over, and edits stay."""
    from hmg.pipeline.presentation.terminal import events_text

    options["semantic"] = options.pop("semantic_model") or options["semantic"]
    result = hmg.redo(run, **options)
    found = hmg.list_events(result.run)
    click.echo(f"Found {len(found):,} event(s) in the {result.skipped:,} post(s) of {run}.\n")
    click.echo(events_text(result.run, found.head(TOP_EVENTS), 0, _width()))


@main.command()
@click.argument("run", type=PATH)
@click.argument("action", metavar="ACTION")
@click.argument("arguments", metavar="[EVENT]...", nargs=-1)
def edit(run: Path, action: str, arguments: tuple[str, ...]) -> None:
    """Correct the events of RUN. The edit outlasts new posts and `hmg redo`.

    \b
    merge EVENT EVENT...  Put the others' posts in the first.
    split EVENT           Divide it in two by its words.
    rename EVENT NAME     Name an event or a development.
    dismiss EVENT         Count its posts as chatter.
    undo                  Take back the last edit.
    """
    from hmg.pipeline.presentation.terminal import plain

    ids, opened = hmg.edit(run, action, *arguments), hmg.Run(run)
    for name, row in zip(ids, map(opened.row, ids)):
        if row is not None and row.posts:
            click.echo(f"{name}: {row.posts:,} post(s), {plain(row['name'])}")
        elif row is not None and isinstance(row.merged_into, str):
            click.echo(f"{name}: merged into {row.merged_into}")
        else:
            click.echo(f"{name}: no posts")


@main.command()
@click.argument("run", type=PATH)
@click.option("--id", "ids", multiple=True, metavar="ID", help="A post's id. May be repeated.")
@click.option("--author", "authors", multiple=True, metavar="NAME", help="An account. May be repeated.")
@click.option("--before", metavar="TIME", help="Like 2024-05-07, or 30d before the newest post.")
def forget(run: Path, **options: Any) -> None:
    """Remove posts from every file of RUN, and keep them from being added again."""
    click.echo(f"Removed {hmg.forget(run, **options):,} post(s) from {run}.")


@main.command()
@click.argument("found", metavar="RUN|FILE", type=PATH)
@click.option("--labels", metavar="FILE", type=PATH, help="A table with id and event columns.")
@click.option(
    "--preset",
    type=click.Choice(["similarity"]),
    help="Take FILE as labelled posts, and report the second paper's leave-one-out accuracy.",
)
@similarity_options
@seed_option
def evaluate(found: Path, labels: Path | None, preset: str | None, seed: int, **options: Any) -> None:
    """Score a run, predictions or embeddings against labels."""
    from hmg.pipeline.presentation.terminal import evaluation_text

    config = similarity_config(options, preset is not None)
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
@filter_options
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
@replace_option
def events(
    run: Path,
    event: str | None,
    limit: int | None,
    form: str | None,
    output: Path | None,
    overwrite: bool,
    **filters: Any,
) -> None:
    """List the events of RUN, the most notable first.

    With an EVENT such as e12, list its developments and its posts. With a development such as e12.3,
    list its posts.
    """
    from hmg.pipeline.presentation import terminal
    from hmg.pipeline.writers import sheets

    opened = hmg.Run(run)
    if event and (
        filters["search"] or filters["trend"] or filters["min_posts"] > 1 or filters["sort"] != "rank"
    ):
        raise click.UsageError("Of the filters, only --since and --until apply to an event's posts.")
    period = {name: filters[name] for name in ("since", "until")}
    rows = LISTED_EVENTS if limit is None else limit
    if not (event or output or form):
        return click.echo(terminal.listing_text(opened, rows, _width(), **filters))
    table = hmg.event_posts(opened, event, **period) if event else hmg.list_events(opened, **filters)
    if output:
        sheets.write_sheet(table := table[: limit or None], output, form, overwrite=overwrite)
        click.echo(f"Wrote {len(table):,} {'post' if event else 'event'}(s) to {output}.")
    elif form:
        click.echo(sheets.sheet_text(table[: limit or None], form), nl=False)
    elif event:
        click.echo(terminal.event_text(opened, event, table, rows, _width(), **period))


@main.command()
@click.argument("run", type=PATH)
@click.option("-o", "--output", metavar="FILE", type=PATH, help="RUN/report.html by default.")
@filter_options
@click.option("--labels", metavar="FILE", type=PATH, help="Add scores against a table of ids and events.")
@click.option("--title", metavar="TEXT", help="The page's heading.")
@replace_option
def report(run: Path, output: Path | None, **options: Any) -> None:
    """Write one HTML page that shows the events of RUN, and works offline."""
    click.echo(hmg.report(run, output, **options))


@main.command()
@click.argument("run", type=PATH)
@click.option("-o", "--output", metavar="FILE", required=True, type=PATH, help="The .csv file to write.")
@click.option("--block", metavar="KEY", help="Like 2024-05-07. The newest by default.")
@replace_option
def export(run: Path, output: Path, **options: Any) -> None:
    """Write one block's posts, to correct their events in a spreadsheet and train on them."""
    from hmg.pipeline.presentation.terminal import plain

    key = hmg.export_block(run, output, **options)
    click.echo(f"Wrote block {plain(key)} to {output}. Fix its event column (-1 is chatter), then:")
    click.echo(f"  hmg train {shlex.quote(str(output))} -o MODEL")


if __name__ == "__main__":
    main()
