"""A proxy in front of an MCP server. Tool calls are judged, and all else passes through byte for byte."""

import json
import logging
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from anneal.adapters.actions import AllowedCall, Lookup, Refusal, rewrite_note
from anneal.adapters.governor import Governor
from anneal.adapters.steps import drive
from anneal.conditions.values import same
from anneal.errors import InputError
from anneal.model.trajectory import text_of

Message = dict[str, Any]
Send = Callable[[bytes], None]

HOST_NOTIFICATION = "notifications/anneal"
NOTE_KEY = "anneal_note"
PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS, CONNECTION_CLOSED = -32700, -32600, -32602, -32000
GRACE_SECONDS = 2  # MCP clients wait about as long for a server before they end it

log = logging.getLogger("anneal")


@dataclass(frozen=True)
class Pending:
    """A call that the server is working on, and the client's request that it serves."""

    call: AllowedCall
    request: Message


class Relay:
    """The protocol, with no I/O of its own. Give it one line at a time, from one thread."""

    def __init__(self, governor: Governor, to_client: Send, to_server: Send) -> None:
        self._governor, self._to_client, self._to_server = governor, to_client, to_server
        self._tools: set[str] | None = None
        self._awaited: dict[str | int, str] = {}  # the method of each request that the client waits on
        self._pending: dict[str | int, Pending] = {}
        self._tasks: dict[str | int, Pending] = {}  # by task id, the calls that the server answered with a task
        self._reported: set[tuple[str | None, tuple[str, ...]]] = set()  # a person hears of each loop once
        self._ended_tasks: set[str | int] = set()
        self._giving_text: set[str] = set()  # the tools whose structured result is any text, as `{"result": text}`
        self.outcome: str | None = None

    def from_client(self, line: bytes) -> None:
        message = _read(line)
        if message is None:  # not passed on, since a laxer parser might find a call in it
            self._fail(None, PARSE_ERROR, "This is not JSON.")
        elif isinstance(message, dict):
            self._route(message, line)
        elif any(isinstance(part, dict) and part.get("method") == "tools/call" for part in message):
            self._fail(None, INVALID_REQUEST, "Send each tool call by itself, not in a batch.")
        else:
            self._to_server(line)

    def from_server(self, line: bytes) -> None:
        message = _read(line)
        if message is None:
            log.warning("the server printed: %s", line[:500].decode(errors="replace").rstrip())
            return
        if isinstance(message, dict) and "method" not in message and (id := _id(message)) is not None:
            if pending := self._pending.pop(id, None):
                self._land(pending, message, line)
                return
            method, result = self._awaited.pop(id, None), _object(message, "result")
            if (method == "tools/list" and self._list(result)) or (method == "tasks/get" and self._follow(result)):
                line = _line(message)
        elif isinstance(message, dict) and str(message.get("method")).startswith("notifications/tasks"):
            line = _line(message) if self._follow(_object(message, "params")) else line
        self._to_client(line)

    def _list(self, result: Message) -> bool:
        """Learn the tools. Returns whether a closed output schema was given room for the note of a rewrite."""
        listed, is_changed = result.get("tools") or (), False
        self._tools = (self._tools or set()) | {tool.get("name") for tool in listed}
        for tool in listed:
            schema = _object(tool, "outputSchema")
            properties = _object(schema, "properties")
            only = _object(properties, "result") if properties.keys() == {"result"} else {}
            if only.get("type") == "string" and only.keys() <= {"type", "title", "description"}:
                self._giving_text.add(tool.get("name"))
            elif schema.get("additionalProperties", True) is not True:
                schema["properties"], is_changed = properties | {NOTE_KEY: {"type": "string"}}, True
        return is_changed

    def _follow(self, task: Message) -> bool:
        """Record a task's call when it has ended. Returns whether its result was given the note of a rewrite."""
        id, status = _id(task, "taskId"), task.get("status")
        if id is None or id not in self._tasks or status not in ("completed", "failed"):
            return False  # one that was cancelled stays in flight, since it may have taken effect
        pending, result = self._tasks[id], _object(task, "result")
        if status == "completed" and not isinstance(task.get("result"), dict):
            return False
        if id not in self._ended_tasks:
            self._ended_tasks.add(id)
            value = _value(result) if status == "completed" else _object(task, "error").get("message")
            self._governor.record(pending.call, value, error=status == "failed" or bool(result.get("isError")))
        return self._add_note(pending, result)

    def _add_note(self, pending: Pending, result: Message) -> bool:
        """After a rewrite, say so in each form of the result, since a client shows its model only one."""
        call, request = pending.call, pending.request
        if call.tool == request["params"]["name"] and same(call.args, _arguments(request)):
            return False
        note, structured = rewrite_note(call), result.get("structuredContent")
        if isinstance(result.get("content"), list):
            result["content"].append({"type": "text", "text": note})
        if isinstance(structured, dict):
            if request["params"]["name"] in self._giving_text and isinstance(structured.get("result"), str):
                structured["result"] = f"{note}\n{structured['result']}"
            else:
                structured[NOTE_KEY] = note
        return True

    def server_ended(self) -> None:
        for pending in self._pending.values():
            self._governor.record(pending.call, "The server ended before it answered.", error=True)
        for id in list(self._awaited):
            self._fail(id, CONNECTION_CLOSED, "The server ended before it answered.")

    def _route(self, message: Message, line: bytes) -> None:
        method, id, params = message.get("method"), _id(message), _object(message, "params")
        if method == HOST_NOTIFICATION:
            self._hear(params)
        elif method != "tools/call":
            if method == "notifications/cancelled" and (cancelled := _id(params, "requestId")) is not None:
                # The call stays in flight: the server may have done the work already.
                self._awaited.pop(cancelled, None)
            elif method and id is not None:
                self._awaited[id] = method
            self._to_server(line)
        elif id is None or id in self._awaited or id in self._pending:
            self._fail(None, INVALID_REQUEST, "A tool call needs an id of its own.")
        elif not isinstance(params.get("name"), str):
            self._fail(id, INVALID_PARAMS, "A tool call needs the name of a tool.")
        elif params.get("task") is not None:
            self._fail(id, INVALID_PARAMS, "A call that runs as a task cannot be governed. Call the tool directly.")
        else:
            self._awaited[id] = method
            self._judge(message)

    def _hear(self, params: Message) -> None:
        self._governor.run.update_context(_object(params, "context"))
        if isinstance(text := params.get("agent_text"), str):
            self._governor.run.agent_said(text)
        if isinstance(text := params.get("user_text"), str):
            self._governor.user_said(text)
        try:
            if "approve" in params:
                self._governor.run.approve(params["approve"], by=params.get("by", ""))
            if "deny" in params:
                self._governor.run.deny(params["deny"], by=params.get("by", ""), reason=params.get("reason"))
        except InputError as error:
            log.warning("the answer is ignored: %s", error)
        if params.get("outcome") in ("success", "failure"):
            self.outcome = params["outcome"]
        elif "outcome" in params:
            log.warning('an outcome is "success" or "failure", so %r is ignored', params["outcome"])

    def _judge(self, request: Message) -> None:
        params = request["params"]
        self._governor.run._renew()
        verdict = self._governor.judge_call(params["name"], json.dumps(_arguments(request)), tools=self._tools)
        if isinstance(verdict, Refusal):
            self._refuse(request["id"], verdict)
            return
        id = request["id"]
        if isinstance(verdict, Lookup):
            meta = {key: value for key, value in _object(params, "_meta").items() if key != "progressToken"}
            id, params = verdict.id, {"_meta": meta} if meta else {}
        self._pending[id] = Pending(verdict, request)
        # Written afresh, so that the server reads exactly what was judged.
        self._to_server(
            _line(request | {"id": id, "params": params | {"name": verdict.tool, "arguments": verdict.args}})
        )

    def _land(self, pending: Pending, response: Message, line: bytes) -> None:
        call, request, result = pending.call, pending.request, _object(response, "result")
        kind = result.get("resultType") or "complete"
        unfinished = kind != "complete"
        if unfinished and not isinstance(call, Lookup):  # it stays in flight, unless it is to be sent again
            if kind == "input_required":
                self._governor.run.cancel(call.id)  # the client sends it again with the input, and it is judged again
            elif kind == "task" and (task := _id(result, "taskId")) is not None:
                self._tasks[task] = pending
                self._follow(result)
        elif _object(response, "error").get("code") == CONNECTION_CLOSED and not isinstance(call, Lookup):
            log.warning("%s got no answer, and stays in flight since it may have taken effect", call.tool)
        elif "error" in response:
            self._governor.record(call, _object(response, "error").get("message"), error=True)
        else:
            self._governor.record(call, _value(result), error=unfinished or bool(result.get("isError")))
        if request["id"] not in self._awaited:
            return
        if isinstance(call, Lookup):
            self._judge(request)
            return
        del self._awaited[request["id"]]
        self._to_client(_line(response) if self._add_note(pending, result) else line)

    def _refuse(self, id: str | int, answer: Refusal) -> None:
        # A tool's error reaches the model, where an error of the protocol would stop at the client.
        result: Message = {
            "content": [{"type": "text", "text": answer.text}],
            "isError": True,
            "resultType": "complete",
        }
        if escalation := self._governor.escalation:
            about = {"run": escalation.run.id, "reason": escalation.reason, "approval": escalation.approval}
            result["_meta"] = {"anneal/escalation": about}
            if not escalation.approval:  # there is nothing to answer, and the proxy may never hear the user speak
                self._governor.resume()
                if (cause := (escalation.tool, escalation.patches)) in self._reported:
                    self._governor._unreported.clear()
                self._reported.add(cause)
        del self._awaited[id]
        drive(self._governor.notifying())
        self._to_client(_line({"jsonrpc": "2.0", "id": id, "result": result}))

    def _fail(self, id: str | int | None, code: int, text: str) -> None:
        self._to_client(_line({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": text}}))


def serve(governor: Governor, command: Sequence[str], source: IO[bytes], sink: IO[bytes]) -> int:
    """Stand between the client's streams and `command` until either ends. Finishes the run; gives the exit status."""
    try:
        server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except OSError as error:
        raise InputError(f"cannot start it: {error.strerror}", place=command[0], hint="check the command") from None
    assert server.stdin and server.stdout
    relay = Relay(governor, _sender(sink), _sender(server.stdin))
    # The readers never wait for the relay, so two peers that both write huge lines cannot deadlock.
    lines: SimpleQueue[tuple[bool, bytes]] = SimpleQueue()

    def read(stream: IO[bytes], is_client: bool) -> None:
        for line in stream:
            lines.put((is_client, line.removesuffix(b"\n") + b"\n"))
        lines.put((is_client, b""))

    for stream, is_client in ((source, True), (server.stdout, False)):
        Thread(target=read, args=(stream, is_client), daemon=True).start()
    try:
        while (event := lines.get()) != (False, b""):
            is_client, line = event
            if not line:
                Thread(target=_stop, args=(server,), daemon=True).start()  # its last answers still come through
            elif line.strip():
                (relay.from_client if is_client else relay.from_server)(line)
        relay.server_ended()
    finally:
        _stop(server)
        governor.run.finish(relay.outcome)
    return server.returncode if server.returncode >= 0 else 128 - server.returncode


def _stop(server: subprocess.Popen[bytes]) -> None:
    assert server.stdin
    with suppress(OSError):
        server.stdin.close()
    for insist in (server.terminate, server.kill):
        with suppress(subprocess.TimeoutExpired):
            server.wait(GRACE_SECONDS)
        insist()
    server.wait()


def _sender(stream: IO[bytes]) -> Send:
    def send(line: bytes) -> None:
        with suppress(OSError, ValueError):  # the peer has gone, and the end of its own stream will say so
            stream.write(line)
            stream.flush()

    return send


def _read(line: bytes) -> Message | list[Any] | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return message if isinstance(message, dict | list) else None


def _line(message: Message) -> bytes:
    return json.dumps(message).encode() + b"\n"


def _id(message: Message, key: str = "id") -> str | int | None:
    value = message.get(key)
    return value if isinstance(value, str | int) else None


def _object(message: Message, key: str) -> Message:
    return part if isinstance(part := message.get(key), dict) else {}


def _arguments(request: Message) -> Any:
    return {} if (args := request["params"].get("arguments")) is None else args


def _value(result: Message) -> Any:
    """What `result(...)` reads. Servers wrap a value that is no object as `{"result": value}`."""
    structured = result.get("structuredContent")
    if isinstance(structured, dict) and structured.keys() == {"result"}:
        return structured["result"]
    return text_of(result.get("content")) if structured is None else structured
