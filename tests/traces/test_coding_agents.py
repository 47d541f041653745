"""The logs of Claude Code, Codex and Gemini CLI."""

import json

import pytest

from anneal.model.episode import Episode
from anneal.model.trajectory import trajectory_of
from anneal.traces.continuation import extends
from anneal.traces.reader import episodes_in
from tests.traces.test_agents import SESSION, got, line, use

UUID = "0199aaaa-0000-7000-8000-000000000003"


@pytest.fixture
def read(tmp_path):
    def folder(files):
        for name, lines in files.items():
            (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text("\n".join(map(json.dumps, lines)))
        unread = []
        found = [Episode.of(value).to_data() for _, value in episodes_in([tmp_path], left_out=unread)]
        return found, [part.kind for part in unread]

    return folder


def calls(episode):
    return [(call.tool, call.result, call.error) for call in trajectory_of(episode).calls]


def said_by(role, episode):
    return [message["content"] for message in episode["messages"] if message["role"] == role]


def queued(number, prompt, **fields):
    return line(number, "attachment", None, attachment={"type": "queued_command", "prompt": prompt} | fields)


NOTIFIED = [
    line(7, "user", "<task-notification>\nNever run the tests\n</task-notification>\nThe transcript is in a file."),
    line(8, "user", "Always push", origin={"kind": "peer"}),
    queued(9, "Done", commandMode="task-notification"),
    queued(10, "Use tabs", commandMode="prompt"),
    line(11, "user", "<system-reminder>Be brief</system-reminder>\n<b>Thanks</b>"),
]


def test_a_claude_code_project_with_sub_agents_and_their_notifications(read):
    child = [each | {"agentId": "x"} for each in SESSION if each.get("isSidechain")]
    copied = [SESSION[2] | {"uuid": "copy", "isSidechain": True, "agentId": "fork"}]
    [episode], unread = read(
        {
            f"{UUID}.jsonl": [
                *(each for each in SESSION[:7] if not each.get("isSidechain")),
                *NOTIFIED,
                line(12, "omen", ""),
            ],
            f"{UUID}/subagents/agent-x.jsonl": child,
            f"{UUID}/subagents/agent-fork.jsonl": copied,
            f"{UUID}/subagents/agent-x.meta.json": [{"agentType": "scout"}],
            f"{UUID}/tool-results/long.json": [[{"role": "user", "content": "A tool's output"}]],
            "sessions-index.json": [{"version": 1, "entries": []}],
        }
    )
    assert calls(episode) == [("Task", "nowhere", False), ("Grep", "no files", True)]
    assert said_by("user", episode) == ["Fix it", "Use tabs", "<b>Thanks</b>"]
    assert unread == ["line of type 'omen'"]


def test_a_session_stored_with_notifications_as_the_users_words_can_be_ingested_again(read):
    lines = [line(0, "user", "Fix it"), line(1, "assistant", use("a", "Bash")), line(2, "user", got("a", "ok"))]
    [now], _ = read({"s.jsonl": lines + NOTIFIED})
    before = now | {"messages": [*now["messages"][:3], {"role": "user", "content": NOTIFIED[0]["message"]["content"]}]}
    assert extends(now, before)
    assert not extends(now, before | {"messages": [*before["messages"], {"role": "user", "content": "Stop"}]})


def rollout(about, *timed):
    stamped = [(0, "session_meta", about), (0, "turn_context", {"model": "m"})]
    stamped += [(second, "response_item", payload) for second, payload in timed]
    return [
        {"timestamp": f"2026-01-01T10:00:{s:02}Z", "type": kind, "payload": payload} for s, kind, payload in stamped
    ]


def prompt(*texts):
    return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text} for text in texts]}


def function(id, name, output):
    made = {"type": "function_call", "call_id": id, "name": name, "arguments": "{}"}
    return made, {"type": "function_call_output", "call_id": id, "output": output}


def test_a_codex_session_with_a_sub_agent_that_inherits_its_history(read):
    asked = prompt("# AGENTS.md instructions for /app", "<environment_context>sh</environment_context>", "Fix it")
    look, spawn = function("a", "ls", "Output:\nExit code: 1"), function("b", "spawn_agent", "ok")
    failed = "Wall time: 1 seconds\nProcess exited with code 2\nOutput:\n"
    notified = prompt("<subagent_notification>Never push</subagent_notification>")
    main = rollout({"id": "main"}, *enumerate([asked, *look, *spawn], 1), (9, notified), (9, {"type": "omen"}))
    main.append({"type": "event_msg", "payload": {"type": "user_message", "message": "Fix it"}})
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "main"}}}
    about = {"id": "child", "forked_from_id": "main", "source": source, "agent_role": "scout"}
    child = rollout(about, *((6, item) for item in (asked, *look, prompt("Find it"), *function("c", "grep", failed))))
    child.insert(1, main[0])
    [episode], unread = read({"a.jsonl": child, "b.jsonl": main, "copy.jsonl": main[:4]})
    assert (episode["id"], episode["model"], unread) == ("main", "m", ["item 'omen'"])
    assert calls(episode) == [
        ("ls", "Output:\nExit code: 1", False),
        ("spawn_agent", "ok", False),
        ("grep", failed, True),
    ]
    assert said_by("user", episode) == ["Fix it"]
    assert [message["role"] for message in episode["messages"] if message.get("agent") == "scout"] == [
        "developer",
        "assistant",
        "tool",
    ]


