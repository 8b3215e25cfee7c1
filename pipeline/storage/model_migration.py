"""Default-preset models of release 0.1.0, which merged groups greedily and had no tree to cut."""

from typing import Any

from hmg.models.state import Arrays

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
    parts, settings = ["merger", "cutter", "follower"], ["merging", "merge_features", "cut", "following"]
    if not about["encoder_class"]:
        parts, settings = [*parts, "trainer"], [*settings, "trainer"]
    prefixes = tuple(f"detector.{part}." for part in parts)
    kept = {name: array for name, array in arrays.items() if not name.startswith(prefixes)}
    taken = {name: array for name, array in shipped_arrays.items() if name.startswith(prefixes)}
    config = about["config"] | {name: shipped["config"][name] for name in settings}
    return about | {"config": config}, kept | taken
