"""Picking whole sentences out of what people and models write, in Chinese and English."""

import re
from functools import lru_cache

from kbproj.base.patterns import compiled, finder
from kbproj.base.text import cut, one_line

_NOT_PROSE = r"(?ms)^ {0,3}(```|~~~).*?(?:^ {0,3}\1[^\n]*$|\Z)|^[ \t]*\|[^\n]*$|^ {0,3}[-*_]{3,} *$"
_LINE_MARKS = r"^\s*(?:#{1,6} +|> ?|[-*+] +(?:\[[ xX]\] +)?)*"
_SENTENCE_END = r"(?<=[。！？；])|(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!^\d\.)\s+"
_RULE = (
    r"(?i)\b(?:never|always|must(?:n['’]t)?|do ?n[o'’]t|should(?: not|n['’]t)|avoid|instead|rather than|make sure"
    r"|only|remember|stop|without|keep|leave|actually|wrong|no need|be careful|forbidden|not allowed|off.limits|i said"
    r"|i meant|prefer|under no)\b|(?m:^\W*(?:no|wait|not)[,.! ])|, not "
    r"|不要|不许|不准|不能|不可以|不得|不用|不允许|禁止|严禁|必须|务必|一定要|千万|切勿|请勿|记得|记住|注意|而不是|不对|错了|改用|改成"
    r"|只能|只改|只用|只许|保持|(?:^|[^特识区分级类性个告判派])别[^的人处名]"
)
_GREETING = r"(?i)^\W*(?:(?:hi|hello|hey|ok(?:ay)?|so)\b|你好|好的?)"
_GO_ON = (
    r"(?i)continue|resume|proceed|go (?:on|ahead)|keep|carry on|pick"
    r"|where|next|left|finish|继续|接着|上次|到哪|下一步|进度|剩下"
)
_NO_TOPIC = (
    r"(?i)\b(?:hi|hello|hey|yo|thanks?|thank you|ok(?:ay)?|yes|no|please|pls|good (?:morning|afternoon|evening)|there"
    r"|continue|resume|proceed|go|on|ahead|keep|going|carry|pick|up|where|what|were|was|are|is|we|i|you|left|leave|off"
    r"|stopped|did|doing|do|working|work|from|last|time|session|yesterday|earlier|before|previous|with|the|it|that|this"
    r"|task|next|let|s|us|finish|now|so|and|back|again|can|could|to|at|get|our|my|status|remaining|rest|of|how|far)\b"
    r"|你好|您好|在吗|早上好|谢谢|好的|继续|接着|上一?[次个回](?:会话)?|刚才|昨天|之前|先前|下一步|接下来|哪里|哪儿|什么|工作|任务|进度|剩下|完成|下去"
    r"|我们|咱们|地方|[个的次]会话|[请帮我你把从的了吧啊呢吗嗯好做干弄搞完到哪在是该那来个事活往下停说]|[^\w\u4e00-\u9fff]|_"
)


def sentences(text: str) -> list[str]:
    """The sentences and list items of a text, without its tables and code."""
    found = []
    for line in compiled(_NOT_PROSE).sub("", text).splitlines():
        found += compiled(_SENTENCE_END).split(compiled(_LINE_MARKS).sub("", line))
    return [one_line(sentence) for sentence in found if sentence.strip()]


def joined(parts: list[str]) -> str:
    """Sentences as one line. One that ends without a stop, as a heading or a list item does, is given one."""
    text = ""
    for part in parts:
        is_chinese = re.search("[\u4e00-\u9fff]", part) is not None
        if text and text[-1] not in "。！？；：.!?;:":
            text += "；" if is_chinese else ";"
        text += part if not text or text[-1] in "。！？；：" else f" {part}"
    return text


def _within(parts: list[str], limit: int) -> list[str]:
    kept: list[str] = []
    for part in parts:
        limit -= len(part) + 2
        if limit < -2:
            break
        kept.append(part)
    return kept


def opening(text: str, limit: int) -> str:
    """As many whole sentences or list items from the start as fit. Only a first one that is too long is cut."""
    parts = sentences(text)
    if len(parts) > 1 and parts[-1].endswith("…"):  # The text was cut there.
        parts.pop()
    return joined(_within(parts, limit)) or cut("".join(parts[:1]) or one_line(text), limit)


def closing(text: str, limit: int) -> str:
    """As many whole sentences or list items from the end as fit."""
    return joined(_within(sentences(text)[::-1], limit)[::-1])


def rules_in(text: str) -> list[str]:
    """The sentences that tell someone what to do or to leave, or that correct them."""
    is_rule = finder(_RULE)
    if not is_rule(text.encode(errors="replace")):
        return []
    return [part for part in sentences(text) if is_rule(part.encode(errors="replace")) and part[-1] not in "?？"]


@lru_cache(4096)
def has_topic(text: str) -> bool:
    """Whether a message is about anything. A greeting is not, nor is "continue" or "where were we?"."""
    return len(text) > 200 or len("".join(topic_of(text).split())) > 1


def topic_of(text: str) -> str:
    """A message without its greetings and its ways of saying "go on"."""
    return re.sub(_NO_TOPIC, " ", text)


def asks_to_go_on(text: str) -> bool:
    """Whether a message opens by asking to take up earlier work, without saying which."""
    first = next(filter(str.strip, re.split(r"[,.;!?，。；！？\n]", re.sub(_GREETING, "", text))), "")
    return re.search(_GO_ON, first) is not None and not has_topic(first)
