"""The kernel fused by Triton for CUDA: one pass over the scores, with no temporaries."""

import math
from contextlib import nullcontext
from typing import Any

import torch
import triton
import triton.language as tl

from topk.kernels.numpy_kernel import NAN

TILE = 2048
"""Scores that a program loads at once: 16 for each thread of four warps."""


def compare_block(scores: Any, columns: Any, finite: bool) -> Any:
    """The three rows of counts for one matrix of float32, float16 or bfloat16."""
    rows, width = scores.shape
    counts = torch.empty((3, rows), dtype=torch.int32, device=scores.device)
    if scores.dtype == torch.bfloat16:
        scores = scores.view(torch.int16)
    settings = constants(width, finite, scores.stride(0))
    # Triton launches on the current card, wherever the tensors are.
    with torch.cuda.device(scores.device) if scores.is_cuda else nullcontext():
        count_tiles[(triton.cdiv(rows, settings["ROWS"]),)](
            scores, columns.contiguous(), counts, rows, *scores.stride(), **settings
        )
    return counts


def constants(width: int, finite: bool, row_stride: int) -> dict[str, int]:
    """What the kernel is compiled for. Short rows share a tile, and aligned ones are loaded 16 bytes at a time."""
    span = min(TILE, triton.next_power_of_2(width))
    tile = {"SPAN": span, "ROWS": TILE // span, "ALIGNMENT": math.gcd(row_stride, 16)}
    return {"WIDTH": width, **tile, "FINITE": finite, "FLAG": NAN}


@triton.jit
def _load(addresses, wanted):
    """Scores as float32, which holds each exactly. An int16 stands for a bfloat16, the upper half of a float32."""
    scores = tl.load(addresses, wanted, other=0)
    if scores.dtype == tl.int16:
        wide = (scores.to(tl.int32) << 16).to(tl.float32, bitcast=True)
    else:
        wide = scores.to(tl.float32)
    return wide


@triton.jit(do_not_specialize=["rows"])
def count_tiles(
    scores,
    columns,
    counts,
    rows,
    row_stride,
    column_stride,
    WIDTH: tl.constexpr,
    SPAN: tl.constexpr,
    ROWS: tl.constexpr,
    ALIGNMENT: tl.constexpr,
    FINITE: tl.constexpr,
    FLAG: tl.constexpr,
):
    # Offsets are 64-bit: 16,384 rows of a large vocabulary are already near 2**31 scores.
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)
    own = tl.load(columns + row, row < rows, other=-1)
    # Rows that are ignored, or whose label is no class, are not read.
    live = (own >= 0) & (own < WIDTH)
    starts = scores + tl.multiple_of(row * row_stride, ALIGNMENT)
    pivot = _load(starts + own.to(tl.int64) * column_stride, live)[:, None]
    own = own.to(tl.int32)[:, None]

    # Each lane keeps its own counters, so threads meet only once, at the end.
    above = tl.zeros((ROWS, SPAN), tl.int32)
    equal = tl.zeros((ROWS, SPAN), tl.int32)
    left = tl.zeros((ROWS, SPAN), tl.int32)
    largest = tl.zeros((ROWS, SPAN), tl.float32)
    for first in range(0, WIDTH, SPAN):
        column = first + tl.arange(0, SPAN)[None, :]
        score = _load(starts[:, None] + column.to(tl.int64) * column_stride, live[:, None] & (column < WIDTH))
        same = (column < WIDTH) & (score == pivot)
        above += ((column < WIDTH) & (score > pivot)).to(tl.int32)
        equal += same.to(tl.int32)
        left += (same & (column < own)).to(tl.int32)
        largest = tl.maximum(largest, tl.abs(score), propagate_nan=tl.PropagateNan.ALL)

    ordered = largest < float("inf") if FINITE else largest <= float("inf")
    flagged = tl.min(ordered.to(tl.int32), 1) == 0
    tl.store(counts + row, tl.where(flagged, FLAG, tl.sum(above, 1)), row < rows)
    tl.store(counts + (row + rows), tl.sum(equal, 1) - 1, row < rows)
    tl.store(counts + (row + rows + rows), tl.sum(left, 1), row < rows)
