"""Secrets that a word such as "password" or "密钥" points to: assigned to it, said after it, or listed under it."""

import re
from collections.abc import Iterator

from kbproj.base.masking.values import Evidence, is_reference, is_secret, is_strong
from kbproj.base.patterns import compiled, matches

Span = tuple[int, int]

_STRONG_HINT = "pass|恢复|提取码|mima|pw|secret|token|cred|pin|密|口令|钥|令牌|凭[证据]|授权码|账[号户]|憑證|金鑰"
_WEAK_HINT = r"code|key|auth|login|[as]k\b|sig"
_NOT_PROSE = "[A-Za-z][0-9]|[0-9][A-Za-z]|[a-z][A-Z]|[0-9]{4}|[=:：＝|>\"'`]"
LINE_HINT = f"(?i:{_STRONG_HINT})|(?i:{_WEAK_HINT}).*(?:{_NOT_PROSE})|(?:{_NOT_PROSE}).*(?i:{_WEAK_HINT})"
"""A line that is worth reading. Words such as "key" and "code" are too common in plain prose to be enough."""

_START = r"(?:(?<![A-Za-z])|(?-i:(?<=[a-z])(?=[A-Z])))"
_PASSWORD = (
    rf"pass(?:w(?:or)?d|phrase|code)|(?:store|key|require|ssh|db)pass|(?:bind|root)pw|pwd|{_START}(?:pass|pw|psk"
    r"|pin)|(?:recovery|backup) code|恢复[码密]钥?|提取码|mima|密[码碼](?:短语)?|口令|授权码"
)
_KEY = (
    r"(?:api|access|secret|private|account|signing|encryption|master|auth|licen[sc]e|app|client|subscription|session"
    r"|admin|aes|hmac|service|shared|preshared|deploy)[_ -]?key|secret(?:_key_base"
    rf"|[_-]?access[_-]?key)?|token|credentials?|{_START}(?:creds|auth|sk)"
    r"|[密秘私][钥鑰]|金鑰|令牌|凭[证据]|憑證"
)
_VAGUE = rf"{_START}(?:key|login|ak|sig|signature)|账[号户]"
_LABEL = (
    rf"(?i)(?:(?P<password>{_PASSWORD})|(?P<key>{_KEY})"
    rf"|(?:{_VAGUE}))s?(?=(?P<suffix>(?<![a-z])|(?!(?-i:[a-z]))[\w-]{{0,24}}))"
)


def _without_looking_behind(pattern: str) -> str:
    """The quick engine cannot. A word then starts after a sign, an escape or a colour code, or with a capital."""

    def at_start(words: re.Match[str]) -> str:
        capitalised = "|".join(f"(?-i:{word[0].upper()}){word[1:]}" for word in words[1].split("|"))
        return rf"(?:^|[^a-z]|\\[nrt]|[0-9\[][mk])(?:{words[1]})|{capitalised}"

    return re.sub(re.escape(_START) + r"\(\?:([a-z|]+)\)", at_start, pattern)


HINT = _without_looking_behind(f"{_PASSWORD}|{_KEY}|{_VAGUE}")
"""Every label matches this, in any letter case."""
# `password_file` and `TOKEN_TTL` say something about a secret, and are none. Nor is a `cache_key` or a `pad_token`.
_ABOUT = r"(?i)id$|name|file|path|dir|ur[il]|hash|len|type|count|ttl|expir|polic|alg|size|ref|version|field|print|arn"
_OTHER_KIND = (
    r"(?i)(?:public|pub|primary|foreign|sort|cache|partition|idempotency|object|routing|row|dedupe?|host|gpg|s3|lock"
    r"|publickey|recv|page|next|continuation|[be]os|pad|unk|cancellation|first|second)[_ -]?$|公$"
)

VALUE = (
    r"""(?:(?:[bru@]?\\?"|“)(?P<double>[^"”\n]{1,300}?)\\?["”]|[bruN]?'(?P<single>[^'\n]{1,300})'|`(?P<ticks>[^`\n]{1,300})`"""
    r"""|["'`“「]?(?P<bare>(?:(?!["'`]|\\[n"]|</|[;&,] ?[\w ]{2,20}=)[!-~]){1,200}))"""
)
"""A quoted or a bare value."""

