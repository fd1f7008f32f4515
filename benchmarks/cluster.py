"""One Dask worker against two, each with one thread, on Parquet shards and on a Dask array. Every result is checked.

python benchmarks/cluster.py [SHARDS]
"""

import os

os.environ.update(TOPK_THREADS="1", POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1")

import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import distributed
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from samples import predictions
from timing import heading, machine, race, row

import topk

ROWS, CLASSES = 25_000, 1000


def write_shards(folder, shards):
    """Each shard as Parquet and as npy. Returns all labels, and the top-5 hits."""
    labels, hits = [], 0
    for number in range(shards):
        truth, scores = predictions(ROWS, CLASSES, number)
        logits = pa.FixedSizeListArray.from_arrays(scores.reshape(-1), CLASSES)
        pq.write_table(pa.table({"label": truth, "logits": logits}), folder / f"{number}.parquet")
        np.save(folder / f"{number}.npy", scores)
        labels.append(truth)
        hits += topk.evaluate(truth, scores).hits[5]
    return np.concatenate(labels), hits


def start_cluster(stack, workers):
    settings = {"host": "127.0.0.1", "dashboard_address": None}
    settings["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    local = stack.enter_context(distributed.LocalCluster(n_workers=workers, threads_per_worker=1, **settings))
    client = distributed.Client(local, set_as_default=False)
    stack.callback(client.close)
    return client


def main(shards):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        truth, hits = write_shards(folder, shards)
        clients = {workers: start_cluster(stack, workers) for workers in (1, 2)}
        loads = (dask.delayed(np.load)(path) for path in map((folder / "{}.npy").as_posix().format, range(shards)))
        scores = da.concatenate([da.from_delayed(load, (ROWS, CLASSES), np.float32) for load in loads])

        def from_files(client):
            paths = sorted(folder.glob("*.parquet"))
            result = topk.evaluate_file(paths, verify=True, scheduler=client.scheduler.address)
            assert result.verified and result.hits[5] == hits

        def from_array(client):
            with client.as_current():
                assert topk.evaluate(truth, scores).hits[5] == hits

        print(f"Median seconds for {shards} shards, {scores.nbytes / 1e9:.1f} GB of float32 scores; {machine()}")
        heading("input", "one worker", "two workers", "gain", "one worker's GB/s")
        for name, run in (("Parquet shards, with the recount", from_files), ("Dask array over npy files", from_array)):
            runs = {workers: partial(run, client) for workers, client in clients.items()}
            for warm_up in (*runs.values(), *runs.values()):
                warm_up()
            one, two = race(runs, rounds=5, budget=30).values()
            row(name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}x", f"{scores.nbytes / 1e9 / one:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 16)