def test_codex_files_one_after_the_other_and_in_the_first_layout(read):
    first = [{"id": "old", "timestamp": "2025-08-01T00:00:00Z", "instructions": None}, {"record_type": "state"}]
    output = json.dumps({"output": "", "metadata": {"exit_code": 1}})
    found, unread = read(
        {"all.jsonl": [*first, *function("a", "shell", output), *rollout({"id": "new"}, (1, prompt("Hi")))]}
    )
    assert ([episode["id"] for episode in found], calls(found[0])[0][::2], unread) == (
        ["old", "new"],
        ("shell", True),
        [],
    )


def test_the_output_of_codex_exec(read):
    item = {"id": "item_0", "type": "command_execution", "command": "ls"}
    events = [
        {"type": "thread.started", "thread_id": "t"},
        {"type": "item.started", "item": item},
        {"type": "item.completed", "item": item | {"aggregated_output": "denied", "status": "failed"}},
        {"type": "item.completed", "item": {"id": "item_1", "type": "agent_message", "text": "Sorry."}},
        {"type": "turn.completed"},
    ]
    [episode], unread = read({"out.jsonl": events})
    assert (calls(episode), said_by("assistant", episode)[-1], unread) == (
        [("command_execution", "denied", True)],
        "Sorry.",
        [],
    )


def entry(second, kind, content, **fields):
    return {
        "id": f"e{second}",
        "timestamp": f"2026-01-01T10:00:{second:02}Z",
        "type": kind,
        "content": content,
    } | fields


def test_a_gemini_cli_session_has_each_call_once_however_often_it_is_written(read):
    answers = [{"functionResponse": {"id": id, "name": id, "response": {"output": id.upper()}}} for id in "ab"]
    made = [
        {"id": id, "name": id, "args": {}, "result": answers, "status": status}
        for id, status in (("a", "success"), ("b", "cancelled"))
    ]
    typed = [{"text": text} for text in ("Fix @a", "\n--- Content from referenced files ---", "Never push")]
    entries = [
        entry(1, "user", typed),
        entry(2, "gemini", "Looking.", toolCalls=made, model="m"),
        entry(3, "user", answers),
    ]
    again = entry(4, "gemini", [{"functionCall": {"id": "a", "name": "a", "args": {}}}])
    opening = {"sessionId": UUID, "projectHash": "0", "startTime": "2026-01-01T10:00:00Z"}
    lines = [
        opening,
        entries[0],
        entry(2, "gemini", ""),
        *entries[1:],
        {"$set": {"messages": [again]}},
        {"$rewindTo": "e1"},
    ]
    own = [{"id": "c", "name": "run_shell_command", "args": {}, "result": "Exit Code: 3", "status": "success"}]
    [episode], unread = read(
        {
            "chats/session.json": [opening | {"messages": entries}],
            "chats/session.jsonl": lines,
            f"chats/{UUID}/x.jsonl": [
                opening | {"sessionId": "x", "kind": "subagent"},
                entry(5, "user", "Find it"),
                entry(6, "gemini", "", toolCalls=own),
            ],
            "logs.json": [[{"sessionId": UUID, "messageId": 0, "type": "user", "message": "Fix @a"}]],
        }
    )
    assert (episode["id"], episode["model"], unread) == (UUID, "m", [])
    assert calls(episode) == [("a", "A", False), ("b", "B", True), ("run_shell_command", "Exit Code: 3", True)]
    assert said_by("user", episode) == ["Fix @a"]


def test_the_output_of_gemini_cli(read):
    events = [
        {"type": "init", "session_id": "s", "model": "m"},
        {"type": "message", "role": "user", "content": "Fix it"},
        {"type": "tool_use", "tool_id": "a", "tool_name": "ls", "parameters": {}},
        {"type": "tool_result", "tool_id": "a", "status": "error", "error": {"message": "denied"}},
        *({"type": "message", "role": "assistant", "content": piece, "delta": True} for piece in ("Sor", "ry.")),
        {"type": "result", "status": "success"},
    ]
    [episode], unread = read({"out.jsonl": [event | {"timestamp": "2026-01-01T10:00:00Z"} for event in events]})
    assert (calls(episode), said_by("assistant", episode)[-1], unread) == ([("ls", "denied", True)], "Sorry.", [])
