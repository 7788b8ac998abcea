"""Judging a value by itself: a secret, or a path, a placeholder, a variable or an ordinary word?"""

from enum import IntEnum

from kbproj.base.patterns import compiled


class Evidence(IntEnum):
    """How strongly its surroundings say that a value is a secret. The less they say, the more the value must."""

    NEAR_KEY = 1
    """Some words after "token" or "key", or assigned to a vague name."""
    NEAR_PASSWORD = 2
    """Some words after "password"."""
    KEY = 3
    """Given as a token or a key."""
    SAID_PASSWORD = 4
    """Given as a password in a sentence or in code, where a word is just a word."""
    PASSWORD = 5
    """Where nothing but a password can stand."""


_PLACEHOLDER = (
    r"(?i)\[redacted|%s|\{\w+\}|^(?:<[^>]*>?|\[[^\]]*\]?|\{.*|#\{.*|%[\w.]+%|%\(?\w*\)?s|[?*.•x_#-]+|:[a-z_]+|__\w+__|@[a-z_.]+@?)\W*$"
    r"|x{5}|\*{3}|\.{3}|…|(?:^|[^a-z])(?:your|here$|insert|replace|paste|todo|tbd|dummy|fake|sample)(?![a-z])"
    r"|^your|change[_ -]?(?:me|it|this)\W*$|placeholder|redacted|^example|^[\w-]{0,12}[_-]$"
)
_VARIABLE = (
    r"\$[{(].*|\$(?:env|script|global):.*|\$(?:\d|[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_.]*\d?|(?:[A-Z][a-z]+)+)(?:[\[.-].*)?"
    r"|[A-Z][A-Z]+\d?(?:_[A-Z]+\d?)+(?:_\d+)?|/?\^.*\$(?:/\w*)?|[a-z]{2,12}=[a-z]*|![A-Za-z][a-z]+|ENC[\[(].*|(?:vault|arn|env|file|secrets?|ssm|kms|classpath):.*"
)
_PLACE = (
    r"[a-z][a-z0-9+.-]*://.*|(?:~|\.{1,2}|%\w+%|\$\w+)[/\\].*|[A-Za-z]:[/\\].*|\\\\.*|/[a-z.][\w.-]*(?:/[\w.@*-]*)*"
    r"|[a-z.][a-z0-9_.-]*(?:/[a-z0-9_.*-]*)+|[\w./\\-]+\.[a-z][a-z0-9]{1,7}(?::\d+)+|[\w.+-]+@(?:[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}|[\d.]{7,15}|localhost)"
    r"|[\w./\\-]*\.(?:pem|key|crt|pub|p12|pfx|jks|json|ya?ml|toml|ini|conf|cfg|env|txt|md|xml|py|[jt]sx?|go|rs|java|sh|log|gz|zip)"
    r"|[a-z0-9.-]+\.(?:com|org|net|io|cn|dev|local|internal|example)(?::\d+)?|[a-z0-9.:-]+:\d{2,5}|[\w@.-]+:[/~][\w./-]*"
)
_CODE = r"[&*(]*(?:[A-Za-z_]+\d{0,3}|[A-Z_][A-Z\d_]+)(?:(?:\??\.|->|::)[A-Za-z_]\w*)*!?(?:[(\[<](?!\d+[A-Za-z]).*|\))"
_MEMBER = r"[&*(]?[A-Za-z_][A-Za-z_]*\d?(?:(?:\??\.|->|::)[A-Za-z_]+\d{0,3}[A-Za-z_]*)+!?"
_TECHNICAL = (
    r"(?i:(?:sha|md|aes|rsa|hs|rs|es|ps|ed|utf|base|argon|pbkdf|pkcs|oauth|ipv|tlsv?|ssl|http|rfc|cve|sm|crc|x|p|u?int"
    r"|ecdsa|secp|chacha|poly|blake|gpt|win|wpa|python|node|fido|v|py|cl|o)-?\d[\d.]*[a-z]{0,4}|k[38]s|[2m]fa|s3|ec2|i18n|e2e"
    r"|b64(?:en|de)c|1password|auth0|log4j"
    r"|\d[\d.]{0,4}(?:[kmgt]?b|[kmgtshdwypxc]|[mnu]s|px|em|st|nd|rd|th|bits?|min|days?|hours?|chars?))"
)
_TICKET_OR_TIME = (
    r"[A-Z][A-Z/]{1,7}-?\d{1,6}(?:-\d{1,4})+|[A-Z]{2,8}-\d{1,6}"
    r"|#\d+|[v^~>=]{0,2}\d{1,4}(?:[.:/-]\d+)+(?:[-+T][\w.:+-]*|Z)?"
)
_ORDINARY = frozenset(
    """
    absent admin always any ask auto basic bcrypt bearer blank bool boolean bytes char confirm current default empty
    env error false field file forgot forgotten hash hidden include incorrect input int integer invalid keyring later
    login lost manual mandatory md5 mysql never new nil no none not null number off ok old omit on only option options
    optional pass passwd password plain plaintext postgres present private prompt public pwd redis reset root same
    scrypt secret secure see set short stdin str string strong test text the token true undefined unknown unset user
    username valid value varchar vault weak wrong yes
    """.split()  # noqa: SIM905
)
_INFLECTED = r"(?i:[a-z]{3,}(?:ed|ing|ion|[ai]ble|less|ment|ly|ory|ance|ence))"
_WORDS_OF_NAME = r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+"
_ABOUT_CREDENTIALS = r"(?i)pass|pwd|secret|token|key|cred|auth|hash"


