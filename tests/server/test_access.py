from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from anneal.server.middleware import RateLimiter
from anneal.services.access import ROLES
from tests.server.harness import RIVAL, VIP, api_of, eventually

LEAST_ROLE = {
    "agent": {"answers", "bundle", "events", "decide", "metrics"},
    "contributor": {
        "approvals",
        "patches",
        "correct",
        "corrections",
        "insights",
        "label",
        "learn",
        "propose",
        "search",
        "status",
    },
    "reviewer": {"approve", "mark", "reject", "rollout", "rollback", "retire", "pause", "resume", "block"},
    "admin": {"tokens"},
}
ANSWERING = {"/approvals/{id}/approve", "/approvals/{id}/deny"}


@pytest.fixture
def api(support):
    with api_of(support) as api:
        yield api


def test_every_route_but_health_needs_its_role(api):
    paths = api.client.get("/v1/openapi.json").json()["paths"]
    assert {path.split("/")[1] for path in paths} == {"health"}.union(*LEAST_ROLE.values())
    assert api.client.get("/v1/health").json() == {"ok": True}
    for path in paths.keys() - {"/health"}:
        [least] = [role for role, names in LEAST_ROLE.items() if path.split("/")[1] in names]
        least = "reviewer" if path in ANSWERING else least
        for method in paths[path]:
            assert api.client.request(method, f"/v1{path}").status_code == 401
            statuses = [api.send(method, path[1:], role).status_code for role in ROLES]
            assert [status == 403 for status in statuses] == [at < ROLES.index(least) for at in range(4)], path
            assert max(statuses) < 500


def test_a_token_is_hashed_audited_and_revocable(support, api):
    token = support.json("token", "create", "ada", "--role", "reviewer")["token"]
    bearer = {"authorization": f"Bearer {token}"}
    assert api.client.get("/v1/patches", headers=bearer).status_code == 200
    secret, _, public_key = token.partition(".")
    assert not any(secret.encode() in file.read_bytes() for file in support.workspace.glob("anneal.db*"))
    assert public_key in support("token", "list").stdout
    support("token", "revoke", "ada")
    eventually(lambda: api.client.get("/v1/bundle", headers=bearer).status_code == 401)
    assert api.client.get("/v1/patches", headers=bearer).status_code == 401
    assert support("audit", "--json").stdout.count('"change"') == 2
    support("audit", "--verify")
    assert "no token in use" in support.error("token", "revoke", "ada")
    assert "did you mean 'reviewer'" in support.error("token", "create", "bo", "--role", "reviwer")


def test_revoking_by_id_leaves_the_other_tokens_of_that_name(api):
    old, new = _made(api), _made(api)
    first = next(row for row in api.send("GET", "tokens").json()["tokens"] if row["name"] == "fleet")
    assert len(api.send("DELETE", f"tokens/{first['id']}").json()["revoked"]) == 1
    assert sorted(api.client.get("/v1/bundle", headers=bearer).status_code for bearer in (old, new)) == [200, 401]


def _made(api):
    token = api.send("POST", "tokens", json={"name": "fleet", "role": "agent"}).json()["token"]
    return {"authorization": f"Bearer {token}"}


def test_nobody_approves_their_own_patch_on_any_front(support):
    (support.workspace / "settings.yaml").write_text("self_approval: false")
    support.propose(VIP)
    assert "your own" in support.error("approve", "vip", exit=1)
    review = support.json("approve", "--all-passing")
    assert (review["approved"], [patch["id"] for patch in review["pending"]]) == ([], ["vip"])
    with api_of(support) as api:
        assert "your own" in api.post("approve", name="tester", status=409, patches=["vip@1"])["error"]
        api.post("approve", name="ada", patches=["vip@1"])
    assert support.statuses() == {"vip@1": "approved"}


def test_an_approval_is_of_the_version_that_was_read(support, api):
    api.post("propose", patches=[VIP])
    api.post("propose", patches=[VIP | {"priority": 1}])
    assert "ID@VERSION" in api.post("approve", status=400, patches=["vip"])["hint"]
    assert "archived" in api.post("approve", status=409, patches=["vip@1"])["error"]
    assert support.statuses() == {"vip@1": "archived", "vip@2": "pending"}


def test_racing_reviewers_on_two_servers_cannot_release_a_conflicting_pair(support, api):
    support.propose(VIP)
    support.propose(RIVAL)
    together = Barrier(2)

    def release(server, key):
        server.token("reviewer", key)
        together.wait()
        approval = server.send("POST", "approve", "reviewer", key, json={"patches": [key]})
        server.send("POST", "rollout", "reviewer", key, json={"patches": [key], "percent": 100})
        return approval

    with api_of(support) as other, ThreadPoolExecutor() as pool:
        won, lost = sorted(pool.map(release, (api, other), ("vip@1", "rival@1")), key=lambda r: r.status_code)
    assert (won.status_code, lost.status_code) == (200, 409)
    assert lost.json()["findings"][0]["check"] == "conflict"
    assert sorted(support.statuses().values()) == ["active", "pending"]


def test_a_body_is_limited_whether_or_not_it_declares_its_length(api):
    megabyte = b" " * 2**20
    for route in ("events", "propose"):
        for content in (megabyte * 17, iter([megabyte] * 17)):
            response = api.send("POST", route, content=content)
            assert (response.status_code, response.json()["error"]) == (413, "a request may have 16 MB")


def test_the_rate_is_limited_apart_for_the_api_and_the_pages(support):
    (support.workspace / "settings.yaml").write_text("server: {requests_per_second: 0.001}")
    with api_of(support) as api:
        answers = [api.client.get(path) for path in ("/v1/health", "/v1/health", "/login", "/login")]
    assert [answer.status_code for answer in answers] == [200, 429, 200, 429]
    for answer in answers:
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy


def test_an_allowance_refills_and_is_each_clients_own():
    allowance = RateLimiter(1)
    asked = [("a", 0), ("a", 0), ("a", 0), ("b", 0), ("a", 1), ("a", 1)]
    assert [allowance.admits(*request) for request in asked] == [True, True, False, True, True, False]
