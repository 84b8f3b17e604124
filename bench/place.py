#!/usr/bin/env python3
"""Time of whole `berth place` processes, a fake nvidia-smi's included: the median of 21."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import TypeVar

Cell = TypeVar("Cell")
BERTH = Path(__file__).resolve().parent.parent / "build/release/bin/berth"
RUNS = 21
NVIDIA_SMI = """#!/bin/sh
[ -z "$DELAY" ] || sleep "$DELAY"
case $1 in
  topo) exec cat "$MACHINE.txt" ;;
  --query-gpu=*) exec cat "$MACHINE.csv" ;;
esac
"""


def write_machine(gpus: int, island: int) -> None:
    """As nvidia-smi tells of it, and as JSON."""
    def matrix(itself: Cell, near: Cell, far: Cell) -> list[list[Cell]]:
        return [[itself if a == b else near if a // island == b // island else far
                 for b in range(gpus)] for a in range(gpus)]

    names = [f"GPU{gpu}" for gpu in range(gpus)]
    rows = [[""] + names] + [[name] + row for name, row in zip(names, matrix("X", "NV18", "SYS"))]
    Path(f"{gpus}.txt").write_text("".join("\t".join(row) + "\n" for row in rows))
    Path(f"{gpus}.json").write_text(json.dumps({"bandwidth": matrix(0, 900, 16)}))
    Path(f"{gpus}.csv").write_text("".join(
        f"{gpu}, GPU-{gpu:036x}, {gpu:08X}:01:00.0, 0, 81559, 0, Default, Disabled, Disabled, P0, "
        "H100\n" for gpu in range(gpus)))


def measure(flags: str, **variables: str) -> None:
    wall, cpu = [], []
    for _ in range(RUNS):
        start = time.perf_counter()
        process = subprocess.Popen([BERTH, "place", *flags.split()], env=os.environ | variables,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall.append(time.perf_counter() - start)
        cpu.append(usage.ru_utime + usage.ru_stime)
        if status != 0:
            raise SystemExit(f"berth place {flags} failed")
    settings = "".join(f"{name}={value} " for name, value in variables.items())
    print(f"{1000 * statistics.median(wall):6.1f} ms, CPU {1000 * statistics.median(cpu):6.1f} ms"
          f"  {settings}{flags}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        os.environ.update(PATH=f"{folder}:{os.environ['PATH']}", BERTH_CLAIMS_DIR="claims")
        Path("nvidia-smi").write_text(NVIDIA_SMI)
        Path("nvidia-smi").chmod(0o755)
        for gpus, island in (8, 4), (72, 72), (1024, 8):
            write_machine(gpus, island)
        measure("--topology dgx-1 --gpus 4")
        measure("--topology gb200-nvl72 --gpus 8")
        measure("--topology 1024.txt --gpus 64")
        measure("--topology 1024.json --gpus 64")
        measure("--gpus 4 -- true", MACHINE="8")
        measure("--gpus 8 -- true", MACHINE="72")
        measure("--gpus 4 -- true", MACHINE="8", DELAY="0.1")


if __name__ == "__main__":
    main()
