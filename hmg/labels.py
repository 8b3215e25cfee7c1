"""Labels as integers, which is how training takes them."""

import numpy as np
import pandas as pd

from hmg.posts import NO_EVENT

CHATTER = -1  # The label integer of a post that belongs to no event.
UNKNOWN = -2  # That of a post with no label.


class LabelNumbers:
    """Gives each new label the next free integer, from `first` on, and remembers it across blocks."""

    def __init__(self, first: int = 0) -> None:
        self.next = first
        self.numbers = {NO_EVENT: CHATTER}

    def __call__(self, labels: pd.Series) -> np.ndarray:
        for label in labels.dropna().unique():
            if label not in self.numbers:
                self.numbers[label] = self.next
                self.next += 1
        return labels.map(self.numbers).fillna(UNKNOWN).to_numpy(np.int64, copy=True)
