"""The errors and questions that labels give rise to. `marks` point out the codes at fault."""

from typing import TYPE_CHECKING

from topk.model.arrays import Array
from topk.model.classes import Classes
from topk.model.codes import largest
from topk.model.errors import Choice, InputError
from topk.model.labels import Labels
from topk.model.places import Where
from topk.model.spelling import is_integer
from topk.model.wording import examples, quote

if TYPE_CHECKING:
    from topk.model.encoder import Encoder

_ONLY = "only"
_AS_INDEX = Choice({"label_kind": "index"}, "integers are column positions, as a data set's targets are")
_AS_NAME = Choice({"label_kind": "name"}, "integers are the class names themselves")
_EXACT = Choice({"match": "exact"}, "labels are compared as they are written")


def no_column(labels: Labels, marks: Array, encoder: "Encoder", where: Where) -> InputError:
    """For an integer that is no class."""
    label, row = labels.first(marks)
    place, width, base = where(row), encoder.width, encoder.spec.label_base
    fix, choices = "Check that the scores have a column for each class.", []
    if encoder.by_name and encoder.classes is not None:
        cause = f"{_subject(place)} {quote(label)} is none of the classes ({examples(encoder.classes.shown, 6)})"
        if largest(labels.codes - base) < width:
            choices.append(_AS_INDEX)
    else:
        columns = f"{width:,} score columns stand for labels {base} to {width - 1 + base}"
        cause = f"{_subject(place)} {label} is no class: {columns}"
        fix += " If the labels are no column positions, list them in column order with `classes=FILE`."
        if not base and largest(labels.codes - 1) < width:
            choices.append(Choice({"label_base": 1}, "the labels count from 1"))
    if place != _ONLY and _may_be_ignored(labels, marks, encoder):
        choices.append(_leaving_out(int(label)))
    return InputError(cause, fix, place, choices)


def index_or_name(
    labels: Labels, marks: Array, what: str, classes: Classes, as_index: bool, as_name: bool, where: Where
) -> InputError:
    """For integers beside names that are numbers. A reading that fits these labels is preferred as a choice."""
    label, row = labels.first(marks)
    place = where(row)
    fitting = [choice for choice, fits in ((_AS_INDEX, as_index), (_AS_NAME, as_name)) if fits]
    return InputError(
        f"{_subject(place, what)} {label} may be a column position or a name, since the classes "
        f"({examples(classes.shown, 6)}) hold numbers that are not their positions",
        place=place,
        choices=fitting or (_AS_INDEX, _AS_NAME),
    )


def unknown_name(labels: Labels, marks: Array, encoder: "Encoder", where: Where) -> InputError:
    """For text that names no class."""
    classes = encoder.classes
    assert classes is not None
    label, row = labels.first(marks)
    place = where(row)
    cause = f"{_subject(place)} {quote(label)} is none of the classes ({examples(classes.shown, 6)})"
    if place == _ONLY:
        return InputError(cause, "Correct it, or take it out.", place)
    # Beside listed classes, `ignore_index=3` would also leave out the class at that position.
    is_position = classes.literal and is_integer(label) and 0 <= int(label) <= len(classes)
    choices = [_leaving_out(label)] if _may_be_ignored(labels, marks, encoder) and not is_position else []
    return InputError(cause, "Correct the label, add a score column for it, or drop such rows.", place, choices)


def no_names(labels: Labels, where: Where) -> InputError:
    """For text beside score columns without names. A word says more about the cause than a number does."""
    label, row = labels.first(labels.marked(lambda name: not is_integer(name)))
    place = where(row)
    fix = "Correct it, or name the classes in column order with `classes=FILE`. Their order is never guessed."
    if not labels.single and "." in label:
        fix = "For soft or smoothed labels, pass their argmax."
    cause = f"{_subject(place)} {quote(label)} is not a column index, and the score columns have no names"
    return InputError(cause, fix, place)


def outside_only(truth: Labels, marks: Array, where: Where) -> InputError:
    """For a true label that is not among the classes to rank."""
    label, row = truth.first(marks)
    return InputError(
        f"the true label {quote(label)} is outside the classes in only",
        "Add it to `only=FILE`, or drop the samples of other classes.",
        where(row),
    )


