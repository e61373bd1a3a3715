"""The running app's `Context`, or the restricted one that this request was given."""

from flask import current_app, g

from vitrail.context import Context


def current_context() -> Context:
    context: Context = g.get("context") or current_app.extensions["vitrail"]
    return context
