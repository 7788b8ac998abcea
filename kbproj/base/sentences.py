"""Picking whole sentences out of what people and models write, in Chinese and English."""

import re
from functools import lru_cache

from kbproj.base.patterns import compiled, finder
from kbproj.base.text import cut, one_line

_NOT_PROSE = r"(?ms)^ {0,3}(```|~~~).*?(?:^ {0,3}\1[^\n]*$|\Z)|^[ \t]*\|[^\n]*$|^ {0,3}[-*_]{3,} *$"
_LEAD_IN = r"(?m)^#{1,6} .*\n\s*(?=(?:^\|.*\n)+\s*(?:^#|\Z|.*\Z))|^.{0,40}[:：]\n\s*(?=^ {0,3}(?:\||```\w))"
"""A heading or a few words that say nothing without the table or the code after them."""
_LINE_MARKS = r"^\s*(?:#{1,6} +|> ?|[-*+] +(?:\[[ xX]\] +)?)*"
_SENTENCE_END = r"(?<=[。！？；])|(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!^\d\.)\s+"
_RULE = (
    r"(?i)\b(?:never|always|must(?:n['’]t)?|do ?n[o'’]t|should(?: not|n['’]t)|avoid|instead|rather than|make sure"
    r"|only|remember|stop|without|keep|leave|actually|wrong|no need|be careful|forbidden|not allowed|off.limits|i said"
    r"|i meant|prefer|under no|(?:you|we) (?:cannot|can['’]t|may not)|(?:you|please|try) not|not to)\b"
    r"|(?m:^\W*(?:no|wait|not)[,.! ])|, not "
    r"|不要|不许|不准|不能|不可以|不得|不用|不该|不应|不允许|禁止|严禁|必须|务必|一定要|千万|切勿|请勿|记得|记住|注意|而不是|不对|错了|改用|改成"
    r"|只能|只改|只用|只许|保持|(?:^|[^特识区分级类性个告判派])别[^的人处名]"
)
_POLITE_ORDER = r"(?i)\b(?:can|could|would) you (?:please )?(?:not|never|avoid|stop)\b|(?:能|可以)先?(?:不要|别)"
_GO_ON = (
    r"(?i)\b(?:continue|resume|go on|keep (?:going|working|at)|carry on|pick (?:\w+ )?up|finish|back to)\b"
    r"|\bwhere (?:were|did|are)\b|继续|接着|续上|上次|到哪|做完|收尾"
)
_PUTS_OFF = (
    r"(?i)\b(?:for now|for later|aside|on hold|park|pause|come back to|urgent)\b"
    r"|先不管|先放|放一放|暂停|暂时|回头再|等会|很急|紧急"
)
_LEAVES_OPEN = (
    r"(?i)[?？]|\b(?:next|remain\w*|still|not yet|left|to ?do|will)\b|下一步|接下来|还[没有剩要需差]|剩下|尚未|待办"
)
_WHAT_NOW = r"(?i)\b(?:proceed|go ahead|where|next|left|remain\w*|status|progress)\b|下一步|接下来|进度|进展|剩"
"""These ask to go on only if nothing else is asked."""
_NO_TOPIC = (
    r"\b(?:hi|hello|hey|yo|thanks?|thank you|ok(?:ay)?|yes|no|please|pls|good (?:morning|afternoon|evening)|there"
    r"|continue|resume|proceed|go|on|ahead|keep|going|carry|pick|up|where|what|were|was|are|is|we|i|you|left|leave|off"
    r"|stopped|did|doing|do|working|work|from|last|time|session|yesterday|earlier|before|previous|with|the|it|that|this"
    r"|tasks?|next|let|s|us|finish|now|so|and|back|again|can|could|to|at|get|our|my|status|remain(?:s|ing)?|rest|of|how|far"
    r"|unfinished|incomplete|pending|outstanding|open|to-?dos?|items?|steps?|plan(?:ned)?|as|then|just|your|started"
    r"|progress|implement(?:ing|ation)|conversation|chat|things?|stuff|job|whatever|had|have|been|in|m|sorry|right|alright)\b"
    r"|你好|您好|在吗|早上好|谢谢|好的|麻烦|继续|接着|续上|上一?[次个回](?:会话|对话)?|刚[才刚]|昨[天晚]|之前|先前|前面|上面|下一步|接下来"
    r"|哪里|哪儿|什么|哪些|怎么样|如何|工作|任务|进度|进展|剩[下余]?|未?完成|下去|执行|处理|开发|推进|进行|实现|计划|待办|事[项情]|部分|步骤|内容"
    r"|中断|收尾|一下|现在|我们|咱们|地方|[个的次]会话|[请帮我你把从的了吧啊呢吗嗯好做干弄搞完到哪在是该那来个事活往下停说还没按有啥]"
    r"|[\W_]"
)
_TWO_OF_A_TOPIC = f"(?i)(?:(?:{_NO_TOPIC})*+.){{2}}"
"""Two characters that are no part of those words."""
_SIMPLIFIED = str.maketrans(
    "繼續著剛務進還麼請幫從嗎們個會話謝對處開發執計劃辦來說沒準許須萬記錯嚴別該應實現餘",
    "继续着刚务进还么请帮从吗们个会话谢对处开发执计划办来说没准许须万记错严别该应实现余",
)
"""The traditional characters of the words above."""


