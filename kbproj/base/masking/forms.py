"""Secrets that need no label: their own form gives them away, or their place in a command, a URL or a header."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kbproj.base.masking.labels import VALUE, Span, value_span
from kbproj.base.masking.values import Evidence, is_disguised_word, is_placeholder, is_secret
from kbproj.base.patterns import compiled, finder, matches


class Form(NamedTuple):
    """A pattern whose last group is the secret. It runs only on a text that holds its hint, in any letter case."""

    hint: str
    pattern: str
    evidence: Evidence | None = None
    """None if whatever matches is a secret."""


_VENDORS = (
    r"sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{12,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|gl(?:pat|rt|dt|ptt)-[\w.-]{16,}"
    r"|xox[abeprs]-[\w-]{10,}|xapp-[\w-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}|(?:LTAI|AKID|AKLT)\w{12,}|AIza[\w-]{30,}"
    r"|(?:hf|npm|gsk|r8|whsec|shp(?:at|ss|ca|pa)|do[por]_v1|lin_api|ntn|sbp|glsa|glc|pcsk|figd|sntry[su]|lsv2_pt)_\w{24,}"
    r"|(?:pypi|xai|pplx|tvly|nvapi|PMAK|GOCSPX|NRAK|xkeysib|sq0atp|sq0csp|AGE-SECRET-KEY|key|pul)-[\w-]{26,}"
    r"|(?:dckr_pat_|ATATT|ya29\.|hv[sb]\.|dp\.(?:pt|st)\.|tskey-)[\w.=-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}"
    r"|(?:SK|dapi)[0-9a-f]{32}|SEC[0-9a-f]{64}|[0-9a-f]{32}-us\d{1,2}|[MN][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
)
_VENDOR_HINT = f"(?-iu:{_VENDORS})"
_WEBHOOKS = (
    r"hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/|/bot/v2/hook/|webhook\.office\.com/webhookb2/"
    r"|hooks\.zapier\.com/hooks/catch/|sctapi\.ftqq\.com/|/webhooks?/"
)
# Programs, and the option after which each takes a password.
_OPTIONS = {
    r"(?:docker|podman|helm registry|oc|az|cf|nerdctl|skopeo) login": r"-p ?",
    r"sshpass|mongo[A-Za-z0-9_]*|useradd|usermod|cqlsh": r"-p ?",
    r"(?:mysql|mariadb)[A-Za-z0-9_]{0,8}(?= +-)|7z[az]?|(?:un)?rar": "-p",
    r"(?:redis|valkey)-cli": "-a ",
    r"sqlcmd|bcp|isql|ipmitool|mosquitto_[A-Za-z0-9_]+|(?:un)?zip": "-P ?",
    r"ldap[A-Za-z0-9_]+|security add-[A-Za-z0-9_]+-password": "-w ",
    r"ssh-keygen": "-[NP] ",
    r"plink|pscp": "-pw ",
    r"openssl": r"(?:-k |-pass(?:in|out)? pass:)",
    r"curl|wget|https?|etcdctl|lftp": r"(?:-u ?|-a |--(?:proxy-)?(?:user|auth)[ =])[\"']?[^\s:,]{1,200}[:,]",
    r"smbclient|rpcclient": r"-U ?[\"']?[^\s%]+%",
    r"net use|cmdkey|xfreerdp|schtasks|signtool": r"(?:/user:\S+ +(?!/)|/r?p[: ])",
    r"htpasswd": r"-\w*b\w* +(?:\S+ +){1,2}(?=\S+(?:\n|$))",
}
_DISGUISE_HINT = r"[A-Z][A-Za-z_-]*(?:[0134]{1,2}[a-zT][a-z0-9]|[a-z]{3}[!#$%&*][a-z]*[0-9])"
_DISGUISED = r"(?<![\w.=+#-])[A-Z][\w!#$%&*-]{7,23}(?![\w(=+/-]|\.\w)"
_NOT_OF_DSH = r"\b(?<!kbproj )(?!DSH_|\w{1,40}=session-[0-9a-f]{8}-)"
"""The id of a DSH session is no cookie. It stands in our marks, in every shell's environment and in our options."""
_PASSWORD, _KEY = Evidence.PASSWORD, Evidence.KEY

