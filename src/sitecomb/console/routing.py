"""What all routes share: the types of their parameters, and the router of the JSON API."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, get_type_hints
from urllib.parse import parse_qsl

import msgspec
from fastapi import APIRouter, Depends, FastAPI, Path, Query, Request
from starlette.responses import Response

Number = Annotated[int, Path(ge=1, le=10**15)]
Start = Annotated[int, Query(ge=0, le=10**12)]
Count = Annotated[int, Query(ge=1, le=1000)]
AnyRun = Annotated[int | None, Query(ge=1, le=10**15)]

RUN = "/projects/{project:path}/runs/{run}"
_REFERENCE = "#/components/schemas/{name}"
_LATER = {"description": "The answer is being worked out: ask again in a moment."}


async def _form_fields(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True))


Typed = Annotated[dict[str, str], Depends(_form_fields)]  # what the user typed into a form


class Api:
    """Routes that return msgspec values, which FastAPI can neither encode nor describe by itself."""

    def __init__(self) -> None:
        self.router = APIRouter(prefix="/api")
        self._schemas: dict[str, Any] = {}

    def install(self, app: FastAPI) -> None:
        """Add the routes to an application, and their types to its OpenAPI description."""
        app.include_router(self.router)
        describe = app.openapi

        def describe_with_schemas() -> dict[str, Any]:
            description = describe()
            description["components"]["schemas"] |= self._schemas
            return description

        app.openapi = describe_with_schemas  # type: ignore[method-assign]

    def route(self, method: str, path: str, status: int = 200) -> Callable[[Callable[..., Any]], None]:
        """A decorator that adds a function as a route. Its return type becomes the route's schema."""

        def add(function: Callable[..., Any]) -> None:
            @wraps(function)
            def endpoint(**arguments: Any) -> Response:
                return Response(msgspec.json.encode(function(**arguments)), status, media_type="application/json")

            self.router.add_api_route(
                path,
                endpoint,
                methods=[method],
                status_code=status,
                response_model=None,
                responses={status: self._describe_result(function), 202: _LATER},
                operation_id=function.__name__,
            )

        return add

    def _describe_result(self, function: Callable[..., Any]) -> dict[str, Any]:
        result_type = get_type_hints(function)["return"]
        [schema], components = msgspec.json.schema_components([result_type], ref_template=_REFERENCE)
        self._schemas |= components
        return {"content": {"application/json": {"schema": schema}}}
