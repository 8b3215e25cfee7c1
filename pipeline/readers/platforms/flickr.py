"""Flickr photos, as in the XML of its API and of the MediaEval social event detection task."""

import re
from xml.etree.ElementTree import Element

from hmg.cleaning.states import PRIVATE
from hmg.pipeline.readers.platforms.post import Post
from hmg.posts import EVENT_TAG


def from_photo(photo: Element) -> Post:
    given = {name.lower().replace("_", ""): value for name, value in photo.items()}
    parts = [(photo.findtext(name) or given.get(name, "")).strip() for name in ("title", "description")]
    taken, location = given.get("datetaken", ""), photo.find("location")
    position = given if location is None else location.attrib
    text = "\n".join(filter(None, parts))
    post: Post = {
        "id": given.get("id"),
        "text": re.sub(rf"\b{EVENT_TAG}", "", text) if "=" in text else text,
        "created_at": taken
        if taken and not taken.startswith("0")
        else given.get("dateuploaded") or given.get("dateupload"),
        "author": given.get("username") or given.get("ownername") or given.get("owner"),
        "tags": [tag.text for tag in photo.iter("tag") if tag.text] or given.get("tags", "").split(),
        "lat": position.get("latitude"),
        "lon": position.get("longitude"),
        "url": given.get("photourl") or given.get("url"),
        "read_as": "Flickr",
    }
    return post | {"hmg_state": PRIVATE} if given.get("ispublic") == "0" else post
