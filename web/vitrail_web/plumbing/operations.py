"""The decorator that makes a typed function an API route."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from flask import Blueprint, Response, current_app
from pydantic import BaseModel, create_model

from vitrail.settings import Settings
from vitrail_web.current import current_context
from vitrail_web.plumbing.bodies import BodyLimit, read_request, small_body, validate

View = TypeVar("View", bound=Callable[..., Any])


@dataclass(eq=False)
class Operation:
    """A route as Flask calls it and as the OpenAPI document describes it."""

    view: Callable[..., Any]
    method: str
    status: int
    limit: Callable[[Settings], BodyLimit]
    produces: Sequence[str]

    def __post_init__(self) -> None:
        hints = get_type_hints(self.view, include_extras=True)
        self.returns = hints.pop("return")
        models = {name: hint for name, hint in hints.items() if is_model(hint)}
        self.argument = next(iter(models), "")
        self.fields: type[BaseModel] | None = models.get(self.argument)
        in_path: dict[str, Any] = {name: (hint, ...) for name, hint in hints.items() if name not in models}
        self.path: type[BaseModel] = create_model("Path", **in_path)

    def __call__(self, **path: Any) -> Response:
        arguments = dict(validate(self.path, path))
        if self.fields:
            arguments[self.argument] = read_request(self.fields, self.limit(current_context().settings))
        result = self.view(**arguments)
        if isinstance(result, Response):
            return result
        return (
            current_app.response_class(status=204) if result is None else json_response(result, self.status)
        )


class ApiBlueprint(Blueprint):
    """Routes under /api/v1. The blueprint's name is their heading in the API reference."""

    def operation(
        self,
        method: str,
        rule: str,
        *,
        status: int = 200,
        limit: Callable[[Settings], BodyLimit] = small_body,
        produces: Sequence[str] = (),
    ) -> Callable[[View], View]:
        """Serve a function, reading everything else from its signature and docstring.

        The parameter annotated with a pydantic model gets the request's fields. The others are the
        variables of `rule`, checked against their annotations. The function returns a model, None
        for 204, or a Flask response of one of the media types in `produces`. One that may return
        either is annotated `Model | Response`.
        """

        def register(view: View) -> View:
            operation = Operation(view, method, status, limit, produces)
            self.add_url_rule(rule, view.__name__, operation, methods=[method])
            return view

        return register


def json_response(model: BaseModel, status: int = 200) -> Response:
    return Response(model.model_dump_json(), status, mimetype="application/json")


def is_model(hint: object) -> bool:
    return inspect.isclass(hint) and issubclass(hint, BaseModel)
