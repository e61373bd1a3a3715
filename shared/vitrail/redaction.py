"""Which parts of a URL are secret. Nobody is shown a password, and the search token no signature either."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from vitrail.net.urls import without_password

# In each pattern, group 1 stays and the rest of the match is hidden.
_USER = r"[^\s/\\?#:\[]*+:"
_NO_PORT = r"""(?!\d*+(?:[\s/\\?#,;.)"']|$))"""
_START_OF_WORD = r"""\s"'=,;|(<\["""
_SLASHES = r"(?://|[:\\][/\\])"
_BEFORE_HOST = r"(?=@[\w.:\[\]-]++/)"
_PASSWORDS_IN_BROKEN_URLS = [
    # Whatever stands before the last @ of the authority: //ann:12?a@b#c@host/.
    re.compile(rf"({_SLASHES}{_USER})[^\s/]{{1,300}}{_BEFORE_HOST}"),
    # A slash in the password makes it look like a port or a host: //ann:12/a@host.example/.
    re.compile(r"(//[\w-]++:)(?:\d++|[^\s/@]++@[\w-]*+)/[^\s@]{0,200}+(?=@[\w-]++\.[\w.:-]++/)"),
    # The scheme is missing or mistyped: //ann:pw@host, http:/ann:pw@host, http:\\ann:pw@host.
    re.compile(rf"({_SLASHES}{_USER})(?:[^\s/?#]+(?=@)|{_NO_PORT}[^@\n]{{1,200}}+(?=@))"),
    # No slash comes before it: ann:pw@host/1.jpg.
    re.compile(rf"(?<![^{_START_OF_WORD}])([^/?#:{_START_OF_WORD}]++:)(?!\\)[^\s/]{{1,300}}{_BEFORE_HOST}"),
]
# The text was cut short before the @: http://ann:pw.
_CUT_PASSWORD = re.compile(rf"((?i:https?)://{_USER}){_NO_PORT}[^\s/@]++(?!\S)")

_RANDOM = r"[\w.~+/=%-]"
_VALUE = r"""[^\s&#"<>]"""
# PostgreSQL runs these too, so they keep to the syntax that it shares with Python.
_SIGNATURES = [
    # A parameter whose name says what it is: X-Amz-Signature, sig, __token__, api_key.
    r"((?:[?&;#]|\\u0026)[\w.-]*(?:sig|signature|token|key|secret|auth|authorization|hmac|hash|password|passwd|pwd"
    rf"|credential|policy|jwt|session)_*=){_VALUE}+",
    # Short names that CDNs sign with. A short value is something else, such as the size in s=200.
    rf"([?&;](?:s|st|sign|oh|hm|md5|mac|pass|code|verify|hdnts|hdnea|itok)=){_VALUE}{{8,}}",
    # Under any other name, a long value of letters and digits that is no id and no file name.
    rf"([?&;](?!id=)[\w.-]+=)(?={_RANDOM}*[0-9])(?={_RANDOM}*[a-z])"
    rf"(?!{_RANDOM}*\.[a-z]{{3,4}}(?!{_RANDOM})){_RANDOM}{{20,}}",
    # In the path, as Cloudinary and Thumbor sign.
    r"(/s--)[\w-]{8,32}(?=--/)",
    r"(/)[\w-]{27}=(?=/)",
    # A user name without a password is an API key.
    r"(//)[^\s/?#:@]+(?=:?@)",
    # The query and the credentials of a URL that is escaped inside another.
    rf"(%3F[\w.-]+%3D){_VALUE}+",
    r"(%2F%2F)(?:[^\s&/%]|%[^2]|%2[^F])+(?=%40)",
]
_SIGNATURE_PATTERNS = [re.compile(pattern, re.IGNORECASE | re.ASCII) for pattern in _SIGNATURES]
_may_hold_signature = re.compile(r"[=@%]|/s--").search

# Wider than the patterns for passwords, which PostgreSQL cannot run.
_AROUND_PASSWORDS = [r'[^\s/"]*:[^\s/"]*@', r'//[\w-]*:[^\s"]*@', r'//[^\s/:"]*:[0-9]*[^\s/"0-9][^\s/"]*']


def hide_passwords(text: str) -> str:
    if ":" not in text:
        return text
    if "@" in text:
        for pattern in _PASSWORDS_IN_BROKEN_URLS:
            text = pattern.sub(r"\1***", text)
        text = without_password(text)
    return _CUT_PASSWORD.sub(r"\1***", text) if text.count(":") > 1 else text


def hide_passwords_and_signatures(text: str) -> str:
    text = hide_passwords(text)
    if _may_hold_signature(text):
        for pattern in _SIGNATURE_PATTERNS:
            text = pattern.sub(r"\1***", text)
    return text


def source_name(name: str) -> str:
    """A list's URL as a crawl's name. The password goes first: it cannot be recognized once it is cut."""
    return hide_passwords(name).partition("?")[0]


class Redaction(NamedTuple):
    """What one kind of reader may not see."""

    hide: Callable[[str], str]
    suspect: str
    """A PostgreSQL pattern that every text with such a secret matches. One of `:/=%` comes before it."""
    unsearchable: str | None = None
    """A PostgreSQL pattern for the text that word search must pass over."""

    def apply(self, value: Any) -> Any:
        """Hide the secrets in a text, or in all the texts and keys of a JSON value."""
        if isinstance(value, str):
            return self.hide(value)
        if isinstance(value, dict):
            return {self.apply(key): self.apply(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.apply(inner) for inner in value]
        return value


# The word index leaves out the passwords of well-formed URLs by itself.
PASSWORDS = Redaction(hide_passwords, "@|//[^/ ]*:")
PASSWORDS_AND_SIGNATURES = Redaction(
    hide_passwords_and_signatures, "[=@%]|/s--|//[^/ ]*:", "|".join(_SIGNATURES + _AROUND_PASSWORDS)
)
