import pytest

from anneal.features.repairs.candidates import candidates
from anneal.features.repairs.diffs import hunks
from anneal.features.repairs.edits import edits_in
from anneal.features.repairs.failures import failure_in
from anneal.features.repairs.fixes import FileChange
from anneal.features.repairs.patterns import patterns_of


def learned(*examples):
    return patterns_of([edits_in(FileChange("a.py", f"{before}\n", f"{after}\n")) for before, after in examples])


def repairs(patterns, source, failure="a.py:1"):
    found = candidates([("id", pattern) for pattern in patterns], failure_in(failure), {"a.py": source})
    return [candidate.change.after for candidate in found]


TIMEOUT = [
    ("import http\nr = http.get(url)", "import http\nr = http.get(url, timeout=5)"),
    ("import http\nprint(http.get(a, b=c))", "import http\nprint(http.get(a, b=c, timeout=5))"),
]
DEFAULT = [("n = len(a)", "n = len(a or [])"), ("print(len(b.c))", "print(len(b.c or []))")]
FLOOR = [("x = a / 2", "x = a // 2"), ("y = f(len(b) / (c + 1))", "y = f(len(b) // (c + 1))")]
BOTH = [("if a > 1: f()", "if a > 1 and ready(): f()"), ("if g(b): f()", "if g(b) and ready(): f()")]
CLOSE = [
    ("ok = a == b", "import math\nok = math.isclose(a, b)"),
    ("assert f(x) == 0.3", "import math\nassert math.isclose(f(x), 0.3)"),
]
LOCK = [
    ("m.acquire()\nn += 1\nm.release()", "with m:\n    n += 1"),
    ("s.lock.acquire()\nf()\ng()\ns.lock.release()", "with s.lock:\n    f()\n    g()"),
]


@pytest.mark.parametrize(
    ("examples", "source", "expected"),
    [
        (TIMEOUT, "http.get(x, y, z=1)\n", ["http.get(x, y, z=1, timeout=5)\n"]),
        (TIMEOUT, "http.get(\n    x,\n)\n", ["http.get(\n    x,\n    timeout=5,\n)\n"]),
        (TIMEOUT, "cache.get(x)\nhttp.get(x, timeout=9)\n", []),
        (DEFAULT, "k = len( rows[0] )\r\n", ["k = len( rows[0] or [] )\r\n"]),
        (FLOOR, "m = (lo+hi)/2", ["m = (lo+hi)//2"]),
        (BOTH, "if p or q:\n\tgo(p or q)\n", ["if (p or q) and ready():\n\tgo(p or q)\n"]),
        (CLOSE, '"""Doc."""\nv = p == q\n', ['"""Doc."""\nimport math\nv = math.isclose(p, q)\n']),
        (LOCK, "a.acquire()\nx = '''\n y'''\na.release()\n", ["with a:\n    x = '''\n y'''\n"]),
        (CLOSE, "import math\nif(p ==\n   q): f()\n", ["import math\nif(math.isclose(p, q)): f()\n"]),
        (LOCK, "a.acquire()\nf()\nb.release()\n", []),
    ],
)
def test_fixes_of_any_kind_generalise(examples, source, expected):
    assert (patterns := learned(*examples))
    assert repairs(patterns, source) == expected


@pytest.mark.parametrize(
    "examples",
    [
        [DEFAULT[0], FLOOR[0]],
        [("f('a' 'b')", "g('a' 'b')"), ("f('c' 'd')", "h('c' 'd')")],
        [("x = a.keys()", "x = a.values()"), ("x = a.lower()", "x = a.upper()")],
        [("x = a + 1", "x = int(a + 1)"), ("x = b + 2", "x = abs(b + 2)")],
        [("x = a[0]", "x = a[1]"), ("x = a[5]", "x = a[7]")],
    ],
)
def test_unrelated_fixes_do_not_merge(examples):
    assert all(map(learned, examples))
    assert learned(*examples) == []


def test_an_open_placeholder_takes_a_name_from_the_new_code():
    patterns = learned(("if u.active: f()", "if u.active and u.paid: f()"), ("if o.new: f()", "if o.new and o.ok: f()"))
    source = "if job.due:\n    print(job.enabled)\n"
    assert repairs(patterns, source, "a.py:1: job.enabled")[0] == source.replace("due", "due and job.enabled")


def test_a_hunk_is_read_without_the_rest_of_its_file():
    diff = "+++ b/a.py\n@@ -7,4 +7,4 @@\n       x)\n   except E:\n-    n = a / 2\n+    n = a // 2\n   if n:\n"
    [edit] = [edit for hunk in hunks(diff) for edit in edits_in(hunk)]
    assert (edit.before, edit.after) == ("a / 2", "a // 2")


@pytest.mark.parametrize("broken", ["def (", "x = " + "(" * 5000, "\0"])
def test_what_is_not_python_gives_no_edit(broken):
    assert edits_in(FileChange("a.py", "x = 1\n", broken)) == []
