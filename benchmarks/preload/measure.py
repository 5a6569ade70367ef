#!/usr/bin/env python3
"""Run PyTorch, CuPy and NumPy with and without libcheckmat_preload.so, and compare their results and times.

It needs a GPU, and exits with 1 if a result differs, a fault is missed, or a false alarm is raised.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

# The floors of docs/gemm.md, over the rms element. Beyond k = 4096 they grow with k.
FLOORS = {"f64": 1e-11, "f32": 1e-3, "tf32": 0.1, "f16": 0.1, "bf16": 0.5}


class Program:
    """One of programs.py, running. Without a library it is the plain program."""

    def __init__(self, *arguments: str, library: Path | None = None, repeatable: bool = True, **settings: str) -> None:
        self.log = tempfile.NamedTemporaryFile("r")
        # PyTorch's deterministic mode needs this variable, which also slows its calls to cuBLAS.
        environment = os.environ | ({"CUBLAS_WORKSPACE_CONFIG": ":4096:8"} if repeatable else {})
        if library:
            settings |= {"log": self.log.name, "summary": "0"}
            environment["LD_PRELOAD"] = str(library)
            environment |= {f"CHECKMAT_PRELOAD_{name.upper()}": value for name, value in settings.items()}
        self.process = subprocess.Popen([sys.executable, Path(__file__).with_name("programs.py"), *arguments],
                                        env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, line: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(line, file=self.process.stdin, flush=True)
        return self.process.stdout.readline()

    def finish(self) -> dict[str, Any]:
        """Gives the object that it printed, if any, together with the summary."""
        printed = self.process.communicate()[0]
        if self.process.returncode != 0:
            sys.exit(f"{self.process.args} ended with {self.process.returncode}")
        summaries = [record for record in map(json.loads, self.log) if record["event"] == "summary"]
        return json.loads(printed or "{}") | (summaries[-1] if summaries else {})


def verdicts(run: dict[str, Any]) -> str:
    reasons = {reason: count["calls"] for reason, count in run["unchecked"].items() if count["calls"]}
    return (f"{run['clean']} clean, {run['corrected']} corrected, {run['failed']} failed, "
            f"{run['checked_share']:.1%} of the flops checked, unchecked {reasons or 'none'}")


def over_floor(key: str, result: np.ndarray, plain: np.ndarray) -> float:
    precision, name = key.split("/")
    floor = FLOORS[precision] * (65536 / 4096 if name == "long" else 1) * np.sqrt(np.mean(plain * plain))
    return float(np.nan_to_num(np.abs(result - plain).max() / floor, nan=np.inf))


def products(library: Path) -> Iterator[bool]:
    faults = ["nan:3", "tile", "bit:64", "burst:8"]
    for framework in ("torch", "cupy"):
        with tempfile.TemporaryDirectory() as folder:
            kinds = ["plain", "fault-free", *faults]
            started = [
                Program(f"{framework}_products", f"{folder}/{kind}.npz", library=None if kind == "plain" else library,
                        inject=kind if kind in faults else "")
                for kind in kinds
            ]
            runs = {kind: program.finish() for kind, program in zip(kinds, started)}
            plain = dict(np.load(f"{folder}/plain.npz"))
            for kind in kinds[1:]:
                run, results = runs[kind], dict(np.load(f"{folder}/{kind}.npz"))
                same = sum(results[key].tobytes() == x.tobytes() for key, x in plain.items())
                worst, where = max((over_floor(key, results[key], x), key) for key, x in plain.items())
                print(f"{framework} {kind}: {same} of {len(plain)} results identical, the largest difference is "
                      f"{worst:.2f} of the floor, in {where}; {run['faults_injected']} faults injected; {verdicts(run)}")
                if kind in faults:
                    yield worst <= 1 and run["corrected"] > 0 and run["failed"] == 0
                else:
                    yield same == len(plain) and run["clean"] == run["checked_calls"] > 0


def training(library: Path) -> Iterator[bool]:
    models = [(precision, attention, "512") for attention in ("fused", "products") for precision in ("bf16", "f32")]
    pairs = {model: [Program("train", *model, library=x) for x in (None, library)]
             for model in [*models, ("bf16", "fused", "2048")]}
    for pair in pairs.values():  # they start up side by side, and train one at a time
        for program in pair:
            program.ask("ready")
    for (precision, attention, width), pair in pairs.items():
        plain, run = (program.finish() for program in pair)
        # At worst, all that went unchecked was the linear layers'.
        linear = run["linear_flops"]
        share = min(run["checked_flops"], linear - (run["flops"] - run["checked_flops"])) / linear
        same = run["digest"] == plain["digest"]
        print(f"{precision}, width {width}, attention {attention}: loss {run['first_loss']:.2f} to "
              f"{run['last_loss']:.2f}, weights {'identical' if same else 'DIFFERENT'}, {run['ms']:.2f} ms a step "
              f"against {plain['ms']:.2f} ({run['ms'] / plain['ms']:.2f}); {verdicts(run)}; {share:.1%} of the "
              f"linear layers' flops checked, of {run['flops'] / linear:.3f} times as many seen")
        yield same and share >= 0.9 and run["clean"] == run["checked_calls"]


def matmul(library: Path) -> Iterator[bool]:
    plain, checked = Program("time_matmul"), Program("time_matmul", library=library)
    for n in (8192, 4096):
        for precision in FLOORS:
            turns = [[float(program.ask(f"{precision} {n}")) for program in (plain, checked)] for _ in range(45)]
            without, under = (median(times) for times in zip(*turns[5:]))
            print(f"torch.matmul {n} {precision}: {under:.3f} ms against {without:.3f} ({under / without:.3f})")
    plain.finish()
    run = checked.finish()
    yield run["clean"] == run["calls"] > 0


def calls(library: Path) -> Iterator[bool]:
    plain, run = (Program("time_calls", library=x, repeatable=False).finish() for x in (None, library))
    for name, without in plain["us"].items():
        print(f"{name}: {run['us'][name]:.1f} us against {without:.1f} ({run['us'][name] / without:.2f})")
    yield run["clean"] == run["calls"] > 0


def start_up_ms(**environment: str) -> float:
    """The median time of a process that does nothing."""
    run = partial(subprocess.run, ["true"], env=os.environ | environment, check=True)
    return 1000 * median(timeit.repeat(run, number=1, repeat=201))


def host(library: Path) -> Iterator[bool]:
    plain, run = (Program("time_numpy", library=x).finish() for x in (None, library))
    for n, without in plain["ms"].items():
        print(f"numpy.matmul {n} f64: {run['ms'][n]:.4f} ms against {without:.4f} ({run['ms'][n] / without:.2f})")
    print(f"starting a process: {start_up_ms(LD_PRELOAD=str(library)):.2f} ms against {start_up_ms():.2f}")
    yield run["clean"] == run["calls"] > 0


def main() -> int:
    parts = {part.__name__: part for part in (products, training, matmul, calls, host)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libcheckmat_preload.so")
    parser.add_argument("--only", choices=parts, action="append", help="one part; all by default")
    options = parser.parse_args()
    if not options.library.is_file():
        parser.error(f"{options.library} is not a file")
    passed = [ok for name in options.only or parts for ok in parts[name](options.library.resolve())]
    print("all passed" if all(passed) else "FAILED")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
