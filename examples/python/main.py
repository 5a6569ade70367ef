#!/usr/bin/env python3
"""Checked products and a solve on CuPy arrays, in CuPy's stream. It exits with 77 if CuPy or a GPU is missing."""

from __future__ import annotations

import argparse
import ctypes
import importlib
import sys
from types import ModuleType
from typing import NoReturn

import checkmat


def skip(why: str) -> NoReturn:
    print(f"skipped: {why}", file=sys.stderr)
    sys.exit(77)


def arrays_from(name: str) -> ModuleType:
    try:
        return importlib.import_module(name.lower())
    except ImportError as error:
        skip(f"this example needs {name} ({error})")


def multiply(context: checkmat.Context, xp: ModuleType, dtype: str) -> None:
    xp.random.seed(1)
    a, b = xp.random.randn(1000, 600).astype(dtype), xp.random.randn(600, 800).astype(dtype)
    exact = a.astype("float64") @ b.astype("float64")
    c = xp.empty(exact.shape, dtype)

    plain = context.matmul(a, b, c)
    with context.rehearsal(checkmat.FAULT_TILE, checkmat.SITE_OUTPUT):
        struck = context.matmul(a, b, c)
    error = float(abs(c - exact).max() / abs(exact).max())
    print(f"{dtype}: {plain}; with a bad tile: {struck}, and off by {error:.1e}")
    if not error < 32 * xp.finfo(dtype).eps:
        sys.exit("the product is wrong")


def solve(context: checkmat.Context, xp: ModuleType) -> None:
    """A ring of springs, each also tied to the ground. cupyx.scipy.sparse.csr_matrix has the same three arrays."""
    n = 100_000
    indptr = 3 * xp.arange(n + 1, dtype="int32")
    indices = ((xp.arange(n)[:, None] + xp.arange(-1, 2)) % n).astype("int32").ravel()
    data = xp.tile(xp.asarray([-1.0, 2.1, -1.0]), n)
    exact = xp.random.randn(n)
    b = 2.1 * exact - xp.roll(exact, 1) - xp.roll(exact, -1)
    x = xp.zeros(n)

    status, iterations = context.solve(indptr, indices, data, b, x)
    print(f"converged in {iterations} iterations: {status}")
    if not float(abs(x - exact).max()) < 1e-5:
        sys.exit("the solution is wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", default="libcheckmat.so.1", help="its path, unless the loader finds it")
    parser.add_argument("--cpu", action="store_true", help="use NumPy arrays and the CPU instead")
    arguments = parser.parse_args()
    try:
        library = ctypes.CDLL(arguments.library)
    except OSError as error:
        sys.exit(f"{error}; name the library with --library")

    if arguments.cpu:
        xp = arrays_from("NumPy")
        print("device: cpu")
        context = checkmat.Context(library)
        for dtype in ("float64", "float32"):
            multiply(context, xp, dtype)
        solve(context, xp)
        return

    if library.checkmat_cuda_device_count() == 0:
        skip("checkmat sees no GPU, or was built without CUDA; --cpu runs on NumPy arrays instead")
    xp = arrays_from("CuPy")
    device = xp.cuda.Device().id
    print(f"device: cuda:{device}")
    with xp.cuda.Stream(non_blocking=True) as stream:
        context = checkmat.Context(library, device, stream.ptr)
        for dtype in ("float64", "float32", "float16"):
            multiply(context, xp, dtype)
        solve(context, xp)
        del context  # before its stream


if __name__ == "__main__":
    main()
