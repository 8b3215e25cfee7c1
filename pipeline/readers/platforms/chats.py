"""Telegram, as its desktop app and Telethon export it, and Discord, as DiscordChatExporter does."""

from functools import partial
from typing import Any

from hmg.cleaning.states import PRIVATE
from hmg.pipeline.readers.platforms.post import Page, Post, Record, Shape, by_paths, dig, each, paragraphs

_DESKTOP = {
    "created_at": "date_unixtime date",  # `date` is on the clock of the computer that exported it.
    "edited_at": "edited_unixtime edited",
    "author": "from from_id",
    "platform_author": "from_id",
    "repost_of": "forwarded_from",
}
_TELETHON = {
    "created_at": "date",
    "edited_at": "edit_date",
    "author": "from_id.user_id from_id.channel_id peer_id.channel_id to_id.channel_id",
    "channel": "peer_id.channel_id to_id.channel_id peer_id.chat_id peer_id.user_id",
    "repost_of": "fwd_from.from_name fwd_from.from_id.channel_id fwd_from.from_id.user_id",
    "reposts": "forwards",
}
_DISCORD = {
    "id": "id",
    "created_at": "timestamp",
    "edited_at": "timestampEdited",
    "author": "author.name",
    "platform_author": "author.id",
}
_PRIVATE_CHATS = ("personal_chat", "bot_chat", "saved_messages", "replies", "verification_codes", "private_")
_DISCORD_POSTS = ("Default", "Reply", "0", "19")


def telegram_page(chat: Record) -> Page:
    kind = chat.get("type")
    is_chat = isinstance(kind, str) and kind.startswith(("public_", *_PRIVATE_CHATS))
    if not is_chat or "id" not in chat or not isinstance(chat.get("messages"), list):
        return None
    return chat["messages"], Shape("Telegram", bool, partial(_from_desktop, chat))


def is_desktop(record: Record) -> bool:
    """A message that was taken out of its chat."""
    return "date_unixtime" in record and isinstance(record.get("text_entities"), list)


def from_desktop(message: Record) -> Post | None:
    return _from_desktop({"id": None, "type": "public_"}, message)


def _from_desktop(chat: Record, message: Record) -> Post | None:
    if message.get("type") == "service":
        return None
    pieces = message["text"] if isinstance(message["text"], list) else [message["text"]]
    marked = [piece for piece in pieces if isinstance(piece, dict)]
    links = [piece["text"] for piece in marked if piece["type"] == "link"] + each(marked, "href")
    text = "".join(piece if isinstance(piece, str) else piece["text"] for piece in pieces)
    post = by_paths(message, _DESKTOP) | _in_channel(chat["id"], message["id"])
    post |= {"text": paragraphs(text, dig(message, "poll", "question")), "platform_links": links}
    post["likes"] = sum(each(message.get("reactions"), "count")) or None
    return post if chat["type"].startswith("public_") else post | {"hmg_state": PRIVATE}


def is_telethon(record: Record) -> bool:
    return record.get("_") in ("Message", "MessageService", "MessageEmpty")


def from_telethon(message: Record) -> Post | None:
    if message["_"] != "Message":
        return None
    post, page = by_paths(message, _TELETHON), dig(message, "media", "webpage")
    post |= _in_channel(post["channel"], message["id"])
    post["text"] = paragraphs(message["message"], dig(page, "title"))
    post["platform_links"] = each([*(message.get("entities") or ()), page or {}], "url")
    post["likes"] = sum(each(dig(message, "reactions", "results"), "count")) or None
    post["repost_of"] = post["repost_of"] and str(post["repost_of"])
    peer = dig(message.get("peer_id") or message.get("to_id"), "_")
    return post | {"hmg_state": PRIVATE} if peer in ("PeerUser", "PeerChat") else post


def _in_channel(channel: Any, number: Any) -> Post:
    """Each chat numbers its own messages."""
    if channel is None:
        return {"id": number, "read_as": None}
    return {"id": f"{channel}/{number}", "given_id": str(number), "channel": str(channel)}


def discord_page(export: Record) -> Page:
    if "guild" not in export or "channel" not in export or not isinstance(export.get("messages"), list):
        return None
    return export["messages"], Shape("Discord", bool, partial(_from_discord, export))


def _from_discord(export: Record, message: Record) -> Post | None:
    if message.get("type", "Default") not in _DISCORD_POSTS:
        return None
    guild, channel, embeds = export["guild"], export["channel"], message.get("embeds")
    post = by_paths(message, _DISCORD) | {
        "text": paragraphs(message["content"], *each(embeds, "title"))
        or paragraphs(*each(embeds, "description")),
        "url": f"https://discord.com/channels/{guild['id']}/{channel['id']}/{message['id']}",
        "platform_mentions": each(message.get("mentions"), "name"),
        "platform_links": each(embeds, "url"),
        "likes": sum(each(message.get("reactions"), "count")),
    }
    is_private = str(channel.get("type")).startswith(("Direct", "GuildPrivate"))
    return post | {"hmg_state": PRIVATE} if is_private else post
