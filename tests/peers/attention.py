"""Times solutions beside PyTorch's kernels on a card, and gives each one's error against FP64.

    python3 tests/peers/attention.py FILE.cu... [--markdown TABLE.md]

A file defines `attend`, `softmax` or `layer_norm`, as the chapter `attention` declares them. This
needs nvcc on the PATH, and PyTorch with CUDA. The status is 1 if a file's error is more than twice
that of the first library.
"""

from __future__ import annotations

import argparse
import ctypes
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

# Each function's type of element, its inputs, and its dimensions. The output comes between those.
FUNCTIONS = {
    "attend": ("__nv_bfloat16", 3, 5),
    "softmax": ("float", 1, 2),
    "layer_norm": ("float", 3, 2),
}
BACKENDS = {"FlashAttention-2": SDPBackend.FLASH_ATTENTION, "cuDNN": SDPBackend.CUDNN_ATTENTION}
ROUNDS, REPEATS = 5, 5

Kernel = Callable[[], Tensor]


@dataclass
class Solution:
    """A file, built as a shared library."""

    name: str
    function: str
    library: ctypes.CDLL

    def call(self, inputs: list[Tensor], out: Tensor, dimensions: list[int]) -> Tensor:
        pointers = [ctypes.c_void_p(it.data_ptr()) for it in [*inputs, out]]
        self.library.entry(*pointers, *dimensions)
        return out


@dataclass
class Case:
    """One problem at one size. Speeds are compared with the first of `peers`."""

    title: str
    inputs: list[Tensor]
    dimensions: list[int]
    exact: Tensor
    peers: dict[str, Kernel]
    flops: float = 0


def build(file: Path, folder: Path) -> Solution:
    defined = re.search(rf"^void ({'|'.join(FUNCTIONS)})\(", file.read_text(), re.MULTILINE)
    if not defined:
        sys.exit(f"{file} defines none of {', '.join(FUNCTIONS)}")
    element, inputs, dimensions = FUNCTIONS[defined[1]]
    types = [f"const {element}*"] * inputs + [f"{element}*"] + ["int"] * dimensions
    parameters = ", ".join(f"{kind} a{i}" for i, kind in enumerate(types))
    arguments = ", ".join(f"a{i}" for i in range(len(types)))

    folder.mkdir()
    source, library = folder / "entry.cu", folder / "entry.so"
    source.write_text(
        f'#include "{file.resolve()}"\n'
        f'extern "C" void entry({parameters}) {{ {defined[1]}({arguments}); }}\n'
    )
    major, minor = torch.cuda.get_device_capability()
    card = f"{major}{minor}{'a' if major == 9 else ''}"
    flags = f"-O2 -std=c++17 -shared -Xcompiler -fPIC -gencode arch=compute_{card},code=sm_{card}"
    if subprocess.run(["nvcc", *flags.split(), source, "-o", library, "-lcuda"]).returncode:
        sys.exit(f"{file} does not compile")
    stage = re.sub(r"^\d+_", "", file.stem).replace("_", "-")
    return Solution(f"`{file.resolve().parent.name}/{stage}`", defined[1], ctypes.CDLL(library))


def attend_with(backend: SDPBackend, inputs: list[Tensor], causal: bool) -> Tensor:
    with sdpa_kernel(backend):
        return functional.scaled_dot_product_attention(*inputs, is_causal=causal)


def attention_cases(size: list[int]) -> Iterator[Case]:
    batch, heads, tokens, width = size
    inputs = [torch.randn(size, device="cuda", dtype=torch.bfloat16) for _ in "qkv"]
    for causal in (False, True):
        # A head at a time, since its scores are stored.
        each_head = zip(*(it.flatten(0, 1).double().split(1) for it in inputs))
        exact = torch.cat([attend_with(SDPBackend.MATH, list(it), causal) for it in each_head])
        yield Case(
            f"attention, {'x'.join(map(str, size))}{', causal' if causal else ''}",
            inputs,
            [*size, int(causal)],
            exact.view(size),
            {name: partial(attend_with, it, inputs, causal) for name, it in BACKENDS.items()},
            flops=(2 if causal else 4) * batch * heads * tokens**2 * width,
        )


