"""Runs the real Claude Code against a scripted model. This is a program, for a network namespace with only loopback.

It reads a scene as JSON from standard input, and prints what the client showed and what the model was sent.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread, Timer
from uuid import uuid4

SIOCSIFFLAGS, IFF_UP = 0x8914, 1
TOOLS = "Bash,Edit,Write,Read,Agent,Monitor,PowerShell,EnterWorktree,ExitWorktree"
SECONDS = 150
MAIN, INTERRUPT = "main", "This will take a while."


class ScriptedModel(BaseHTTPRequestHandler):
    """The Messages API. A sub-agent's script is keyed by its prompt. After its script, an agent is done."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            return self.send("application/json", json.dumps({"input_tokens": 10}))
        if "chat/completions" in self.path:  # the model that judges is over its limit
            return self.send("application/json", json.dumps({"error": {"message": "Slow down."}}), status=429)
        events = events_of(self.next_message(request), request["model"])
        return self.send("text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events))

    def next_message(self, request):
        opening = json.dumps(request["messages"][0])
        name = next((name for name in self.server.scripts if name != MAIN and name in opening), MAIN)
        if not request.get("tools"):
            return ["Done."]
        self.server.sent[name] = request["messages"]
        return script.pop(0) if (script := self.server.scripts[name]) else ["Done."]

    def send(self, kind, text, status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def events_of(parts, model):
    """A part is a text, or a tool's name and input."""
    usage = {"input_tokens": 10, "output_tokens": 1}
    head = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": head | {"usage": usage}}
    for index, part in enumerate(parts):
        if isinstance(part, str):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        else:
            block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": part[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part[1])}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "end_turn" if isinstance(parts[-1], str) else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def converse(client, turns, scripts):
    """Send each prompt when the one before has its result. The user interrupts where the agent says `INTERRUPT`."""

    def send(message):
        print(json.dumps(message), file=client.stdin, flush=True)

    shown = []
    for turn in turns:
        subprocess.run(turn["by_hand"], shell=True, check=True)
        scripts[MAIN] = turn["script"]
        send({"type": "user", "message": {"role": "user", "content": turn["prompt"]}})
        for line in client.stdout:
            shown.append(message := json.loads(line))
            if message["type"] == "result":
                break
            if message["type"] == "assistant" and INTERRUPT in line:
                send({"type": "control_request", "request_id": uuid4().hex, "request": {"subtype": "interrupt"}})
    client.stdin.close()
    return shown + [json.loads(line) for line in client.stdout]


def main():
    scene = json.load(sys.stdin)
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("the client runs only where loopback is the whole network")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    server = ThreadingHTTPServer(("127.0.0.1", 0), ScriptedModel)
    server.scripts, server.sent = scene["sub_agents"], {}
    Thread(target=server.serve_forever, daemon=True).start()
    environment = scene["environment"] | {
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
        "OPENAI_API_KEY": "dummy",
        "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    command = [scene["client"], "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    command += ["--permission-mode", "acceptEdits", "--allowedTools", TOOLS, *scene["flags"]]
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
        (watchdog := Timer(SECONDS, client.kill)).start()
        try:
            shown = converse(client, scene["turns"], server.scripts)
        finally:
            watchdog.cancel()
    print(json.dumps({"shown": shown, "sent": server.sent}))


if __name__ == "__main__":
    main()
