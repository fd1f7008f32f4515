"""Top-1 and top-3 accuracy as the scores of a scikit-learn search, from one pass over each fold.

python examples/grid_search.py
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV

import topk


def ladder(estimator, images, labels):
    # With the estimator's own classes, a fold that lacks one of them is no problem.
    result = topk.evaluate(labels, estimator.predict_proba(images), k=(1, 3), classes=estimator.classes_)
    return {f"top_{k}": accuracy for k, accuracy in result.accuracy.items()}


def search(**settings):
    images, labels = load_digits(return_X_y=True)
    grid = {"C": [0.001, 0.1, 10]}
    return GridSearchCV(LogisticRegression(max_iter=500), grid, cv=3, error_score="raise", **settings).fit(
        images / 16, labels
    )


both = search(scoring=ladder, refit="top_3")
print(f"best {both.best_params_}: top-3 accuracy {both.best_score_:.2%}")

# The replacement for scikit-learn's function goes wherever that one does.
one = search(scoring=make_scorer(topk.top_k_accuracy_score, k=3, response_method="predict_proba"))
np.testing.assert_allclose(one.cv_results_["mean_test_score"], both.cv_results_["mean_test_top_3"])
