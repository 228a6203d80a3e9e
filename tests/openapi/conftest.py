"""A real FastAPI service on loopback, which keeps every request that reaches it."""

import gzip
import json
from typing import Annotated, Literal

import pytest
from fastapi import Cookie, Depends, FastAPI, Form, Header, HTTPException, Query, Request, Response, UploadFile
from fastapi.responses import RedirectResponse, StreamingResponse
from fastapi.security import APIKeyHeader, APIKeyQuery, HTTPBasic, HTTPBearer
from pydantic import BaseModel, Field, SecretStr
from support.loopback import serving


class Line(BaseModel):
    sku: str
    quantity: int = Field(1, gt=0)


class Order(BaseModel):
    customer: str
    lines: list[Line]
    state: Literal["open", "paid"] = "open"


class Change(BaseModel):
    note: str | None = None
    state: Literal["open", "paid"] = "open"


class Category(BaseModel):
    name: str
    children: list["Category"] = []


def shop():
    app = FastAPI(title="Shop API", generate_unique_id_function=lambda route: route.name)

    @app.get("/orders/{order_id}", tags=["orders"])
    def get_order(
        order_id: str,
        fields: Annotated[list[str] | None, Query()] = None,
        full: bool = False,
        x_shop: Annotated[str | None, Header()] = None,
        theme: Annotated[str | None, Cookie()] = None,
    ):
        """Look up one order."""
        if order_id == "none":
            raise HTTPException(404, "没有这个订单")
        return {"id": order_id, "fields": fields, "full": full, "shop": x_shop, "theme": theme}

    @app.post("/orders", tags=["orders"], status_code=201)
    def create_order(order: Order, idempotency_key: Annotated[str, Header()]) -> Order:
        return order

    @app.patch("/orders/{order_id}", tags=["orders"])
    def change_order(order_id: str, change: Change):
        return change.model_dump(exclude_unset=True)

    @app.delete("/orders/{order_id}", tags=["orders"], status_code=204)
    def delete_order(order_id: str):
        pass

    @app.put("/categories/{name}", tags=["catalogue"])
    def put_category(name: str, category: Category) -> Category:
        return category

    @app.post("/login")
    def login(user: Annotated[str, Form()], password: Annotated[SecretStr, Form()], response: Response):
        response.set_cookie("theme", "from-login")
        return {"user": user, "length": len(password)}

    @app.post("/upload")
    async def upload(file: UploadFile, label: Annotated[str, Form()]):
        return {"label": label, "text": (await file.read()).decode()}

    schemes = {
        "bearer": HTTPBearer(),
        "basic": HTTPBasic(),
        "header": APIKeyHeader(name="X-Key"),
        "query": APIKeyQuery(name="key"),
    }
    for name, scheme in schemes.items():

        @app.get(f"/secured/{name}", name=f"by_{name}", dependencies=[Depends(scheme)])
        def secured(request: Request):
            return {"url": str(request.url), "headers": dict(request.headers)}

    def answer(status: int, to: str = ""):
        return RedirectResponse(to, status) if to else Response("the insides", status, {"retry-after": "0"})

    app.get("/answer", name="get_answer")(answer)
    app.post("/answer", name="post_answer")(answer)

    @app.post("/cut")
    def cut():
        return Response(b"{", headers={"content-length": "100"})

    @app.get("/file/{kind}")
    def get_file(kind: str):
        if kind == "endless":
            return StreamingResponse(iter(lambda: b"x" * 1_000_000, None), media_type="text/plain")
        if kind == "zipped":
            return Response(gzip.compress(bytes(20_000_000), 1), headers={"content-encoding": "gzip"})
        if kind == "marked":
            return Response('{"id": 1}'.encode("utf-8-sig"), media_type="application/json")
        if kind == "mislabelled":
            return Response('{"id": 1}', media_type="text/html")
        if kind == "empty":
            return Response(status_code=204)
        if kind == "gbk":
            return Response("你好".encode("gbk"), media_type="text/plain; charset=gbk")
        return Response(b"\x89PNG", media_type="image/png")

    @app.api_route("/echo/{rest:path}", methods=["GET", "POST", "QUERY", "COPY"], include_in_schema=False)
    async def echo(request: Request):
        target = request.scope["raw_path"].decode().removeprefix("/echo")
        body = (await request.body()).decode()
        seen = {"method": request.method, "path": target, "query": request.url.query}
        return seen | {"headers": dict(request.headers), "body": body}

    return app


class Service:
    def __init__(self):
        self.app, self.requests, self.url = shop(), [], ""

    async def __call__(self, scope, receive, send):
        if scope["type"] == "http" and scope["path"] != "/openapi.json":
            self.requests.append(Request(scope))
        await self.app(scope, receive, send)


@pytest.fixture(scope="module")
def running():
    service = Service()
    with serving(service) as service.url:
        yield service


@pytest.fixture
def service(running):
    running.requests.clear()
    return running


@pytest.fixture
def described(service, tmp_path):
    """Writes a description whose paths all lead to the service's echo."""

    def write(paths, **more):
        head = {"openapi": "3.0.3", "info": {"title": "Echo"}, "servers": [{"url": f"{service.url}/echo"}]}
        (tmp_path / "api.json").write_text(json.dumps(head | {"paths": paths} | more))
        return tmp_path / "api.json"

    return write