_CLOSERS = r"""(?:\\?["'`*\]）)]){0,3}"""
_TYPE = r"(?: ?: ?&?(?i:str|string)\b| string\b)?"
_ASIDE = r"(?: ?[(（][^\x00-\x7f]{1,10}[)）]| \([a-z ]{1,20}\))?"
_HASHED = r"""(?:(?i:md5|sha\d*|crypt|password|hash\w*)\((?=["']))?"""
_ASSIGNMENT = (
    rf"{_CLOSERS}{_ASIDE}{_TYPE}(?P<sign>[ \t]*(?::=|=>"
    rf"|[=:：＝](?![=:])))\*{{0,2}}(?P<gap>[ \t]*(?:[>|]-?\n +)?){_HASHED}{VALUE}"
)
# Notations in which the label is a name and its value follows: XML, calls, pairs of fields, options and SQL.
_NOTATION = (
    r"""(?:["']?>\s*(?:<!\[CDATA\[)?(?=[^\s<]{1,2000}(?:\]\]>)?\s*</)"""
    r"""|\\?["']?,?\s+(?:\d+: +)?["']?(?i:value|text|default)\\?["']? ?[=:] ?"""
    r"""|" \{[^{}]{0,200}?\bdefault *= *"""
    r"""|["'],["'](?:value|text)["']:|</\w+>\s*<(?:value|string)>|(?:["'], ?|\(|(?<!(?i:secret)) +)(?=[bN]?["']))"""
    + VALUE
)
_OPTION = rf"[ \t]+(?!-){VALUE}"
_SENTENCE = (
    r"(?:(?:(?:[^\n:：]{0,20}[:：]|如下|是)[ \t]*\n|\**\n(?=\n?```|\n\S+(?:\n"
    r"|$)))\s*(?:```\w*\n)?)?(?:(?![.?!;] (?![Ii]t(?:'s| is)))[^\n。？；]){0,140}"
)
_WORD = r"(?:(?![\"'`,;()<>|])[!-~]|(?<=\w)[,;()<>|][A-Za-z](?=\S{0,8}\d)){1,200}"
_LINKS = r"(?i)(?:\b(?:is|was|to|be|now|it'?s|use)|^'s|->|[是为成到用:：=→]|填的?|^)\W*$"
_QUOTED_LATER = r"""[^\n"'`“。]{0,40}(?: is| to|[是为成])[:：]? ?["'`“]([^\n"'`”]{4,80})["'`”]"""
_NAMES_ANOTHER = (
    r"(?i)(?:\b(?:user(?:name)?|account|host|server|commit|id|version|branch|hash|sha\d*|fingerprint|ticket|issue|model"
    r"|request|digest|checksum|prefix|image|named?|address|called|error|code|regex|pattern|uuid|port|for|on|in|of|at|by|from)"
    r"|用户名?|账[号户]|提交|版本|分支|指纹|哈希|工单|模型|编号|端口|叫|名称|名字"
    r"|地址|号|人|员|者|提示|报错|错误码?|正则|格式|规则|算法)(?: is|[是为号])?\W*$"
)
_SAID_BEFORE = (
    rf"(?<![\w!@#$%^&*+=.-])({_WORD})[\"'`”]? ?(?:(?:is|as) (?:the|my|our|your"
    rf"|a)\b[a-z ]{{0,20}}|(?:作为|当作?|就?是|这个)[^\x00-\x7f，。]{{0,8}} ?)$"
)
_LONE_WORD = r"(?<![!-~])([!-~]*[!@#$%^&*][!-~]*)(?: [a-z ]{0,40}| ?[^\x00-\x7f，。]{0,12})$"
_MIXED = r"(?:是|为|[:：] ?)((?![^\x00-\x7f]*[用的在个和见由看])[\u4e00-\u9fff]{2,6}[A-Z][a-z]*\d{2,})(?:[，。\s]|$)"
"""A password that starts with Chinese words."""


def value_span(found: re.Match[str]) -> tuple[Span, bool]:
    """Where the value of a pattern that ends in `VALUE` stands, and whether it is quoted."""
    for group in ("double", "single", "ticks"):
        if found[group] is not None:
            return found.span(group), True
    start, bare = found.start("bare"), found["bare"].removesuffix("]]>").removesuffix("**")
    return (start, start + len(bare.rstrip(",;.:)}|\\"))), False


def labelled(text: str) -> Iterator[Span]:
    """Where the labelled secrets of a text stand."""
    for label in matches(_LABEL, text, LINE_HINT, f"(?i){HINT}"):
        before = text[max(label.start() - 80, 0) : label.start()].rpartition("\n")[2]
        if compiled(_ABOUT).search(label["suffix"]) or compiled(_OTHER_KIND).search(before[-16:]):
            continue
        if compiled(r"\barn:[\w:/.*-]*$").search(before):  # It names a secret, and is none.
            continue
        if "|" in before or before.endswith(","):
            yield from _in_column(text, label)
        yield from _value_of(text, label, before)


def _end(label: re.Match[str]) -> int:
    """Where the name ends that holds the label."""
    return label.end("suffix")


def _evidence(label: re.Match[str], *, words_count: bool = False) -> Evidence:
    """For a value that is given directly. `words_count` where a plain word can be neither code nor prose."""
    if label["suffix"].strip("0123456789_") and label["password"]:
        return Evidence.NEAR_PASSWORD
    if label["password"]:
        return Evidence.PASSWORD if words_count and len(label["password"]) != 4 else Evidence.SAID_PASSWORD
    if label["key"] and not label["suffix"]:
        return Evidence.KEY
    return Evidence.NEAR_KEY


