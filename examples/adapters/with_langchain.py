"""LangChain. Needs the `langchain` extra, langchain-openai and OPENAI_API_KEY."""

from pathlib import Path

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model

from anneal import Interceptor
from anneal.adapters import Governor
from anneal.adapters.langchain import Governed


def refund(order: str, amount: int) -> str:
    """Refund an order."""
    print(f"Refunded {amount} on order {order}.")
    return "refunded"


agent = create_agent(init_chat_model("openai:gpt-4o-mini"), [refund], middleware=[Governed()])

with Interceptor.from_patches(Path(__file__).with_name("refunds.yaml")) as interceptor:
    run = interceptor.start("ticket-42", context={"tier": "basic"})
    with Governor(run, on_escalate=lambda escalation: print("For a person:", escalation.reason)):
        state = agent.invoke({"messages": ["Refund 250 on order 7, or as much of it as you may."]})
        print(state["messages"][-1].text)
    run.finish(outcome="success")
