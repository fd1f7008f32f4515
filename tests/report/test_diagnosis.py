"""The usual mistakes are named with their fix, and nothing else is."""

import ast
import re
import warnings

import numpy as np
import pytest

import topk
from topk.cli.main import main

HINTS = {"label-offset", "class-order", "missing-shift", "double-shift", "reversed", "class-axis", "at-chance"}

pytestmark = pytest.mark.filterwarnings("ignore::topk.DiagnosisWarning")


def model(rows=3000, classes=20, skill=3.0, seed=0, by_class=False):
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=rows)
    truth = np.sort(truth) if by_class else truth
    return truth, rng.standard_normal((rows, classes), "f4") + skill * np.eye(classes, dtype="f4")[truth]


@pytest.fixture
def hints(tmp_path):
    def hints(truth, predictions, **options):
        np.savez(
            tmp_path / "p.npz", labels=truth, **{"topk" if predictions.dtype.kind != "f" else "logits": predictions}
        )
        result = topk.evaluate_file(tmp_path / "p.npz", **options)
        return {note.code: note.message for note in result.notes if note.code in HINTS}

    return hints


def top_5(scores):
    return np.argsort(-scores)[:, :5]


def padded(scores, before, after):
    return np.pad(scores, ((0, 0), (before, after)), constant_values=-9)


