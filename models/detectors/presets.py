"""The complete systems that a model can be, and what the pipeline must know about each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hmg.blocks import MAX_BLOCK_POSTS
from hmg.models.dense_linkage import MAX_POSTS
from hmg.models.detectors.contract import Detector
from hmg.models.detectors.default.config import DetectorConfig
from hmg.models.detectors.default.detector import GraphDetector
from hmg.models.detectors.paper import PaperConfig, PaperDetector
from hmg.models.detectors.similarity import SimilarityDetector
from hmg.models.sampling import SimilarityConfig


@dataclass(frozen=True)
class Preset:
    detector: Callable[..., Detector]
    config: Callable[[], Any]
    window: int = 1  # Training learns one in this many blocks.
    terms: str = "extracted"  # Or "distributed", for those that come with a research corpus.
    max_posts: int = MAX_BLOCK_POSTS  # In a block.
    has_embeddings: bool = True


PRESETS = {
    "default": Preset(GraphDetector, DetectorConfig),
    "paper": Preset(PaperDetector, PaperConfig, window=3, terms="distributed", max_posts=MAX_POSTS),
    "similarity": Preset(SimilarityDetector, SimilarityConfig, has_embeddings=False),
}
