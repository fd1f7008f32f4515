"""Damaged and unusual files give all their rows or a refusal, and an interruption ends the run promptly."""

import bz2
import gzip
import lzma
import signal
import struct
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.torch
import torch

import topk

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PACKERS = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress, "zst": zstd.compress}
HITS = b"label,top1,top2\n" + b"cat,cat,dog\ndog,dog,cat\n" * 5000
MISSES = b"cat,dog,cat\n" * 10_000
RNG = np.random.default_rng(0)
LOGITS, LABELS = torch.tensor(RNG.normal(size=(50, 7)), dtype=torch.float32), torch.tensor(RNG.integers(7, size=50))
EXPECTED = topk.evaluate(LABELS, LOGITS).hits


def counts(path, data):
    path.write_bytes(data)
    result = topk.evaluate_file(path)
    return result.n, result.hits[1]


@pytest.mark.parametrize("padding", [0, 4, 200_000])
@pytest.mark.parametrize("kind", PACKERS)
def test_every_stream_is_read(tmp_path, kind, padding):
    data = b"".join(PACKERS[kind](part) + bytes(padding) for part in (b"", HITS, b"", MISSES))
    assert counts(tmp_path / f"p.csv.{kind}", data) == (20_000, 10_000)


DAMAGE = {
    "first byte": lambda data: b"?" + data[1:],
    "middle": lambda data: data[:20] + bytes(byte ^ 0xFF for byte in data[20:30]) + data[30:],
    "cut at once": lambda data: data[:1],
    "cut late": lambda data: data[:-3],
    "not packed": lambda _: MISSES,
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", PACKERS)
def test_a_damaged_second_stream_is_refused(tmp_path, kind, damage):
    with pytest.raises(topk.InputError, match="damaged or cut short"):
        counts(tmp_path / f"p.csv.{kind}", PACKERS[kind](HITS) + DAMAGE[damage](PACKERS[kind](MISSES)))


def like_pzstd(data):
    frame = zstd.compress(data)
    return struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame


def like_zstd_long(data):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 30})
    return packer.compress(data) + packer.flush()


@pytest.mark.parametrize("pack", [lambda data: bz2.compress(data, 1), like_pzstd, like_zstd_long])
def test_any_setting_of_a_compressor_is_read(tmp_path, pack):
    assert counts(tmp_path / "p", pack(HITS) + pack(MISSES)) == (20_000, 10_000)


def test_a_parquet_page_that_fails_its_checksum_is_refused(tmp_path):
    path, scores = tmp_path / "p.parquet", np.linspace(0.1, 0.4, 1000)
    table = pa.table({"label": ["cat", "dog"] * 500, "cat": scores, "dog": 1 - scores})
    pq.write_table(table, path, compression=None, use_dictionary=False, write_page_checksum=True)
    assert topk.evaluate_file(path).hits[1] == 500
    with pytest.raises(topk.InputError, match="damaged"):
        counts(path, path.read_bytes().replace(scores[900].tobytes(), np.float64(0.9).tobytes()))


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e8m0fnu, torch.complex64])
@pytest.mark.parametrize("name", ["p.safetensors", "p.pt"])
def test_an_unrelated_tensor_of_any_type_is_passed_over(tmp_path, name, dtype):
    save = torch.save if name == "p.pt" else safetensors.torch.save_file
    save({"logits": LOGITS, "labels": LABELS, "cache": torch.ones(3, 4).to(dtype)}, tmp_path / name)
    assert topk.evaluate_file(tmp_path / name).hits == EXPECTED


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2])
def test_8_bit_scores_keep_their_order(tmp_path, dtype):
    values = torch.arange(256, dtype=torch.uint8).view(dtype).float()
    logits, labels = values[~values.isnan()].repeat(240, 1), torch.arange(240)
    safetensors.torch.save_file({"logits": logits.to(dtype), "labels": labels}, tmp_path / "p.safetensors")
    cutoffs = range(1, 240)
    assert (
        topk.evaluate_file(tmp_path / "p.safetensors", k=cutoffs).hits == topk.evaluate(labels, logits, k=cutoffs).hits
    )


