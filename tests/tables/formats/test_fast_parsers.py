"""The fast parsers and the index of ids agree with plain Python, whatever the bytes are."""

import json
import tempfile
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import topk
from topk.model.spelling import clean
from topk.tables.formats import delimited, table
from topk.tables.formats.detection import FormatOptions, open_file
from topk.tables.formats.rows import Body, Start
from topk.tables.formats.source import Input
from topk.tables.formats.table import Field, Form
from topk.tables.formats.texts import Texts
from topk.tables.pairing.id_index import IdIndex

PIECES = ["", "a", "b", "\0", "\n", " ", "é", "\ud800", "3", ".0", "-", "1234567", "x" * 70]
IDS = st.lists(st.lists(st.sampled_from(PIECES), max_size=3).map("".join), max_size=30)


@given(IDS, IDS, IDS)
def test_the_index_of_ids_is_a_dict(first, second, sought):
    index, ids = IdIndex(), first + second
    index.add(first)
    index.add(second)
    assert index.seal() == next((row for row, id_ in enumerate(ids) if id_ in ids[:row]), None)
    index, ids = IdIndex(), list(dict.fromkeys(ids))
    index.add(ids)
    assert index.seal() is None
    assert index.find(sought).tolist() == [ids.index(id_) if id_ in ids else -1 for id_ in sought]
    assert index.ids(np.arange(len(ids))[::-1]) == ids[::-1]


def test_many_ids():
    index, order = IdIndex(), np.random.default_rng(0).permutation(200_000)
    index.add([f"img_{row}.jpg" for row in range(150_000)])
    assert index.seal() is None
    assert (index.find([f"img_{row}.jpg" for row in order]) == np.where(order < 150_000, order, -1)).all()


@given(IDS)
def test_packed_texts_are_a_list(ids):
    texts, (firsts, lengths) = Texts.of(ids), Texts.of(ids).runs()
    assert (list(texts), list(texts.cleaned())) == (ids, list(map(clean, ids)))
    assert list(zip(firsts, lengths, strict=True)) == [(id_, len(list(run))) for id_, run in groupby(ids)]


def record(row):
    return {
        "id": row,
        "label": ["cat", 'é"\\', "🙂"][row % 3],
        "guesses": ["cat", "dog", "🙂"][: row % 4],
        "ints": [row, -row],
        "scores": {"^a$": row / 7, "é": 1e-7 * row},
        "out": [{"label": "cat", "score": 0.1 + row}, {"label": "*", "score": 3}],
        "weight": row / 3,
        "ok": True,
    }


FIELDS = [
    Field(Form.TEXTS, (0,)),
    Field(Form.LABELS, (1,)),
    Field(Form.LABEL_LISTS, (2,)),
    Field(Form.LABEL_LISTS, (3,)),
    Field(Form.NUMBER_LISTS, (4,)),
    Field(Form.LABEL_LISTS, (5,)),
    Field(Form.NUMBER_LISTS, (6,)),
    Field(Form.NUMBERS, (7,)),
    Field(Form.LABELS, (8,)),
]
JSON_PIECES = [*'",:[]{} \n\r\\0-.eé\x1f', "null", "true", "NaN", "\\ud800", "\\u0000", "1e99", "9" * 20, '"id":1,', ""]


def columns_of(path):
    """Each field as text, or the refusal."""
    found = [[] for _ in FIELDS]
    try:
        with ExitStack() as stack:
            records = open_file(Input(path, stack), stack, FormatOptions())
            for chunk in records.table(ranked=False).chunks(FIELDS):
                for cells, field in zip(found, FIELDS, strict=True):
                    if field.form in (Form.NUMBERS, Form.NUMBER_LISTS):
                        cells.extend((chunk.numbers(field).values.reshape(-1) + 0.0).tolist())
                    else:
                        cells.extend(chunk.labels(field).to_lists())
    except topk.InputError as error:
        return str(error)
    return repr(found)


