"""A model: a detector, what it needs from extraction, and a record of what it was trained on."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from hmg.blocks import Block
from hmg.errors import InputError, StoreError
from hmg.models.detectors.contract import Detector
from hmg.models.detectors.presets import PRESETS
from hmg.models.state import Arrays, prefixed, under
from hmg.pipeline.storage.model_migration import predates_tree, with_tree
from hmg.pipeline.storage.run import model_name
from hmg.pipeline.storage.settings import with_values
from hmg.pipeline.writers.files import Location
from hmg.store import Store, Writer, reading

SHIPPED = "default"  # In place of a path, names the model that comes with the package.
SHIPPED_PATH = Path(__file__).parent / "default_model"
WEIGHTS = "weights.safetensors"
SKETCH_POSTS = 64
TRAINED_SHARE = 0.1


@dataclass
class Model:
    preset: str
    detector: Detector
    pretrained: dict[str, Any] = field(default_factory=dict)  # The spaCy model and text encoder, if any.
    encoder_class: str | None = None  # The name of a user's own encoder.
    labels_seen: int = 0  # The next free label integer.
    # The lowest hashes of each trained block's labelled posts, and how many posts each stands for.
    sketch: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    sketch_weights: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    @classmethod
    def new(
        cls, preset: str, config: dict[str, Any], *, seed: int = 0, encoder: nn.Module | None = None
    ) -> Model:
        if preset not in PRESETS:
            raise InputError(f"There is no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
        detector = PRESETS[preset].detector(
            with_values(PRESETS[preset].config(), config), seed=seed, encoder=encoder
        )
        return cls(preset, detector, encoder_class=None if encoder is None else type(encoder).__name__)

    @property
    def settings(self) -> dict[str, Any]:
        """How posts must be extracted for this model."""
        return self.pretrained | {"terms": PRESETS[self.preset].terms}

    def check_sizes(self, blocks: Sequence[Block]) -> None:
        """Refuse blocks that are too large for the preset, before any work is done."""
        largest, limit = (
            max((len(block.posts) for block in blocks), default=0),
            PRESETS[self.preset].max_posts,
        )
        if largest > limit:
            raise InputError(
                f"A block has {largest:,} posts, and the {self.preset} preset is limited to {limit:,}. "
                "Use shorter blocks, or the default preset."
            )

    def record(self, posts: pd.DataFrame) -> None:
        """Note that the labelled ones of a block's `posts` were trained on."""
        hashes = _post_hashes(posts[posts.event.notna()])
        lowest = hashes[:SKETCH_POSTS]
        weights = np.full(len(lowest), len(hashes) / max(len(lowest), 1), np.float32)
        self.sketch, first = np.unique(np.append(self.sketch, lowest), return_index=True)
        self.sketch_weights = np.append(self.sketch_weights, weights)[first]

    def was_trained_on(self, posts: pd.DataFrame) -> bool:
        """Whether a tenth or more of `posts` seem to have been trained on, under any ids or block keys."""
        hashes = _post_hashes(posts)
        return bool(self.sketch_weights[np.isin(self.sketch, hashes)].sum() >= TRAINED_SHARE * len(hashes))

    def _arrays(self) -> Arrays:
        own = {"sketch": self.sketch, "sketch_weights": self.sketch_weights}
        return prefixed("detector", self.detector.to_arrays()) | own

    def describe(self) -> dict[str, Any]:
        return {
            "preset": self.preset,
            "config": asdict(self.detector.config),
            "pretrained": self.pretrained,
            "encoder_class": self.encoder_class,
            "labels_seen": self.labels_seen,
            "checksum": _checksum(self._arrays()),
        }

    def put(self, writer: Writer, name: str = WEIGHTS) -> dict[str, Any]:
        """Stage the weights, and return what the manifest must hold to read them back."""
        writer.put(name, self._arrays())
        return self.describe()

    @classmethod
    def read(
        cls, store: Store, about: dict[str, Any], name: str = WEIGHTS, encoder: nn.Module | None = None
    ) -> Model:
        arrays = store.arrays(name)
        with reading(store.path):
            if _checksum(arrays) != about["checksum"]:
                raise ValueError("the weights do not match their checksum")
            if about["encoder_class"] and encoder is None:
                raise StoreError(
                    f"{store.path} was trained with the encoder {about['encoder_class']!r}, whose code "
                    "it does not hold. From Python, pass an instance as `encoder`."
                )
            if predates_tree(about):
                shipped = load_model()
                about, arrays = with_tree(about, arrays, shipped.describe(), shipped._arrays())
            model = cls.new(
                about["preset"], about["config"], encoder=encoder if about["encoder_class"] else None
            )
            model.detector.restore(under(arrays, "detector"))
            model.pretrained, model.labels_seen = dict(about["pretrained"]), int(about["labels_seen"])
            model.sketch, model.sketch_weights = arrays["sketch"], arrays["sketch_weights"]
        return model

    @classmethod
    def of_run(cls, run: Store, number: int, encoder: nn.Module | None = None) -> Model:
        return cls.read(run, run.manifest["models"][number], model_name(number), encoder)


def load_model(location: Location = SHIPPED, *, encoder: nn.Module | None = None) -> Model:
    """Open a model folder, or by default the shipped model. `encoder` receives a custom encoder's weights."""
    store = Store(SHIPPED_PATH if location == SHIPPED else Path(location), "model")
    with reading(store.path):
        about = store.manifest["model"]
    return Model.read(store, about, encoder=encoder)


def _post_hashes(posts: pd.DataFrame) -> np.ndarray:
    """Sorted, distinct hashes of text and time. Seconds are left out, since exports round them."""
    minutes = posts.created_at.dt.floor("min").astype("int64")
    return np.unique(pd.util.hash_pandas_object(pd.concat([posts.text, minutes], axis=1), index=False))


def _checksum(arrays: Arrays) -> str:
    found = blake2b(digest_size=16)
    for name, array in sorted(arrays.items()):
        found.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return found.hexdigest()
