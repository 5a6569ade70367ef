"""A part of checkmat.h through ctypes, for CuPy arrays on a GPU or NumPy arrays on the CPU."""

from __future__ import annotations

import ctypes
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_double, c_int32, c_int64, c_size_t, c_uint64, c_void_p, sizeof
from typing import Any

Array = Any  # cupy.ndarray or numpy.ndarray
Fields = list[tuple[str, Any]]

TYPES = {"float64": 101, "float32": 102, "float16": 103, "int32": 113, "int64": 114}
BACKEND_CPU, BACKEND_CUDA = 1, 2
OP_N = 0
FAULT_TILE, SITE_OUTPUT = 5, 402
PRECONDITIONER_JACOBI = 1


class Error(RuntimeError):
    """A call could not do its work, or its result must not be used."""


def members(kind: Any, names: str) -> Fields:
    return [(name, kind) for name in names.split()]


class Sized(ctypes.Structure):
    """Every struct starts with its own size."""

    _fields_ = [("size", c_size_t)]

    def __init__(self, **values: Any) -> None:
        super().__init__(size=sizeof(self), **values)


class ContextOptions(Sized):
    _fields_ = members(c_int32, "threads device") + members(c_void_p, "stream allocate deallocate allocator_data")


class FaultOptions(Sized):
    _fields_ = (
        members(c_int32, "kind count persistent site") + members(c_int64, "window element bit") + [("seed", c_uint64)]
    )


class Csr(Sized):
    _fields_ = (
        members(c_int64, "rows cols entries")
        + members(c_void_p, "offsets columns values")
        + members(c_int32, "offset_type value_type memory index_base")
    )


class Report(Sized):
    _fields_ = members(c_int32, "usable status") + members(c_int64, "faults_detected suspicions_cleared")


class SolveReport(Report):
    _fields_ = (
        members(c_int32, "outcome reserved")
        + members(c_int64, "iterations repeated_iterations resumed_from")
        + members(c_double, "residual_norm relative_residual backward_error")
        + members(c_char_p, "message warnings")
        + [("history", c_void_p), ("history_length", c_int64)]
    )


class Context:
    """On the GPU `device` and its `stream`, such as cupy.cuda.get_current_stream().ptr; on the CPU if it is None."""

    def __init__(self, library: ctypes.CDLL, device: int | None = None, stream: int = 0) -> None:
        library.checkmat_last_error.restype = library.checkmat_status_name.restype = c_char_p
        self._library = library
        self._device = device
        self._handle = c_void_p()
        options = ContextOptions(device=device or 0, stream=stream)
        backend = BACKEND_CPU if device is None else BACKEND_CUDA
        self._call("context_create", backend, byref(options), byref(self._handle))
        weakref.finalize(self, library.checkmat_context_destroy, self._handle)

    def _call(self, name: str, *arguments: Any) -> None:
        """ctypes passes a bare int in 32 bits, so callers wrap all that is wider."""
        if getattr(self._library, "checkmat_" + name)(*arguments) != 0:
            raise Error(self._library.checkmat_last_error().decode(errors="replace"))

    def _address(self, name: str, array: Array, dtype: Any, shape: tuple[int, ...]) -> c_void_p:
        """C sees only an address, so what lies there is checked here."""
        if array.dtype != dtype or array.shape != shape or not array.flags.c_contiguous:
            raise ValueError(f"{name} must be a contiguous array of {dtype} with the shape {shape}")
        if self._device is None:
            return c_void_p(array.ctypes.data)
        if array.device.id != self._device:
            raise ValueError(f"{name} is on another GPU")
        return c_void_p(array.data.ptr)

    def _output(self, name: str, array: Array, dtype: Any, shape: tuple[int, ...]) -> c_void_p:
        if self._device is None and not array.flags.writeable:  # CuPy has no such arrays
            raise ValueError(f"{name} is read-only")
        return self._address(name, array, dtype, shape)

    def _status(self, report: Report) -> str:
        return str(self._library.checkmat_status_name(report.status).decode())

    @contextmanager
    def _made(self, kind: str, *arguments: Any) -> Iterator[c_void_p]:
        handle = c_void_p()
        self._call(kind + "_create", *arguments, byref(handle))
        try:
            yield handle
        finally:
            self._call(kind + "_destroy", handle)

    @contextmanager
    def rehearsal(self, kind: int, site: int) -> Iterator[None]:
        """Strikes each operation in the block."""
        fault = FaultOptions()
        self._call("fault_options_init", byref(fault), c_size_t(sizeof(fault)))
        fault.kind, fault.site = kind, site
        self._call("rehearsal_begin", self._handle, byref(fault))
        try:
            yield
        finally:
            self._call("rehearsal_end", self._handle)

    def matmul(self, a: Array, b: Array, out: Array) -> str:
        """out = a @ b, and its status. Read by columns, row-major arrays give out.T = b.T @ a.T."""
        (m, k), n = a.shape, b.shape[1]
        report = Report()
        self._call(
            "gemm", self._handle, OP_N, OP_N, c_int64(n), c_int64(m), c_int64(k), c_double(1),
            self._address("b", b, out.dtype, (k, n)), c_int64(n),
            self._address("a", a, out.dtype, (m, k)), c_int64(k), c_double(0),
            self._output("out", out, out.dtype, (m, n)), c_int64(n),
            TYPES[str(out.dtype)], None, byref(report),
        )  # fmt: skip
        return self._status(report)

    def solve(self, indptr: Array, indices: Array, data: Array, b: Array, x: Array) -> tuple[str, int]:
        """Solves by Jacobi-PCG with a CSR matrix, from the guess in x. Gives the status and iterations."""
        rows, entries = len(indptr) - 1, len(data)
        matrix = Csr(
            rows=rows,
            cols=rows,
            entries=entries,
            offsets=self._address("indptr", indptr, indptr.dtype, (rows + 1,)),
            columns=self._address("indices", indices, "int32", (entries,)),
            values=self._address("data", data, data.dtype, (entries,)),
            offset_type=TYPES[str(indptr.dtype)],
            value_type=TYPES[str(data.dtype)],
        )
        vectors = self._address("b", b, data.dtype, (rows,)), self._output("x", x, data.dtype, (rows,))
        report = SolveReport()
        with (
            self._made("sparse", self._handle, byref(matrix), None) as sparse,
            self._made("preconditioner", sparse, PRECONDITIONER_JACOBI, None) as jacobi,
            self._made("pcg", sparse, jacobi, None) as pcg,
        ):
            self._call("pcg_solve", pcg, *vectors, byref(report))
        return self._status(report), report.iterations