def _value_of(text: str, label: re.Match[str], before: str) -> Iterator[Span]:
    is_option = compiled(r"(?:^|\s)--?[\w-]*$").search(before) is not None
    assigned = compiled(_ASSIGNMENT).match(text, _end(label))
    given = assigned or compiled(_OPTION if is_option else _NOTATION).match(text, _end(label))
    if given:
        (start, end), quoted = value_span(given)
        words_count = quoted or assigned is None or _stands_alone(assigned, before)
        if is_secret(text[start:end], _evidence(label, words_count=words_count), quoted=quoted):
            yield start, end
            return
        if quoted or is_reference(text[start:end], quoted=False) or (assigned and "=" in assigned["sign"]):
            return
    goes_on_as_code = (
        compiled(r"[.?@/&#(\[+]\S|[>}\]]|:[\w{]| [!=]=|['\"], ['\"\d]").match(text, _end(label)) is not None
    )
    if not (label["suffix"] or is_option or goes_on_as_code):
        yield from _in_sentence(text, label, before)


def _stands_alone(assigned: re.Match[str], before: str) -> bool:
    """Whether a bare value is a setting, as in `DB_PASSWORD=word`, and no variable in code or start of a sentence."""
    if assigned["sign"] == "=" and not assigned["gap"]:
        return "(" not in before and not assigned[0].endswith((",", ")"))
    ending = r"[\r\n]|$| +#" if (assigned["bare"] or "").islower() else r"[\r\n]|$"  # A type has comments too.
    ends_line = compiled(ending).match(assigned.string, assigned.end()) is not None
    return ends_line and "=" not in assigned["sign"] and assigned[0][-1].isalnum()


def _in_sentence(text: str, label: re.Match[str], before: str) -> Iterator[Span]:
    near = Evidence.NEAR_PASSWORD if label["password"] else Evidence.NEAR_KEY
    if (said := compiled(_SAID_BEFORE).search(before)) and is_secret(said[1], _evidence(label)):
        offset = label.start() - len(before)
        yield offset + said.start(1), offset + said.end(1)
    if label["password"] and (earlier := compiled(_LONE_WORD).search(before)) and is_strong(earlier[1]):
        offset = label.start() - len(before)
        yield offset + earlier.start(1), offset + earlier.end(1)
    if label["password"] and (mixed := compiled(_MIXED).match(text, _end(label))):
        yield mixed.span(1)
    sentence = compiled(_SENTENCE).match(text, _end(label))
    assert sentence, "the pattern matches an empty text too"
    quoted = compiled(_QUOTED_LATER).match(text, _end(label)) if label["password"] else None
    if quoted and is_secret(quoted[1], Evidence.PASSWORD, quoted=True):
        yield quoted.span(1)
    for word in compiled(_WORD).finditer(text, _end(label), sentence.end() + 200):
        if word.start() >= sentence.end():
            return
        value = word[0].strip("*:[]{}").rstrip(".")
        gap = text[_end(label) : word.start()]
        is_verb = (label["password"] or "").lower() == "pass" and gap.strip(" :")
        is_call = compiled(r"\(\)(?![!-~]{2})").match(text, word.end())
        if is_verb or is_call or compiled(r"^[-~@]|[\[{\\]").search(value):
            continue
        if (
            len(value) < 6
            or compiled(_NAMES_ANOTHER).search(gap[-24:])
            or compiled(r"^[A-Za-z_.-]*=(?!=)").search(value)
        ):
            continue
        linked = compiled(_LINKS).search(gap) is not None
        if not (label["password"] or label["key"] or linked or gap.rstrip().endswith("/")):
            continue
        evidence = _evidence(label) if linked and len(gap) <= 12 and "，" not in gap else near
        if gap.endswith(" / "):  # It follows a user's name.
            evidence = max(evidence, Evidence.NEAR_PASSWORD)
        if not linked and compiled(r"[A-Za-z]+\d{1,2}(?:\.\d+)*").fullmatch(value) and gap.strip():
            continue  # More likely a product or a machine, such as `node18`.
        if is_secret(value, evidence):
            start = word.start() + word[0].index(value)
            yield start, start + len(value)


def _in_column(text: str, label: re.Match[str]) -> Iterator[Span]:
    """The cells under a label in the first row of a Markdown table, or of comma-separated values."""
    is_csv = text[label.start() - 1] == ","
    bar, rest_of_head = (",", r"(?:,[\w,]{0,300})?\n") if is_csv else ("|", r"[^\n]{0,300}\n[ |:]*-[ |:-]*\n")
    table = compiled(rf"{rest_of_head}((?:[^\n{bar}]*[{bar}][^\n]*\n?)+)").match(text, _end(label))
    if table is None:
        return
    row_start = text.rfind("\n", 0, label.start()) + 1
    column = text.count(bar, row_start, label.start())
    cells = compiled(rf"(?m)^(?:[^{bar}\n]*[{bar}]){{{column}}}[ `*]*([^\s`{bar}]+)[ `]*(?:[{bar}]|$)")
    for cell in cells.finditer(text, table.start(1), table.end(1)):
        if is_secret(cell[1], _evidence(label, words_count=True)):
            yield cell.span(1)
