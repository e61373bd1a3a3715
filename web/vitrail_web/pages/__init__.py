"""The pages. They read through the same actions as the API, and their scripts write through the API."""

from importlib import import_module

from flask import Blueprint
from flask.blueprints import BlueprintSetupState

from vitrail.flags import FLAGS
from vitrail.vision.decode.formats import SUFFIXES
from vitrail_web.access import has_login, may_change
from vitrail_web.pages import addresses, formats
from vitrail_web.pages.filters import filter_choices

# The modules of this package that have a `blueprint`.
FEATURES = [
    "browse",
    "classes",
    "collections",
    "crawls",
    "datasets",
    "duplicates",
    "explore",
    "images",
    "overview",
    "pictures",
    "reference",
    "search",
    "workers",
]

blueprint = Blueprint("pages", __name__)
for feature in FEATURES:
    blueprint.register_blueprint(import_module(f"{__name__}.{feature}").blueprint)


@blueprint.record_once
def _equip_templates(state: BlueprintSetupState) -> None:
    jinja = state.app.jinja_env
    jinja.trim_blocks = jinja.lstrip_blocks = True
    jinja.filters.update(formats.FILTERS)
    jinja.tests["web_url"] = formats.is_web_url
    jinja.globals.update(
        compare_url=addresses.compare_url,
        filter_choices=filter_choices,
        flag_names=FLAGS,
        has_login=has_login,
        here=addresses.here,
        image_types=",".join(["image/*", *(f".{suffix}" for suffix in SUFFIXES)]),
        may_change=may_change,
        scope=addresses.scope,
        search_settings=addresses.search_settings,
        search_url=addresses.search_url,
        thumbnail_url=addresses.thumbnail_url,
        with_address=addresses.with_address,
    )
