"""Polars reads typed rows, fastText and guesses with scores as plain Python does, whatever the bytes are."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import topk
from topk.tables.formats import delimited
from topk.tables.formats.cell_columns import Cells
from topk.tables.formats.detection import FormatOptions, open_file
from topk.tables.formats.rows import Start
from topk.tables.formats.source import Input
from topk.tables.formats.table import Field, Form

LINES = {
    "typed": "cat -> dog cat",
    "typed with a colon": "cat: dog, cat",
    "fastText": "__label__dog some words __label__cat",
    "fastText with scores": "__label__dog 0.75 __label__cat 2e-05",
    "colons": "cat,dog:0.6 cat:.3 7:-1e-05",
    "spaces": "cat,sea lion 0.6;cat 0.3;7 0",
    "percentages": "cat,sea lion (60%),cat (7%)",
    "tuples": "cat,\"[('sea lion', 0.6), ('cat', 0.3)]\"",
    "a dict": "cat,\"{'dog': 0.6, 'cat': 0.3}\"",
}
HEADERS = dict.fromkeys(["colons", "spaces", "tuples", "a dict"], "label,guesses\n")
HEADERS["percentages"] = "label,top1,top2\n"
CHARACTERS = "\"',:;|=>()[]{}% \t\n\r\\07-.eé猫#\x1c\x85\xa0\u3000"
LINE_PIECES = [*CHARACTERS, "->", "__label__", "np.x", "nan", "1_0", "\n\n", ""]


def lines_read(path, fields):
    """Each field as text, or the refusal."""
    try:
        with ExitStack() as stack:
            view = prediction_table(path, stack)
            chunks = list(view.chunks(fields))
    except topk.InputError as error:
        return str(error)
    return repr([[cell for chunk in chunks for cell in entries(chunk, field)] for field in fields])


def prediction_table(path, stack):
    opened = open_file(Input(path, stack), stack, FormatOptions())
    if not isinstance(opened, list):
        return opened
    rows = max(opened, key=lambda rows: rows.separator in (":", "->") and not path.stem.startswith("header"))
    first = rows.first[0][1]
    return rows.table(Start(2, len(first), first) if path.stem.startswith("header") else Start(1, 2))


def entries(chunk, field):
    if field.form == Form.NUMBER_LISTS:
        return (chunk.numbers(field).values.reshape(-1) + 0.0).tolist()
    labels = chunk.labels(field)
    scores = [None] * len(labels.codes) if labels.scores is None else labels.scores.tolist()
    remaining = iter(scores)
    return [[(label, next(remaining)) for label in row] for row in labels.to_lists()]


def fields_for(kind):
    if kind.startswith("fastText"):
        return [Field(Form.LABEL_LISTS, (0,)), Field(Form.NUMBER_LISTS, (1,))][: 1 + ("scores" in kind)]
    if kind.startswith("typed"):
        return [Field(Form.LABELS, (0,)), Field(Form.LABEL_LISTS, (1,), "," if "colon" in kind else " ")]
    return [Field(Form.LABELS, (0,)), Field(Form.SCORED_LABELS, (1, 2) if kind == "percentages" else (1,))]


def file_of(folder, kind, last_line):
    path = Path(folder, "header.txt" if kind in HEADERS else "plain.txt")
    path.write_bytes((HEADERS.get(kind, "") + f"{LINES[kind]}\n" * 260 + last_line).encode())
    return path


@pytest.mark.parametrize("kind", LINES)
@given(st.data())
def test_polars_splits_lines_and_cells_as_python_does(kind, data):
    line = LINES[kind] + "\n"
    for _ in range(data.draw(st.integers(1, 3))):
        at, cut = data.draw(st.integers(0, len(line))), data.draw(st.sampled_from([0, 1, 4, 99]))
        line = line[:at] + data.draw(st.sampled_from(LINE_PIECES)) + line[at + cut :]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        path = file_of(folder, kind, line)
        portable = lines_read(path, fields_for(kind))
        patch.setattr(delimited, "FAST_FROM", 0)
        assert lines_read(path, fields_for(kind)) == portable


@pytest.mark.parametrize("kind", LINES)
def test_such_lines_need_no_python_objects(tmp_path, monkeypatch, kind):
    path = file_of(tmp_path, kind, "")
    portable = lines_read(path, fields_for(kind))
    monkeypatch.setattr(delimited, "FAST_FROM", 0)
    monkeypatch.delattr(Cells, "read")
    assert lines_read(path, fields_for(kind)) == portable
    assert portable.count("'cat'") >= 260
