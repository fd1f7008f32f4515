"""The command on files, as a whole process with its recount, beside the script that a user would write,
and for ranked lists beside the bare queries of Polars and DuckDB (pip install duckdb).

python benchmarks/files.py FOLDER [--memory | --start] [CASE ...]

Input is made in FOLDER and kept. `--memory` runs the command alone, at 200 MB and at 2 GB; `--start` on ten rows.
"""

import compileall
import importlib.util
import json
import multiprocessing
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from timing import heading, machine, race, row

SKLEARN = """
from sklearn.metrics import top_k_accuracy_score as score
print([score(y, x, k=k, labels=labels, normalize=False) for k in (1, 5)][1])
"""
FROM_NPY = "import numpy as np; x, y = np.load(path), np.load(truth); labels = np.arange(x.shape[1])" + SKLEARN
FROM_CSV = "import pandas as pd; x = pd.read_csv(path); y = x.pop('label'); labels = list(x.columns)" + SKLEARN
COLUMNS = """
import pandas as pd
frame = {}
hits = frame[[f"top{{k}}" for k in range(1, 6)]].eq(frame["label"], axis=0)
print([hits.iloc[:, :k].any(axis=1).sum() for k in (1, 5)][1])
"""
LISTS = """
import pandas as pd
frame = pd.read_json(path, lines=True)
print([sum(y in guesses[:k] for y, guesses in zip(frame["label"], frame["guesses"])) for k in (1, 5)][1])
"""
POLARS_READS = "import polars as pl; pl.read_csv(path)"
POLARS_COLUMNS = """
import polars as pl
hits = [pl.col(f"top{{k}}") == pl.col("label") for k in range(1, 6)]
print({}.select(top1=hits[0].sum(), top5=pl.any_horizontal(hits).sum()).collect()["top5"][0])
"""
POLARS_LISTS = """
import polars as pl
top1, top5 = (pl.col("guesses").list.head(k).list.contains(pl.col("label")).sum() for k in (1, 5))
print(pl.scan_ndjson(path).select(top1=top1, top5=top5).collect()["top5"][0])
"""
DUCKDB = """
import duckdb
duckdb.sql("set enable_progress_bar = false")
print(duckdb.sql(f"select count_if(label = {}), count_if(label in {}) from {}").fetchall()[0][1])
"""


def in_columns(pandas, polars, duckdb="'{path}'"):
    """The three scripts for a table with a column per guess, from how each library gets that table."""
    query = DUCKDB.format("top1", "(top1, top2, top3, top4, top5)", duckdb)
    return {"script": COLUMNS.format(pandas), "Polars": POLARS_COLUMNS.format(polars), "DuckDB": query}


def queries_of(sources):
    """Without the script, for large files that pandas would have to hold whole."""
    return {peer: source for peer, source in sources.items() if peer != "script"}


SCORES_CSV = {"script": FROM_CSV, "Polars": POLARS_READS}
RANKED_CSV = in_columns("pd.read_csv(path)", "pl.scan_csv(path)")
RANKED_PARQUET = in_columns("pd.read_parquet(path)", "pl.scan_parquet(path)")
RANKED_JSON = {"script": LISTS, "Polars": POLARS_LISTS, "DuckDB": DUCKDB.format("guesses[1]", "guesses", "'{path}'")}
JOINED_CSV = in_columns(
    "pd.read_csv(path).merge(pd.read_csv(truth), on='id')",
    "pl.scan_csv(path).join(pl.scan_csv(truth), on='id')",
    "'{path}' join '{truth}' using (id)",
)

# name: (rows, classes or None for ranked lists, the peers' scripts)
CASES = {
    "scores.npy": (50_000, 1000, {"script": FROM_NPY}),
    "narrow.csv": (1_900_000, 10, SCORES_CSV),
    "wide.csv": (19_000, 1000, SCORES_CSV),
    "very-wide.csv": (380, 50_000, SCORES_CSV),
    "ranked.csv": (3_300_000, None, RANKED_CSV),
    "ranked-large.csv": (17_000_000, None, RANKED_CSV),
    "ranked.parquet": (26_000_000, None, RANKED_PARQUET),
    "ranked-large.parquet": (130_000_000, None, queries_of(RANKED_PARQUET)),
    "ranked.jsonl": (2_200_000, None, RANKED_JSON),
    "ranked-large.jsonl": (11_000_000, None, queries_of(RANKED_JSON)),
    "joined.csv": (2_200_000, None, JOINED_CSV),
    "joined-large.csv": (11_000_000, None, JOINED_CSV),
}
MOST_DRAWN = 26_000_000  # longer files repeat their rows
MEMORY = {
    "narrow.csv": (1_900_000, 10),
    "wide.csv": (19_000, 1000),
    "ranked.csv": (3_300_000, None),
    "ranked.jsonl": (2_000_000, None),
    "narrow.npy": (5_000_000, 10),
    "scores.npy": (50_000, 1000),
    "scores.npz": (50_000, 1000),
    "scores.safetensors": (50_000, 1000),
    "narrow.parquet": (2_500_000, 20),
    "wide.parquet": (50_000, 1000),
}


def truth_of(path):
    return path.with_name(f"truth-{path.name}")


