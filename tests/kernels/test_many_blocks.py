"""Inputs that are large enough for threads and for the paths that only size opens."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import topk
from topk.count.selection import top_scores


def hits_by_sorting(is_true, scores, k, ties):
    """Top-1 to top-k hits, with ties in the order of the rule."""
    columns = np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
    second_key = {"first": columns, "last": -columns, "best": ~is_true, "worst": is_true}[ties]
    found = np.take_along_axis(is_true, np.lexsort((second_key, -scores)), axis=1)
    return {cutoff: int(found[:, :cutoff].any(axis=1).sum()) for cutoff in range(1, k + 1)}


@pytest.mark.parametrize(("most", "padding"), [(2, 0), (3, 0.4), (7, 0.4)])
@pytest.mark.parametrize("ties", ["first", "last", "worst"])
def test_several_true_labels_with_repeats_ties_and_rows_left_out(most, padding, ties):
    rng = np.random.default_rng(most)
    scores, labels = rng.integers(9, size=(90_000, 12)).astype("f4"), rng.integers(12, size=(90_000, most))
    labels[rng.random(labels.shape) < padding] = -1
    is_true = (labels[:, :, None] == np.arange(12)).any(axis=1)
    result = topk.evaluate(labels, scores, k=3, ties=ties, ignore_index=-1, verify=True)
    assert dict(result.hits) == hits_by_sorting(is_true, scores, 3, ties)
    assert (result.n, result.verified) == (is_true.any(axis=1).sum(), True)
    assert result.by_class[4].n == is_true[:, 4].sum()
    of_class = is_true[:, 4]
    assert dict(result.by_class[4].hits) == hits_by_sorting(is_true[of_class], scores[of_class], 3, ties)


@pytest.mark.parametrize("column", [0, 1, 2])
def test_a_nan_under_one_of_several_labels_is_refused(column):
    scores = np.array([[1.0, 2, 3, 4], [3, 2, 1, 0]])
    scores[1, column] = np.nan
    with pytest.raises(topk.InputError, match="NaN"):
        topk.evaluate([{0}, {0, 1, 2}], scores)


def test_rare_ties_among_many_rows(kernel):
    rng = np.random.default_rng(0)
    scores, truth = rng.integers(5000, size=(700_000, 3)).astype("f4"), rng.integers(3, size=700_000)
    for ties in ("first", "best"):
        expected = hits_by_sorting(truth[:, None] == np.arange(3), scores, 2, ties)
        result = topk.evaluate(truth, scores, k=2, ties=ties, verify=True)
        assert (dict(result.hits), result.n, result.verified) == (expected, 700_000, True)


@pytest.mark.parametrize("weight", [None, 0.0, 0.1])
def test_expected_hits_of_many_equal_ties(weight):
    truth, scores = np.tile([0, 1, 2], 2000), np.tile([[1.0, 1, 1, 0], [2, 1, 1, 1], [0, 1, 2, 0]], (2000, 1))
    weights = None if weight is None else np.tile([weight, weight, 1], 2000)
    result = topk.evaluate(truth, scores, k=2, ties="expected", sample_weight=weights, verify=True)
    each = 2000 * (1 if weight is None else weight)
    assert dict(result.hits) == pytest.approx({1: 2000 + each / 3, 2: 2000 + each}, rel=1e-12)
    assert result.by_class[1].hits[2] == pytest.approx(each / 3, rel=1e-12)
    assert result.verified


@pytest.mark.parametrize(("rows", "width", "dtype"), [(20_001, 3, "f8"), (9000, 70, "f4"), (150_000, 9, "f4")])
def test_a_polars_frame_counts_as_its_array_does(kernel, rows, width, dtype):
    rng = np.random.default_rng(1)
    scores, truth = rng.integers(30, size=(rows, width)).astype(dtype) / 4, rng.integers(width - 1, size=rows)
    truth[-1] = width - 1  # a name that the first rows do not show
    names = [f"class {chr(0x4E00 + number)}" for number in range(width)]
    frame, labels = pl.DataFrame(scores, schema=names), pl.Series(np.array(names)[truth])
    in_chunks = pl.concat([frame[:5000], frame[5000:]], rechunk=False)
    for given, first in ((frame, 0), (frame[7:], 7), (in_chunks, 0)):
        np.testing.assert_array_equal(topk.ranks(labels[first:], given), topk.ranks(truth[first:], scores[first:]))
    for gap in (None, float("nan")):
        damaged = frame.clone()
        damaged[rows - 2, names[1]] = gap
        with pytest.raises(topk.InputError, match="NaN or missing"):
            topk.evaluate(labels, damaged)


@pytest.mark.parametrize("label", [int, "filler {}".format], ids=["integers", "text"])
@pytest.mark.parametrize("last_row", ["list", "tuple", "lone label"])
def test_long_lists_of_guesses(label, last_row):
    rng = np.random.default_rng(2)
    truth = [label(number) for number in rng.integers(20, size=70_000).tolist()] + [label(25)]
    guesses = [[label(number) for number in row] for row in rng.integers(20, size=(70_000, 5)).tolist()]
    guesses[9], guesses[-9] = [], guesses[-9][:2]
    expected = {k: 1 + sum(y in row[:k] for y, row in zip(truth, guesses, strict=False)) for k in (1, 5)}
    guesses.append({"list": [label(25)], "tuple": (label(25),), "lone label": label(25)}[last_row])
    assert dict(topk.evaluate(truth, ranked=guesses, k=(1, 5)).hits) == expected


@pytest.mark.parametrize("width", [2, 24, 25, 256, 700, 5000, 20_000])
@pytest.mark.parametrize("count", [2, 8, 9])
@pytest.mark.parametrize("dtype", ["f4", "i1", "u8"])
def test_every_way_of_selecting_gives_what_sorting_gives(width, count, dtype):
    count, scores = min(count, width), np.random.default_rng(3).integers(100, size=(9, width)).astype(dtype)
    scores[0], scores[1, 1:] = (-np.inf if dtype == "f4" else np.iinfo(dtype).min,) * 2
    before = scores.copy()
    np.testing.assert_array_equal(top_scores(scores, count), np.sort(scores)[:, ::-1][:, :count].T)
    np.testing.assert_array_equal(scores, before)
    if dtype == "f4":
        scores[2, -1] = np.nan
        assert np.isnan(top_scores(scores, count)[0]).tolist() == [row == 2 for row in range(9)]


def test_a_call_with_arrays_loads_no_reader_of_tables_and_no_compiler():
    script = "import sys, numpy, topk; topk.evaluate(numpy.arange(99), numpy.eye(99)); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "topk.count.ranking" in loaded
    assert not {"topk.tables", "topk.inputs.given", "topk.report.diagnosis.watching", "numba"} & set(loaded)
