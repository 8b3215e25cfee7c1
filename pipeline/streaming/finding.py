"""Run a run's models on its blocks."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from torch import nn

from hmg.blocks import Block
from hmg.pipeline.storage.counters import Counters
from hmg.pipeline.storage.memories import FIRST_BLOCKS, entry_of, first_regular
from hmg.pipeline.storage.model import Model
from hmg.pipeline.storage.run import model_name
from hmg.pipeline.streaming.numbering import Earlier
from hmg.pipeline.streaming.rewriting import RunWriter
from hmg.pipeline.streaming.step import Outcome, State, step, work_ahead
from hmg.pipeline.streaming.workers import Workers
from hmg.pipeline.writers.files import Location
from hmg.text import pretrained


@dataclass(frozen=True)
class Engine:
    """What outlasts one call's hold on a run."""

    workers: Workers
    encoder: nn.Module | None = None
    models: dict[str, Model] = field(default_factory=dict)  # By the checksum of their stored weights.


def semantic_model(given: Location | bool) -> str | None:
    """The sentence encoder that `given` asks for. It is tried at once, so that it cannot fail halfway."""
    if not given:
        return None
    name = (
        pretrained.MULTILINGUAL
        if given is True
        else str(Path(given).resolve() if Path(given).is_dir() else given)
    )
    pretrained.meanings(pd.Series(["test"]), name)
    return name


class Finder:
    """Gives out the run's next event numbers, and development numbers after those in `counters`."""

    def __init__(self, run: RunWriter, engine: Engine, counters: Counters) -> None:
        self.run, self.manifest, self.engine, self.counters = run, run.manifest, engine, counters

    def model(self, number: int | None = None) -> Model:
        """One of the run's models, by default that for new blocks."""
        number = self.manifest.model if number is None else number
        about, models = self.manifest.models[number], self.engine.models
        if about["checksum"] not in models:
            models[about["checksum"]] = Model.read(
                self.run.store, about, model_name(number), self.engine.encoder
            )
        return models[about["checksum"]]

    def adopt(self, model: Model) -> None:
        """Copy `model` into the run, unless it is there, and use it for the blocks to come."""
        about, models = json.loads(json.dumps(model.describe())), self.manifest.models
        if about not in models:
            model.put(self.run.store, model_name(len(models)))
            models.append(about)
        self.manifest.model, self.engine.models[about["checksum"]] = models.index(about), model

    def step(self, block: Block, model: int, earlier: Earlier) -> Outcome:
        return self._noted(step(self.state(block, model), block, earlier))

    def along(self, blocks: Sequence[Block]) -> Iterator[tuple[Block, Outcome]]:
        """Extract and cluster blocks that follow each other. Store each one's memory before the next."""
        earlier = [
            entry for entry in self.manifest.blocks[: self.manifest.place_of(blocks[0].key)] if entry.posts
        ]
        strays = max(first_regular([*earlier, *map(entry_of, blocks[:FIRST_BLOCKS])]) - len(earlier), 0)
        for stretch in [*([block] for block in blocks[:strays]), blocks[strays:]]:
            state = self.state(stretch[0])
            history = [memory.counts for memory in state.past]
            for block, ahead in self.engine.workers.along(
                stretch, self.run.settings, work_ahead(state), history
            ):
                yield block, self._noted(step(self.state(block), block, ahead=ahead))

    def state(self, block: Block, model: int | None = None) -> State:
        manifest = self.manifest
        past = self.run.memories.before(block, manifest.blocks[: manifest.place_of(block.key)])
        return State(
            self.model(model),
            past,
            manifest.next_event,
            manifest.granularity,
            self.counters.used,
            manifest.semantic,
        )

    def _noted(self, outcome: Outcome) -> Outcome:
        self.manifest.next_event = outcome.next_event
        self.counters.note(outcome.developments)
        return outcome
