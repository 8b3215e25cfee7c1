"""Default-preset models of release 0.1.0, which merged groups greedily and had no tree to cut."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hmg.models.incremental import IncrementalClassifier
from hmg.models.network import NetworkConfig
from hmg.models.state import Arrays, prefixed, under
from hmg.models.svm import Examples

About = dict[str, Any]  # What a manifest says about a model.
FIRST_SHIPPED = "7c51717cd45e17ab7adf3295954cbbae"  # The checksum of the model that came with that release.


def predates_tree(about: About) -> bool:
    return about["preset"] == "default" and "cut" not in about["config"]


def with_tree(about: About, arrays: Arrays, shipped: About, shipped_arrays: Arrays) -> tuple[About, Arrays]:
    """Keep a user's word weights, filter, links and own encoder, and take the rest from the shipped model.

    The merging SVM judged other pairs than a tree's joins, and the built-in encoder had other layers.
    """
    if about["checksum"] == FIRST_SHIPPED:
        return shipped, shipped_arrays
    parts = ["merger", "cutter", "follower", "purity"]
    settings = ["merging", "merge_features", "cut", "following", "chatter", "purity", "event_features"]
    if not about["encoder_class"]:
        parts, settings = [*parts, "trainer"], [*settings, "trainer"]
    prefixes = tuple(f"detector.{part}." for part in parts)
    replaced = (*prefixes, "detector.filter.")
    kept = {name: array for name, array in arrays.items() if not name.startswith(replaced)}
    taken = {name: array for name, array in shipped_arrays.items() if name.startswith(prefixes)}
    config = about["config"] | {name: shipped["config"][name] for name in settings}
    own_filter = _refitted(under(arrays, "detector.filter"), about["config"]["event_features"], config)
    return about | {"config": config}, kept | taken | prefixed("detector.filter", own_filter)


def _refitted(stored: Arrays, features: list[str], config: About) -> Arrays:
    """The chatter filter was an SVM. Its examples train the network, without the features that they lack."""
    examples = Examples(**under(stored, "examples"))
    table = pd.DataFrame(examples.features, columns=features).reindex(columns=config["event_features"])
    network = IncrementalClassifier(list(table), NetworkConfig(**config["chatter"]), len(examples))
    network.partial_fit([replace(examples, features=table.to_numpy(np.float32))], np.random.default_rng(0))
    return network.to_arrays()
