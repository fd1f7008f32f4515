"""What the name of a column, a JSON key or a stored array suggests. A name only proposes: the values decide."""

import re
from enum import Enum, auto
from functools import lru_cache

from topk.model.affixes import SCORE_WORDS, words


class Role(Enum):
    """What a name says its column is for. A `LABEL` may be the true one or the model's."""

    SCORE = auto()
    EXTRA = auto()
    GUESS = auto()
    TRUTH = auto()
    RANK = auto()
    LABEL = auto()
    ID = auto()
    UNKNOWN = auto()


_NEIGHBOURS = {"neighbor", "neighbour"}
# Where a name has words of several roles, the first role here wins: `true_rank` is no truth, `label_id` no id.
WORDS = {
    Role.SCORE: SCORE_WORDS,
    Role.EXTRA: {"correct", "hit", "acc", "loss", "entropy", "weight", "fold", "split", "choices", "options", "time"},
    Role.GUESS: {"pred", "predict", "predicted", "prediction", "guess", "guesses", "top", "topk", "ranked", "ranking",
                 "candidate", "choice", "suggestion", "argmax", "yhat", "ypred", "retrieved", *_NEIGHBOURS},
    Role.TRUTH: {"true", "truth", "actual", "gold", "gt", "groundtruth", "expected", "observed", "answer", "ytrue",
                 "ytest", "relevant"},
    Role.RANK: {"rank", "position"},
    Role.LABEL: {"label", "class", "classes", "category", "categories", "target", "y", "reference", "annotation"},
    Role.ID: {"id", "index", "idx", "file", "filename", "fname", "path", "image", "img", "sample", "row", "key", "uid",
              "uuid", "qid", "query", "name", "unnamed"},
}  # fmt: skip
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
KEYS_OF_SCORES = ".labels"
"""Ends the name of the keys of `{label: score}`, whose values end in `.scores`."""
_FILLERS = {"is", "no", "number", "test", "val", "max", "k", "log", "ground", "best", "st", "nd", "rd", "th", *ORDINALS}
_ROLE_OF_WORD = {word: role for role, some in WORDS.items() for word in some}
# Alone, these are never a class, as `key`, `answer` or `target` may be.
_ONLY_HEADINGS = re.compile(r"(?i)labels?|truth|actual|filename|pred(?:s|icted|ictions?)?|guess(?:es)?|scores?")

_LOSS = re.compile(r"(?i)(?<![a-z0-9])(?:rank|loss|nll|cost|error|perplexity|ppl|l[12])(?![a-z0-9])")
_Y_HAT = re.compile(r"(?i)(?<![a-z])y[\W_]hat")
_CLASS_LIST = re.compile(r"(?i)classes_?|categories|(?:class|label|target|category)[\W_]?names|class[\W_]?labels")
_ROW_COUNT = re.compile(r"(?i)|unnamed: ?0.*|index|idx|level_0|row|#|x|\.\.\.1")
_ORDINAL = re.compile(rf"(?ia)(?<![a-z])(?:best|{'|'.join(ORDINALS)})(?![a-z])")
_NUMBER = re.compile(r"(?<![0-9])([0-9]{1,9})(?![0-9])(?:st|nd|rd|th)?")
_NUMBERS_MODELS = re.compile(r"(?:(?<![a-z])(?:model|m|run|fold|seed|epoch|version|annotator|rater)|unnamed:)[\W_]?$")


def _roles(name: str) -> list[Role]:
    telling = (word for word in words(_Y_HAT.sub("yhat", name)) if word not in _FILLERS)
    return [_ROLE_OF_WORD.get(word) or _ROLE_OF_WORD.get(word.removesuffix("s"), Role.UNKNOWN) for word in telling]