def mask_of_another_length(length: int, width: int) -> InputError:
    """For a mask in `only` that does not fit the classes."""
    return InputError(f"the mask in only has {length:,} entries for {width:,} classes", "Give one for each class.")


def beyond_its_row(truth: Labels, marks: Array, where: Where) -> InputError:
    """For a true label that only longer rows of scores have."""
    label, row = truth.first(marks)
    fix = "Correct the label, or add its score. If the labels count from 1, pass `label_base=1`."
    return InputError(f"the true label {quote(label)} has no score in this row", fix, where(row))


def left_out_column(truth: Labels, marks: Array, where: Where) -> InputError:
    """For a true label that shows a column to be a class after all."""
    label, row = truth.first(marks)
    return InputError(
        f"the true label {quote(label)} names a column that was left out as no class",
        "Name the score columns with `columns=LIST`.",
        where(row),
    )


def empty_set(place: str) -> InputError:
    """For a sample whose set of true labels is empty."""
    choices = [
        Choice({"empty": "skip"}, "leave such samples out, as on ImageNet ReaL"),
        Choice({"empty": "miss"}, "count them as misses, as in retrieval"),
    ]
    return InputError("the set of true labels is empty", place=place, choices=choices)


def only_spaces(truth: Labels, marks: Array, where: Where) -> InputError:
    """For a true label that trimming would leave blank."""
    label, row = truth.first(marks)
    choices = [_EXACT, Choice({"match": "loose"}, "spaces do not count, so this is no label")]
    return InputError(f"the true label {quote(label)} is nothing but spaces", place=where(row), choices=choices)


def spelling_decides(label: str, guess: str, place: str) -> InputError:
    """For a true label and a guess that are the same but for their spelling, where that decides a hit."""
    return InputError(
        f"the true label {quote(label)} and the guess {quote(guess)} differ only in spelling, and that decides a hit",
        place=place,
        choices=[Choice({"match": "loose"}, "they are one class"), Choice({"match": "exact"}, "they are two")],
    )


def padding_or_class(place: str, may_be_class: bool) -> InputError:
    """For a sample whose one true label is what lists of guesses are padded with."""
    choices = [_leaving_out(-1)]
    if may_be_class:
        choices.append(Choice({"label_kind": "name"}, "-1 is a class, among the guesses too"))
    return InputError("the true label is -1, which usually is padding", place=place, choices=choices)


def unrelated(truth: Labels, guesses: Labels) -> InputError:
    """For names on one side and class numbers on the other."""
    return InputError(
        f"the true labels ({examples(truth.used(), 3)}) and the guesses ({examples(guesses.used(), 3)}) "
        "are names on one side and numbers on the other",
        "List the class names in the order of their numbers with `classes=FILE`.",
    )


def guess_may_be_a_column(guess: int, classes: Classes, truth_may_be_too: bool) -> InputError:
    """For an integer guess that is none of the classes' numbers."""
    return InputError(
        f"the guess {guess} is none of the classes ({examples(classes.names)}), but may be a column",
        "Give the classes themselves as guesses, such as np.asarray(classes)[guesses].",
        choices=[_AS_INDEX] if truth_may_be_too else (),
    )


def guess_looks_like_a_score(guess: str) -> InputError:
    """For a guess that is a fraction, where no class is known to be one."""
    return InputError(
        f"ranked holds {quote(guess)}, which looks like a score",
        "Pass scores as y_score. If the classes are such numbers, list them in `classes=LIST`.",
    )


def _subject(place: str, what: str = "true label") -> str:
    return "the entry" if place == _ONLY else f"the {what}"


def _may_be_ignored(labels: Labels, marks: Array, encoder: "Encoder") -> bool:
    """Whether `ignore_index`, which names one label, can take out all that are at fault."""
    faulty = labels.codes[marks]
    return encoder.spec.ignore_index is None and labels.form != "positions" and faulty.min() == faulty.max()


def _leaving_out(label: int | str) -> Choice:
    return Choice({"ignore_index": label}, "this label marks rows to leave out")