def is_placeholder(value: str) -> bool:
    """Whether a value only shows where a secret would stand."""
    return compiled(_PLACEHOLDER).search(value) is not None


def is_reference(value: str, *, quoted: bool) -> bool:
    """Whether a value only says where the secret is: a placeholder, a variable, a path, or code that fetches it."""
    if is_placeholder(value) or compiled(f"{_VARIABLE}|{_PLACE}").fullmatch(value):
        return True
    if compiled(_MEMBER).fullmatch(value) and _is_name(value):
        return True
    return not quoted and compiled(_CODE).fullmatch(value) is not None


def _is_pronounceable(word: str) -> bool:
    return len(word) <= 4 or compiled(r"(?i)[^aeiouy]{6}|^[^aeiouy]*$").search(word) is None


def _lacks_vowels(letters: str) -> bool:
    """Random letters have a fifth, and words about twice as many."""
    return len(letters) >= 20 and 4 * len(compiled("(?i)[aeiouy]").findall(letters)) <= len(letters)


def _is_name(value: str) -> bool:
    """Whether a value is made of words, as `newPassword`, `prod-db-01` and `aes-256-gcm` are."""
    if compiled(r"[\w./:+-]+").fullmatch(value) is None:
        return False
    parts = compiled(r"[_./:+-]+").split(value)
    for part in parts:
        if compiled(_TECHNICAL).fullmatch(part):
            continue
        if len(parts) > 1 and compiled(r"\d{0,4}|[a-z]+\d{1,2}|[0-9a-f]{4,5}").fullmatch(part):
            continue
        words = compiled(_WORDS_OF_NAME).findall(part)
        is_long_name = len(words) >= 3 and compiled(r"[A-Za-z]+\d{1,2}(?:[A-Z][a-z]{2,})*").fullmatch(part)
        if (
            not (part.isalpha() or is_long_name)
            or len(part) < 3 * len(words) - 2
            or not all(map(_is_pronounceable, words))
            or _lacks_vowels(part)
        ):
            return False
    return True


def _kinds_of_character(value: str) -> int:
    return sum(compiled(kind).search(value) is not None for kind in ("[a-z]", "[A-Z]", r"\d", r"[!@#$%^&*?~+=]"))


