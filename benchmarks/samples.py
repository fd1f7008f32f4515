"""Seeded predictions of a decent model."""

import numpy as np


def predictions(rows, classes, seed=0):
    """True labels and float32 logits, with a top-1 accuracy of about two thirds."""
    rng = np.random.default_rng(seed)
    scores, truth = rng.standard_normal((rows, classes), np.float32), rng.integers(classes, size=rows)
    scores[np.arange(rows), truth] += np.sqrt(2 * np.log(classes))
    return truth, scores


def ranked_lists(rows, classes, seed=0):
    """True labels and five guesses each, with the true label among them nine times in ten."""
    rng = np.random.default_rng(seed)
    truth, lists = rng.integers(classes, size=rows), rng.integers(classes, size=(rows, 5))
    found = np.flatnonzero(rng.random(rows) < 0.9)
    lists[found, np.minimum(rng.geometric(0.6, len(found)), 5) - 1] = truth[found]
    return truth, lists