@settings(max_examples=max(150, settings().max_examples))
@given(st.data())
def test_polars_reads_json_lines_as_json_does(data):
    style = {"ensure_ascii": data.draw(st.booleans()), "separators": data.draw(st.sampled_from([(",", ":"), None]))}
    head, line = ("".join(json.dumps(record(row), **style) + "\n" for row in rows) for rows in (range(200), [203]))
    at, cut = data.draw(st.integers(0, len(line))), data.draw(st.sampled_from([0, 1, 5]))
    line = line[:at] + data.draw(st.sampled_from(JSON_PIECES)) + line[at + cut :]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        path = Path(folder, "p.jsonl")
        path.write_bytes((head + line).encode())
        portable = columns_of(path)
        patch.setattr(delimited, "FAST_FROM", 0)
        assert columns_of(path) == portable


def test_regular_json_lines_need_no_python_objects(tmp_path, monkeypatch):
    path = tmp_path / "p.jsonl"
    path.write_text("".join(json.dumps(record(row)) + "\n" for row in range(300)))
    portable = columns_of(path)
    monkeypatch.setattr(delimited, "FAST_FROM", 0)
    monkeypatch.delattr("topk.tables.formats.json_text._all_at_once")
    assert columns_of(path) == portable


def test_labels_too_many_to_keep(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "FAST_FROM", 0)
    monkeypatch.setattr(table, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(table, "MOST_KEPT", 10)
    rows = (f"w{row},w{row + row % 3}, w{row + row % 2}\n" for row in range(6000))
    (tmp_path / "p.csv").write_text("label,top1,top2\n" + "".join(rows))
    result = topk.evaluate_file(tmp_path / "p.csv", k=2)
    assert (result.hits, len(result.per_class)) == ({1: 2000, 2: 4000}, 6000)


@pytest.mark.parametrize("threshold", ["FAST_FROM", "NUMPY_FROM"])
def test_a_byte_that_the_code_page_lacks_is_refused_by_every_parser(tmp_path, monkeypatch, threshold):
    monkeypatch.setattr(delimited, threshold, 0)
    monkeypatch.setattr(table, "CHUNK_BYTES", 1000)
    (tmp_path / "p.csv").write_bytes(b"label,a,b,note\n" + b"a,0.7,0.3,x\n" * 300 + b"b,0.7,0.3,\x81\n")
    with pytest.raises(topk.InputError, match="line 302: this is not cp1252"):
        topk.evaluate_file(tmp_path / "p.csv", encoding="cp1252")


ODD_INTEGERS = [
    "07",
    "00",
    "+7",
    " 7",
    "7 ",
    "\t7",
    "7\x0b",
    "7\x0c",
    '"07"',
    '"7"',
    '"7\n"',
    '"\n7"',
    '"\r7"',
    "-0",
    "-1",
    "7.0",
    "7.",
    "7e0",
]
ODD_INTEGERS += ["7_0", "0x7", "٧", "65536", "", '""']


@pytest.mark.parametrize("odd", ODD_INTEGERS)
@pytest.mark.parametrize("line", ["{},1,2\n", "1,2,{}\r\n"])
def test_polars_keeps_the_spelling_of_integer_labels(tmp_path, monkeypatch, odd, line):
    (tmp_path / "p.csv").write_bytes(("label,top1,top2\n" + "0,10,100\n" * 400 + line.format(odd)).encode())
    fields = [Field(Form.LABELS, (0,)), Field(Form.LABELS, (1, 2))]

    def cells():
        with ExitStack() as stack:
            rows = open_file(Input(tmp_path / "p.csv", stack), stack, FormatOptions(exact=True))[0]
            chunks = rows.table(Start(2, 3, ["label", "top1", "top2"])).chunks(fields)
            return [row for chunk in chunks for row in zip(*(chunk.labels(f).to_lists() for f in fields), strict=True)]

    portable = cells()
    monkeypatch.setattr(delimited, "FAST_FROM", 0)
    monkeypatch.setattr(table, "CHUNK_BYTES", 900)
    assert cells() == portable


@pytest.mark.filterwarnings("ignore::topk.DiagnosisWarning")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("rows", ["a,a,\nb,a,b\n", "a,a\nb,a,b\n", "a,a,b\n,a,b\nb,a,b\n"])
def test_gaps_in_a_large_file_need_no_portable_parser(tmp_path, monkeypatch, rows, encoding):
    (tmp_path / "p.csv").write_text("label,top1,top2\n" + rows * 350_000, encoding)
    monkeypatch.delattr(Body, "chunks")
    assert topk.evaluate_file(tmp_path / "p.csv", k=2).hits == {1: 350_000, 2: 700_000}
