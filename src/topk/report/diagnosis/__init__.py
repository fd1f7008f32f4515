"""Why is accuracy low? The usual mistakes are tried on a sample. The figures are never altered.

This module only decides whether to look, so that a good model never waits for the others to load.
"""

import math
import os
import sys
import warnings
from collections.abc import Iterable

import numpy as np

from topk.count.ranking import Ranks
from topk.count.tally import Tally
from topk.model.batch import Batch
from topk.model.note import DiagnosisWarning, Note

MISTAKES = frozenset({"label-offset", "missing-shift", "double-shift", "reversed", "class-axis", "class-order"})
SUSPICIOUS = 0.6
"""No mistake is looked for at a higher top-1 accuracy."""
MOST_ROWS = 16_384
# Arrays are counted in less time than a diagnosis takes, so it is skipped sooner. With two classes, this is chance.
_GOOD = 0.5
# Fewer samples than this show no mistake beyond doubt.
_FEWEST_SAMPLES = 20
_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep


def diagnose(batch: Batch, ranks: Ranks, tally: Tally) -> list[Note]:
    """The notes on a batch that is all the data."""
    if len(ranks) < _FEWEST_SAMPLES:
        return []
    stride = odd_stride(len(ranks), MOST_ROWS)
    ahead = ranks.above[::stride] | ranks.left[::stride]
    hits = len(ahead) - int(np.count_nonzero(ahead))
    if hits / len(ahead) >= (SUSPICIOUS if batch.samples.kind.width == 2 else _GOOD):
        return []
    from topk.report.diagnosis.watching import notes_on_batch  # noqa: PLC0415

    return notes_on_batch(batch, tally, hits, len(ahead))


def odd_stride(size: int, most: int) -> int:
    """Takes about `most` of `size` rows, and does not fall in step with classes that take turns in twos or tens."""
    return math.ceil(size / most) // 2 * 2 + 1


def warn_of(notes: Iterable[Note]) -> None:
    """Raise each note that names a mistake as a warning at the caller's line, since loggers drop notes."""
    for note in notes:
        if note.code in MISTAKES:
            warnings.warn(note.message, DiagnosisWarning, stacklevel=_depth_of_caller())


def _depth_of_caller() -> int:
    frame, depth = sys._getframe(1), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, depth = frame.f_back, depth + 1
    return depth
