"""Posts whose developments are planted, so that tests of what follows do not depend on finding them."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import story

from hmg.models.detectors.default.detector import GraphDetector
from hmg.posts import bare
from hmg.text.extraction import extract

MATCH = "Quillford Tarnside derby stadium league fans season referee"
STRIKE = "Skerrow ferry strike crews wages harbour pickets timetable"
KICKOFF, GOAL, CARD = "kickoff whistle begins", "Harlow header scores", "Brennik foul dismissed"


@contextmanager
def planted(same=None):
    """The detector sees each text up to " ~ ". Posts of one group that agree on the rest are a development.

    `same` maps some of those endings to others, or to None for no development.
    """
    find, link, endings = GraphDetector.find, GraphDetector.link, []

    def find_blindly(self, posts, *arguments, **options):
        parts = posts.text.str.partition(" ~ ")
        endings.append(parts[2].map(lambda ending: (same or {}).get(ending, ending) or ""))
        return find(self, extract(bare(posts).assign(text=parts[0])), *arguments, **options)

    def link_and_plant(self, *arguments, **options):
        found, ending = link(self, *arguments, **options), endings.pop()
        keys = (ending + found.members.astype(str)).where((ending != "") & (found.members >= 0))
        # By spelling, so that the detector's numbers say nothing about time.
        return replace(
            found,
            developments=np.asarray(pd.factorize(keys, sort=True)[0]),
            development_links=None,
            development_groups=None,
        )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GraphDetector, "find", find_blindly)
        patch.setattr(GraphDetector, "link", link_and_plant)
        yield


def moment(ending, count, start, *, event=MATCH, name=None, minutes=0.9):
    """`count` posts of one development."""
    name = name or ending.split()[0].lower() + start[8:10]
    posts = story(event, count, start, hours=minutes / 60, name=name, seed=count)
    return posts.assign(text=posts.text + " ~ " + ending, event=event)


def match(date="2024-05-06"):
    """A match of 100 posts, 60 of them in three developments, and then a strike of 15 with none."""
    parts = [
        story(MATCH, 40, f"{date}T15:00", name=f"talk{date[8:]}").assign(event=MATCH),
        moment(KICKOFF, 10, f"{date}T15:05"),
        moment(GOAL, 30, f"{date}T15:36"),
        moment(CARD, 20, f"{date}T15:52"),
        story(STRIKE, 15, f"{date}T16:00", name=f"strike{date[8:]}").assign(event=STRIKE),
    ]
    return pd.concat(parts, ignore_index=True)


def by_ending(run, posts):
    """For each planted ending of `posts`, the ids of the developments that they are in; "" for none."""
    found = posts.id.map(run.assignments().set_index("id").development).fillna("")
    return found.groupby(posts.text.str.partition(" ~ ")[2].array).agg(set).to_dict()
