"""What `why` and `try` show of records, names and loops, and of patches that were not in force."""

from anneal import Interceptor

ORDER = {
    "order_id": "W1",
    "status": "sent",
    "items": [{"item_id": f"I{n}", "name": "a long name " * 3} for n in (1, 2)],
}
IN_ORDER = {
    "id": "in-order",
    "scope": {"tool": "swap"},
    "let": {"order": "record(order_id=args.order_id)", "size": "len(order.items)"},
    "when": "has(order) and size > 1 and not any(item.item_id == args.item_id for item in order.items)",
    "do": {"block": "{why}"},
}


def run_once(shell):
    with Interceptor.load(shell.workspace) as interceptor:
        run = interceptor.start("r")
        run.after_tool("get_order", {}, ORDER)
        run.before_tool("swap", {"order_id": "W1", "item_id": "I9"})
        run.after_tool("swap", {"order_id": "W1", "item_id": "I9"}, "done")
        run.finish()


def test_terms_go_by_the_names_of_the_patch_and_values_are_brief(anneal):
    anneal.release(IN_ORDER)
    run_once(anneal)
    terms = anneal.json("why", "r")["steps"][0]["patches"][0]["terms"]
    assert {term["text"]: term["shown"] for term in terms} == {
        "has(order)": {"order": "an object with order_id, status and items"},
        "size > 1": {"size": "2"},
        "not any(item.item_id == args.item_id for item in order.items)": {
            "args.item_id": '"I9"',
            "item.item_id": 'in turn "I1" and "I2"',
        },
    }
    assert terms[0]["facts"] == {"order": ORDER}


def test_try_reads_the_order_of_earlier_calls(anneal):
    anneal.release(IN_ORDER | {"when": 'position("out") > position("login") and len(results("login")) == 1'})
    shown = anneal("try", "swap", "--after", "login()", "--after", "out()").stdout
    assert 'position("out") is 2; position("login") is 1' in shown


def test_a_match_in_shadow_is_counted_listed_and_explained(anneal):
    anneal.release(IN_ORDER, percent=0)
    assert "has matched in no recorded run" in anneal("runs", "--patch", "in-order").stdout
    run_once(anneal)
    assert "matched in 1 run." in anneal("status").stdout
    assert "in-order@1 (in shadow)" in anneal("runs", "--patch", "in-order").stdout
    shown = anneal("why", "r").stdout
    assert "It would have matched, but it was in shadow.\nOn swap(" in shown
    assert "No patch matched" not in shown