def write(path, rows, classes, copies):
    import numpy as np
    import polars as pl
    import safetensors.numpy
    from samples import predictions, ranked_lists

    if classes is None:
        names = pl.Series([f"class_{number:03}" for number in range(1000)])
        truth, lists = ranked_lists(min(rows, MOST_DRAWN), 1000)
        frame = pl.DataFrame({"label": names[truth], **{f"top{k + 1}": names[lists[:, k]] for k in range(5)}})
        copies *= rows // len(frame)
    else:
        truth, scores = predictions(rows, classes)
        if path.suffix not in (".csv", ".parquet"):
            arrays = {"logits": np.tile(scores, (copies, 1)), "labels": np.tile(truth, copies)}
            if path.suffix == ".npy":
                np.save(truth_of(path), arrays["labels"])
                return np.save(path, arrays["logits"])
            return np.savez(path, **arrays) if path.suffix == ".npz" else safetensors.numpy.save_file(arrays, path)
        names = pl.Series("label", [f"c{number:05}x" for number in range(classes)])
        frame = pl.DataFrame(scores, schema=names.to_list()).insert_column(0, names[truth])
    frame = pl.concat([frame] * copies, rechunk=False)
    if "joined" in path.name:
        frame = frame.with_columns(id=pl.format("img_{}.jpg", pl.int_range(rows)))
        frame.select("id", "label").sample(fraction=1, shuffle=True, seed=0).write_csv(truth_of(path))
        frame = frame.drop("label")
    if path.suffix == ".jsonl":
        return frame.select("label", guesses=pl.concat_list(pl.exclude("label"))).write_ndjson(path)
    return frame.write_csv(path) if path.suffix == ".csv" else frame.write_parquet(path)


def made(folder, name, rows, classes, copies=1):
    """Written by another process: a child's peak memory starts from its parent's."""
    path = folder / f"{rows * copies}-{name}"
    if not path.exists():
        writer = multiprocessing.get_context("spawn").Process(target=write, args=(path, rows, classes, copies))
        writer.start()
        writer.join()
    return path


def run(command):
    """The output of a process, and its peak memory in MB."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return output, usage.ru_maxrss / 1000


def topk(path):
    truth = ["--truth", truth_of(path)] if truth_of(path).exists() else []
    output, peak = run([sys.executable, "-m", "topk", path, "--json", *truth])
    result = json.loads(output)
    assert result["verified"]
    return result, peak


def script(source, path):
    return run([sys.executable, "-c", f"path, truth = {str(path)!r}, {str(truth_of(path))!r}\n{source}"])[0]


def speed(folder, names):
    """On tables of scores, Polars only reads the file."""
    peers = ["script", "script / topk", "Polars", "topk / Polars", "DuckDB", "topk / DuckDB"]
    heading("file", "MB", "topk", *peers, "topk's peak MB")
    for name in names or CASES:
        rows, classes, sources = CASES[name]
        path = made(folder, name, rows, classes)
        result, peak = topk(path)
        hits = round(result["ladder"][4]["accuracy_last"] * result["n"])
        runs = {peer: partial(checked, source, path, hits) for peer, source in sources.items()}
        seconds = race({"topk": partial(topk, path), **runs}, rounds=5, budget=8)
        ours = seconds["topk"]
        figures = [f"{ours:.2f}"]
        figures += [f"{seconds['script']:.2f}", f"{seconds['script'] / ours:.1f}x"] if "script" in seconds else ["", ""]
        for peer in ("Polars", "DuckDB"):
            figures += [f"{seconds[peer]:.2f}", f"{ours / seconds[peer]:.1f}x"] if peer in seconds else ["", ""]
        row(f"{name}, {rows:,} x {classes or 5:,}", path.stat().st_size // 10**6, *figures, f"{peak:.0f}")


def checked(source, path, hits):
    answer = script(source, path)
    assert source == POLARS_READS or float(answer) == hits


def memory(folder, names):
    heading("file", "MB", "seconds", "peak MB", "MB", "seconds", "peak MB")
    for name in names or MEMORY:
        cells = []
        for copies in (1, 10):
            path = made(folder, name, *MEMORY[name], copies)
            began = time.perf_counter()
            peak = topk(path)[1]
            cells += [path.stat().st_size // 10**6, f"{time.perf_counter() - began:.1f}", f"{peak:.0f}"]
        for big in (path, truth_of(path)):
            big.unlink(missing_ok=True)
        row(name, *cells)


def start(folder, names):
    heading("ten rows", "topk", 'python -c "import numpy"', "ratio")
    for name in names or ["scores.csv", "scores.npz", "ranked.jsonl", "scores.parquet"]:
        path = made(folder, name, 10, None if "ranked" in name else 10)
        ours, bare = race(
            {"topk": lambda p=path: topk(p), "numpy": lambda p=path: script("import numpy", p)}, 21
        ).values()
        row(name, f"{ours:.3f}", f"{bare:.3f}", f"{ours / bare:.1f}x")


if __name__ == "__main__":
    # An installed package has its bytecode ready; a checkout may not.
    compileall.compile_dir(Path(importlib.util.find_spec("topk").origin).parent, quiet=1)
    print(f"Median seconds; {machine()}")
    Path(sys.argv[1]).mkdir(exist_ok=True)
    job = memory if "--memory" in sys.argv else start if "--start" in sys.argv else speed
    job(Path(sys.argv[1]), [name for name in sys.argv[2:] if not name.startswith("--")])
