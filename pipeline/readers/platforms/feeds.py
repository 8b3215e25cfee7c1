"""The items of RSS and the entries of Atom."""

from xml.etree.ElementTree import Element

from hmg.pipeline.readers.platforms.post import Post, paragraphs, without_html

_NAMES = {
    "id": ("guid", "id", "link"),
    "created_at": ("pubDate", "published", "date", "updated"),
    "edited_at": ("updated",),
    "author": ("creator", "author/name", "author", "source"),
}


def from_item(item: Element) -> Post:
    """`item` has no namespaces in its tags."""

    def first(*names: str) -> str | None:
        return next(filter(None, ((item.findtext(name) or "").strip() for name in names)), None)

    def shown(*names: str) -> str:
        texts = ("".join(part.itertext()) for name in names for part in item.iterfind(name))
        return next(filter(None, (without_html(text).strip() for text in texts)), "")

    pages = [
        link.get("href") for link in item.iterfind("link") if link.get("rel", "alternate") == "alternate"
    ]
    post: Post = {field: first(*names) for field, names in _NAMES.items()}  # type: ignore[assignment]
    return post | {
        "text": paragraphs(
            shown("title"), shown("description", "summary", "content", "encoded", "*/description")
        ),
        "url": first("link") or next(iter(pages), None),
        "tags": [name for tag in item.iterfind("category") if (name := tag.get("term") or tag.text)],
        "read_as": None,  # Two feeds may give their items the same ids.
    }
