"""With VITRAIL_TOKEN set, scripts show the token and people trade it for a cookie."""

import hmac
from datetime import timedelta

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from itsdangerous import TimestampSigner

from vitrail_web.current import current_context
from vitrail_web.failures import Error, error_response, is_for_scripts

COOKIE = "vitrail_login"
LOGIN_LASTS = timedelta(days=30)

_OPEN_ENDPOINTS = {"access.login", "health.healthz", "static"}

blueprint = Blueprint("access", __name__)


def require_token() -> ResponseReturnValue | None:
    if not _token() or request.endpoint in _OPEN_ENDPOINTS or _has_bearer() or _has_cookie():
        return None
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
    if not _token():
        return onward
    if request.method != "POST":
        return render_template("login.html")
    if not _is_token(request.form.get("token", "").strip()):
        return render_template("login.html", refused=True), 401
    onward.set_cookie(
        COOKIE,
        _signer().sign("person").decode(),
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
    return bool(_token())


def _token() -> str:
    token = current_context().settings.token
    return token.get_secret_value() if token else ""


def _is_token(given: str) -> bool:
    return hmac.compare_digest(given.encode(), _token().encode())


def _has_bearer() -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return scheme.lower() == "bearer" and _is_token(given.strip())


def _has_cookie() -> bool:
    return _signer().validate(request.cookies.get(COOKIE, ""), max_age=int(LOGIN_LASTS.total_seconds()))


def _signer() -> TimestampSigner:
    """The token is the key, so changing it logs everyone out."""
    return TimestampSigner(_token(), salt=COOKIE, key_derivation="hmac")
