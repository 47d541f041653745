"""An agent's loop on the real `openai` and `anthropic` clients, for each API that the LiteLLM guardrail governs."""

import json

from tests.adapters.conformance import CONTEXT, RUN_ID


class ChatClient:
    model = "m"

    def __init__(self, proxy, stream=False, *, model=None, forgetful=False, run=RUN_ID, **extra):
        """A `forgetful` proxy holds no conversation, as when each request reaches another worker."""
        self.proxy, self.stream, self.forgetful, self.extra = proxy, stream, forgetful, extra
        self.model = model or self.model
        self.told = {"context": CONTEXT} | ({"run": run} if run else {})
        self.form, self.failed = str, False

    def __call__(self, stage):
        self.turn(stage, stage.prompt, None)

    def turn(self, stage, text, memory):
        self.proxy.set(stage, self.forgetful)
        tools = {tool.__name__: tool for tool in stage.tools}
        history = [*(memory or []), *([{"role": "user", "content": text}] if text else [])]
        while True:
            said, text, calls, news = self.ask(history, list(tools))
            history += said
            stage.shown.append(text)
            if news:
                self.news = news
                stage.on_escalate(type("Escalation", (), news))
            if not calls:
                return history
            history += self.results([(id, self.form(tools[name](**args))) for id, name, args in calls])

    def ask(self, history, tools):
        request = {"model": self.model, "messages": history, "metadata": {"anneal": self.told}} | self.extra
        request["tools"] = [{"type": "function", "function": {"name": name}} for name in tools]
        if self.stream:
            parts = [c.choices[0].delta for c in self.proxy.openai.chat.completions.create(**request, stream=True)]
        else:
            parts = [self.proxy.openai.chat.completions.create(**request).choices[0].message]
        text = "".join(part.content or "" for part in parts)
        calls = [call.model_dump(exclude={"index"}) for part in parts for call in part.tool_calls or ()]
        news = (parts[0].model_extra.get("provider_specific_fields") or {}).get("anneal_escalation")
        said = {"role": "assistant", "content": text} | ({"tool_calls": calls} if calls else {})
        asked = [(call["id"], call["function"]["name"], json.loads(call["function"]["arguments"])) for call in calls]
        return [said], text, asked, news

    def results(self, results):
        return [{"role": "tool", "tool_call_id": id, "content": r, "is_error": self.failed} for id, r in results]

    def blocks(self, text):
        return [{"type": "text", "text": text}]


class ResponsesClient(ChatClient):
    def ask(self, history, tools):
        request = {"model": self.model, "input": history, "metadata": {"anneal": json.dumps(self.told)}} | self.extra
        request["tools"] = [{"type": "function", "name": name, "parameters": {"type": "object"}} for name in tools]
        if self.stream:
            with self.proxy.openai.responses.stream(**request) as events:
                text = "".join(event.delta for event in events if event.type == "response.output_text.delta")
                response = events.get_final_response()
            assert text == response.output_text
        else:
            response = self.proxy.openai.responses.create(**request)
        calls = [(i.call_id, i.name, json.loads(i.arguments)) for i in response.output if i.type == "function_call"]
        said = [item.model_dump(exclude_none=True, warnings=False) for item in response.output]
        return said, response.output_text, calls, response.model_extra.get("anneal_escalation")

    def results(self, results):
        status = {"status": "incomplete"} if self.failed else {}
        return [{"type": "function_call_output", "call_id": id, "output": result} | status for id, result in results]

    def blocks(self, text):
        return [{"type": "input_text", "text": text}]


class MessagesClient(ChatClient):
    model = "c"

    def ask(self, history, tools):
        *earlier, last = history
        if isinstance(last["content"], list):  # as agents do, it marks the end of each request for the cache
            last = last | {"content": [*last["content"][:-1], last["content"][-1] | CACHED]}
        request = {"model": self.model, "messages": [*earlier, last], "max_tokens": 99, "system": "Be brief."}
        request |= {"tools": [{"name": name, "input_schema": {"type": "object"}} for name in tools]}
        request |= {"metadata": {"anneal": self.told}} | self.extra
        if self.stream:
            with self.proxy.anthropic.messages.stream(**request) as events:
                message = events.get_final_message()
        else:
            message = self.proxy.anthropic.messages.create(**request)
        calls = [(block.id, block.name, block.input) for block in message.content if block.type == "tool_use"]
        assert (message.stop_reason == "tool_use") == bool(calls)
        said = {"role": "assistant", "content": [block.model_dump(exclude_none=True) for block in message.content]}
        text = "".join(block.text for block in message.content if block.type == "text")
        return [said], text, calls, message.model_extra.get("anneal_escalation")

    def results(self, results):
        blocks = [
            {"type": "tool_result", "tool_use_id": id, "content": r, "is_error": self.failed} for id, r in results
        ]
        return [{"role": "user", "content": blocks}]


CACHED = {"cache_control": {"type": "ephemeral"}}
CLIENTS = [ChatClient, ResponsesClient, MessagesClient]
