"""Turn a stream of social posts into the real-world events they are about."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hmg.errors import HmgError
    from hmg.graphs import build_graphs, iter_graphs
    from hmg.pipeline.corrections import export_block
    from hmg.pipeline.detection import detect
    from hmg.pipeline.developments import list_developments
    from hmg.pipeline.editing import edit
    from hmg.pipeline.estimator import EventDetector
    from hmg.pipeline.evaluation import evaluate, leave_one_out
    from hmg.pipeline.forgetting import forget
    from hmg.pipeline.listing import event_posts, list_events
    from hmg.pipeline.preprocessing import preprocess
    from hmg.pipeline.redoing import redo
    from hmg.pipeline.reporting import report
    from hmg.pipeline.storage.model import load_model
    from hmg.pipeline.storage.run import Run
    from hmg.pipeline.training import train

__all__ = [
    "EventDetector",
    "HmgError",
    "Run",
    "build_graphs",
    "detect",
    "edit",
    "evaluate",
    "event_posts",
    "export_block",
    "forget",
    "iter_graphs",
    "leave_one_out",
    "list_developments",
    "list_events",
    "load_model",
    "preprocess",
    "redo",
    "report",
    "train",
]
_MODULES = {
    "EventDetector": "pipeline.estimator",
    "HmgError": "errors",
    "Run": "pipeline.storage.run",
    "build_graphs": "graphs",
    "detect": "pipeline.detection",
    "evaluate": "pipeline.evaluation",
    "event_posts": "pipeline.listing",
    "export_block": "pipeline.corrections",
    "iter_graphs": "graphs",
    "leave_one_out": "pipeline.evaluation",
    "list_developments": "pipeline.developments",
    "list_events": "pipeline.listing",
    "load_model": "pipeline.storage.model",
    "preprocess": "pipeline.preprocessing",
    "report": "pipeline.reporting",
    "edit": "pipeline.editing",
    "forget": "pipeline.forgetting",
    "redo": "pipeline.redoing",
    "train": "pipeline.training",
}


def __getattr__(name: str) -> Any:
    """Import on first use, since torch and spaCy take seconds to load."""
    if name not in _MODULES:
        raise AttributeError(f"module 'hmg' has no attribute {name!r}")
    return getattr(import_module(f"hmg.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
