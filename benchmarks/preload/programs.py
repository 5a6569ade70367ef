"""Ordinary PyTorch, CuPy and NumPy programs, which know nothing of checkmat. measure.py runs them."""

from __future__ import annotations

import hashlib
import json
import sys
import time
import timeit
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import numpy as np


def torch_products(path: str) -> None:
    """Saves the results of the usual ways to multiply, in each precision."""
    import torch

    torch.manual_seed(1)
    results = {}
    for name, dtype in [("f64", torch.float64), ("f32", torch.float32), ("tf32", torch.float32),
                        ("f16", torch.float16), ("bf16", torch.bfloat16)]:
        torch.backends.cuda.matmul.allow_tf32 = name == "tf32"
        a, b, c = torch.randn(3, 2048, 2048, device="cuda", dtype=dtype)
        long = torch.randn(96, 65536, device="cuda", dtype=dtype)
        products = {
            "matmul": a @ b,
            "transposed": a.T @ b.T,
            "odd": a[1:1000, 3:780] @ b[5:782, :333],
            "long": long[:32] @ long[32:].T,
            "addmm": torch.addmm(c, a, b, beta=0.5, alpha=-2),
            "linear": torch.nn.functional.linear(a, b, c[0]),
            "bmm": a.view(16, 512, 512) @ b.view(16, 512, 512),
            "baddbmm": torch.baddbmm(c.view(64, 256, 256), a.view(64, 256, 256), b[:32].view(1, 256, 256).expand(64, -1, -1)),
        }
        if name in ("f64", "f32"):
            products["cpu"] = a[:300].cpu() @ b[:, :200].cpu()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            products["graph"] = torch.nn.functional.linear(b, a, c[1])
        graph.replay()
        results |= {f"{name}/{key}": value.double().cpu().numpy() for key, value in products.items()}
    np.savez(path, **results)


def cupy_products(path: str) -> None:
    """The same in CuPy."""
    import cupy as cp
    from cupy import cublas

    results = {}
    for name, dtype in [("f64", cp.float64), ("f32", cp.float32), ("f16", cp.float16)]:
        a, b, c = cp.asarray(np.random.default_rng(1).standard_normal((3, 2048, 2048)).astype(dtype))
        products = {
            "matmul": a @ b,
            "transposed": a.T @ b,
            "odd": cp.dot(a[1:1000, 3:780], b[5:782, :333]),
            "batched": a.reshape(16, 512, 512) @ b.reshape(16, 512, 512),
        }
        if name != "f16":
            products["gemm"] = cublas.gemm("N", "T", a, b, out=c.copy(), alpha=-2.0, beta=0.5)
            products["device-scalars"] = cublas.gemm("N", "N", a, b, out=c.copy(), alpha=a[0, 0], beta=b[0, 0])
        results |= {f"{name}/{key}": value.get().astype(np.float64) for key, value in products.items()}
    np.savez(path, **results)


