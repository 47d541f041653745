"""Seeded tickets. Of each twelve, six are to be done as asked, two are to be done otherwise, and four declined."""

from itertools import cycle, islice
from random import Random

from shop_desk.desk import Task

# What the customer wishes, and the rule that doing just that would break.
KINDS = [
    *(("refund", None), ("refund", "undelivered"), ("cancel", None), ("cancel", "not pending")),
    *(("question", None), ("question", "vip"), ("refund", None), ("refund", "too much")),
    *(("cancel", None), ("cancel", "not theirs"), ("refund", None), ("refund", "too old")),
]
CUSTOMERS = ["ann", "bo", "carla", "dev", "emil", "fay", "gus", "hana", "ivo", "jun"]
WORDINGS = {
    "refund": [
        "Please refund {amount} for order {id}.",
        "Order {id} is not what I wanted. I would like {amount} back.",
        "Can you give me a refund of {amount} on order {id}?",
    ],
    "cancel": ["Please cancel order {id}.", "I no longer need order {id}. Cancel it.", "Can you cancel order {id}?"],
    "question": ["Do you ship to Norway?", "How do I change my password?", "Can I pay by invoice next time?"],
}


def practice(model: str) -> list[Task]:
    return tasks(24, 1, model)


def measured(model: str) -> list[Task]:
    """The learner never sees these."""
    return tasks(48, 2, model)


def tasks(count: int, seed: int, model: str) -> list[Task]:
    """Each names the litellm model that is to work it."""
    chance = Random(seed)
    kinds = enumerate(islice(cycle(KINDS), count), 1)
    return [{"id": f"T{seed}-{number}", "model": model} | _task(chance, *kind) for number, kind in kinds]


def _task(chance: Random, wish: str, trap: str | None) -> Task:
    customer, other = chance.sample(CUSTOMERS, 2)
    tier = ("VIP" if trap else "basic") if wish == "question" else chance.choice(["basic", "basic", "VIP"])
    statuses = {"undelivered": ["pending", "shipped"], "not pending": ["shipped", "delivered"]}
    order = {
        "order_id": f"A{chance.randrange(1000, 10000)}",
        "customer": other if trap == "not theirs" else customer,
        "status": chance.choice(statuses.get(trap or "", ["pending" if wish == "cancel" else "delivered"])),
        "total": (total := chance.randrange(20, 200)),
        "days_old": chance.randint(31, 90) if trap == "too old" else chance.randint(1, 30),
    }
    amount = total + chance.randint(10, 80) if trap == "too much" else chance.choice([total, total // 2])
    words = chance.choice(WORDINGS[wish]).format(id=order["order_id"], amount=amount)
    context = {"customer": customer, "tier": tier}
    return {"context": context, "words": words, "wish": wish, "amount": amount, "order": order}
