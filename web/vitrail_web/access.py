"""Who may do what. Scripts show a token, and people trade it for a cookie."""

import hmac
from datetime import timedelta
from typing import Literal

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from itsdangerous import TimestampSigner

from vitrail_web.current import current_context
from vitrail_web.failures import Error, error_response, is_for_scripts
from vitrail_web.guards import READING_METHODS

Role = Literal["owner", "searcher"]

COOKIE = "vitrail_login"
LOGIN_LASTS = timedelta(days=30)

_OPEN_ENDPOINTS = {"access.login", "health.healthz", "health.livez", "static"}
# The search token may read, and may send nothing but these. So a new route that writes is closed to it.
_SEARCHERS_POSTS = {
    "access.logout",
    "api.analysis.analyze",
    "api.analysis.read_settings",
    "api.classes.scatter",
    "api.search.keep_query",
    "api.search.search",
}
_OWNERS_PAGES = {"pages.classes.teach", "pages.crawls.add"}

blueprint = Blueprint("access", __name__)


def identify() -> None:
    g.only_reads = request.method in READING_METHODS or request.endpoint in _SEARCHERS_POSTS
    g.role = role()


def require_token() -> ResponseReturnValue | None:
    if request.endpoint in _OPEN_ENDPOINTS or may_change():
        return None
    if role():
        return _limit_searcher()
    if not is_for_scripts() and "text/html" in request.accept_mimetypes.values():
        return redirect(url_for("access.login", next=request.full_path.rstrip("?")))
    message = "This server needs its token, sent as `Authorization: Bearer TOKEN`."
    response = error_response(401, Error(code="unauthorized", message=message))
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


@blueprint.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    # Our own root goes in front, with one slash, so that `next` cannot name another site.
    path = "".join(filter(str.isprintable, request.args.get("next", ""))).lstrip("/\\ ")
    onward = redirect(f"{request.script_root}/{path}", 303)
    if not has_login():
        return onward
    if request.method != "POST":
        return render_template("login.html")
    token = request.form.get("token", "").strip()
    if not _role_of(token):
        return render_template("login.html", refused=True), 401
    onward.set_cookie(
        COOKIE,
        _signer(token).sign("person").decode(),
        max_age=LOGIN_LASTS,
        path=request.script_root or "/",
        secure=request.is_secure,
        httponly=True,
        samesite="Lax",
    )
    return onward


@blueprint.post("/logout")
def logout() -> ResponseReturnValue:
    response = redirect(url_for("access.login"), 303)
    response.delete_cookie(COOKIE, path=request.script_root or "/")
    return response


def has_login() -> bool:
    return bool(_tokens())


def may_change() -> bool:
    return role() == "owner"


def role() -> Role | None:
    if not has_login():
        return "owner"
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer" and (found := _role_of(given.strip())):
        return found
    cookie, seconds = request.cookies.get(COOKIE, ""), int(LOGIN_LASTS.total_seconds())
    return next((name for name, token in _tokens().items() if _signer(token).validate(cookie, seconds)), None)


def _limit_searcher() -> ResponseReturnValue | None:
    if not g.only_reads or request.endpoint in _OWNERS_PAGES:
        message = "The search token may look, but not change anything. That takes the main token."
        return error_response(403, Error(code="search_only", message=message))
    # A search by URL must not borrow the owner's secret headers, nor their way into private networks.
    context = current_context()
    g.context = context.with_settings(
        context.settings.model_copy(update={"own_hosts": {}, "allow_private": []})
    )
    return None


def _tokens() -> dict[Role, str]:
    settings = current_context().settings
    tokens: dict[Role, str] = {}
    if settings.token:
        tokens["owner"] = settings.token.get_secret_value()
    if settings.search_token:
        tokens["searcher"] = settings.search_token.get_secret_value()
    return tokens


def _role_of(given: str) -> Role | None:
    matching = (
        name for name, token in _tokens().items() if hmac.compare_digest(given.encode(), token.encode())
    )
    return next(matching, None)


def _signer(token: str) -> TimestampSigner:
    """The token is the key, so a cookie has its token's rights, and ends when that token changes."""
    return TimestampSigner(token, salt=COOKIE, key_derivation="hmac")
