"""Changing corrections over HTTP."""

from tests.corrections import TICKETS, VIP, corrected, offer_readings, rest_on
from tests.server.harness import api_of


def test_choose_edit_and_withdraw(anneal):
    anneal("ingest", TICKETS)
    offer_readings(anneal, id := corrected(anneal))
    with api_of(anneal) as api:
        for method, path in (("GET", ""), ("PATCH", f"/{id}"), ("DELETE", f"/{id}"), ("POST", f"/{id}/choose")):
            assert api.send(method, f"corrections{path}", "agent", json={}).status_code == 403
        assert api.send("GET", "corrections", "contributor").json() == anneal.json("corrections")
        api.post(f"corrections/{id}/choose", "contributor", status=409, reading=1, when=VIP)
        id = api.post(f"corrections/{id}/choose", "contributor", reading=2, when=VIP)["id"]
        edit = {"note": None, "facts": ["args.group"]}
        id = api.send("PATCH", f"corrections/{id}", "contributor", json=edit).json()["id"]
        row = api.send("GET", f"corrections/{id}", "contributor").json()
        assert (row["when"], row["facts"], "note" in row, row["author"]) == (VIP, ["args.group"], False, "contributor")
        rest_on(anneal, id)
        [flag] = api.send("DELETE", f"corrections/{id}", "contributor").json()["flagged"]
        assert [patch["flag"] for patch in api.send("GET", "patches").json()] == [flag]
        assert "was withdrawn" in api.send("GET", f"corrections/{id}").json()["error"]
