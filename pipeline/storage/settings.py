"""How posts are cut and read, and how settings are stored and agreed on."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from hmg.blocks import BlockConfig
from hmg.errors import InputError
from hmg.text.extraction import ExtractionConfig

PRETRAINED = ("spacy_model", "text_encoder")


@dataclass(frozen=True, kw_only=True)
class Settings(BlockConfig, ExtractionConfig):
    def __post_init__(self) -> None:
        BlockConfig.__post_init__(self)
        ExtractionConfig.__post_init__(self)


def given_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that have a value, checked."""
    given = {name: str(value) for name, value in options.items() if value is not None}
    for name in PRETRAINED:  # A run or model is used again later, from any working folder.
        if name in given and Path(given[name]).is_dir():
            given[name] = str(Path(given[name]).resolve())
    with_values(Settings(), given)
    return given


def agree(given: Mapping[str, Any], kept: Mapping[str, Any], keeper: str) -> dict[str, Any]:
    """Both sets of settings together, unless they contradict each other."""
    for name, value in given.items():
        if name in kept and kept[name] != value:
            raise InputError(
                f"{keeper} was made with {name}={kept[name]!r}, and cannot change to {value!r}. "
                f"Leave out --{name.replace('_', '-')}, or start a new folder."
            )
    return {**kept, **given}


def with_values[Config](config: Config, values: Mapping[str, Any]) -> Config:
    """A copy of a frozen dataclass with `values` put in; a nested mapping changes a nested dataclass."""
    names, changes = {field.name for field in fields(config)}, {}  # type: ignore[arg-type]
    for name, value in values.items():
        if name not in names:
            raise InputError(f"There is no setting {name!r}. Choose from {', '.join(sorted(names))}.")
        current = getattr(config, name)
        if is_dataclass(current) and isinstance(value, Mapping):
            value = with_values(current, value)
        changes[name] = tuple(value) if isinstance(value, list) else value
    return replace(config, **changes)  # type: ignore[type-var]
