"""Hiding credentials in text that kbproj generates or shows."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic_core import SchemaValidator, core_schema

MASK = "[REDACTED]"

_CONTROL = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1b\x7f]")
_VALUE = r"""(?:"(?P<double>[^"\n]{3,})"|'(?P<single>[^'\n]{3,})'|["'`“]?(?P<bare>(?:(?!["'`])[!-~]){3,}))"""
_NAMES = (
    r"(?:api|access|secret|private|account|signing|encryption|master|auth|license|app)[_ -]?key"
    r"|secret(?:_key_base)?|token|passw(?:or)?d|passphrase|credentials?|pwd(?!=[/$])|[_.-]pass|密码|口令|密钥|秘钥|令牌"
)
_VENDORS = (
    r"sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{12,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}"
    r"|xox[abeprs]-[\w-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}|(?:LTAI|AKID)\w{12,}|AIza[\w-]{30,}|(?:hf|npm)_[A-Za-z0-9]{30,}"
    r"|pypi-[\w-]{50,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
)

_ASSIGNS = r"[\"'`*]{0,2}[ \t]{0,8}(?P<sign>[是为][:：]?|is(?= )|:=|=>|[=:：＝])(?!=)"

# A hint, and the pattern, in which the last group that took part is the secret. A pattern runs only if the text holds
# its hint, in any letter case.
_RULES = {
    "private key": r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----)[\s\S]){0,20000}-----END [A-Z ]{0,40}-----|(?:\s*[\w+/=\\]{16,})*))",
    "bearer": r"(?i:bearer) +(?![a-z]{1,15}\b(?![-_.]\w))([\w.~+/=-]{6,})",
    "authorization": r"(?i:authorization)[\"']?\s?[:=]\s?[\"']?(?i:basic|token|bearer) +([\w.~+/=-]{4,})",
    "@": r"://(?:[^\s:/@]{0,200}:([^\s/?]{1,200})|([\w-]{20,200}))@",
    "sshpass": r"sshpass +-p *[\"']?([^\s\"']+)",
    '"text"': rf'(?i:{_NAMES})", ?"text": ?"([!#-~]{{3,}})"',  # a memory call
    "curl": r"curl [^\n]{0,500}?(?:-u|--user) +[\"']?[^\s:]{1,200}:([^\s\"']+)",
    "mysql": r"mysql\w{0,8} [^\n]{0,200}?(?<= )-p([^\s\"']{3,})",
    "(?:[_-]|akia|asia|ltai|akid|aiza|eyj)[a-z0-9_-]{8}": rf"(?<![\w-])({_VENDORS})",
    "--[ptas]": rf"--(?:password|token|api-?key|secret) +(?!-){_VALUE}",
    r"(?:key|secret|token|pass|credential|pwd|密码|口令|钥|令牌)[a-z_]{0,9}[\"'`* \t]{0,10}(?:[是为=:：＝]|is )": (
        rf"(?P<name>(?i:{_NAMES})|_KEY){_ASSIGNS}\*{{0,2}}[ \t]{{0,8}}{_VALUE}"
    ),
}
_ANY_HINT = "|".join(_RULES)

# What code and templates put where a secret would stand: a reference to one, a type, or nothing.
_PLACEHOLDER = re.compile(r"\[REDACTED\].*|\$\{.*|\$[A-Z_]+|\$env:.*|%\w+%|<[^>]*>\W*|<[A-Za-z_-]*|\{.*|[*.x]+")
_CODE = re.compile(
    r"(?:os\.|process\.env|self\.|this\.).*|[A-Za-z_.]+\((?!\d).*"
    r"|(?i:str|string|int|number|bool|boolean|none|null|undefined|true|false|the)[,;.)]*"
)
_LOOKS_RANDOM = re.compile(r"(?=.*\d).{6}|.{20}")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@cache
def _finder(hint: str) -> Callable[[bytes], bool]:
    """pydantic's regex engine looks for many words at once, several times faster than `re` or `in`."""
    return SchemaValidator(core_schema.str_schema(pattern=f"(?i){hint}")).isinstance_python


def _hide(match: re.Match[str]) -> str:
    group = match.lastindex or 0
    value, parts = match[group], match.groupdict()
    if _PLACEHOLDER.fullmatch(value) or (parts.get("bare") and _CODE.fullmatch(value)):
        return match[0]
    # After these, most values are ordinary words or counts: "token: EOF", "SORT_KEY=name", "密码是bcrypt加密的".
    name, sign = parts.get("name") or "", parts.get("sign") or "="
    vague = name == "_KEY" or sign[0] in "是为i" or (name.lower() in ("token", "令牌") and sign != "=")
    if vague and not _LOOKS_RANDOM.match(value):
        return match[0]
    start, end = (at - match.start() for at in match.span(group))
    return match[0][:start] + MASK + "\n" * match[group].count("\n") + match[0][end:]


def mask(text: str) -> str:
    """`text` without its credentials. Every line keeps its number."""
    text = printable(text) if "\x1b" in text else text  # A colour code may stand between a name and its value.
    encoded = text.encode(errors="replace")
    if _finder(_ANY_HINT)(encoded):
        for hint, pattern in _RULES.items():
            if _finder(hint)(encoded):
                text = _compiled(pattern).sub(_hide, text)
    return text


def mask_entry(key: str | None, text: str) -> str:
    """A memory entry's text. Its key can say that a single word is a credential."""
    if key and text.isascii() and len(text.split()) == 1 and mask(f"{key}={text}") == f"{key}={MASK}":
        return MASK
    return mask(text)


def mask_all(value: Any) -> Any:
    """A JSON value with every string masked."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, dict):
        masked = {key: mask_all(member) for key, member in value.items()}
        key, text = value.get("key"), value.get("text")
        if isinstance(key, str) and isinstance(text, str) and mask_entry(key, text) == MASK:
            masked |= {name: MASK for name in ("text", "line") if masked.get(name)}
        return masked
    if isinstance(value, list | tuple):
        return [mask_all(member) for member in value]
    return value


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def one_line(text: str) -> str:
    if text.isprintable() and "  " not in text:  # Most are one already.
        return text.strip()
    return " ".join(printable(text).split())


def printable(text: str) -> str:
    """Without colour codes and control characters, such as pasted terminal output has."""
    return text if text.isprintable() else _CONTROL.sub("", text)


def excerpt(text: str, limit: int) -> str:
    """One short line. It is masked first, because half a credential is no longer recognised."""
    return cut(one_line(mask(text)), limit)
