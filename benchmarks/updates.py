"""`Accumulator.update`, checks included, beside what loops use today. Every result is checked.

python benchmarks/updates.py [ROWSxCLASSES:DTYPE ...]
"""

import sys

import torch
from samples import predictions
from timing import heading, machine, race, row
from torcheval.metrics import MulticlassAccuracy

import topk

SHAPES = ["32x10:float32", "256x1000:float32", "64x100:float32", "256x1000:bfloat16", "512x50257:bfloat16"]
SCORES_PER_EPOCH, MOST_BATCHES, DISTINCT_BATCHES = 100_000_000, 4000, 8


def with_topk(batches):
    accumulator = topk.Accumulator(k=5)
    for labels, scores in batches:
        accumulator.update(labels, scores)
    return accumulator.result().accuracy[5]


def with_torch_topk(batches):
    hits = rows = 0
    for labels, scores in batches:
        hits += (scores.topk(5).indices == labels[:, None]).sum()
        rows += len(labels)
    return hits.item() / rows


def with_torcheval(batches):
    metric = MulticlassAccuracy(k=5)
    for labels, scores in batches:
        metric.update(scores, labels)
    return metric.compute().item()


LOOPS = {"topk": with_topk, "torch.topk": with_torch_topk, "TorchEval": with_torcheval}


def main(shapes):
    print(f"Median microseconds per batch, over whole epochs with their result; {machine()}")
    heading("batch", *LOOPS, "faster peer / topk")
    for shape in shapes or SHAPES:
        size, dtype = shape.split(":")
        rows, classes = map(int, size.split("x"))
        truth, logits = map(torch.from_numpy, predictions(rows * DISTINCT_BATCHES, classes))
        logits = logits.to(getattr(torch, dtype))
        repeats = max(1, min(MOST_BATCHES, SCORES_PER_EPOCH // (rows * classes)) // DISTINCT_BATCHES)
        batches = list(zip(truth.split(rows), logits.split(rows), strict=True)) * repeats
        worst, best = topk.evaluate(truth, logits, k=5, verify=True).tie_range[5]
        for name, loop in LOOPS.items():
            assert worst - 1e-6 <= loop(batches) <= best + 1e-6, f"{name} gives another figure"
        seconds = race({name: lambda loop=loop, batches=batches: loop(batches) for name, loop in LOOPS.items()}, 15)
        times = [f"{1e6 * seconds[name] / len(batches):,.1f}" for name in LOOPS]
        row(shape, *times, f"{min(seconds['torch.topk'], seconds['TorchEval']) / seconds['topk']:.2f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
