"""Flickr photos, as in the XML files of the MediaEval social event detection task."""

import re
from xml.etree.ElementTree import Element

from hmg.pipeline.readers.platforms.post import Post
from hmg.posts import EVENT_TAG


def from_photo(photo: Element) -> Post:
    parts = [(photo.findtext(name) or "").strip() for name in ("title", "description")]
    taken, location = photo.get("dateTaken", ""), photo.find("location")
    position = {} if location is None else location.attrib
    text = "\n".join(filter(None, parts))
    return {
        "id": photo.get("id"),
        "text": re.sub(rf"\b{EVENT_TAG}", "", text) if "=" in text else text,
        "created_at": taken if taken and not taken.startswith("0") else photo.get("dateUploaded"),
        "author": photo.get("username"),
        "tags": [tag.text for tag in photo.iter("tag") if tag.text],
        "lat": position.get("latitude"),
        "lon": position.get("longitude"),
        "url": photo.get("photo_url") or photo.get("url"),
    }
