"""Five kinds of fix: two examples of each, and unseen code with its test and the repair that it should get."""

from typing import NamedTuple


class Lesson(NamedTuple):
    message: str
    examples: list[tuple[str, str]]
    unseen: str
    test: str
    repaired: str


def edited(source, old, new):
    assert old in source
    return source, source.replace(old, new)


def lesson(message, examples, unseen, old, new, test):
    return Lesson(message, examples, unseen, f"from unseen import *\n{test}\n", edited(unseen, old, new)[1])


LESSONS = {
    "None guard": lesson(
        "Fix AttributeError: 'NoneType' object has no attribute",
        [
            edited(
                "def greet(user):\n    return 'Hello ' + user.name\n",
                "    return 'H",
                "    if user is None:  # a guest\n        return None\n    return 'H",
            ),
            edited(
                "def cost(order, rate):\n    net = order.price * rate\n    return round(net)\n",
                "    net =",
                "    if order is None:\n        return None\n    net =",
            ),
        ],
        "def span(axis, track):\n  # in metres\n  size = [axis.unit,   track.length]  # both\n\n  return size\n",
        "  size = [",
        "  if track is None:\n    return None\n  size = [",
        "class A: unit = length = 1\nassert span(A, A) == [1, 1]\nassert span(A, None) is None",
    ),
    "added condition": lesson(
        "Fix IndexError on an empty sequence",
        [
            edited("def hidden(name):\n    if name[0] == '.':\n        return True\n", "if name", "if name and name"),
            edited("def late(jobs, now):\n    if jobs[-1] < now:\n        print(now)\n", "if jobs", "if jobs and jobs"),
        ],
        "def drain(stack):\n    while stack[-1] in (0,  None):  # blanks\n        stack.pop()\n    return stack\n",
        "while stack",
        "while stack and stack",
        "assert drain([1, 0]) == [1]\nassert drain([0, None]) == []",
    ),
    "changed call": lesson(
        "Fix AttributeError: 'str' object has no attribute 'read'",
        [
            edited("import json\ndef parse(text):\n    return json.load(text)\n", "load(", "loads("),
            edited("import json\ndef port(r):\n    c = json.load(r.body, strict=False)['port']\n", "load(", "loads("),
        ],
        "import json\ndef sizes(rows):\n"
        "    return [len(json.load(\n        row.strip(),  # raw\n    )) for row in rows]\n",
        "load(",
        "loads(",
        "assert sizes(['[1, 2]']) == [2]",
    ),
    "wider except": lesson(
        "Fix an error that was not caught",
        [
            edited(
                "def number(text):\n    try:\n        return int(text)\n    except ValueError:\n        return 0\n",
                "ValueError",
                "(ValueError, TypeError)",
            ),
            edited(
                "def at(data, k):\n    try:\n        print(data[k])\n    except KeyError as e:\n        print(e)\n",
                "KeyError",
                "(KeyError, IndexError)",
            ),
        ],
        "def ratio(a, b):\n    try:\n        return a / b\n"
        "    except OverflowError:   # too big\n        return None\n",
        "OverflowError",
        "(OverflowError, ZeroDivisionError)",
        "assert ratio(4, 2) == 2\nassert ratio(1, 0) is None",
    ),
    "with block": lesson(
        "Fix a file that stayed open after an error",
        [
            (
                "def load(path):\n    f = open(path)\n    data = f.read()\n    f.close()\n    return data\n",
                "def load(path):\n    with open(path) as f:\n        data = f.read()\n    return data\n",
            ),
            (
                "def save(name, x):\n    out = open(name, 'w')\n    out.write(x)\n    out.flush()\n    out.close()\n",
                "def save(name, x):\n    with open(name, 'w') as out:\n        out.write(x)\n        out.flush()\n",
            ),
        ],
        "def dump(target, rows):\n    sink = open(target, mode='w')  # anew\n    sink.write('top')\n\n"
        "    # one each\n    for row in rows:\n        sink.write( row )\n    sink.flush()\n    sink.close()\n",
        "    sink = open(target, mode='w')  # anew\n    sink.write('top')\n\n"
        "    # one each\n    for row in rows:\n        sink.write( row )\n    sink.flush()\n    sink.close()\n",
        "    # anew\n    with open(target, mode='w') as sink:\n        sink.write('top')\n\n"
        "        # one each\n        for row in rows:\n            sink.write( row )\n        sink.flush()\n",
        "try:\n    dump('out.txt', [1])\nexcept TypeError:\n    assert open('out.txt').read() == 'top', 'left open'",
    ),
}
