"""The `hmg` command. Each subcommand turns its options into one call, and prints the result."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import hmg
from hmg.errors import HmgError

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path)
LISTED_EVENTS = 20


class _Notes(logging.Handler):
    """Prints what the package says about its input."""

    def emit(self, record: logging.LogRecord) -> None:
        from hmg.pipeline.display import plain

        click.echo(plain(record.getMessage()), err=True)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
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


@click.group(cls=_Commands)
@click.version_option(package_name="hmg")
def main() -> None:
    """Turn social posts into the real-world events they are about.

    INPUT is a CSV, JSON Lines or Parquet file of posts, or a CORPUS folder. Only a text column is required.
    """


@main.command()
@click.option("-o", "--output", metavar="RUN", type=PATH, help="Keep the run in this folder.")
def demo(output: Path | None) -> None:
    """Find the events in a bundled corpus of invented posts."""
    from hmg.pipeline.demo_corpus import invented_posts
    from hmg.pipeline.display import events_text

    posts = invented_posts()
    result = hmg.detect(posts, output)
    ari = hmg.evaluate(result.assignments, posts).mean.ari
    click.echo(f"{len(posts):,} invented posts, about invented events and nothing in particular.\n")
    click.echo(events_text(result.events, LISTED_EVENTS))
    click.echo(f"\nMean ARI per day against the planted events: {ari:.2f}")


@main.command()
@_files("CORPUS")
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
@_similarity
@_seed
@_overwrite
def train(inputs: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Train a model on posts with an event column."""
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
def detect(inputs: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Find events. If RUN exists, the new posts are added to it."""
    result = hmg.detect(inputs, output, **options)
    click.echo(f"Added {result.added:,} post(s) to {output}, and skipped {result.skipped:,} already there.")
    if result.undated:
        click.echo(f"{result.undated:,} post(s) had no time, and joined the newest block.")
    if result.textless:
        click.echo(f"{result.textless:,} post(s) had no text. If they should, name its column 'text'.")
    if result.added:
        click.echo(f"List the events with: hmg events {output}")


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
@click.option(
    "--limit",
    default=LISTED_EVENTS,
    show_default=True,
    type=click.IntRange(0),
    metavar="N",
    help="0 lists all.",
)
def events(run: Path, limit: int) -> None:
    """List the events of RUN, the likeliest first."""
    from hmg.pipeline.display import events_text

    click.echo(events_text(hmg.Run(run).events(), limit))


if __name__ == "__main__":
    main()