def train(precision: str, attention: str, features: str) -> None:
    """Teaches a transformer the next byte of Python's own sources for 200 steps, and prints how that went.

    It answers one line of standard input when it is ready, and starts at the end of the input.
    """
    import torch
    from torch import nn
    from torch.nn.attention import SDPBackend, sdpa_kernel

    steps, batch, length, width = 200, 32, 256, int(features)
    torch.manual_seed(1)
    torch.use_deterministic_algorithms(True)
    sources = sorted(Path(json.__file__).parent.parent.glob("*.py"))
    text = torch.frombuffer(bytearray(b"".join(file.read_bytes() for file in sources)), dtype=torch.uint8).cuda().long()

    embed, places, head = nn.Embedding(256, width), nn.Embedding(length, width), nn.Linear(width, 256)
    layers = nn.ModuleList(
        nn.TransformerEncoderLayer(width, 8, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True) for _ in range(4)
    )
    model = nn.ModuleList([embed, places, layers, head]).cuda()
    optimiser = torch.optim.AdamW(model.parameters(), lr=0.5 / width, fused=True)
    mask = nn.Transformer.generate_square_subsequent_mask(length, device="cuda")
    starts = torch.randint(len(text) - length - 1, (steps, batch, 1), device="cuda")

    print(input(), flush=True)
    sys.stdin.read()
    losses = []
    for step in range(steps):
        if step == 10:
            torch.cuda.synchronize()
            began = time.perf_counter()
        tokens = text[starts[step] + torch.arange(length + 1, device="cuda")]
        kernels = sdpa_kernel(SDPBackend.MATH) if attention == "products" else nullcontext()
        with kernels, torch.autocast("cuda", torch.bfloat16, enabled=precision == "bf16"):
            x = embed(tokens[:, :-1]) + places.weight
            for layer in layers:
                x = layer(x, mask, is_causal=True)
            loss = nn.functional.cross_entropy(head(x).flatten(0, 1), tokens[:, 1:].flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.detach())
    torch.cuda.synchronize()
    seconds = time.perf_counter() - began

    # A weight takes part in three products: the output, and the gradients of the input and of itself.
    weights = sum(p.numel() for part in (layers, head) for p in part.parameters() if p.dim() == 2)
    final = b"".join(p.detach().cpu().numpy().tobytes() for p in model.parameters())
    print(json.dumps({"first_loss": losses[0].item(), "last_loss": losses[-1].item(),
                      "digest": hashlib.sha256(final).hexdigest(), "ms": 1000 * seconds / (steps - 10),
                      "linear_flops": 6 * weights * batch * length * steps}))


def time_matmul() -> None:
    """For each line PRECISION N on standard input, prints the milliseconds of one product on an idle stream."""
    import torch

    types = {"f64": torch.float64, "f16": torch.float16, "bf16": torch.bfloat16}
    operands = {}
    for line in sys.stdin:
        precision, n = line.split()
        torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
        if line not in operands:
            operands = {line: torch.randn(3, int(n), int(n), device="cuda", dtype=types.get(precision, torch.float32))}
        a, b, c = operands[line]
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        for _ in range(2):  # the first brings this process back onto the GPU
            start.record()
            torch.matmul(a, b, out=c)
            stop.record()
            stop.synchronize()
        print(start.elapsed_time(stop), flush=True)


def time_calls() -> None:
    """Prints the median microseconds for which BF16 calls hold the calling thread, and those they take back to back."""
    import torch

    def operand(*shape: int) -> torch.Tensor:
        return torch.randn(*shape, device="cuda", dtype=torch.bfloat16)

    calls = {
        "matmul 64": partial(torch.matmul, operand(64, 64), operand(64, 64)),
        "matmul 2048": partial(torch.matmul, operand(2048, 2048), operand(2048, 2048)),
        "linear with a bias": partial(torch.nn.functional.linear, operand(8192, 512), operand(2048, 512), operand(2048)),
    }
    burst = 20  # few enough that the stream's queue never fills, which would block the thread
    times = {}
    for name, call in calls.items():
        held, whole = [], []
        for _ in range(51):
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(burst):
                call()
            held.append(time.perf_counter() - start)
            torch.cuda.synchronize()
            whole.append(time.perf_counter() - start)
        times[f"{name}, the calling thread"] = 1e6 * np.median(held) / burst
        times[f"{name}, back to back"] = 1e6 * np.median(whole) / burst
    print(json.dumps({"us": times}))


def time_numpy() -> None:
    """Prints the median milliseconds of an FP64 product on the CPU, for some sizes."""
    times = {}
    for n in (32, 256, 1024, 4096):
        a, b, c = np.random.default_rng(1).standard_normal((3, n, n))
        times[n] = 1000 * np.median(timeit.repeat(partial(np.matmul, a, b, out=c), number=1, repeat=5 if n > 1024 else 51))
    print(json.dumps({"ms": times}))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
