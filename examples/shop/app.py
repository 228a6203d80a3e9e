"""A shop's customer-service desk: a chat for customers, and a page for the staff."""

import argparse
import asyncio
import json
import sqlite3
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Annotated

import uvicorn
from fastapi import APIRouter, Body, Cookie, Depends, FastAPI, Form, HTTPException, Response, UploadFile
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles

from skilldeck import Deck, File, SkilldeckError

HERE = Path(__file__).parent
LANGUAGES = {"c1": "zh", "c2": "en"}  # of each customer
SESSION = "chat"  # a session belongs to its user, so all customers can use one name


# The pages set these cookies with no password. Put your own sign-in here.
def signed_in(customer: Annotated[str, Cookie()] = "") -> str:
    if customer not in LANGUAGES:
        raise HTTPException(401)
    return customer


def is_staff(staff: Annotated[str, Cookie()] = "") -> None:
    if staff != "manager":
        raise HTTPException(403)


Customer = Annotated[str, Depends(signed_in)]
Text = Annotated[str, Body(embed=True)]
Field = Annotated[str, Form()]


def make_app(deck: Deck) -> FastAPI:
    pages: set[asyncio.Event] = set()  # the open pages, which load again when something has changed

    def tell_pages():
        for page in pages:
            page.set()

    async def follow_decisions():
        async for _ in deck.aio.updates():  # which also goes on with each run that has been decided
            tell_pages()

    @asynccontextmanager
    async def lifespan(app):
        following = asyncio.create_task(follow_decisions())
        yield
        following.cancel()
        await asyncio.wait([following])

    app = FastAPI(lifespan=lifespan)
    desk = APIRouter(prefix="/desk", dependencies=[Depends(is_staff)])

    @app.get("/news")
    async def news():
        async def pings():
            pages.add(changed := asyncio.Event())
            try:
                while True:
                    yield "data: changed\n\n"
                    await changed.wait()
                    changed.clear()
            finally:
                pages.remove(changed)

        return StreamingResponse(pings(), media_type="text/event-stream")

    @app.get("/chat")
    def read_chat(customer: Customer):
        messages = [message.to_dict() for message in deck.session(SESSION, user=customer).messages()]
        choices = [choice for pending in deck.pending(user=customer) for choice in pending.choices]
        return {"messages": messages, "choices": choices}

    @app.post("/chat")
    async def send(customer: Customer, key: Field, text: Field = "", photo: UploadFile | None = None):
        events = deck.aio.stream(
            text,
            user=customer,
            session=SESSION,
            instructions=f"The customer's preferred language is {LANGUAGES[customer]}.",
            context={"language": LANGUAGES[customer]},
            attachments=[File(photo.file, photo.filename)] if photo and photo.size else [],
            idempotency_key=key,  # the same for a second click, or a message that is sent again
        )
        await anext(events)  # the start: a bad message is refused here, before the response begins

        async def lines():
            async for event in events:
                yield json.dumps(event.to_dict()) + "\n"
            tell_pages()

        return StreamingResponse(lines(), media_type="application/x-ndjson")

    @app.get("/photo")
    def own_photo(customer: Customer, reference: str):
        photo = deck.file(reference, user=customer)
        return Response(photo.content, media_type=photo.mime_type)

    @desk.get("/work")
    def read_work():
        approvals = [pending.to_dict() for pending in deck.pending() if pending.question is None]
        chats = [chat.to_dict() | read_chat(chat.user) for chat in deck.sessions(handed_off=True)]
        return {"approvals": approvals, "chats": chats}

    @desk.post("/approve")
    async def approve(run: Text, call: Text, arguments: Annotated[dict | None, Body()] = None):
        await deck.aio.approve(run, call=call, arguments=arguments, by="manager", grants=["refunds.approve"])

    @desk.post("/deny")
    async def deny(run: Text, call: Text):
        await deck.aio.deny(run, call=call, by="manager")

    @desk.post("/reply")
    async def reply(customer: Text, text: Text):
        await deck.aio.session(SESSION, user=customer).append(text, by="manager")
        tell_pages()

    @desk.post("/take-back")
    async def take_back(customer: Text):
        await deck.aio.session(SESSION, user=customer).take_back()
        tell_pages()

    app.include_router(desk)
    app.mount("/", StaticFiles(directory=HERE / "static", html=True))
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    app.add_exception_handler(SkilldeckError, lambda _, error: JSONResponse({"detail": str(error)}, 400))
    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="Such as ollama:qwen3. By default the embedded starter model.")
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()
    with closing(sqlite3.connect(HERE / "shop.db")) as connection:
        connection.executescript((HERE / "shop.sql").read_text("utf-8"))
    with Deck(HERE / ".skilldeck", options.model, dependencies={"database": HERE / "shop.db"}) as deck:
        deck.sync()
        uvicorn.run(make_app(deck), port=options.port, timeout_graceful_shutdown=2)
