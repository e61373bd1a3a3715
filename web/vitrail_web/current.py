"""The running app's `Context`."""

from flask import current_app

from vitrail.context import Context


def current_context() -> Context:
    context: Context = current_app.extensions["vitrail"]
    return context
