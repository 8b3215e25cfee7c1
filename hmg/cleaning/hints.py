"""What the words in a column's name suggest. Each pattern is searched for in the result of `words_of`."""

import re
from functools import lru_cache


def _any(words: str, parts: str = "") -> re.Pattern[str]:
    """Matches one of `words` whole, or one of `parts` anywhere, as scripts without spaces need."""
    return re.compile("|".join([rf"\b(?:{'|'.join(words.split())})\b", *parts.split()]))


@lru_cache(maxsize=4096)
def words_of(name: str) -> str:
    """ "authorMeta.nickName (first)" is "author meta nick name"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"(?<=\w) ?\(.*\)", "", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


# Keys that only wrap a post or a list of them.
WRAPPERS = frozenset(
    [
        *("data", "statuses", "feed", "posts", "post", "tweets", "tweet", "children", "results", "items"),
        *("records", "messages", "entries", "articles", "hits", "docs", "rows", "node", "edges"),
    ]
)
REPLIES = frozenset(["replies", "comments", "children", "answers", "parent"])
_ACCOUNT = (
    "user authors? account owner sender from creator poster commenter profile page member actor by who "
    "writer publisher outlet auteur utilisateur autor autore usuario usuário utente nutzer benutzer "
    "verfasser автор пользователь"
)
ACCOUNT = _any(_ACCOUNT, "用户 作者 博主 发布者 ユーザー 投稿者 작성자")
CHANNEL = _any("channel chat peer group community subreddit", "频道")
OTHER_POST = _any(
    "parent quoted quote retweeted retweet rt reposted referenced forwarded fwd mentions? mentioned tagged "
    "recipient receiver to target music thumbnails? attachments? embeds? card media reactions? sponsor"
)
NAME = _any(
    "name username screenname nickname nick handle login acct ownername authorname fullname displayname "
    "title nom nombre nome имя",
    "昵称 名",
)
HANDLE = _any("username screenname screen nickname nick handle login acct ownername authorname", "昵称")
ID = _any("id ids pk uid did guid uuid oid uri key cid mid identifier", "编号 id$")
# May stand beside the words for an account and its name without changing what is meant.
FILLER = _any(
    "display full short unique screen public attributes meta info details str value legacy core results? 0 "
    "data post comment message tweet item snippet extra posted created de"
)
POST = _any(
    "post tweet message msg status item comment reply review video article note doc document record entry "
    "story toot thing object aweme",
    "微博 评论",
)
COMMENT = _any(
    "comments? reply answer commentaire comentario comentário kommentar комментарий", "评论 コメント"
)
TEXT = _any(
    "text txt content contents body message msg comment caption tweet post review status selftext desc "
    "texte texto testo tekst contenu contenido conteúdo inhalt nachricht mensaje mensagem commentaire "
    "comentario comentário kommentar текст сообщение",
    "text$ 内容 正文 文本 评论 本文 내용",
)
TITLE = _any(
    "title headline description summary snippet excerpt sentence subject titre título titel заголовок", "标题"
)
NOT_TEXT = _any("id url link type count lang language format source query keywords? location bio agent")
OF_PICTURE = _any("alt accessibility")
REWORKED = _any("html rendered display tokens? ocr", "translat clean lemma process stem")
POSTED = _any("sent taken written pub", "creat publi posted 发布 投稿")
TIME = _any(
    "at on ts when day hour heure uhrzeit fecha hora datum zeit data дата время",
    "date time stamp 时间 日期 日時 날짜",
)
LATER = _any("seen indexed added", "updat modif")  # Later than the post, but perhaps its only time.
NOT_POSTED = _any(
    "edit edited deleted joined join birth birthday dob expires until last since",
    "collect retriev scrap crawl fetch export download import regist 采集 爬取",
)
LABEL = _any(
    "event story topic label category cluster class type kind keyword query tag tags location place city "
    "country source sentiment file image hashtags? flag target split platform"
)