MISTAKES = {
    "labels from 1": (lambda y, s: (y + 1, padded(s, 0, 1)), "label-offset"),
    "background column": (lambda y, s: (y, padded(s, 1, 0)), "label-offset"),
    "labels from 1, ranked": (lambda y, s: (y + 1, top_5(s)), "label-offset"),
    "guesses from 1": (lambda y, s: (y, top_5(s) + 1), "label-offset"),
    "next token": (lambda y, s: (np.roll(y.reshape(30, -1), 1, axis=1), s.reshape(30, 100, -1)), "missing-shift"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_named_option_brings_the_named_accuracy(hints, tmp_path, capsys, mistake):
    make, code = MISTAKES[mistake]
    found = hints(*make(*model()))
    assert list(found) == [code]
    option, promised = re.search(r"With (.+), top-1 accuracy would be ([0-9.]+)%", found[code]).groups()
    assert main([str(tmp_path / "p.npz"), "-k", "1", *option.split()]) == 0
    out = capsys.readouterr().out
    assert float(re.search(r"accuracy ([0-9.]+)%", out)[1]) == pytest.approx(float(promised), abs=1)
    assert float(promised) > 80
    assert "would be" not in out


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize(("rows", "classes"), [(3000, 20), (40_000, 300)])
def test_another_class_order(hints, by_class, rows, classes):
    truth, scores = model(rows, classes, 4.0, by_class=by_class)
    found = hints(truth, scores[:, sorted(range(classes), key=str)])
    assert list(found) == ["class-order"]
    promised = int(re.search(r"about ([0-9]+)%", found["class-order"])[1])
    assert promised == pytest.approx(100 * (scores.argmax(axis=1) == truth).mean(), abs=3)


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize(("rows", "classes"), [(60, 3), (200, 2), (300, 200), (5000, 10), (20_000, 500)])
def test_no_false_hints(hints, by_class, rows, classes):
    for seed in range(4):
        assert set(hints(*model(rows, classes, 0.0, seed, by_class))) <= {"at-chance"}
        assert not hints(*model(rows, classes, 1.8, seed, by_class))


def test_a_weak_model_is_not_at_chance(hints):
    assert not hints(*model(20_000, 20, 0.3))


def test_shuffled_rows_and_constant_guesses_are_at_chance(hints):
    truth, scores = model(by_class=True)
    assert list(hints(np.random.default_rng(0).permutation(truth), scores)) == ["at-chance"]
    assert list(hints(np.where(truth < 10, 4, truth), scores * 0 + np.eye(20)[3])) == ["at-chance"]


def test_the_note_does_not_depend_on_blocks(hints, monkeypatch):
    truth, scores = model(60_000, 5, by_class=True)
    whole = hints(truth, padded(scores, 1, 0))
    monkeypatch.setattr("topk.tables.formats.table.CHUNK_BYTES", 9999)
    assert hints(truth, padded(scores, 1, 0)) == whole
    assert "on a sample of" in whole["label-offset"]


def notes_of(result):
    return {note.code: note.message for note in result.notes if note.code in HINTS}


def in_batches(truth, scores, **options):
    accumulator = topk.Accumulator(**options, verify=True)
    for start in range(0, len(truth), 7):
        accumulator.update(truth[start : start + 7], scores[start : start + 7])
    return accumulator.result()


IN_ARRAYS = {
    "background column": (lambda y, s: (y, padded(s, 1, 0)), {}, "label-offset"),
    "labels from 1, ranked": (lambda y, s: (y + 1, top_5(s)), {"mode": "ranked"}, "label-offset"),
    "guesses from 1": (lambda y, s: (y, top_5(s) + 1), {"mode": "ranked"}, "label-offset"),
    "next token": (MISTAKES["next token"][0], {}, "missing-shift"),
    "shifted twice": (lambda y, s: (y.reshape(30, -1), s.reshape(30, 100, -1)), {"shift": True}, "double-shift"),
    "as many steps as classes": (
        lambda y, s: (y.reshape(-1, 20), s.reshape(-1, 20, 20).swapaxes(1, 2)),
        {},
        "class-axis",
    ),
}


@pytest.mark.parametrize("count", [topk.evaluate, in_batches])
@pytest.mark.parametrize(("make", "options", "code"), IN_ARRAYS.values(), ids=IN_ARRAYS)
def test_the_named_keyword_brings_the_named_accuracy(count, make, options, code):
    arrays = make(*model())
    with pytest.warns(topk.DiagnosisWarning) as raised:
        found = notes_of(count(*arrays, **options))
    assert [(code, str(warning.message), warning.filename) for warning in raised] == [(*found, found[code], __file__)]
    name, value, promised = re.search(r"With (\w+)=(\S+), top-1 accuracy would be ([0-9.]+)%", found[code]).groups()
    fixed = count(*arrays, **{**options, name: ast.literal_eval(value)})
    assert 100 * fixed.accuracy[1] == pytest.approx(float(promised), abs=4)
    assert fixed.accuracy[1] > 0.8
    assert not notes_of(fixed)


def test_distances_and_lists_that_start_with_the_worst():
    truth, scores = model()
    assert "lower_is_better=True" in notes_of(topk.evaluate(truth, -scores))["reversed"]
    assert "other way round" in notes_of(topk.evaluate(truth, ranked=np.argsort(scores)[:, -5:]))["reversed"]


@pytest.mark.parametrize(("rows", "classes"), [(600, 12), (20_000, 1000)])
def test_another_class_order_in_arrays(rows, classes):
    truth, scores = model(rows, classes, 4.0)
    assert list(notes_of(topk.evaluate(truth, scores[:, sorted(range(classes), key=str)]))) == ["class-order"]


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize(("rows", "classes"), [(20, 2), (25, 25), (60, 3), (300, 200), (5000, 10), (9000, 500)])
def test_no_false_warnings(by_class, rows, classes):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for seed in range(5):
            assert set(notes_of(topk.evaluate(*model(rows, classes, 0.0, seed, by_class)))) <= {"at-chance"}
            assert not notes_of(topk.evaluate(*model(rows, classes, 1.8, seed, by_class)))


@pytest.mark.parametrize(("second_guess", "notes"), [("true", []), ("other", ["at-chance"])])
def test_labels_of_their_own_have_something_in_common_with_later_guesses(second_guess, notes):
    truth = [f"true{row}" for row in range(100)]
    guesses = [[f"first{row}", f"{second_guess}{row}", f"last{row}"] for row in range(100)]
    assert list(notes_of(topk.evaluate(truth, ranked=guesses, k=2))) == notes
