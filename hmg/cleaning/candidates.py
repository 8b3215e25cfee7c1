"""How well a column would serve as a post's text, time, author or id, by its name and by what it holds.

Each function ranks one column; a higher rank is better, and None rules it out.
"""

import re
import time
from statistics import median_low

from hmg.cleaning import hints
from hmg.cleaning.profiles import TIME_KINDS, Column
from hmg.cleaning.times import epoch_seconds

Rank = tuple[float, ...] | None
_YEAR_SECONDS = 365 * 86400
_FIRST_POST_SECONDS = 34 * _YEAR_SECONDS
# As in `author.name`, `name`, `sender_id`, `channel` and `chat_id`.
_NAME, _BARE_NAME, _NUMBER, _CHANNEL, _CHANNEL_NUMBER = 4, 3, 2, 1.5, 1
_HANDLE = r"@?(?=.*[^\W\d_])[\w.@-]{2,40}"
_MARKED_HANDLE = r"@[\w.@-]{2,40}|(?=.*[\d_])[^\W\d]{2}[\w.]{1,28}"
_CODE = r"(?=.*\d)[\w:/.=-]{4,100}"
_PLATFORM = r"(?i)twitter|x|facebook|instagram|youtube|tiktok|reddit|telegram|web|news|blogs?|e-?mail|sms"


def text_hint(column: Column) -> float:
    """2 for a name like `review_body`, 1 for one like `summary`, else 0; -1 if it rules the column out."""
    words, last = column.words, " ".join(column.words.split()[-1:])
    is_owners = (hints.ACCOUNT.search(words) or hints.CHANNEL.search(words)) and not hints.TEXT.search(last)
    if is_owners or hints.NOT_TEXT.fullmatch(last) or hints.OF_PICTURE.search(words):
        return -1
    hint: float = 2 if hints.TEXT.search(column.last_words) else 1.25 if last in ("title", "headline") else 0
    hint = hint or int(bool(hints.TITLE.search(words) or hints.TEXT.search(words)))
    is_second_hand = hints.OTHER_POST.search(words) or hints.REWORKED.search(words) or column.is_in_list
    return max(hint - 1.5 * bool(is_second_hand), 0)


def as_text(column: Column) -> Rank:
    """Different prose, and the more of it the better."""
    hint = text_hint(column)
    if hint >= 0 and column.share("prose") >= 0.5:
        return (column.mass * 4**hint,)
    return (column.mass,) if hint == 2 and column.share("prose", "word") >= 0.5 else None


def as_time(column: Column) -> Rank:
    """Times that vary, and are the post's own. A number needs a name for that, or a likely range."""
    words = column.words
    if any(pattern.search(words) for pattern in (hints.ACCOUNT, hints.OTHER_POST, hints.NOT_POSTED)):
        return None
    if column.share(*TIME_KINDS) < 0.7:
        return None
    is_posted = hints.POSTED.search(column.last_words)
    hint = -1 if hints.LATER.search(words) else 2 if is_posted else int(bool(hints.TIME.search(words)))
    is_number = column.share_like(r"[\d.]+") > 0.5
    if hint <= 0 and len(column.distinct) == 1 < column.filled:
        return None
    if is_number and (hints.ID.search(column.last_words) or (hint == 0 and not _is_recent(column))):
        return None
    exactness = round(column.share("zoned", "epoch") + column.share("zoned", "epoch", "clock"))
    is_whole = column.filled >= 0.5 * len(column.cells)
    is_sure = hint > 0 or not is_number
    return (hint >= 0, is_whole, is_sure, exactness > 0, hint, exactness, len(column.distinct))


def _is_recent(column: Column) -> bool:
    """Whether numbers, as Unix times, are those of a collection of posts: not ids, which count or scatter."""
    if column.share("epoch") < 0.5:
        return column.share("clock") > 0.9
    seconds = [
        epoch_seconds(float(text)) or 0 for text in column.distinct if re.fullmatch(r"\d+(\.\d*)?", text)
    ]
    first, last = min(seconds, default=0), max(seconds, default=0)
    is_spread = 2 * len(seconds) < last - first < 3 * _YEAR_SECONDS
    return is_spread and first > _FIRST_POST_SECONDS and last < time.time() + 86400


