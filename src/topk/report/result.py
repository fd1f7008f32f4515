"""A Result: a read-only view of a tally. Each figure is derived when it is first read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import TYPE_CHECKING, Any

from topk.count.tally import Tally
from topk.model.batch import Kind
from topk.model.errors import InputError
from topk.model.note import Note
from topk.model.spec import Spec, Ties
from topk.model.sums import TOLERANCE
from topk.model.version import __version__
from topk.model.wording import plural, quote
from topk.report import stats
from topk.report.ladder import Ladder
from topk.report.notes import notes_on
from topk.report.verdict import alarm_of, scikit_learn_takes

if TYPE_CHECKING:
    from topk.report.breakdown import Breakdown, Confusion, Group

# Breakdowns and renderers load when they are used: a training loop needs none of them.
# ruff: noqa: PLC0415


@dataclass(frozen=True, repr=False, eq=False)
class Result(Ladder):
    """The top-k ladder. `hits`, `accuracy`, `error` and the like map each cutoff k to its figure.

    `reading` says how a file was read, and `first_sample` shows its first sample as read.
    `remarks` and `settings` are what reading adds to the notes and the signature.
    """

    tally: Tally
    confidence: float = stats.CONFIDENCE
    reading: str | None = None
    remarks: tuple[Note, ...] = ()
    settings: tuple[tuple[str, str], ...] = ()
    first_sample: str | None = None

    def __post_init__(self) -> None:
        stats.check_confidence(self.confidence)
        if not self.tally.n:
            ignored = f": all {plural(self.tally.ignored, 'row')} had no true label or an ignored one"
            raise InputError(
                f"there are no samples{ignored if self.tally.ignored else ''}",
                "Accuracy needs at least one sample with a true label.",
            )
        if not self.tally.squared_weight:
            raise InputError("all weights are zero", "Give at least one sample a positive weight.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self.tally, self.confidence, self.reading, self.remarks, self.settings, self.first_sample)

    @property
    def n(self) -> int:
        """The number of samples, whatever their weights."""
        return self.tally.n

    @property
    def total_weight(self) -> float:
        """The denominator of accuracy: the sum of the weights, or `n`."""
        return self.tally.weight

    @property
    def mode(self) -> str:
        """Whether the predictions were `scores` or `ranked` lists, or just `counts`."""
        return self._kind.mode

    @property
    def classes(self) -> int | None:
        """The number of classes that were scored; None for ranked lists."""
        return self._kind.width

    @property
    def ties(self) -> Ties:
        """The tie rule behind the figures."""
        return self.tally.spec.ties

    @property
    def interval_method(self) -> str:
        """`wilson`, `wilson-effective-n` for weights, or `wilson-clustered` for sequences."""
        return stats.interval_method(self.tally)

    @property
    def headline_k(self) -> int:
        """The cutoff to show first: the largest that does not take in all classes, if there is one."""
        classes = self.classes or _listed_classes(self.tally.spec)
        telling = self.cutoffs[self.cutoffs < classes]
        return int(telling[-1] if len(telling) else self.cutoffs[0 if classes else -1])

    def k_for(self, accuracy: float) -> int | None:
        """The smallest cutoff with at least this accuracy, or None if no rung has it."""
        if not isinstance(accuracy, Real) or not 0 <= float(accuracy) <= 1:
            raise InputError(f"the accuracy {quote(accuracy)} is not between 0 and 1", "For 95%, pass 0.95.")
        enough = self.cutoffs[self._share(self.ties) >= float(accuracy) * (1 - TOLERANCE)]
        return int(enough[0]) if len(enough) else None

    def metrics(self, prefix: str = "") -> dict[str, float]:
        """Accuracy on every rung as loggers take it: `top1_accuracy`, `top5_accuracy`, each after `prefix`."""
        return {prefix + metric_name(k): accuracy for k, accuracy in self.accuracy.items()}

    @cached_property
    def by_class(self) -> "Breakdown":
        """Each class's `Group` by its label, worst first. Classes with no samples come last."""
        from topk.report.breakdown import Breakdown

        return Breakdown(self.tally.classes, self.cutoffs[-1], self.confidence, self._class_name, self._kind)

    @cached_property
    def by_slice(self) -> "Breakdown":
        """The `Group` of each value of `by`, worst first."""
        from topk.report.breakdown import Breakdown

        return Breakdown(self.tally.slices, self.cutoffs[-1], self.confidence, str)

    @cached_property
    def per_class(self) -> "list[Group]":
        """The groups of `by_class` as a list."""
        return list(self.by_class.worst())

    def worst_classes(self, most: int | None = 10) -> "list[Group]":
        """The first `most` of `per_class`."""
        return list(self.by_class.worst(most))

    @cached_property
    def slices(self) -> "list[Group]":
        """The groups of `by_slice` as a list."""
        return list(self.by_slice.worst())

    @cached_property
    def confusions(self) -> "list[Confusion] | None":
        """Which best guess stood in for which true label, most frequent first. None without `confusions=True`."""
        return None if self.tally.confusions is None else self.worst_confusions(None)

    def worst_confusions(self, most: int | None = 10) -> "list[Confusion]":
        """The first `most` of `confusions`."""
        from topk.report.breakdown import most_frequent

        if self.tally.confusions is None:
            raise InputError("confusions were not counted", "Ask for them with `confusions=True`.")
        return most_frequent(self.tally.confusions, lambda key: self.by_class.label(self._class_name(key)), most)

    @cached_property
    def alarm(self) -> str | None:
        """What is wrong with the counts, if the ladder falls or the recount disagrees."""
        return alarm_of(self.tally)

    @property
    def verified(self) -> bool | None:
        """Whether an independent recount agrees on every rung. None if none ran."""
        return self.alarm is None if self.tally.recount else None

    @property
    def badge(self) -> str:
        """The verdict of the recount, in words."""
        if self.alarm:
            return f"Not verified: {self.alarm}"
        if not self.verified:
            return "No recount was asked for"
        if scikit_learn_takes(self.tally) and not self._tie_decides.any():
            return "Verified: recount agrees, same as scikit-learn"
        return "Verified: recount agrees"

    @cached_property
    def notes(self) -> list[Note]:
        """What a reader of the figures should know, each with a `code` and a `message`."""
        return [*self.remarks, *notes_on(self.tally, int(self.cutoffs[-1]), self.cutoffs[self._tie_decides].tolist())]

    @property
    def signature(self) -> str:
        """One line with the version and every setting behind the figures."""
        from topk.report.signature import settings

        return f"topk:{__version__}|{settings(self)}"

    def rows(self, per: str = "rung") -> list[dict[str, Any]]:
        """A flat dict for each `rung`, for each rung of each `class` or `slice`, or for each `confusion`."""
        from topk.report import rows

        return list(rows.of_result(self, per))

    def to_table(self, format: str, per: str = "rung") -> str:
        """`rows(per)` as `csv`, `markdown` or `latex`."""
        from topk.report.render import tables

        return "".join(tables.of_result(self, format, per))

    def to_dict(self, per_class: bool = False) -> dict[str, Any]:
        """The result as plain data, as `topk --json` prints it."""
        from topk.report import document

        parts = document.of_result(self, per_class)
        return {key: list(value) if isinstance(value, Iterator) else value for key, value in parts.items()}

    def explain(self) -> str:
        """The worked solution, step by step."""
        from topk.report.render import steps, text

        return text.for_stdout(text.sections(steps.worked(self)))

    def to_html(self) -> str:
        """The report, as one HTML document with no script."""
        from topk.report.render import html

        return html.report(self)

    def _repr_html_(self) -> str:
        from topk.report.render import html

        return html.embedded(html.view(self))

    def plot(self, ax: Any = None) -> Any:
        """Draw the ladder on Matplotlib axes, by default those of a new figure, and return them."""
        from topk.report.render import plot

        return plot.ladder(self, ax)

    def __str__(self) -> str:
        from topk.report.render import text

        return text.for_stdout(text.report(self, bars=text.ASCII_BARS))

    def __repr__(self) -> str:
        from topk.report.render.rungs import few

        figures = ", ".join(f"{k}: {share:.6g}" for k, share in self.at(few(self.k)).accuracy.items())
        return f"Result(n={self.n}, accuracy={{{figures}}}, verified={self.verified})"

    @cached_property
    def _class_name(self) -> Callable[[int | str], str]:
        return partial(_name_of_key, self._kind.namer(self.tally.spec))

    @property
    def _kind(self) -> Kind:
        assert self.tally.kind is not None
        return self.tally.kind


def metric_name(k: int) -> str:
    """The key of top-k accuracy in `Result.metrics`."""
    return f"top{k}_accuracy"


def _listed_classes(spec: Spec) -> int:
    """How many classes the settings let ranked lists hold, or 0 where they do not say."""
    if spec.only is None:
        return len(spec.classes or ())
    return spec.only.count(True) if isinstance(spec.only[0], bool) else len(spec.only)


def _name_of_key(name_of_code: Callable[[int], str], key: int | str) -> str:
    return key if isinstance(key, str) else name_of_code(key)