SAVED = {
    "ragged lists": {"logits": LOGITS, "labels": LABELS, "tokens": [[1] * (row % 3) for row in range(50)]},
    "ragged tensors": {"logits": LOGITS, "labels": LABELS, "boxes": [torch.ones(row % 3, 4) for row in range(50)]},
    "records": {"logits": LOGITS, "labels": LABELS, "history": [{"loss": 0.5}, None]},
    "short last batch": {"logits": list(LOGITS.split(16)), "labels": list(LABELS.split(16))},
    "last batch of one": (list(LOGITS.split(7)), list(LABELS.split(7))),
    "batches beside a tensor": {"logits": list(LOGITS.split(16)), "labels": LABELS},
    "even batches beside a tensor": {"logits": list(LOGITS.split(10)), "labels": LABELS},
    "even batches": {"logits": list(LOGITS.split(10)), "labels": list(LABELS.split(10))},
}


@pytest.mark.parametrize("name", SAVED)
def test_lists_in_a_pytorch_file(tmp_path, name):
    torch.save(SAVED[name], tmp_path / "p.pt")
    assert topk.evaluate_file(tmp_path / "p.pt").hits == EXPECTED


def test_a_ragged_list_that_is_needed_is_refused_by_name(tmp_path):
    torch.save({"logits": LOGITS, "labels": [[1] * (1 + row % 2) for row in range(50)]}, tmp_path / "p.pt")
    with pytest.raises(topk.InputError, match="'labels' is no plain array"):
        topk.evaluate_file(tmp_path / "p.pt")


@pytest.mark.parametrize("name", ["p.feather", "p.parquet"])
def test_categorical_guesses_with_their_own_categories(tmp_path, name):
    # Each column has few enough categories for 8-bit codes, but together they have more.
    top1, top2 = ([f"{kind} {row % 100}" for row in range(300)] for kind in ("cat", "dog"))
    frame = pd.DataFrame({"label": top1[:200] + top2[200:], "top1": top1, "top2": [*top2[:-1], None]})
    frame = frame.astype("category").astype({"top2": pd.CategoricalDtype(top2[:100], ordered=True)})
    (frame.to_feather if name == "p.feather" else frame.to_parquet)(tmp_path / name)
    assert topk.evaluate_file(tmp_path / name, k=2).hits == {1: 200, 2: 299}


@pytest.mark.parametrize("key", [pa.int32(), pa.string()])
def test_scores_in_a_map(tmp_path, key):
    as_key = str if key == pa.string() else int
    best = [sorted(enumerate(row), key=lambda pair: -pair[1]) for row in LOGITS.tolist()]
    scores = pa.array([[(as_key(c), score) for c, score in row] for row in best], pa.map_(key, pa.float64()))
    pq.write_table(pa.table({"label": LABELS.numpy(), "scores": scores}), tmp_path / "p.parquet")
    assert topk.evaluate_file(tmp_path / "p.parquet", k=3).hits == {k: EXPECTED[k] for k in (1, 2, 3)}


@pytest.mark.parametrize("before", [0, 1, 300])
@pytest.mark.parametrize(
    "line",
    [
        '{"label": "cat", "guesses": ["cat", "dog"], "label": "dog"}',
        '{"label": "cat", "\\u006cabel": "dog", "guesses": ["cat", "dog"]}',
        '{"label": "cat", "guesses": ["cat", "dog"], "more": {"label": 1, "label": 2}}',
    ],
)
def test_a_repeated_key_in_json_lines_is_refused(tmp_path, parser, line, before):
    good = '{"label": "cat", "guesses": ["cat", "dog"]}\n'
    with pytest.raises(topk.InputError, match=f"line {before + 1}: the key 'label' stands twice"):
        counts(tmp_path / "p.jsonl", f"{good * before}{line}\n{good}".encode())


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize("rows", [10, 2_500_000])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interruption_on_a_quiet_pipe_ends_the_run(tmp_path, name, rows):
    # A shell starts background jobs with SIGINT ignored.
    script = "from signal import *; signal(SIGINT, default_int_handler); from topk.cli.process import run; exit(run())"
    command = [sys.executable, "-c", script, "-", "--misses", "m.csv"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(HITS + b"cat,cat,dog\n" * rows)
        process.stdin.flush()
        time.sleep(0.5)
        process.send_signal(getattr(signal, name))
        assert (process.wait(20), process.stderr.read()) == (128 + getattr(signal, name), b"")
    assert not list(tmp_path.iterdir())