def as_author(column: Column, *, unnamed: bool) -> Rank:
    """An account's name or number. In a table whose names say nothing, it is what repeats like one."""
    if hints.OTHER_POST.search(column.words) or not column.filled:
        return None
    hint = _author_hint(column)
    if hint:
        is_short = column.share_like(r"(?s).{1,80}") > 0.8
        if not is_short or column.share("word", "prose", "number", "epoch") < 0.7:
            return None
        if column.share_like(_PLATFORM) > 0.5 or column.share_like(r"t[13]_\w+") > 0.5:
            return None
    elif not _is_like_accounts(column, unnamed):
        return None
    is_constant = len(column.distinct) == 1 < column.filled
    if (is_constant and hint not in (_NAME, _NUMBER)) or (
        hint == _BARE_NAME and column.share("number") >= 0.5
    ):
        return None
    is_sparse = column.filled < 0.5 * len(column.cells)
    marked = 0 if hint else round(column.share_like(_MARKED_HANDLE))
    repeats = not hint and len(column.distinct) < column.filled
    rank = hint - 2.5 * (is_constant or is_sparse) if hint else -2
    return (rank, repeats, marked, round(column.share_like(_HANDLE)), len(column.distinct))


def _author_hint(column: Column) -> float:
    """How surely the name is that of an author; 0 if it has other words too, like `user_bio`."""
    words = column.words
    owner = hints.ACCOUNT.search(words) or hints.CHANNEL.search(words) or hints.HANDLE.search(words)
    rest = words[owner.start() :] if owner else words
    left = rest
    for pattern in (hints.ACCOUNT, hints.CHANNEL, hints.NAME, hints.ID, hints.FILLER):
        left = pattern.sub("", left)
    is_id = hints.ID.search(rest) and "unique" not in rest and not hints.NAME.search(rest)
    if left.strip():
        return 0
    if hints.ACCOUNT.search(rest) or (hints.HANDLE.search(rest) and not hints.CHANNEL.search(rest)):
        is_page_number = rest == "page" and column.share("number") > 0.5
        return 0 if is_page_number else _NUMBER if is_id else _NAME
    if owner:
        return 0 if re.search("group|community|subreddit", rest) else _CHANNEL_NUMBER if is_id else _CHANNEL
    return _BARE_NAME if hints.NAME.search(rest) and not hints.TITLE.search(rest) else 0


def _is_like_accounts(column: Column, unnamed: bool) -> bool:
    if any(pattern.search(column.words) for pattern in (hints.LABEL, hints.ID, hints.ACCOUNT)):
        return False
    count, repeats = len(column.distinct), len(column.distinct) < column.filled
    if column.share_like(_MARKED_HANDLE) >= 0.3 and column.share_like(_HANDLE) > 0.9:
        is_lettered = column.share_like(r"@.*|\D*") > 0.5 or (
            repeats and column.share_like(r".*\d\D+\d.*") < 0.5
        )
        return is_lettered and count >= (2 if unnamed else 5)
    is_name = column.share("word") > 0.8 and column.share_like(r"\D{2,40}") > 0.8
    return unnamed and is_name and repeats and count >= min(10, max(3, column.filled / 10))


def is_own(column: Column, text: Column | None) -> bool:
    """Whether a column's values differ where the texts do, as those of a parent do not."""
    pairs = {pair for pair in zip(column.texts, text.texts if text else column.texts) if pair[0]}
    return len(column.distinct) >= 0.9 * len(pairs) > 0


def as_id(column: Column, text: Column | None, *, unnamed: bool) -> Rank:
    """Unique codes. Unless the name says that they are the posts' ids, they must be more than row numbers."""
    words = column.words
    if any(pattern.search(words) for pattern in (hints.ACCOUNT, hints.CHANNEL, hints.OTHER_POST)):
        return None
    is_named = hints.ID.search(column.last_words)
    if not (is_named or unnamed) or column.filled < 0.7 * len(column.cells) or not is_own(column, text):
        return None
    if column.share("word", "number", "epoch", *(["link"] if is_named else [])) < 0.7:
        return None
    rest = hints.FILLER.sub("", hints.POST.sub("", hints.ID.sub("", column.last_words))).strip()
    if is_named and not rest:
        shared = set(words.split()) & set(text.words.split() if text else ())
        return (2, len(shared), -column.name.count("."), column.words.endswith("id"))
    length = median_low(map(len, column.distinct))
    is_even = column.share_like(rf".{{{length - length // 4},{length + length // 4}}}") >= 0.7
    is_code = column.share_like(_CODE) >= 0.7 and column.share_like(r"-?\d*\.\d+") < 0.5
    return (0, bool(is_named), length) if unnamed and is_code and is_even else None
