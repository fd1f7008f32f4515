"""The device kernels on a CUDA card, beside `torch.topk` and the card's measured bandwidth. Every result is checked.

python benchmarks/gpu.py [ROWSxCLASSES:DTYPE ...]

Without a card, `--rehearse` runs the same steps on tiny CPU tensors, to show that the script works.
"""

import os
import statistics
import sys
import time
from functools import partial

import torch
from timing import heading, row

import topk
from topk.kernels import torch_kernel

SHAPES = ["50000x1000:float32", "16384x128256:bfloat16"]
CALLS, ROUNDS = 20, 9


def seconds_per_call(run, finish=lambda: None):
    """The median over rounds of calls in a row, up to the moment when the device is idle again."""
    times = []
    for _ in range(1 + ROUNDS):
        start = time.perf_counter()
        for _ in range(CALLS):
            run()
        finish()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / CALLS)
    return statistics.median(times[1:])  # the first round compiles


def bandwidth(device, size):
    """Bytes per second: the better of a sum, which only reads, and a copy, which reads and writes."""
    source, target = torch.ones(size // 4, device=device), torch.empty(size // 4, device=device)
    return max(size / seconds_per_call(source.sum), 2 * size / seconds_per_call(partial(target.copy_, source)))


def predictions(rows, classes, dtype, device):
    torch.manual_seed(0)
    scores, truth = (
        torch.randn(rows, classes, dtype=dtype, device=device),
        torch.randint(classes, (rows,), device=device),
    )
    scores[torch.arange(rows, device=device), truth] += 4
    return truth, scores


def measure(shape, device, peak):
    size, dtype = shape.split(":")
    truth, scores = predictions(*map(int, size.split("x")), getattr(torch, dtype), device)

    def with_torch_topk():
        return (scores.topk(5).indices == truth[:, None]).sum()

    peer = seconds_per_call(with_torch_topk)
    for name, setting in (("PyTorch operations", "0"), ("Triton", "1")):
        os.environ["TOPK_TRITON"] = setting
        checked, accumulator = topk.evaluate(truth, scores, k=5, verify=True), topk.Accumulator(k=5)
        worst, best = checked.tie_range[5]
        assert checked.verified and worst <= with_torch_topk().item() / len(truth) <= best
        kernel = seconds_per_call(partial(torch_kernel.compare_rows, scores, truth, None, False))
        update = seconds_per_call(partial(accumulator.update, truth, scores), accumulator.result)
        assert accumulator.result().hits[5] == (1 + ROUNDS) * CALLS * checked.hits[5]
        if scores.is_cuda:
            torch.cuda.set_sync_debug_mode("error")
            accumulator.update(truth, scores)
            torch.cuda.set_sync_debug_mode("default")
        times = (f"{1000 * seconds:,.3f}" for seconds in (kernel, update, peer))
        row(
            shape,
            name,
            *times,
            f"{peer / kernel:.1f}x",
            f"{peer / update:.1f}x",
            f"{scores.nbytes / kernel / peak:.0%}",
        )


def main(arguments):
    if arguments == ["--rehearse"]:
        device, card, shapes, size = "cpu", "a rehearsal on the CPU, without Triton", ["64x100:bfloat16"], 1 << 16
    elif torch.cuda.is_available():
        device, card, shapes, size = "cuda", torch.cuda.get_device_name(), arguments or SHAPES, 1 << 32
    else:
        sys.exit("There is no CUDA card.")
    peak = bandwidth(device, size)
    print(f"Median milliseconds; {card}, {peak / 1e9:,.0f} GB/s measured, PyTorch {torch.__version__}")
    heading("scores", "path", "kernel", "update", "torch.topk", "it / kernel", "it / update", "kernel's bandwidth")
    for shape in shapes:
        measure(shape, device, peak)


if __name__ == "__main__":
    main(sys.argv[1:])
