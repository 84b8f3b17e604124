#!/usr/bin/env python3
"""Speed, CPU time and memory of `berth serve`, on a real API server with made-up nodes."""

import argparse
import shlex
from pathlib import Path

from serving import burst, departures, dra, large
from serving.cluster import ROOT, control_plane


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(dest="mode", required=True)

    def add_mode(name: str, method: str, nodes: int, pods: int) -> argparse.ArgumentParser:
        mode = modes.add_parser(name, help=method.splitlines()[0], description=method,
                                formatter_class=argparse.RawDescriptionHelpFormatter)
        mode.add_argument("--nodes", type=positive, default=nodes, help="default: %(default)s")
        mode.add_argument("--pods", type=positive, default=pods, help="default: %(default)s")
        mode.add_argument("--berth", type=Path, default=ROOT / "build/release/bin/berth",
                          metavar="PROGRAM", help="default: the release build")
        mode.add_argument("--flags", type=shlex.split, default=[],
                          help="more for berth serve, as in --flags='--policy binpack'")
        return mode

    for mode in (add_mode("burst", str(burst.__doc__), 1000, 3000),
                 add_mode("dra", str(dra.__doc__), 200, 600),
                 add_mode("departures", str(departures.__doc__), 200, 600)):
        mode.add_argument("--rounds", type=positive, default=3, help="default: %(default)s")
        mode.set_defaults(keep=None)
    mode = add_mode("large", str(large.__doc__), 5000, 50000)
    mode.add_argument("--idle", type=positive, default=60, metavar="SECONDS",
                      help="default: %(default)s")
    mode.add_argument("--keep", type=Path, metavar="DIR",
                      help="leave the filled control plane running in DIR, or use the one there; "
                           "`scripts/control-plane stop DIR` ends it")
    arguments = parser.parse_args()
    if not arguments.berth.is_file():
        parser.error(f"{arguments.berth} is missing; run scripts/build")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    berth = [arguments.berth.resolve(), "serve", "--kubeconfig", "kubeconfig",
             "--listen", "127.0.0.1:0", *arguments.flags]
    with control_plane(arguments.keep) as cluster:
        if arguments.mode == "large":
            large.run(cluster, berth, arguments.nodes, arguments.pods, arguments.idle)
        else:
            run = {"burst": burst.run, "dra": dra.run, "departures": departures.run}[arguments.mode]
            run(cluster, berth, arguments.nodes, arguments.pods, arguments.rounds)


if __name__ == "__main__":
    main()
