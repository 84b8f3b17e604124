#!/usr/bin/env python3
"""Runs clang-tidy on the sources of the given CMake targets, or of all.

Most of its time goes on headers, so each target's files are joined and read as one. They are
copied, not included, because some checks look only at the main file.
"""

import argparse
import bisect
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# At any macro directive, readability-duplicate-include forgets the includes that it has seen.
SEPARATOR = "#undef BERTH_NEXT_FILE\n"


@dataclass
class Unit:
    """Files of one target that are compiled with the same flags."""

    target: str
    compiler: str
    flags: list[str]
    path: Path
    files: list[Path] = field(default_factory=list)


def read_units(build: Path, sources: set[Path]) -> list[Unit]:
    """Gives the same whether or not `build` is a unity build."""
    units: dict[tuple[str, ...], Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *flags, _, output, _, name = shlex.split(entry["command"])  # -o OUTPUT -c NAME
        target = re.findall(r"CMakeFiles/([^/]+)\.dir/", output)[0]
        names = [name]
        if Path(name).parent.name == "Unity":
            names = re.findall(r'#include "(.*)"', Path(name).read_text())
        for file in (Path(name).resolve() for name in names):
            if file in sources:
                fresh = Unit(target, compiler, flags, build / "tidy" / f"{target}_{len(units)}.cpp")
                units.setdefault((target, *flags), fresh).files.append(file)
    return list(units.values())


def run(*words: str | Path) -> tuple[bool, str]:
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode == 0, done.stdout


def unused_usings(file: Path, text: str) -> str:
    """Those that misc-unused-using-decls would miss because a later file uses the same name."""
    return "".join(
        f"{file}:{len(text[:using.end()].splitlines())}:1: error: using decl '{using[1]}' "
        "is unused [misc-unused-using-decls]\n"
        for using in re.finditer(r"^using [\w:]+::(\w+);$", text, re.MULTILINE)
        if not re.search(rf"(?<![\w:]){using[1]}\b", text[using.end():]))


def tidy(unit: Unit) -> tuple[bool, str]:
    texts = [file.read_text() for file in unit.files]
    unit.path.write_text("".join(text + SEPARATOR for text in texts))
    offsets = [0]
    for text in texts:
        offsets.append(offsets[-1] + text.count("\n") + 1)

    def to_source(place: re.Match[str]) -> str:
        index = bisect.bisect_left(offsets, int(place[1])) - 1
        return f"{unit.files[index]}:{int(place[1]) - offsets[index]}"

    folders = sorted({f"-iquote{file.parent}" for file in unit.files})
    passed, output = run("clang-tidy-22", "--quiet", f"--config-file={ROOT / '.clang-tidy'}",
                         unit.path, "--", *unit.flags, *folders)
    output = re.sub(rf"{re.escape(str(unit.path))}:(\d+)", to_source, output)
    # The margin beside quoted code has the joined file's numbers.
    output = re.sub(r"(?m)^ *\d+ \|", "      |", output)
    unused = "".join(map(unused_usings, unit.files, texts))
    return passed and not unused, output + unused


def find_clashes(unit: Unit) -> tuple[bool, str]:
    unit.path.write_text("".join(f'#include "{file}"\n' for file in unit.files))
    return run(unit.compiler, *unit.flags, "-fsyntax-only", unit.path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="such as berth_sim, sim_tests")
    parser.add_argument("--build", type=Path, default=ROOT / "build/release",
                        help="a build folder that was configured with -DBERTH_TESTS=ON")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--clashes", action="store_true",
                        help="only have the compiler check that each target parses as one unit")
    args = parser.parse_args()

    listed = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.cpp"],
        cwd=ROOT, text=True)
    sources = {ROOT / name for name in listed.split("\0") if name}
    units = read_units(args.build.resolve(), sources)
    if args.targets:
        if unknown := set(args.targets) - {unit.target for unit in units}:
            parser.error(f"{args.build} has no target {min(unknown)}")
        units = [unit for unit in units if unit.target in args.targets]
    elif unbuilt := sources - {file for unit in units for file in unit.files}:
        parser.error(f"no target in {args.build} has {min(unbuilt)}; add it to one, or configure "
                     "again with -DBERTH_TESTS=ON")

    (args.build / "tidy").mkdir(exist_ok=True)
    # The longest go first, so that the cores finish together.
    units.sort(key=lambda unit: -sum(file.stat().st_size for file in unit.files))
    failed = False
    with ThreadPoolExecutor(args.jobs) as pool:
        for passed, output in pool.map(find_clashes if args.clashes else tidy, units):
            if not passed:
                print(output, end="", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
