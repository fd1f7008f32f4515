"""How often is a classifier's true label among its k best guesses?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topk.errors import InputError
from topk.version import __version__

if TYPE_CHECKING:
    from topk.accumulator import Accumulator
    from topk.api import evaluate, from_counts, ranks
    from topk.comparison import Comparison, compare
    from topk.compat import top_k_accuracy_score
    from topk.file_comparison import compare_files
    from topk.files import evaluate_file
    from topk.result import Result

__all__ = [
    "Accumulator",
    "Comparison",
    "InputError",
    "Result",
    "__version__",
    "compare",
    "compare_files",
    "evaluate",
    "evaluate_file",
    "from_counts",
    "ranks",
    "top_k_accuracy_score",
]

# Loaded on first use, so that no entry point waits for the others.
_HOMES = {
    "Accumulator": "accumulator",
    "Comparison": "comparison",
    "Result": "result",
    "compare": "comparison",
    "compare_files": "file_comparison",
    "evaluate": "api",
    "evaluate_file": "files",
    "from_counts": "api",
    "ranks": "api",
    "top_k_accuracy_score": "compat",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'topk' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"topk.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
