#!/usr/bin/env python3
"""Reads `score --json` on standard input, and fails on a wrong proof or a score below its floor."""

import json
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

# By view, then by measure.
Scores = dict[str, dict[str, float]]


def shortfalls(scores: Scores, floors: Scores) -> Iterator[str]:
    for view, measures in scores.items():
        if measures["proven_wrong"]:
            yield f"{view}: {measures['proven_wrong']} proven but wrong"
    for view, limits in floors.items():
        if view not in scores:
            yield f"{view}: not scored"
            continue
        for measure, floor in limits.items():
            if scores[view][measure] < floor:
                yield f"{view}: {measure} is {scores[view][measure]:.1f}%, below {floor}%"


def main() -> int:
    scores: Scores = json.load(sys.stdin)
    floors: Scores = tomllib.loads(Path(__file__).with_name("floors.toml").read_text())
    for view, measures in scores.items():
        shown = (f"{name} {measures[name]:5.1f}%" for name in ("top1", "top3", "proven"))
        print(f"{view:20}{measures['cases']:4} cases", *shown, sep="  ")
    problems = list(shortfalls(scores, floors))
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