FORMS = [
    Form(
        "private key",
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:(?!-----)[\s\S]){0,20000}-----END [A-Z ]{0,40}-----|(?:\s*[\w+/=\\]{16,})+))",
    ),
    Form(_VENDOR_HINT, rf"(?:(?<![\w-])|(?<=\\n))(?=[\w.-]{{0,60}}[0-9A-Z]|\w{{2,6}}[_-][a-z]{{30}})({_VENDORS})"),
    Form("[0-9]:aa", r"(?<!\d)(\d{8,10}:AA[\w-]{30,})"),
    Form("hooks?[./]|ftqq", rf"(?:{_WEBHOOKS})([\w/@-]{{16,}})", Evidence.NEAR_KEY),
    Form("bearer", r"(?i:bearer) +([\w.~+/=!-]{6,})", _KEY),
    Form("authorization", r"(?i:authorization)[\"'\]]*\s?[:=,]\s?[\"']?(?:[A-Za-z-]+ +)?([\w.~+/=:-]{8,})", _KEY),
    Form(
        "cookie|sess|sid=",
        rf"(?i)(?:{_NOT_OF_DSH}(?:\w{{0,30}}sess(?:ion)?_?(?:id|data)?|\w{{0,30}}sid"
        r"|remember\w{0,60}|jwt|BDUSS)=|cookie: *\w+=)([^\s;&\"']+)",
        Evidence.NEAR_PASSWORD,
    ),
    Form("://[^ ]*@", r"://[^\s:/@]{0,200}:(?!\d+\?)([^\s/]{1,200})@", _PASSWORD),
    Form("://[^ ]*@", r"://([\w-]{20,200})@", _KEY),
    Form("@tcp", r"\w:([^\s:]{1,200})@tcp\(", _PASSWORD),
    Form("[?&](key|code|ak)=", r"[?&](?:key|code|ak)=([^\s&\"'#]+)", Evidence.NEAR_PASSWORD),
    Form(
        "identified|secure",
        rf"(?i:identified (?:with \w+ )?by|ConvertTo-SecureString(?: -String)?) +(?!-){VALUE}",
        _PASSWORD,
    ),
    Form(
        "auth|credential|login",
        rf"(?i:auth|credentials?|login)\w{{0,30}}[ =]*\( ?(?:\"[^\"\n]*\"|'[^'\n]*'), ?(?=[\"']){VALUE}",
        _PASSWORD,
    ),
    Form("getconnection|pdo", rf"(?:getConnection|PDO)\([^\n]{{1,200}}, ?(?=[\"'][^\"'\n]*[\"']\)){VALUE}", _PASSWORD),
    Form("jwt\\.", rf"jwt\.(?:sign|verify|encode|decode)\((?:\w+|{{[^}}]{{0,200}}}}), ?(?=[\"']){VALUE}", _PASSWORD),
    Form(" -[pk] ", r" -[pPk] [\"']?(?=\S*[A-Z])([^\s\"'/:.]{10,100})(?!\S)", Evidence.NEAR_KEY),
    Form("net use", rf"net use +(?:\S: +)?\\\\\S+ +(?![/|&]|\d?>){VALUE}", _PASSWORD),
    Form("secure", r"[\"']([^\"'\n]{1,200})[\"'] *\| *(?i:ConvertTo-SecureString)", _PASSWORD),
    Form(":(5432|\\*):", r"(?m)^[\w.*-]+:(?:5432|\*):[\w*-]+:[\w*-]+:(\S+)", _PASSWORD),  # .pgpass
    Form("jdbc:oracle", r"jdbc:oracle:\w+:\w+/([^\s@]{1,200})@", _PASSWORD),
    Form("login", rf"\blogin +\S+\s+password +{VALUE}", Evidence.SAID_PASSWORD),
    Form(
        "sqlplus|disql|[ei][xm]pdp",
        r"(?:sqlplus|disql|expdp|impdp) +(?:-\w+ +)?\w+/(\S+?)(?:@[\w/.:-]+)?(?:\s|$)",
        _PASSWORD,
    ),
    Form("chpasswd", r"\w:([^\s\"']{1,200})[\"']? *\| *(?:sudo +)?chpasswd", _PASSWORD),
    Form(
        "-stdin|sudo -s", r"(?:echo|printf) +(?:-n +)?[\"']?([^\s\"']+)[\"']? *\|[^\n|]*(?:-stdin|sudo -S)", _PASSWORD
    ),
    Form(
        "(add|change)_(user|password)|net user", rf"(?:add_user|change_password|net user) +\S+ +(?!/){VALUE}", _PASSWORD
    ),
    *(
        Form(
            rf"(?:{program.replace('(?= +-)', '')})\b[^:]",
            rf"\b(?:{program})\b(?:(?![|;&] )[^\n]){{0,300}}? {option}(?![ -]){VALUE}",
            _PASSWORD,
        )
        for program, option in _OPTIONS.items()
    ),
]

HINT = "|".join(form.hint for form in FORMS if form.evidence)
"""What a text holds if a secret can be known by its place in it."""


def _matches(form: Form, text: str) -> Iterator[re.Match[str]]:
    if form.hint in ("private key", "login"):  # These run over several lines.
        return compiled(form.pattern).finditer(text)
    return matches(form.pattern, text, f"(?i){form.hint}")


def by_form(text: str, encoded: bytes) -> Iterator[Span]:
    """Where the secrets stand that need no label."""
    if finder(_DISGUISE_HINT)(encoded):
        yield from (found.span() for found in matches(_DISGUISED, text, _DISGUISE_HINT) if is_disguised_word(found[0]))
    has_place = finder(f"(?i){HINT}")(encoded)
    for form in FORMS:
        if (form.evidence and not has_place) or not finder(f"(?i){form.hint}")(encoded):
            continue
        for found in _matches(form, text):
            span, quoted = value_span(found) if form.pattern.endswith(VALUE) else (found.span(1), True)
            value = text[slice(*span)]
            if form.evidence is None and (value.startswith("-----") or not is_placeholder(value)):
                yield span
            if form.evidence is not None and is_secret(value, form.evidence, quoted=quoted):
                yield span