def _is_password_of_words(value: str, evidence: Evidence) -> bool:
    """People do choose words as passwords, so where only a password can stand, any uncommon word is one."""
    if value.lower() in _ORDINARY or compiled(f"{_INFLECTED}|{_TECHNICAL}").fullmatch(value):
        return False
    has_digit = compiled(r"\d").search(value) is not None
    if not has_digit and compiled(_ABOUT_CREDENTIALS).search(value) and compiled(r"[_.-]|^[a-z]+[A-Z]").search(value):
        return False
    if evidence == Evidence.PASSWORD:
        return len(value) >= 5
    if len(value) >= 8 and _kinds_of_character(value) >= 3 and evidence != Evidence.NEAR_KEY:
        return compiled(r"[A-Z][a-z]{2}|-[a-z]+-").search(value) is not None and not compiled(r"\d[A-Z]").search(value)
    is_passphrase = value.count("-") >= 2 or (value.isalpha() and value.islower() and len(value) >= 12)
    names_a_method = compiled(rf"(?:^|[_-])(?=[A-Za-z]){_TECHNICAL}(?:[_-]|$)").search(value) is not None
    if evidence == Evidence.KEY:
        return compiled(r"[a-z]-\d{3,}-[a-z]|^[a-z]+_[a-z_]+_\d{4,}$").search(value) is not None
    return evidence == Evidence.SAID_PASSWORD and (is_passphrase or has_digit) and not names_a_method


def is_secret(value: str, evidence: Evidence, *, quoted: bool = False) -> bool:
    """Whether to mask a value."""
    if len(value) < 4 or is_reference(value, quoted=quoted) or compiled(_TICKET_OR_TIME).fullmatch(value):
        return False
    if " " in value or not value.isascii():
        return evidence == Evidence.PASSWORD and _is_passphrase(value)
    if value.replace("-", "").isdigit():
        return len(value) >= {Evidence.PASSWORD: 4, Evidence.SAID_PASSWORD: 6, Evidence.NEAR_PASSWORD: 6}.get(
            evidence, 12
        )
    if _is_name(value):
        return _is_password_of_words(value, evidence)
    kinds = _kinds_of_character(value)
    if evidence == Evidence.NEAR_KEY:
        return (len(value) >= 16 and kinds >= 2) or (len(value) >= 10 and kinds >= 3)
    if evidence == Evidence.NEAR_PASSWORD:
        return len(value) >= 7 and kinds >= 2
    return evidence == Evidence.PASSWORD or (len(value) >= 6 and kinds >= 2) or (len(value) >= 14 and value.isalpha())


def is_strong(value: str) -> bool:
    """Whether a value has every kind of character, as a password policy demands and hardly anything else does."""
    return len(value) >= 8 and _kinds_of_character(value) == 4 and not is_reference(value, quoted=False)


def is_disguised_word(value: str) -> bool:
    """Whether a value is words with digits for some letters, or with a sign and a number, as only passwords are."""
    if compiled(r"[A-Z][A-Za-z]{3,}[!#$%&*]\w*\d\w*!?").fullmatch(value):
        return not compiled(r"[A-Za-z]+#\d{1,3}").fullmatch(value)
    if compiled(r"[_-][0-9a-f]{7,}(?![^_-])").search(value):  # A name and a hash, as in `Release-f3fe6201`.
        return False
    swapped = compiled(r"(?<=[A-Za-z])(?<![A-Z]{2})[0134]{1,2}(?=[a-z])")
    plain = swapped.sub("e", value).rstrip("0123456789!")
    return swapped.search(value) is not None and _kinds_of_character(value) >= 3 and _is_name(plain)


def _is_passphrase(value: str) -> bool:
    """Quoted words after "password" are mostly a label or a message about it."""
    talks = (
        r"(?i)pass|pwd|\b(?:the|an?|is|be|to|of|in|at|must|not|enter"
        r"|see|please|required|least)\b|[:.?。：]\s*$|[密请输见]"
    )
    return compiled(talks).search(value) is None and compiled("[A-Za-z0-9]{3}|[#@!$]").search(value) is not None


def is_distinctive(value: str) -> bool:
    """Whether a secret can be hidden wherever it recurs, without hiding ordinary words and numbers with it."""
    return len(value) >= 6 and (len(value) >= 12 or _kinds_of_character(value) >= 2) and "\n" not in value
