"""Decide which columns hold the predictions, and whether they are scores or guesses."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topk.arrays import Array
from topk.classes import Classes
from topk.errors import InputError, quote
from topk.layout.class_columns import class_columns
from topk.layout.grid import Cell
from topk.layout.survey import LabelColumns, Survey
from topk.names import Role, kinds, numbered
from topk.spec import Mode
from topk.spelling import is_integer

_NAME_THEM = "Name the columns to use with `columns=LIST`."


@dataclass(frozen=True)
class Predictions:
    """`scores` alone are a matrix: a column per class, or one of lists `width` long. Else they go with the `guesses`.

    In `long` form a row has one guess and its score, or with `by_rank` its rank.
    """

    guesses: LabelColumns | None = None
    scores: tuple[int, ...] = ()
    width: int | None = None
    classes: Classes | None = None
    long: bool = False
    by_rank: bool = False

    @property
    def columns(self) -> tuple[int, ...]:
        """All columns that are read."""
        return (*(self.guesses.columns if self.guesses else ()), *self.scores)


@dataclass(frozen=True)
class Finder:
    """Looks among `columns`, which the user has `chosen` or else are all that have no other use.

    `labels` are the first true labels, counting from `base` if they are indices, and `id_column` the samples' ids.
    """

    survey: Survey
    columns: list[int]
    chosen: bool
    labels: Sequence[str]
    base: int
    mode: Mode | None
    id_column: int | None

    def find(self) -> Predictions:
        """Guesses with their scores come first, then a score matrix, then guesses alone."""
        survey = self.survey
        plain = [c for c in self.columns if not survey.head.fractional[c] and not survey.holds_scores(c)]
        guesses = self._named_guesses(plain)
        unnamed = (
            plain if self.chosen else [c for c in plain if survey.role(c) == Role.UNKNOWN and survey.head.filled[c]]
        )
        found = self._long_form(guesses or unnamed) or self._with_scores(guesses or unnamed, named=bool(guesses))
        if not found and self.mode != "ranked":
            found = self._matrix([c for c in self.columns if c not in guesses], guesses)
        if not found and self.mode == "scores":
            found = self._matrix(self.columns, [])
        if not found and self.mode != "scores" and (columns := guesses or self._unnamed_guesses(unnamed)):
            found = Predictions(survey.label_columns(columns, self.labels))
            self._refuse_mixed_cells(columns)
            self._refuse_further_guesses(columns, unnamed)
        if found:
            return found
        if sum(map(survey.holds_scores, self.columns)) == 1 and self.mode != "ranked":
            raise survey.refusal(
                "there is one score per sample, where a ranking needs one per class",
                "Save a score for each class, also for two. If this file has no true labels, pass `truth=FILE`.",
            )
        raise survey.refusal(
            f"no {'guesses' if self.mode == 'ranked' else self.mode or 'scores or guesses'} "
            f"were found among {survey.titles(survey.columns)}",
            f"If this file has no true labels, pass `truth=FILE`. {_NAME_THEM}",
        )

    def _refuse_further_guesses(self, columns: list[int], unnamed: list[int]) -> None:
        """Columns like `runner-up` and `third` that follow a lone guess and hold labels too."""
        survey = self.survey
        further = [
            c
            for c in unnamed[:100]
            if c > columns[0] and not survey.head.numeric[c] and survey.overlaps([c], self.labels)
        ]
        if len(columns) == 1 and len(further) > 1 and not self._holds_lists(columns[0]):
            raise survey.refusal(f"{survey.titles(further)} may be further guesses", _NAME_THEM)

    def _refuse_mixed_cells(self, columns: list[int]) -> None:
        """Scores among the guesses of one cell, or a list among single guesses, would shift every later rank."""
        survey = self.survey
        listed = [column for column in columns[:100] if not survey.head.numeric[column] and self._holds_lists(column)]
        if listed and len(columns) > 1:
            raise survey.refusal(
                f"{survey.titles(listed)} holds lists, beside other guesses", "Name it alone with `columns=LIST`."
            )
        for label in survey.labels(survey.label_columns(listed, self.labels)) if listed else ():
            if re.fullmatch(r"[(\[]?(?:[0-9]*\.[0-9]+%?|[0-9]+%)[)\]]?", label) and not any(
                "." in x for x in self.labels
            ):
                raise survey.refusal(
                    f"{survey.titles(listed)} has scores, such as {quote(label)}, among its guesses",
                    "Put the guesses and their scores in separate columns.",
                )

    def _families(self, columns: Sequence[int]) -> list[list[tuple[int, int]]]:
        """Columns that differ only by a number, each as (number, column) in order. No number counts as -1."""
        families = defaultdict(list)
        for column in columns:
            stem, number = numbered(self.survey.names[column]) or (self.survey.names[column].lower(), -1)
            alone = not self.survey.head.numeric[column] and self._holds_lists(column)
            families[column if alone else re.sub(r"[\W_]", "", stem)].append((number, column))
        return [sorted(family) for family in families.values()]

    def _holds_lists(self, column: int) -> bool:
        """`great white` among other guesses is one label, unless its parts are true labels."""
        source = self.survey.label_columns([column], self.labels)
        return source.listed and (
            self.survey.entries(column) is not None or self.survey.overlaps([column], self.labels)
        )

    def _named_guesses(self, plain: list[int]) -> list[int]:
        survey = self.survey
        if survey.table.names is None:
            return []
        named = [c for c in plain if survey.role(c) in (Role.GUESS, Role.TRUTH, Role.ID, Role.RANK)]
        named = [c for c in named if survey.role(c) != Role.RANK or numbered(survey.names[c]) or survey.entries(c)]
        families = [f for f in self._families(named) if survey.head.filled[f[0][1]] and not self._could_be_votes(f)]
        if self.chosen:
            return [c for c in self.columns if c in named] if families and len(named) == len(plain) else []
        singles = [family for family in families if len(family) == 1 and not self._holds_lists(family[0][1])]
        for prefer in (
            lambda family: survey.names[family[0][1]].lower() not in ("choices", "candidates"),
            lambda family: survey.role(family[0][1]) == Role.GUESS or family not in singles,
            lambda family: survey.overlaps([column for _, column in family], self.labels),
            lambda family: family not in singles,
        ):
            families = (len(families) > 1 and list(filter(prefer, families))) or families
        if len(families) > 1 and all(family in singles for family in families):
            # `best guess, second guess`, or `top1, top2` under different names.
            merged = sorted(entry for family in families for entry in family)
            families = [merged] if [number for number, _ in merged[1:]] == list(range(2, len(merged) + 1)) else families
        if len(families) > 1:
            raise survey.refusal(f"any of {survey.titles(f[0][1] for f in families)} may hold the guesses", _NAME_THEM)
        firsts = [family for family in singles if survey.role(family[0][1]) == Role.GUESS and family not in families]
        return self._in_order(families[0], firsts) if families else []

    def _could_be_votes(self, family: list[tuple[int, int]]) -> bool:
        """`class_0, class_1` holding integers are left to the rule for integer tables, as are classes named `key`."""
        survey, columns = self.survey, [column for _, column in family]
        if not survey.head.numeric[columns].all():
            return False
        if len(family) > 2 and np.isin(survey.head.values[:, columns], (0, 1)).all():
            return True
        scored = any(survey.role(column) == Role.SCORE for column in self.columns[:1000])
        return survey.names[columns[0]] in self.labels or (
            len(family) > 1 and survey.role(columns[0]) == Role.TRUTH and not scored
        )

    def _in_order(self, family: list[tuple[int, int]], firsts: list[list[tuple[int, int]]]) -> list[int]:
        if family[0][0] == 2 and len(firsts) == 1:
            family = [(1, firsts[0][0][1]), *family]
        numbers = [number for number, _ in family if number >= 0]
        gaps = numbers and (
            numbers[0] > 1 + (family[0][0] < 0) or numbers != list(range(numbers[0], numbers[0] + len(numbers)))
        )
        if gaps and not (len(family) == 1 and self._holds_lists(family[0][1])):
            raise self.survey.refusal(
                f"the guesses {self.survey.titles(column for _, column in family)} skip or repeat a number",
                "Add the missing guesses, or name the columns in order with `columns=LIST`.",
            )
        return [column for _, column in family]

    def _unnamed_guesses(self, plain: list[int]) -> list[int]:
        survey = self.survey
        if self.chosen or survey.table.names is None:
            return plain
        plain = plain or [c for c in self.columns if numbered(survey.names[c]) and not survey.holds_scores(c)]
        plain += [c for c in self.columns if not survey.head.filled[c] and numbered(survey.names[c]) and c not in plain]
        runs = [f for f in self._families(plain) if len(f) > 1 and f[0][0] >= 0]
        if runs := [f for f in runs if survey.overlaps([c for _, c in f], self.labels)] or runs:
            if len(runs) > 1:
                raise survey.refusal(f"any of {survey.titles(f[0][1] for f in runs)} may start the guesses", _NAME_THEM)
            return self._in_order(runs[0], [f for f in self._families(plain) if len(f) == 1])
        related = [column for column in plain if survey.overlaps([column], self.labels)]
        lists = [column for column in related or plain if self._holds_lists(column)]
        # A guess column between two related ones is one too, whatever its first rows hold.
        between = [
            column
            for column in plain
            if related and column >= related[0] and not survey.head.numeric[column] ^ survey.head.numeric[related[0]]
        ]
        if len(lists) > 1 or (
            not lists and len(plain) > 1 and (not related or (between != related and len(survey.head) > 20))
        ):
            raise survey.refusal(f"any of {survey.titles(plain)} may hold guesses", _NAME_THEM)
        return lists or between or plain

    def _long_form(self, guesses: list[int]) -> Predictions | None:
        survey = self.survey
        if self.id_column is None or len(self.columns) > 100:
            return None
        numeric = [c for c in self.columns if survey.head.numeric[c]]
        named = {role: [c for c in numeric if survey.role(c) == role] for role in (Role.SCORE, Role.RANK, Role.UNKNOWN)}
        values = named[Role.SCORE] or named[Role.RANK] or [c for c in named[Role.UNKNOWN] if survey.head.fractional[c]]
        guesses = [column for column in guesses if column not in values]
        if len(guesses) != 1 or len(values) != 1 or survey.entries(guesses[0]):
            return None
        if survey.is_unique(self.id_column) and survey.role(guesses[0]) == Role.GUESS:
            return None
        self._refuse_distances(values)
        return Predictions(
            LabelColumns((guesses[0],)), (values[0],), long=True, by_rank=survey.role(values[0]) == Role.RANK
        )

    def _with_scores(self, guesses: list[int], named: bool) -> Predictions | None:
        """Guesses that each come with a score."""
        survey, head = self.survey, self.survey.head
        source = survey.label_columns(guesses, self.labels) if guesses else None
        others = [column for column in self.columns if column not in guesses]
        if source is None or not others or self.mode == "scores":
            return None
        if source.listed:
            lengths = [len(row) for row in (survey.entries(guesses[0]) or head.between(0, 0)).rows]
            for column in (c for c in others if not head.numeric[c] and survey.holds_scores(c)):
                lists = survey.entries(column)
                assert lists is not None
                same = all(len(row) == length for row, length in zip(lists.rows, lengths, strict=False))
                listed = survey.entries(guesses[0])
                if same and not (listed and _is_argsort(listed.values, lists.values)):
                    self._refuse_distances([column])
                    return Predictions(source, (column,))
            return None
        numeric = [column for column in others if head.numeric[column] or not head.filled[column]]
        if survey.table.names is None:
            # Without a header, only text or large integers are surely not scores.
            fit = len(numeric) == len(guesses) > 1 and not (head.values[:, guesses] <= 1).all(axis=0).any()
            runs = [numeric] if fit and not (np.diff(head.values[:, numeric]) > 0).any() else []
        else:
            numbers = [sorted(n for family in self._families(guesses) for n, _ in family)]
            runs = [[c for _, c in f] for f in self._families(numeric) if len(f) > 1 and [n for n, _ in f] in numbers]
        runs = [run for run in runs if head.fractional[run].any() or survey.role(run[0]) == Role.SCORE]
        if not runs or _is_argsort(head.values[:, guesses], scores := head.values[:, runs[0]]):
            return None
        if not named and head.numeric[guesses].all() and (np.diff(scores) > 0).any():
            return None
        steps = np.diff(scores)
        self._refuse_distances(runs[0], rising=bool((steps > 0).any() and not (steps < 0).any()))
        return Predictions(LabelColumns(tuple(guesses)), tuple(runs[0]))

    def _refuse_distances(self, scores: Sequence[int], rising: bool = False, named: bool = False) -> None:
        if rising or named or re.search(r"(?i)(?<![a-z])dist(?:ance)?s?(?![a-z])", self.survey.names[scores[0]]):
            raise self.survey.refusal(
                f"{self.survey.titles(scores)} {'always rise, as do' if rising else 'is named as ranks or'} distances, "
                "but a higher score must be better",
                "Negate them, or name just the guesses with `columns=LIST`.",
            )

    def _matrix(self, columns: list[int], guesses: list[int]) -> Predictions | None:
        survey, head = self.survey, self.survey.head
        lists = [c for c in columns if not head.numeric[c] and (survey.holds_scores(c) or self._holds_numbers(c))]
        # The scores of the top few are not those of all classes.
        lists = [c for c in lists if self.chosen or not re.match(r"(?i)top.?[0-9k]", survey.names[c])]
        named = [column for column in lists if survey.role(column) in (Role.SCORE, Role.GUESS)]
        numeric = [c for c in columns if head.numeric[c] or self._is_empty_class(c)]
        if named or (lists and not guesses and not head.fractional[numeric].sum() > 1):
            return self._matrix_in_lists(named or [c for c in lists if survey.holds_scores(c)] or lists)
        if len(numeric) < 2:
            return None
        names, values = [survey.names[column] for column in numeric], head.values[:, numeric]
        if survey.table.names is not None and not self.chosen:
            by_name = Classes(tuple(names)).find(self.labels).max(initial=-1) >= 0
            try:
                kept = class_columns(names, values, head.integer[numeric], self.labels)
            except InputError as error:
                if guesses and not by_name:
                    return None
                raise error.at(survey.table.name) from None
            numeric = np.array(numeric)[kept].tolist()
            names, values = [survey.names[column] for column in numeric], values[:, kept]
        if len(numeric) < 2 or (
            survey.table.names is None and len(numeric) < len(columns) and not head.fractional[numeric].any()
        ):
            return None
        classes = Classes(tuple(names)) if survey.table.names else None
        if guesses and not self._explains(classes, values, guesses[0]):
            return None
        floats = head.fractional[numeric].any() or (
            classes is not None and not head.integer[numeric].all() and not np.isnan(values).any()
        )
        if not floats and self._integers_are_guesses(values, classes):
            return None
        if classes is None and not self.chosen and len(numeric) < len(columns):
            raise survey.refusal(
                f"{survey.titles(c for c in columns if c not in numeric)} stands among the scores", _NAME_THEM
            )
        if all(re.match(r"(?i)(?:dist(?:ance)?|rank)[\W_]", name) for name in names) and not self.chosen:
            self._refuse_distances(numeric, named=True)
        return Predictions(None, tuple(numeric), None, classes)

    def _is_empty_class(self, column: int) -> bool:
        """A class whose first scores are all missing is still a class, so that the gaps are reported."""
        survey = self.survey
        wanted = self.chosen or survey.head.filled[column] or survey.names[column] in self.labels
        return bool(wanted and (survey.head.kinds[:, column] <= Cell.ABSENT).all())

    def _holds_numbers(self, column: int) -> bool:
        lists = self.survey.entries(column)
        return lists is not None and lists.width > 0 and bool(lists.numeric.all())

    def _matrix_in_lists(self, columns: list[int]) -> Predictions | None:
        survey = self.survey
        lists = survey.entries(columns[0])
        assert lists is not None
        # Logits and the probabilities made from them rank alike.
        if len(columns) > 1 and not all(
            survey.names[c].isalpha() and kinds(survey.names[c]) == ("score",) for c in columns
        ):
            raise survey.refusal(f"any of {survey.titles(columns)} may hold the scores", _NAME_THEM)
        names = survey.table.classes.get(columns[0])
        classes = Classes(tuple(names)) if names else None
        if (
            lists.width > 1
            and lists.integer[::2].all()
            and lists.fractional[1::2].all()
            and (lists.values[:, ::2] > 1).any()
        ):
            self._refuse_mixed_cells(columns[:1])
        floats = survey.holds_scores(columns[0]) or not (
            lists.integer.all() or (len(lists) >= 20 and lists.width > 2 and _is_permutation(lists.values))
        )
        if not floats and self._integers_are_guesses(lists.values, classes):
            return None
        self._refuse_distances(columns[:1])
        return Predictions(None, (columns[0],), len(lists.rows[0]), classes)

    def _explains(self, classes: Classes | None, values: Array, guess: int) -> bool:
        """Whether numbers beside a predicted column are the scores behind it."""
        if classes is None or (classes.shown != classes.names and all(map(is_integer, self.labels))):
            return True
        if classes.find([x for x in self.labels if classes.are_numbers or not is_integer(x)]).max(initial=-1) >= 0:
            return True
        return bool(
            (np.nan_to_num(values).argmax(axis=1) + self.base == self.survey.head.values[:, guess]).mean() > 0.8
        )

    def _integers_are_guesses(self, values: Array, classes: Classes | None) -> bool:
        """Class numbers or votes? Votes repeat within a row, and every true label has a column of them."""
        if self.mode == "scores":
            return False
        if classes is not None and classes.find([x for x in self.labels if not is_integer(x)]).max(initial=-1) >= 0:
            return False
        ordered = np.sort(values, axis=1)
        repeats = ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any(axis=1)
        if classes is not None and classes.are_numbers:
            outside = classes.find(self.labels).min(initial=0) < 0
        else:
            outside = any(is_integer(x) and int(x) - self.base >= values.shape[1] for x in self.labels)
        # In a file sorted by class the first labels are all small, but the best guesses are those labels too.
        guessed = np.isin(values[:, 0], [int(label) for label in self.labels if is_integer(label)]).mean() > 0.5
        outside = outside or (guessed and len(values) >= 20 and not repeats.any() and values.max() > values.shape[1])
        words = not any(map(is_integer, self.labels))
        if np.isnan(values).any() or ((outside or words) and repeats.mean() <= 0.5 and not self.survey.table.stored):
            return True
        if repeats.any() or values.min() < -1:
            return False
        raise self.survey.refusal(
            "these integers never repeat within a row, so they may be ranked guesses or scores",
            "Pass `mode=ranked` if they are class numbers, best first, or `mode=scores` if they are scores.",
        )


def _is_permutation(values: Array) -> bool:
    return bool((np.sort(values) == np.arange(values.shape[1])).all())


def _is_argsort(guesses: Array, scores: Array) -> bool:
    """Whether the guesses sort a whole row of scores, rather than each having the score beside it."""
    if guesses.shape != scores.shape or not _is_permutation(guesses):
        return False
    sorted_by_guess = np.take_along_axis(scores, guesses.astype(np.intp), axis=1)
    return bool((np.diff(sorted_by_guess) <= 0).all() and (np.diff(scores) > 0).any())
