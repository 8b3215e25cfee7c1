"""Recognise a platform's record by its shape, and map it onto a post."""

from hmg.pipeline.readers.platforms import archives, bluesky, chats, mastodon, reddit, twitter, twitter_tools
from hmg.pipeline.readers.platforms.post import Record, Shape

SHAPES = (
    Shape("Twitter", twitter.is_v1, twitter.from_v1),
    Shape("Twitter", twitter_tools.is_twarc_row, twitter_tools.from_twarc_row),
    Shape("Twitter", twitter_tools.is_minet_row, twitter_tools.from_minet_row),
    Shape("Twitter", twitter.is_v2, twitter.from_v2),
    Shape("Bluesky", bluesky.is_event, bluesky.from_event),
    Shape("Bluesky", bluesky.is_view, bluesky.from_view),
    Shape("Mastodon", mastodon.is_status, mastodon.from_status),
    Shape("Reddit", reddit.is_item, reddit.from_item),
    Shape("Twitter", twitter_tools.is_web, twitter_tools.from_web),
    Shape("Twitter", twitter_tools.is_scraped, twitter_tools.from_scraped),
    Shape("Twitter", twitter_tools.is_other, twitter_tools.from_other),
    Shape("Mastodon", mastodon.is_deletion, mastodon.from_deletion),
    Shape("Telegram", chats.is_telethon, chats.from_telethon),
    Shape("Telegram", chats.is_desktop, chats.from_desktop),
    Shape("ActivityPub", archives.is_activity, archives.from_activity),
)
# Each gives the items of a page with their shapes, if the record is its kind of page.
PAGES = (twitter.page, mastodon.page, chats.telegram_page, chats.discord_page, archives.conversation_page)
# Every shape and page has one of these keys, so that most other records need one test only.
TELLTALES = twitter_tools.OTHER_KEYS | {
    *("user", "id_str", "author_id", "conversation_id", "edit_history_tweet_ids", "edit_history_post_ids"),
    *("mentioned_names", "rest_id", "includes", "did", "uri", "payload", "account", "created_utc", "_"),
    *("messages", "text_entities", "actor"),
}


def shape_of(record: Record) -> Shape | None:
    if not TELLTALES.isdisjoint(record):
        for shape in SHAPES:
            if shape.fits(record):
                return shape
    return None
