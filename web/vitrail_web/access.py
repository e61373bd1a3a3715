"""Who may do what. Scripts show a token, and people trade it for a cookie."""

import hmac
import secrets
from contextlib import suppress
from datetime import timedelta
from typing import Literal

from flask import Blueprint, current_app, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from vitrail.errors import BusyError, UnavailableError, VitrailError
from vitrail.store import logins
from vitrail_web import limits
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
_OWNERS_PAGES = {
    "pages.datasets.new",
    "pages.datasets.dataset",
    # Original files may say where they were taken.
    "api.datasets.dataset_file",
    "api.datasets.dataset_zip",
    "pages.classes.teach",
    "pages.crawls.add",
}

blueprint = Blueprint("access", __name__)


def identify() -> None:
    g.only_reads = request.method in READING_METHODS or request.endpoint in _SEARCHERS_POSTS
    g.role = None if has_login() else "owner"
    if request.endpoint == "health.healthz":
        with suppress(VitrailError):
            g.role = g.role or _identify()
    elif request.endpoint not in _OPEN_ENDPOINTS:
        g.role = g.role or _identify()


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
    with limits.receiving():
        token = request.form.get("token", "").strip()
    try:
        if not (granted := _check_token(token)):
            return render_template("login.html", refusal="That is not this server's token."), 401
    except BusyError as error:
        return render_template("login.html", refusal=error.message), 429
    cookie = secrets.token_urlsafe(32)
    with current_context().database.transaction() as cursor:
        logins.end(cursor, list(_digests()))
        logins.add(cursor, _digest(token, cookie), granted, LOGIN_LASTS)
    onward.set_cookie(
        COOKIE,
        cookie,
        max_age=LOGIN_LASTS,
        path=request.script_root or "/",
        secure=request.is_secure,
        httponly=True,
        samesite="Lax",
    )
    return onward


@blueprint.post("/logout")
def logout() -> ResponseReturnValue:
    if digests := list(_digests()):
        with current_context().database.transaction() as cursor:
            logins.end(cursor, digests)
    response = redirect(url_for("access.login"), 303)
    response.delete_cookie(COOKIE, path=request.script_root or "/")
    return response


def has_login() -> bool:
    return bool(_tokens())


def may_change() -> bool:
    return role() == "owner"


def role() -> Role | None:
    found: Role | None = g.get("role")
    return found


def _identify() -> Role | None:
    # The cookie comes first, since a proxy in front may add a bearer token of its own.
    logged_in = _role_of_cookie()
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if logged_in == "owner" or scheme.lower() != "bearer" or not given.strip():
        return logged_in
    try:
        return _check_token(given.strip()) or logged_in
    except BusyError:
        if logged_in:
            return logged_in
        raise


def _limit_searcher() -> ResponseReturnValue | None:
    if not g.only_reads or request.endpoint in _OWNERS_PAGES:
        message = "The search token may look, but not change anything. That takes the main token."
        return error_response(403, Error(code="search_only", message=message))
    # A search by URL must not borrow the owner's secret headers, nor their ways into private networks.
    context, public = current_context(), {"own_hosts": {}, "allow_private": [], "proxy_resolves": False}
    g.context = context.with_settings(context.settings.model_copy(update=public))
    return None


def _tokens() -> dict[Role, str]:
    settings = current_context().settings
    tokens: dict[Role, str] = {}
    if settings.token:
        tokens["owner"] = settings.token.get_secret_value()
    if settings.search_token:
        tokens["searcher"] = settings.search_token.get_secret_value()
    return tokens


def _check_token(given: str) -> Role | None:
    matching = (
        name for name, token in _tokens().items() if hmac.compare_digest(given.encode(), token.encode())
    )
    found = next(matching, None)
    current_app.extensions["guesses"].admit(found)
    return found


def _role_of_cookie() -> Role | None:
    if not (digests := _digests()):
        return None
    try:
        with current_context().database.transaction() as cursor:
            return digests.get(logins.find(cursor, list(digests)) or b"")
    except UnavailableError as error:
        # Its message may name internal hosts and users, and anyone can send a cookie.
        raise UnavailableError(error.code, "PostgreSQL is not answering.") from None


def _digests() -> dict[bytes, Role]:
    """What this request's cookie is stored as, if it was given for one of the tokens."""
    cookie = request.cookies.get(COOKIE)
    return {_digest(token, cookie): name for name, token in _tokens().items()} if cookie else {}


def _digest(token: str, cookie: str) -> bytes:
    return hmac.digest(token.encode(), cookie.encode(), "sha256")
