"""Everything that a model or a run remembers is a flat dictionary of named arrays."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from torch import nn

Arrays = dict[str, np.ndarray]


def under(arrays: Arrays, prefix: str) -> Arrays:
    """The arrays whose names start with `prefix.`, under the rest of their names."""
    return {name.removeprefix(f"{prefix}."): a for name, a in arrays.items() if name.startswith(f"{prefix}.")}


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def weights_of(module: nn.Module) -> Arrays:
    return {name: tensor.detach().numpy().copy() for name, tensor in module.state_dict().items()}


def set_weights(module: nn.Module, arrays: Arrays) -> None:
    import torch  # Deferred, since stored groups are read without it.

    module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