@lru_cache(maxsize=4096)
def role(name: str) -> Role:
    """The role that a name suggests."""
    if name in ("", "#", "...1"):
        return Role.ID
    if name.endswith(KEYS_OF_SCORES) and role(name.removesuffix(KEYS_OF_SCORES)) == Role.SCORE:
        return Role.GUESS
    found = set(_roles(name))
    if "correct" in words(name) and found & {Role.TRUTH, Role.LABEL} and Role.SCORE not in found:
        return Role.TRUTH
    if {Role.TRUTH, Role.RANK} <= found:
        return Role.EXTRA
    return next((role for role in Role if role in found), Role.UNKNOWN)


def is_usual(name: str) -> bool:
    """Whether every word of a name is one that headings use."""
    return bool(_roles(name)) and Role.UNKNOWN not in _roles(name)


def is_heading(name: str) -> bool:
    """Whether text can hardly be a label, as `y_true` and `top1` cannot, while `key` and `class_2` can."""
    if len(set(words(name))) < len(words(name)) or any(mark in name for mark in "|;>"):
        return False  # a list, such as `LABEL_3 LABEL_1` or `key|name`
    if len(words(name)) > 1:
        return is_usual(name) or words(name)[0] in ("true", "actual", "pred", "predicted")
    if name.lower() in ORDINALS:
        return False
    if any(map(str.isdigit, name)):
        return role(name) in (Role.GUESS, Role.RANK, Role.SCORE) or words(name) == ["p"]
    return _ONLY_HEADINGS.fullmatch(name) is not None


def names_classes(name: str) -> bool:
    """Whether a key or stored array, such as `classes` or `label_names`, lists the classes rather than samples."""
    return _CLASS_LIST.fullmatch(name) is not None


def names_a_column(key: str) -> bool:
    """Whether a key of a JSON object names a column, as `label` and `top1` do, and the id `label_17.png` does not."""
    is_plain = not any(map(str.isdigit, key)) and not names_classes(key)
    return role(key) == Role.GUESS or (role(key) in (Role.TRUTH, Role.LABEL, Role.SCORE) and is_plain)


def names_row_count(name: str) -> bool:
    """Whether pandas, R or a spreadsheet gives this name to a column that only numbers the rows."""
    return _ROW_COUNT.fullmatch(name) is not None


def names_distances(name: str) -> bool:
    """Whether a name says that a column holds distances."""
    return not {"dist", "dists", "distance", "distances"}.isdisjoint(words(name))


def names_losses(name: str) -> bool:
    """Whether a name hints that lower may be better."""
    return names_distances(name) or _LOSS.search(name) is not None


def names_neighbours(name: str) -> bool:
    """Whether a name says that guesses are the labels of neighbours, of which several may be the same."""
    return not _NEIGHBOURS.isdisjoint(words(name))


def names_queries(name: str) -> bool:
    """Whether a name says that a column holds what candidates are retrieved for."""
    return _is_one_of(name, {"query", "q", "qid", "question", "topic", "user"})


def names_candidates(name: str) -> bool:
    """Whether a name says that a column holds what is retrieved, if another one holds queries."""
    return _is_one_of(name, {"doc", "docid", "docno", "document", "corpus", "passage", "pid", "item", "candidate"})


def names_relevance(name: str) -> bool:
    """Whether a name says that a column grades candidates."""
    return _is_one_of(name, {"rel", "relevance", "relevant", "grade", "rating"})


def _is_one_of(name: str, wanted: set[str]) -> bool:
    found = set(words(name)) - {"id", "is", "text"}
    return bool(found) and found <= wanted and not any(map(str.isdigit, name))


@lru_cache(maxsize=4096)
def numberings(name: str) -> list[tuple[str, int]]:
    """Each number in a name that may be a place in a run, with the rest: `("top#label", 2)` for `Top 2 label`."""
    name = _ORDINAL.sub(lambda word: str(_ordinal(word[0].lower())), name).lower()
    return [
        (re.sub(r"[^\w#]|_", "", f"{name[: match.start()]}#{name[match.end() :]}"), int(match[1]))
        for match in _NUMBER.finditer(name)
        if not _NUMBERS_MODELS.search(name[: match.start()])
    ]


def _ordinal(word: str) -> int:
    return 1 if word == "best" else ORDINALS.index(word) + 1
