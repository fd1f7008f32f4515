"""How often is a classifier's true label among its k best guesses?"""

from topk.accumulator import Accumulator
from topk.api import evaluate, from_counts, ranks
from topk.compat import top_k_accuracy_score
from topk.errors import InputError
from topk.result import Result
from topk.version import __version__

__all__ = ["Accumulator", "InputError", "Result", "__version__", "evaluate", "from_counts", "ranks", "top_k_accuracy_score"]
