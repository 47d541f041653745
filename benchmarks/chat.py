"""The detector of corrections against model-made labels: python benchmarks/chat.py [--show]

The data is from Togetherbench/SWE-Together (Apache-2.0). It is halved by task, so that no session is in both halves.
"""

import json
import sys
import zlib
from pathlib import Path

from anneal.features.coding.chat.detector import nature, sentences
from anneal.features.coding.chat.forms import checks_in

DATA = Path(__file__).parents[2] / "shared/data/chat/intents.jsonl"


def messages() -> dict[str, list[tuple[str, bool]]]:
    """The detector reads whole messages, so a message counts as a correction if any of its intents is one."""
    labels: dict[tuple[str, str], bool] = {}
    for row in map(json.loads, DATA.read_text(encoding="utf-8").splitlines()):
        key = row["task"], row["user_message"] or row["verbatim_excerpt"]
        labels[key] = labels.get(key, False) or row["intent_kind"] == "correction"
    halves: dict[str, list[tuple[str, bool]]] = {"tuning": [], "held out": []}
    for (task, text), label in labels.items():
        halves["held out" if zlib.crc32(task.encode()) % 2 else "tuning"].append((text, label))
    return halves


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.0%})" if whole else "0/0"


def main() -> None:
    if not DATA.exists():
        sys.exit(f"skipped: there is no {DATA}")
    for half, rows in messages().items():
        corrections = sum(label for _, label in rows)
        print(f"{half}: {share(corrections, len(rows))} messages are labelled as corrections")
        for name, natures in (("any correction", {"lasting", "one-off"}), ("lasting", {"lasting"})):
            flagged = [label for text, label in rows if natures & set(map(nature, sentences(text)))]
            print(
                f"  {name:15} precision {share(sum(flagged), len(flagged))}, recall {share(sum(flagged), corrections)}"
            )
        lasting = [each for text, _ in rows for each in sentences(text) if nature(each) == "lasting"]
        checked = [each for each in lasting if any(check.kind != "hint" for check in checks_in(each))]
        print(f"  of the lasting sentences, {share(len(checked), len(lasting))} fit a form")
        if "--show" in sys.argv and half == "tuning":
            for each in lasting:
                print(f"    {each}")


if __name__ == "__main__":
    main()
