"""Detection as a scikit-learn estimator. Its state is a run, so it agrees with the commands."""

import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import NotFittedError
from torch import nn

from hmg.errors import InputError, StoreError
from hmg.pipeline.detection import detect
from hmg.pipeline.events.levels import event_numbers
from hmg.pipeline.presentation.result import Detection
from hmg.pipeline.storage.run import Run, files_of
from hmg.pipeline.writers.files import Location
from hmg.store import MANIFEST, Store, Writer, writing


class EventDetector(ClusterMixin, BaseEstimator):
    """Finds events in a DataFrame of posts, or in a list of texts. The options are those of `detect`.

    After fitting, `labels_` and `assignments_` have a row for each post of the last call, and `events_`,
    `developments_` and `run_` cover all calls. Until `save`, the run lives in a temporary folder that goes
    with this object.
    """

    def __init__(
        self,
        *,
        model: Location | None = None,
        granularity: float | None = None,
        block: str | None = None,
        first_block: str | None = None,
        timezone: str | None = None,
        lang: str | None = None,
        spacy_model: str | None = None,
        text_encoder: str | None = None,
        semantic: Location | bool = False,
        encoder: nn.Module | None = None,
    ) -> None:
        self.model, self.granularity, self.block, self.timezone = model, granularity, block, timezone
        self.lang, self.spacy_model, self.text_encoder = lang, spacy_model, text_encoder
        self.first_block, self.semantic, self.encoder = first_block, semantic, encoder

    def fit(self, X: Any, y: Any = None, **options: Any) -> Self:
        """Start a new run. `y` is ignored, and `options` say how to read `X`, as for `detect`."""
        folder = _Folder()
        self._keep(folder, detect(_posts(X), folder.path, **self.get_params(deep=False), **options))
        return self

    def partial_fit(self, X: Any, y: Any = None, **options: Any) -> Self:
        """Add posts to the run, as another `hmg detect` would."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X, **options)
        result = detect(_posts(X), self._folder.path, **self.get_params(deep=False), **options)
        self._keep(self._folder, result)
        return self

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        """The number of the known event that each post belongs to, or -1. The run does not change.

        This is what `partial_fit` would answer, with -1 for the events that it would open, so the posts of
        one call are judged together. Bare texts are judged among the posts of the newest block.
        """
        run, posts = self.run_, _posts(X)
        trial = _Folder(run)
        if not isinstance(X, pd.DataFrame):  # In a block of its own, a lone text would be chatter.
            posts = posts.assign(block=(run.manifest.regular() or run.manifest.blocks)[-1].key)
            with writing(trial.path, "run") as writer:
                writer.commit(writer.manifest | {"keyed_by": "column"}, version=writer.manifest["format"])
        found = detect(posts, trial.path, **self.get_params(deep=False), **options)
        numbers = event_numbers(found.assignments.event)
        return np.where(numbers < run.manifest.next_event, numbers, -1)

    def _keep(self, folder: _Folder, result: Detection) -> None:
        self._folder: _Folder = folder
        self.assignments_ = result.assignments
        self.labels_ = event_numbers(result.assignments.event)  # 12 for "e12", and -1 for chatter.

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_folder")

    @property
    def run_(self) -> Run:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This EventDetector has no run yet. Call fit, partial_fit or load first.")
        run = Run(self._folder.path)
        vars(run)["_folder"] = self._folder  # So that the run outlives the estimator.
        return run

    @property
    def events_(self) -> pd.DataFrame:
        return self.run_.events()

    @property
    def developments_(self) -> pd.DataFrame:
        return self.run_.developments()

    def save(self, path: Location, *, overwrite: bool = False) -> None:
        """Write a run that the commands can use and extend, in one commit.

        A run that is there is replaced only if this estimator has all that it holds, or with `overwrite`.
        """
        run = self.run_
        with writing(Path(path), "run") as writer:
            if writer.manifest and not overwrite and _stamp(writer) not in self._folder.stamps:
                raise StoreError(
                    f"{path} holds another run, or has changed since it was loaded. "
                    "Choose a new folder, or pass overwrite=True."
                )
            _copy(run.store, writer)
            self._folder.stamps.add(_stamp(writer))

    @classmethod
    def load(cls, path: Location, *, encoder: nn.Module | None = None) -> Self:
        """Go on from a copy of a run. Until the next fit, `labels_` and `assignments_` cover all of it."""
        run = Run(path)
        folder = _Folder(run)
        if Store(run.path, "run").commits != run.store.commits:
            raise StoreError(f"Posts were added to {path} while it was being read. Try again.")
        folder.stamps.add(_stamp(run.store))
        estimator = cls(granularity=run.store.manifest["granularity"], encoder=encoder)
        estimator.set_params(
            **{name: run.settings[name] for name in estimator.get_params() & run.settings.keys()}
        )
        estimator._keep(folder, Detection(Run(folder.path), 0, 0, 0, 0))
        return estimator


class _Folder:
    """A private folder that is removed with its last reference. It starts empty, or as a copy of `run`."""

    def __init__(self, run: Run | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="hmg-"))
        self.stamps: set[tuple[object, ...]] = set()  # Of the runs that this one was copied from or to.
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        if run is not None:
            with writing(self.path, "run") as writer:
                _copy(run.store, writer)

    def __reduce__(self) -> NoReturn:
        raise TypeError("A fitted EventDetector cannot be pickled or copied. Use its save and load.")


def _posts(given: Any) -> pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return given
    if isinstance(given, pd.Series):
        return given.to_frame("text")
    if isinstance(given, list | tuple | np.ndarray) and all(isinstance(text, str) for text in given):
        return pd.DataFrame({"text": pd.Series(given, dtype="str")})
    raise InputError(
        f"Posts must be a DataFrame, or a Series or list of texts, not this {type(given).__name__}. "
        "For files, use hmg.detect."
    )


def _stamp(store: Store) -> tuple[object, ...]:
    """Changes with every commit."""
    status = (store.path / MANIFEST).stat()
    return status.st_dev, status.st_ino, status.st_mtime_ns, store.commits


def _copy(source: Store, writer: Writer) -> None:
    names = files_of(source.manifest)
    for name in names:
        writer.put(name, source.content(name))
    stale = set(files_of(writer.manifest)) - set(names) if writer.manifest else set()
    writer.commit(source.manifest, sorted(stale), version=source.manifest["format"])
