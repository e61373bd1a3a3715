"""Put the Flask app together."""

from flask import Flask
from flask.json.provider import DefaultJSONProvider
from PIL import Image
from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.routing import PathConverter

from vitrail.context import Context
from vitrail.settings import Settings
from vitrail.subject.model import load_model
from vitrail.vision import copies, describe, objects
from vitrail.vision.analysis import measures
from vitrail_web import access, api, failures, guards, health, pages, redaction
from vitrail_web.guesses import Guesses
from vitrail_web.limits import Limiter
from vitrail_web.plumbing.bodies import MIB
from vitrail_web.plumbing.uploads import UploadRequest


class _OrderedJson(DefaultJSONProvider):
    sort_keys = False


class _AnyText(PathConverter):
    """A name may start with a slash, or hold a line break."""

    regex = r"[\s\S]+?"
    part_isolating = False


def create_app(settings: Settings) -> Flask:
    app = Flask("vitrail_web")
    app.url_map.merge_slashes = False  # A redirect would take the collection "/a" for the collection "a".
    app.url_map.converters["text"] = _AnyText
    app.request_class = UploadRequest
    app.json = _OrderedJson(app)
    app.config.update(MAX_CONTENT_LENGTH=MIB, MAX_FORM_MEMORY_SIZE=MIB, SUBJECT=bool(settings.subject_model))
    app.extensions["vitrail"] = Context(settings)
    if settings.subject_model:
        load_model(settings).warm_up(texts=True)
    app.extensions["guesses"] = Guesses()
    if settings.token:
        # These headers shape only the sender's own links and cookie, so they need no list of trusted proxies.
        app.wsgi_app = ProxyFix(app.wsgi_app, x_for=0, x_proto=1, x_host=1, x_prefix=1)  # type: ignore[method-assign]

    app.before_request(access.identify)
    app.before_request(guards.check_host)
    app.before_request(guards.refuse_cross_site_writes)
    app.before_request(access.require_token)
    app.before_request(redaction.redact_reads)
    app.after_request(redaction.redact_answer)
    app.after_request(guards.add_security_headers)
    Limiter(app)
    app.register_error_handler(Exception, failures.answer_failure)
    for part in (access, api, health, pages):
        app.register_blueprint(part.blueprint)
    return app


def warm_up() -> None:
    """Prepare a serving process, and load what the first search would otherwise wait for."""
    # Pillow keeps a large image in blocks. Below 32 MiB, glibc would hold them for each thread once freed.
    Image.core.set_block_size(64 * MIB)  # type: ignore[attr-defined]
    describe.warm_up()
    copies.warm_up()
    objects.warm_up()
    measures.warm_up()