def layer_norm(values: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(values, gain.shape, gain, bias)


def row_cases(function: str, lengths: list[int]) -> Iterator[Case]:
    for columns in lengths:
        rows = 2**28 // columns
        inputs = [torch.randn(rows, columns, device="cuda")]
        peer: Callable[..., Tensor] = partial(torch.softmax, dim=1)
        if function == "layer_norm":
            inputs += [torch.randn(columns, device="cuda") for _ in range(2)]
            peer = layer_norm
        copy = partial(torch.empty_like(inputs[0]).copy_, inputs[0])
        yield Case(
            f"{function.replace('_', ' ')}, {rows}x{columns}",
            inputs,
            [rows, columns],
            peer(*(it.double() for it in inputs)),
            {"a copy": copy, "PyTorch": partial(peer, *inputs)},
        )


def milliseconds(kernels: dict[str, Kernel]) -> dict[str, float]:
    """Each kernel's median time. They take turns, so that a card that warms up slows all alike."""
    times: dict[str, list[float]] = {name: [] for name in kernels}
    for _ in range(ROUNDS):
        for name, kernel in kernels.items():
            start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            kernel()  # While this runs, the host gets ahead of the card.
            start.record()
            for _ in range(REPEATS):
                kernel()
            stop.record()
            stop.synchronize()
            times[name].append(start.elapsed_time(stop) / REPEATS)
    return {name: statistics.median(it) for name, it in times.items()}


def compare(case: Case, solutions: list[Solution]) -> tuple[list[str], bool]:
    """The table's rows for a case, and whether every solution is accurate enough."""
    kernels = dict(case.peers)
    for solution in solutions:
        out = torch.full_like(case.inputs[0], torch.nan)
        kernels[solution.name] = partial(solution.call, case.inputs, out, case.dimensions)
    errors = {
        name: ((kernel() - case.exact).norm() / case.exact.norm()).item()
        for name, kernel in kernels.items()
        if name != "a copy"
    }
    times = milliseconds(kernels)

    rows, first_time = [], next(iter(times.values()))
    for name, time in times.items():
        gigabytes = 2 * case.inputs[0].nbytes / 1e9
        rate = f"{case.flops / time / 1e9:.0f} TFLOP/s"
        rate = rate if case.flops else f"{gigabytes / time * 1e3:.0f} GB/s"
        error = f"{errors[name]:.2e}" if name in errors else ""
        cells = ["" if rows else case.title, name, f"{time:.3f}", rate, f"{first_time / time:.2f}"]
        rows.append(f"| {' | '.join(cells)} | {error} |")
    allowed = 2 * next(iter(errors.values()))
    return rows, all(errors[it.name] <= allowed for it in solutions)


def numbers(text: str) -> list[int]:
    values = [int(it) for it in re.split("[x,]", text)]
    if min(values) < 1:
        raise ValueError(text)
    return values


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE.cu")
    parser.add_argument("--size", type=numbers, default="4x16x4096x128", help="of attention")
    parser.add_argument("--columns", type=numbers, default="128,4096,32768", help="of the rows")
    parser.add_argument("--markdown", type=Path, help="write the table to this file too")
    options = parser.parse_args()
    if len(options.size) != 4:
        parser.error("--size is BATCHxHEADSxTOKENSxWIDTH")
    for file in options.files:
        if not file.is_file():
            parser.error(f"there is no file {file}")
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no card")
    return options


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        folders = [Path(scratch, str(i)) for i in range(len(options.files))]
        solutions = list(pool.map(build, options.files, folders))

    torch.manual_seed(0)
    lines = [
        "| Problem | Kernel | ms | Rate | Speed | Error |",
        "| --- | --- | ---: | ---: | ---: | ---: |",
    ]
    print(*lines, sep="\n")
    is_accurate = True
    for function in dict.fromkeys(it.function for it in solutions):
        own = [it for it in solutions if it.function == function]
        is_attention = function == "attend"
        cases = (
            attention_cases(options.size) if is_attention else row_cases(function, options.columns)
        )
        for case in cases:
            rows, is_good = compare(case, own)
            print(*rows, sep="\n", flush=True)
            lines += rows
            is_accurate &= is_good

    note = (
        f"\nOne {torch.cuda.get_device_name()}, with PyTorch {torch.__version__} and normally "
        "distributed inputs.\nSpeed is relative to a problem's first row. The error is the root of "
        "the summed squares of the\ndifferences from an FP64 answer, over that of the answer."
    )
    print(note)
    if options.markdown:
        options.markdown.write_text("\n".join([*lines, note, ""]))
    if not is_accurate:
        sys.exit("a solution's error is more than twice the library's")


if __name__ == "__main__":
    main()
