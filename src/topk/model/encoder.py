"""What a label means: the one place that reads `classes`, `label_kind`, `label_base`, `ignore_index` and `only`.

The meaning follows from the settings, the class names and the label's own type and value, never from its neighbours.
So any split of the data into batches gives the same codes.
"""

from dataclasses import replace

import numpy as np

from topk.model import refusals
from topk.model.arrays import Array
from topk.model.classes import REPEATED, UNKNOWN, Classes
from topk.model.codes import largest
from topk.model.labels import Form, Labels
from topk.model.places import Where
from topk.model.spec import Spec
from topk.model.spelling import is_integer
from topk.model.threads import filled, gathered

PADDING = -1
"""Fills up a list of integer labels or guesses. It matches nothing."""


class Encoder:
    """Turns labels of one `form` into class codes.

    Beside scores, give their `width` and their `classes`: the codes are columns. Beside guesses, the codes index
    `spec.classes` if `through_classes`, and are otherwise the labels themselves.
    """

    def __init__(self, spec: Spec, width: int | None = None, classes: Classes | None = None, form: Form = "plain"):
        self.spec, self.classes = spec, classes or spec.classes
        self._base, self._exact, self._kind = spec.label_base, spec.match == "exact", spec.label_kind
        self.width = width or len(self.classes or ())
        self.by_name = False
        """Whether an integer label is a class name rather than an index."""
        if self.classes is not None:
            if form == "booleans" and width and self._kind is None and self._names_booleans(self.classes):
                self._kind = "name"
            self.by_name = self.classes.are_numbers if self._kind is None else self._kind == "name"

    @property
    def through_classes(self) -> bool:
        """Whether guesses and true labels meet as indices into the class names."""
        return self.classes is not None and not self.by_name

    def column_name(self, column: int) -> str:
        """How to show a score column."""
        return str(column + self._base) if self.classes is None else self.classes.shown[column]

    def classes_of(self, columns: Array) -> Classes:
        """The names of just these columns."""
        return Classes(tuple(map(self.column_name, columns.tolist())), literal=True)

    def guess_name(self, code: int) -> str:
        """How to show an integer code that came from guesses."""
        return self.column_name(code) if self.through_classes and 0 <= code < self.width else str(code)

    # Labels to columns

    @property
    def offset(self) -> int | None:
        """What to subtract from any integer label to get its column, if it is as simple as that."""
        if len(self._doubtful()):
            return None
        if not self.by_name or self.classes is None:
            return self._base
        first = self.classes.counts_from
        return None if first is None else first + self._name_offset(self.classes)

    def to_columns(self, labels: Labels, where: Where) -> Labels:
        """The labels as column indices, or the refusal of the first that is no class."""
        if labels.names is not None:
            return replace(labels, codes=self._columns_of_text(labels, where), names=None, form="plain")
        if labels.form == "positions":
            columns = labels.codes
        elif (offset := self.offset) is not None:
            columns = labels.codes - offset if offset else labels.codes
        else:
            self.refuse_doubt(labels, where)
            columns = self._columns_by_name(labels.codes) if self.by_name else labels.codes - self._base
        if largest(columns) >= self.width:
            outside = (columns < 0) | (columns >= self.width)
            raise refusals.no_column(labels, outside, self, where)
        return labels if columns is labels.codes else replace(labels, codes=columns)

    def refuse_doubt(self, labels: Labels, where: Where, what: str = "true label") -> None:
        """Ask where an integer stands for one class as an index and for another, or none, as a name."""
        doubtful = self._doubtful()
        if self.classes is not None and len(doubtful) and (in_doubt := np.isin(labels.codes, doubtful)).any():
            real = labels.codes[labels.codes != PADDING] if what == "guess" else labels.codes
            as_index = largest(real - self._base) < self.width
            as_name = self._columns_by_name(real, checked=False).min() >= 0
            raise refusals.index_or_name(labels, in_doubt, what, self.classes, as_index, as_name, where)

    def _doubtful(self) -> Array:
        """The integer labels to which the reading that is not in use would give another class."""
        classes = self.classes
        if self._kind is not None or classes is None or not classes.has_numbers:
            return _NONE
        offset = self._name_offset(classes)
        # A base below 0 moves the labels onto names that count from 1. As indices, they would start below 0.
        if offset < 0 and classes.counts_from == -offset:
            return _NONE
        if self.by_name:
            indices = np.arange(self.width) + self._base
            return np.asarray(indices[classes.find_numbers(indices - offset) != np.arange(self.width)])
        numbers, columns = classes.numbers
        return np.asarray((numbers + offset)[numbers + offset - self._base != columns])

    def _name_offset(self, classes: Classes) -> int:
        """What to subtract from an integer label to get its name. Names without a 0 count from 1 already."""
        return 0 if self._base == 1 and 0 not in classes.numbers[0] else self._base

    def _columns_by_name(self, labels: Array, checked: bool = True) -> Array:
        assert self.classes is not None
        if checked:
            self.classes.refuse_repeats()
        return self.classes.find_numbers(labels - self._name_offset(self.classes))

    def _columns_of_text(self, labels: Labels, where: Where) -> Array:
        if labels.form == "mixed":
            numbers, columns = labels.marked(is_integer), np.empty(len(labels.codes), np.intp)
            columns[numbers] = self.to_columns(labels.numbers(), where).codes
            columns[~numbers] = self._columns_of_text(replace(labels, form="plain").keep(~numbers), where)
            return columns
        if not len(labels.codes):
            return labels.codes
        if self.classes is None:
            raise refusals.no_names(labels, where)
        self.classes.refuse_repeats()
        columns = gathered(self.classes.find(labels.names or (), self._exact), labels.codes)
        if columns.min() < 0:
            raise refusals.unknown_name(labels, columns < 0, self, where)
        return columns

    @staticmethod
    def _names_booleans(classes: Classes) -> bool:
        return classes.has_numbers and classes.find_numbers(np.arange(2)).min() >= 0

    # Guesses

    def guess_indices(self, guesses: Labels, guess_base: int) -> Labels:
        """Guesses as indices into the classes. One that is no class stays a wrong guess."""
        assert self.classes is not None
        guesses = _moved(guesses, -guess_base)
        if guesses.names is None:
            return guesses
        columns = self.classes.find(guesses.names, self._exact)
        if (columns == REPEATED).any():
            self.classes.refuse_repeats()
        for code, name in enumerate(guesses.names):
            if not name:
                columns[code] = PADDING
            elif (columns[code] == UNKNOWN or guesses.form == "mixed") and is_integer(name):
                columns[code] = int(name) if 0 <= int(name) < self.width else PADDING
        return replace(guesses, codes=columns[guesses.codes], names=None, form="plain")

    def guess_labels(self, guesses: Labels, guess_base: int) -> Labels:
        """Guesses that count as the true labels do."""
        return _moved(guesses, self._base - guess_base)

    def position_labels(self, positions: Labels) -> Labels:
        """The labels that name these columns."""
        if self.classes is None:
            return replace(positions, codes=positions.codes + self._base, form="plain")
        return replace(positions, form="plain").renamed(self.classes.names)

    @property
    def pads_with_minus_one(self) -> bool:
        """Whether a true label of -1 beside guesses is padding, since nothing makes it a class."""
        named = self.classes is not None and self.by_name and str(PADDING) in self.classes.names
        return not (named or self._base < 0 or (self._kind == "name" and self.classes is None))

    # Rows and classes that are left out

    @property
    def ignored_integer(self) -> int | None:
        """The integer label that `ignore_index` stands for."""
        label = self.spec.ignore_index
        if label is None:
            return None
        if is_integer(label):
            return int(label)
        if self.classes is None or self.by_name:
            return None
        column = int(self.classes.find([label], self._exact)[0])
        return column + self._base if column >= 0 else None

    def counted(self, truth: Labels) -> Array:
        """Which of the true labels are not `ignore_index`."""
        if truth.names is not None:
            ignored = self._ignored_names(truth.form)
            return truth.marked(lambda name: (name if self._exact else name.strip()) not in ignored)
        if truth.form == "positions":
            return np.asarray((truth.codes != PADDING) & (truth.codes != self._ignored_column()))
        label = self.ignored_integer
        if label is None:
            return np.ones(len(truth.codes), bool)
        return filled(lambda some: truth.codes[some] != label, len(truth.codes), bool)

    def without_ignored(self, truth: Labels) -> Labels:
        """The true labels, less `ignore_index`."""
        return truth if self.spec.ignore_index is None else truth.keep(self.counted(truth))

    def _ignored_names(self, form: Form) -> set[str]:
        label, index, classes = self.spec.ignore_index, self.ignored_integer, self.spec.classes
        names = set() if label is None else {label}
        if index is not None and form == "mixed":
            names.add(str(index))
        # Only names that the user listed are sure to be numbered as the user thinks.
        if index is not None and classes and not self.by_name and label not in classes.names:
            column = index - self._base
            if 0 <= column < len(classes):
                names.add(classes.names[column])
        return names

    def _ignored_column(self) -> int:
        if self.by_name and self.classes is not None and self.spec.ignore_index is not None:
            return int(self.classes.find([self.spec.ignore_index], self._exact)[0])
        return UNKNOWN if self.ignored_integer is None else self.ignored_integer - self._base

    def only_labels(self) -> Labels | None:
        """The classes in `only`, as labels."""
        only = self.spec.only
        if only is None:
            return None
        if isinstance(only[0], bool):
            if self.width and len(only) != self.width:
                raise refusals.mask_of_another_length(len(only), self.width)
            return Labels(np.flatnonzero(only), form="positions")
        if isinstance(only[0], int):
            return Labels(np.array(only, np.intp))
        return Labels.of_values(np.arange(len(only)), list(only))

    def kept_columns(self) -> Array | None:
        """The columns that `only` leaves to compete, ascending. None for all."""
        labels = self.only_labels()
        return None if labels is None else np.unique(self.to_columns(labels, lambda _: "only").codes)


_NONE = np.empty(0, np.intp)


def _moved(guesses: Labels, by: int) -> Labels:
    """With `by` added to every integer guess. Padding never moves up to a class."""
    if not by:
        return guesses

    def move(name: str) -> str:
        stays = not is_integer(name) or (by > 0 and int(name) == PADDING)
        return name if stays else str(int(name) + by)

    if guesses.names is not None:
        return guesses.renamed(map(move, guesses.names))
    codes = guesses.codes + by
    if by > 0:
        codes[guesses.codes == PADDING] = PADDING
    return replace(guesses, codes=codes)
