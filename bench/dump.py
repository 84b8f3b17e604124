#!/usr/bin/env python3
"""Time and memory of `berth inspect` on a made-up dump, as kubectl would print it.

Four nodes in five have 8 GPUs, and jobs of 1 to 8 GPUs are spread over them until 70% are taken.
Every node has six daemons, one pod in fifty waits, and the rest belong to services, of which one in
ten keeps its pods apart.
"""

import argparse
import functools
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import textwrap
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import dump_objects

ROOT = Path(__file__).resolve().parents[1]
SIZES, WEIGHTS = (1, 2, 4, 8), (60, 25, 10, 5)
# The JSON's ends, and then the YAML's.
ENDS = (('{\n    "apiVersion": "v1",\n    "items": [\n', ",\n",
         '\n    ],\n    "kind": "List",\n'
         '    "metadata": {\n        "resourceVersion": ""\n    }\n}\n'),
        ("apiVersion: v1\nitems:\n", "\n", '\nkind: List\nmetadata:\n  resourceVersion: ""\n'))


def yaml_of(value: object) -> str:
    if isinstance(value, list) and value:
        return "\n".join("- " + textwrap.indent(yaml_of(item), "  ")[2:] for item in value)
    if isinstance(value, dict) and value:
        return "\n".join(
            f"{key}:\n{textwrap.indent(yaml_of(item), '  ' if isinstance(item, dict) else '')}"
            if item and isinstance(item, (dict, list)) else f"{key}: {yaml_of(item)}"
            for key, item in sorted(value.items()))
    is_plain = isinstance(value, str) and re.fullmatch(r"(?!true|True|False)[A-Za-z/]\S*", value)
    return str(value) if is_plain else json.dumps(value)


class Maker:
    def __init__(self, nodes: int, pods: int, as_yaml: bool) -> None:
        self.names = [f"node-{number:05}.cluster.example" for number in range(nodes)]
        self.free = {name: 8 for name in self.names[:nodes * 4 // 5]}
        self.pods_left = pods
        self.as_yaml = as_yaml
        self.random = random.Random(1)
        self.seconds = 1_767_225_600

    @functools.cache
    def pattern(self, *kind: object) -> list[str]:
        thing = getattr(dump_objects, str(kind[0]))(*kind[1:])
        return re.split(r"@([a-z]+)@", yaml_of([thing]) if self.as_yaml else textwrap.indent(
            json.dumps(thing, indent=4, sort_keys=True), " " * 8))

    def fill(self, pattern: list[str], **words: object) -> str:
        self.seconds += 1
        words["time"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.seconds))
        words["uid"] = uuid.UUID(int=self.random.getrandbits(128))
        return "".join(str(words[part]) if n % 2 else part for n, part in enumerate(pattern))

    def pod(self, kind: str, owner: int, on: str = "", gpus: int = 0) -> str:
        """Pods of one owner and size ask alike."""
        self.pods_left -= 1
        name = f"{kind.lower()}-{owner}"
        return self.fill(
            self.pattern("pod", kind, gpus > 0, not on, kind == "ReplicaSet" and owner % 10 == 0),
            name=f"{name}-{self.pods_left:x}", owner=name, team=f"team-{owner % 40}", node=on,
            gpus=gpus, cpu=f"{gpus * (8000 + owner % 5 * 1000) or 100 + owner % 20 * 50}m",
            memory=gpus * 1024 * (64 + owner % 7 * 16) or 128 + owner % 30 * 64)

    def gpu_pods(self) -> Iterator[str]:
        roomy = list(self.free)
        taken = 0
        while taken < 0.7 * 8 * len(roomy):
            gpus = self.random.choices(SIZES, WEIGHTS)[0]
            on = max(self.random.choices(roomy, k=20), key=self.free.__getitem__)
            if self.free[on] >= gpus:
                self.free[on] -= gpus
                taken += gpus
                yield self.pod("Job", self.pods_left // 4, on, gpus)

    def objects(self) -> Iterator[str]:
        waiting = self.pods_left // 50
        for number, name in enumerate(self.names):
            yield self.fill(self.pattern("node", self.free.get(name, 0)), name=name,
                            zone=f"zone-{number % 3}", memory=2_113_000_000 + number % 16 * 4)
        for name in self.names:
            yield from (self.pod("DaemonSet", daemon, name) for daemon in range(6))
        yield from self.gpu_pods()
        for _ in range(waiting):
            yield self.pod("Job", self.pods_left // 4, gpus=self.random.choice((4, 8, 8)))
        others = self.names[len(self.free):]
        while self.pods_left > 0:
            yield self.pod("ReplicaSet", self.pods_left // 20, others[self.pods_left % len(others)])


def write_dump(path: Path, maker: Maker) -> None:
    head, between, tail = ENDS[maker.as_yaml]
    with path.open("w") as file:
        for number, text in enumerate(maker.objects()):
            file.write((between if number else head) + text)
        file.write(tail)


def measure(berth: Path, dump: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MB."""
    began = time.monotonic()
    process = subprocess.Popen([berth, "inspect", "--cluster", dump], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit("berth inspect failed")
    return time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=5000, help="default: %(default)s")
    parser.add_argument("--pods", type=int, default=100_000, help="default: %(default)s")
    parser.add_argument("--yaml", action="store_true", help="in place of JSON")
    parser.add_argument("--runs", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="leave it there, or use that one")
    parser.add_argument("--berth", type=Path, default=ROOT / "build/release/bin/berth",
                        metavar="PROGRAM", help="default: the release build")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        dump: Path = arguments.keep or Path(folder) / "dump"
        if not dump.exists():
            write_dump(dump, Maker(arguments.nodes, arguments.pods, arguments.yaml))
        print(f"{dump.stat().st_size / 1e6:.0f} MB")
        runs = [measure(arguments.berth, dump) for _ in range(arguments.runs)]
    for name, figures in zip(("wall s", "CPU s", "peak MB"), zip(*runs)):
        print(f"{name:8} median {statistics.median(figures):7.2f}, "
              f"{min(figures):.2f} to {max(figures):.2f}")


if __name__ == "__main__":
    main()
