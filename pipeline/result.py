"""What a call to `detect` gives back."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from hmg.pipeline.run import Run


@dataclass(frozen=True)
class Detection:
    """What one call added. The tables are those of the whole run, and are read when first used."""

    run: Run
    added: int
    skipped: int  # Posts that the run already had.
    undated: int  # Posts without a time, among posts with one; they joined the newest block.
    textless: int  # Posts with an empty text.

    @cached_property
    def assignments(self) -> pd.DataFrame:
        return self.run.assignments()

    @cached_property
    def events(self) -> pd.DataFrame:
        return self.run.events()
