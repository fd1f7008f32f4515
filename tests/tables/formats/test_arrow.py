"""Labels in Arrow and Parquet files, however their writer cut them into batches and dictionaries."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import ipc, parquet

import topk
from topk.tables.formats import table

ROWS, BATCH = 3000, 50


def samples():
    """New classes keep coming, and gaps come late."""
    rng = np.random.default_rng(0)
    codes = rng.integers(4, size=(ROWS, 3)) + np.arange(ROWS)[:, None] // 10
    rows = [[f"class {code}x" for code in row] for row in codes.tolist()]
    for row in rows[2000::97]:
        row[2] = None
    return rows


def in_columns(rows, kind):
    columns = (pa.array(cells, pa.string()).cast(kind) for cells in zip(*rows, strict=True))
    return pa.record_batch(list(columns), names=["label", "top1", "top2"])


def in_lists(rows, kind):
    guesses = pa.array([list(filter(None, row[1:])) for row in rows])
    return pa.record_batch([pa.array([row[0] for row in rows]).cast(kind), guesses], names=["label", "guesses"])


def write(path, batches):
    if path.suffix == ".parquet":
        return parquet.write_table(pa.Table.from_batches(batches), path, row_group_size=BATCH)
    with ipc.new_stream(path, batches[0].schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


@pytest.mark.parametrize("limits", [{}, {"CHUNK_BYTES": 3000}, {"CHUNK_BYTES": 3000, "MOST_KEPT": 20}], ids=str)
@pytest.mark.parametrize("kind", [pa.string(), pa.dictionary(pa.int8(), pa.string())], ids=["text", "dictionary"])
@pytest.mark.parametrize("layout", [in_columns, in_lists])
@pytest.mark.parametrize("name", ["p.parquet", "p.arrow"])
def test_small_batches_count_as_the_rows_do(tmp_path, monkeypatch, name, layout, kind, limits):
    rows = samples()
    write(tmp_path / name, [layout(rows[start : start + BATCH], kind) for start in range(0, ROWS, BATCH)])
    for limit, value in limits.items():
        monkeypatch.setattr(table, limit, value)
    result = topk.evaluate_file(tmp_path / name, k=2, verify=True)
    assert result.hits == {k: sum(row[0] in row[1 : k + 1] for row in rows) for k in (1, 2)}
    assert result.verified
    assert {group.name: group.n for group in result.per_class} == Counter(row[0] for row in rows)


def test_gaps_do_not_load_pandas(tmp_path):
    write(tmp_path / "p.parquet", [in_columns(samples(), pa.string())])
    script = "import sys, topk; topk.evaluate_file(sys.argv[1]); sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, tmp_path / "p.parquet"], check=True)


@pytest.mark.parametrize("code", [2, -1, 2**31 - 1])
def test_a_code_beyond_its_dictionary_is_refused(tmp_path, code):
    def batch(last):
        codes = pa.array([0, 1] * (ROWS // 2) + [last], pa.int32())
        guesses = pa.DictionaryArray.from_arrays(codes, ["cat", "dog"], safe=False)
        return pa.record_batch([pa.array(["cat"] * len(codes)), guesses], names=["label", "top1"])

    write(tmp_path / "sound.arrow", [batch(0), batch(0)])
    assert topk.evaluate_file(tmp_path / "sound.arrow", k=1).hits == {1: ROWS + 2}
    write(tmp_path / "damaged.arrow", [batch(0), batch(code)])
    with pytest.raises(topk.InputError, match="out of bounds"):
        topk.evaluate_file(tmp_path / "damaged.arrow")
