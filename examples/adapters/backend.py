"""A chat backend with FastAPI and LangGraph, in which any process can serve any request.

Needs the `langchain` extra, langgraph-checkpoint-sqlite, filelock, langchain-openai and OPENAI_API_KEY. Run here:

    anneal init
    anneal propose certificates.yaml
    anneal approve --all-passing
    anneal rollout --all-approved --percent 100
    uvicorn backend:app --workers 2

    curl localhost:8000/chats/7/messages --json '{"text": "Send Mia a certificate for 150."}'
    curl localhost:8000/chats/7/answers --json '{"approval": "ap-...", "approved": true, "by": "ann"}'

After an answer in ANNEAL's inbox or with `anneal approvals`, POST to /chats/7/resume instead. The example has no
log-in: in a real backend only staff may reach /answers, and `by` comes from their session.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException
from fastapi import Path as PathParameter
from filelock import FileLock
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command, Interrupt
from pydantic import BaseModel, Field

from anneal import Interceptor
from anneal.adapters import Governor
from anneal.adapters.langchain import Governed

CHATS = Path("chats")
ChatId = Annotated[str, PathParameter(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class Message(BaseModel):
    text: str


class Answer(BaseModel):
    approval: str
    approved: bool
    by: str = Field(pattern=r"\S")
    reason: str | None = None


def send_certificate(customer: str, amount: int) -> str:
    """Send a customer a gift certificate."""
    print(f"Sent {customer} a certificate for {amount}.", flush=True)
    return "sent"


CHATS.mkdir(exist_ok=True)
checkpointer = SqliteSaver(sqlite3.connect(CHATS / "checkpoints.db", timeout=30, check_same_thread=False))
model = init_chat_model("openai:gpt-4o-mini")
agent = create_agent(model, [send_certificate], middleware=[Governed()], checkpointer=checkpointer)
interceptor = Interceptor.load()
app = FastAPI()


@app.post("/chats/{chat}/messages")
def say(chat: ChatId, message: Message) -> dict[str, Any]:
    with opened(chat) as waiting:
        if waiting:
            raise HTTPException(409, "A call in this chat waits for a person's answer.")
        return work(chat, {"messages": [{"role": "user", "content": message.text}]})


@app.post("/chats/{chat}/answers")
def answer(chat: ChatId, answer: Answer) -> dict[str, Any]:
    with opened(chat) as waiting:
        answers = {asked.id: answer.model_dump() for asked in waiting if asked.value["approval"] == answer.approval}
        if not answers:
            raise HTTPException(404, "No call in this chat waits for that approval.")
        return work(chat, Command(resume=answers))


@app.post("/chats/{chat}/resume")
def resume(chat: ChatId) -> dict[str, Any]:
    """Judge the waiting calls again. Those that nobody has answered go on waiting."""
    with opened(chat) as waiting:
        if not waiting:
            raise HTTPException(409, "No call in this chat is waiting.")
        return work(chat, None)


@contextmanager
def opened(chat: str) -> Iterator[tuple[Interrupt, ...]]:
    """Gives the chat's waiting calls. Its requests take turns, or two at once could each send the one certificate."""
    with FileLock(CHATS / f"{chat}.lock"):
        yield agent.get_state({"configurable": {"thread_id": chat}}).interrupts


def work(chat: str, given: Any) -> dict[str, Any]:
    run = interceptor.start(chat)  # the same id each time; the adapter reads the history from the checkpoint
    try:
        with Governor(run, pause=True):
            state = agent.invoke(given, {"configurable": {"thread_id": chat}})
    finally:
        run.finish()
        interceptor.flush()  # this process may be frozen or ended once it has answered
    waiting = [asked.value for asked in state.get("__interrupt__", ())]
    return {"reply": None if waiting else state["messages"][-1].text, "waiting": waiting}
