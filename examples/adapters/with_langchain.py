"""LangChain. Needs the `langchain` extra, langchain-openai and OPENAI_API_KEY. backend.py adds approvals."""

from pathlib import Path

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langgraph.checkpoint.memory import InMemorySaver

from anneal import Interceptor
from anneal.adapters import Governor
from anneal.adapters.langchain import Governed


def refund(order: str, amount: int) -> str:
    """Refund an order."""
    print(f"Refunded {amount} on order {order}.")
    return "refunded"


model = init_chat_model("openai:gpt-4o-mini")
agent = create_agent(model, [refund], middleware=[Governed()], checkpointer=InMemorySaver())


def answer(interceptor: Interceptor, ticket: str, text: str) -> str:
    """One turn. Its run is new, and goes on from the ticket's earlier turns, which the checkpointer holds."""
    run = interceptor.start(ticket, context={"tier": "basic"})
    with Governor(run, on_escalate=lambda escalation: print("For a person:", escalation.reason)):
        state = agent.invoke({"messages": [text]}, {"configurable": {"thread_id": ticket}})
    run.finish()
    return state["messages"][-1].text


with Interceptor.from_patches(Path(__file__).with_name("refunds.yaml")) as interceptor:
    print(answer(interceptor, "ticket-42", "Refund 250 on order 7, or as much of it as you may."))
    interceptor.report("ticket-42", "success")
