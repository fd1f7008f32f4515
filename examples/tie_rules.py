"""Other libraries' calls beside the ones that replace them, on scores full of ties. See docs/migrating.md.

python examples/tie_rules.py
"""

import os

os.environ.setdefault("KERAS_BACKEND", "torch")

import keras
import numpy as np
import sklearn.metrics
import torch
from torcheval.metrics.functional import multiclass_accuracy as torcheval_accuracy
from torchmetrics.functional.classification import multiclass_accuracy as torchmetrics_accuracy

import topk

CLASSES = 20
rng = np.random.default_rng(0)
scores = rng.integers(10, size=(3000, CLASSES)).astype("float32")
truth = np.argmax(scores + 4 * rng.random(scores.shape), axis=1)
output, target = torch.from_numpy(scores), torch.from_numpy(truth)

# Each call, its k, and the tie rule that reproduces it, if one does.
CALLS = [
    ("scikit-learn", 1, "last", sklearn.metrics.top_k_accuracy_score(truth, scores, k=1)),
    ("scikit-learn", 3, "last", sklearn.metrics.top_k_accuracy_score(truth, scores, k=3)),
    ("TorchMetrics", 1, "first", torchmetrics_accuracy(output, target, CLASSES, "micro")),
    ("TorchMetrics", 3, None, torchmetrics_accuracy(output, target, CLASSES, "micro", top_k=3)),
    ("TorchEval", 1, "first", torcheval_accuracy(output, target)),
    ("TorchEval", 3, "best", torcheval_accuracy(output, target, k=3)),
    ("Keras, sparse top-k", 1, "best", keras.metrics.SparseTopKCategoricalAccuracy(1)(truth, scores)),
    ("Keras, sparse top-k", 3, "best", keras.metrics.SparseTopKCategoricalAccuracy(3)(truth, scores)),
    ("Keras, one-hot top-k", 3, "best", keras.metrics.TopKCategoricalAccuracy(3)(np.eye(CLASSES)[truth], scores)),
    ("Keras, accuracy", 1, "first", keras.metrics.SparseCategoricalAccuracy()(truth, scores)),
    ("torch.topk, as in timm", 3, None, (output.topk(3).indices == target[:, None]).sum() / len(target)),
]

for name, k, rule, theirs in CALLS:
    results = {ties: topk.evaluate(truth, scores, k=k, ties=ties) for ties in ("first", "last", "best", "worst")}
    same = [ties for ties, result in results.items() if abs(result.accuracy[k] - float(theirs)) < 1e-6]
    worst, best = results["first"].tie_range[k]
    print(f"{name:24} top-{k} {float(theirs):7.2%}  ties={rule or 'none fits'}")
    assert same == ([rule] if rule else []) and worst - 1e-6 <= float(theirs) <= best + 1e-6

# What torch.topk picked can still be counted exactly, as ranked lists.
picked = topk.evaluate(target, ranked=output.topk(3).indices, k=3).accuracy[3]
assert abs(picked - float(CALLS[-1][-1])) < 1e-6
