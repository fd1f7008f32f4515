"""Seeded predictions of a decent model."""

import numpy as np


def predictions(rows, classes, seed=0):
    """True labels and float32 logits, with a top-1 accuracy of about two thirds."""
    rng = np.random.default_rng(seed)
    scores, truth = rng.standard_normal((rows, classes), np.float32), rng.integers(classes, size=rows)
    scores[np.arange(rows), truth] += np.sqrt(2 * np.log(classes))
    return truth, scores