def sentences(text: str) -> list[str]:
    """The sentences and list items of a text, without its tables and code."""
    found = []
    for line in compiled(_NOT_PROSE).sub("", text).splitlines():
        found += compiled(_SENTENCE_END).split(compiled(_LINE_MARKS).sub("", line))
    return [one_line(sentence) for sentence in found if sentence.strip()]


def with_rows(text: str) -> str:
    """The text with each row of its tables as a list item, for a reader who must not miss them."""
    without_rules = re.sub(r"(?m)^[ \t]*\|[ :|-]+$", "", text)
    return re.sub(r"(?m)^[ \t]*\|(.*?)\|?[ \t]*$", r"- \1", without_rules)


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
    parts = sentences(compiled(_LEAD_IN).sub("", text)) or sentences(text)
    if len(parts) > 1 and parts[-1].endswith("…"):  # The text was cut there.
        parts.pop()
    return joined(_within(parts, limit)) or cut("".join(parts[:1]) or one_line(text), limit)


def closing(text: str, limit: int) -> str:
    """As many whole sentences or list items from the end as fit."""
    return joined(_within(sentences(text)[::-1], limit)[::-1])


def _simplified(text: str) -> str:
    return text if text.isascii() else text.translate(_SIMPLIFIED)


def _is_rule(text: str) -> bool:
    return finder(_RULE)(_simplified(text).encode(errors="replace"))


def rules_in(text: str) -> list[str]:
    """The sentences that tell someone what to do or to leave, or that correct them."""
    if not _is_rule(text):
        return []
    rules = filter(_is_rule, sentences(text))
    return [rule for rule in rules if rule[-1] not in "?？" or compiled(_POLITE_ORDER).search(rule)]


@lru_cache(4096)
def has_topic(text: str) -> bool:
    """Whether a message is about anything. A greeting is not, nor is "continue" or "where were we?"."""
    return len(text) > 200 or re.match(_TWO_OF_A_TOPIC, _simplified(text)) is not None


def topic_of(text: str) -> str:
    """A message without its greetings and its ways of saying "go on"."""
    return re.sub(f"(?i){_NO_TOPIC}", " ", _simplified(text))


def puts_off(text: str) -> bool:
    """Whether a message sets the present work aside for something else."""
    return compiled(_PUTS_OFF).search(text) is not None


def leaves_open(answer: str) -> bool:
    """Whether an answer asks something, or speaks of what is left."""
    return compiled(_LEAVES_OPEN).search(answer) is not None


def speaks_of_going_on(text: str) -> bool:
    """Whether a message has a word such as "continue" or "finish"."""
    return compiled(_GO_ON).search(_simplified(text)) is not None


def asks_to_go_on(text: str) -> bool:
    """Whether a message, or a clause near its start, asks to take up earlier work without saying which."""
    if not has_topic(text):
        return speaks_of_going_on(text) or compiled(_WHAT_NOW).search(_simplified(text)) is not None
    clauses = re.split(r"[,.;!?，。；！？\n]", text[:200])[:3]
    return any(speaks_of_going_on(clause) and not has_topic(clause) for clause in clauses)
