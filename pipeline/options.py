"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]
PATH = click.Path(path_type=Path)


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
        help="Take a field from this column, like text=body or text=5. May be repeated.",
    ),
    click.option("--encoding", metavar="NAME", help="Like cp1252. UTF-8 by default; a byte-order mark wins."),
    click.option(
        "--date-order",
        type=click.Choice(["day-first", "month-first", "year-first"]),
        help="How to read dates like 01/02/2024, where the column does not settle it.",
    ),
    click.option(
        "--include-private",
        is_flag=True,
        default=None,
        help="Also read direct messages and other posts that are not public, if you have consent.",
    ),
)


labels_option = click.option(
    "--labels", metavar="FILE", type=PATH, help="A separate table of ids and events."
)


def input_options(output: str) -> Decorator:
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


overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace the earlier result of another command."
)


scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Work on the blocks in a Dask cluster."
)


seed_option = click.option(
    "--seed", default=0, show_default=True, type=click.IntRange(0, 2**32 - 1), metavar="N"
)


similarity_options = _together(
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


def similarity_config(options: dict[str, Any], wanted: bool) -> dict[str, Any]:
    """Take the second paper's options out of `options`."""

    def take(*names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := options.pop(name)) is not None}

    config = take("sampling", "examples") | ({"svm": svm} if (svm := take("svm", "kernel")) else {})
    if config and not wanted:
        raise click.UsageError("--svm, --kernel, --sampling and --examples need --preset similarity.")
    return config


filter_options = _together(
    click.option("--since", metavar="TIME", help="Like 2024-05-07T06:00, or 12h before the newest post."),
    click.option("--until", metavar="TIME", help="The time to stop before, written likewise."),
    click.option(
        "--min-posts", default=1, type=click.IntRange(1), metavar="N", help="Leave out smaller events."
    ),
    click.option("--search", metavar="WORDS", help="Keep events that mention all of these words."),
)


replace_option = click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
