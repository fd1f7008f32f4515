"""Make digits.csv: a small classifier's probabilities for 899 held-out handwritten digits.

The images and their labels are scikit-learn's copy of "Optical Recognition of Handwritten Digits"
(E. Alpaydin and C. Kaynak, UCI Machine Learning Repository).
"""

import csv
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

NAMES = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]

images, digits = load_digits(return_X_y=True)
train_images, test_images, train_digits, test_digits = train_test_split(
    images / 16, digits, test_size=0.5, shuffle=False
)
model = LogisticRegression(C=0.05, max_iter=1000).fit(train_images, train_digits)

with Path(__file__).with_suffix(".csv").open("w", newline="") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["label", *NAMES])
    for digit, probabilities in zip(test_digits, model.predict_proba(test_images), strict=True):
        writer.writerow([NAMES[digit], *(f"{p:.5f}" for p in probabilities)])
