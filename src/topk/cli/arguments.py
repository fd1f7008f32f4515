"""The command's options and help."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn, get_args

from topk.model.errors import InputError
from topk.model.spec import Empty, LabelKind, Match, Mode, Nan, Repeats, Ties
from topk.model.version import __version__
from topk.model.wording import printable, quote

_USAGE = """topk PREDICTIONS... [options]     several files are shards of one set; - is standard input
       topk compare A B [C...] [options]  is one model really better?
       topk counts N K=HITS...            the worked steps from counts alone
       topk web [--out FILE]              the calculator page"""

_EXAMPLES = """examples:
  topk predictions.csv                          top-1 to top-5 from a table that holds the truth too
  topk logits.npy --truth labels.npy -k 1,5,10  true labels in a second file
  topk results.xlsx --per-class --html out.html the worst classes, and a report to share
  topk logits.npz --json --min 5=92.5%          fail a CI job below a threshold
  topk preds.csv --confusions --format markdown tables for a pull request
  topk compare old.csv new.csv                  a paired test on the same samples
  topk counts 100 1=78 5=92                     an exam question, step by step

exit status: 0 done, 1 a --min gate failed, 2 bad input or usage, 3 the recount disagrees"""


_SWITCH = argparse.BooleanOptionalAction


class UsageError(InputError):
    """Words that the parser refuses. Where one option is at fault, `flag` names it and `reason` says what is wrong."""

    flag: str | None = None
    reason = ""


class Parser(argparse.ArgumentParser):
    """Raises a `UsageError` instead of exiting. An option that is given twice has its later value."""

    def __init__(self, command: str, description: str, **options: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        options |= {"formatter_class": formatter, "allow_abbrev": False, "exit_on_error": False}
        super().__init__(command, description=description, **options)

    def read(self, words: Sequence[str]) -> dict[str, Any]:
        """Every option's value by its keyword. None stands for the library's default."""
        # Options may stand between the files, but that way of parsing does not honour "--" in every Python.
        parse = self.parse_args if "--" in words else self.parse_intermixed_args
        try:
            return vars(parse(words))
        except argparse.ArgumentError as error:
            refusal = self._refusal(str(error))
            refusal.reason = printable(error.message)
            if error.argument_name and error.argument_name.startswith("-"):
                refusal.flag = error.argument_name.partition("/")[0]
            raise refusal from None

    def error(self, message: str) -> NoReturn:
        raise self._refusal(message)

    def _refusal(self, message: str) -> UsageError:
        refusal = UsageError(printable(message), f"See {self.prog} --help.")
        refusal.reason = refusal.cause
        return refusal


def _cutoffs(text: str) -> int | list[int]:
    text = re.sub(r"^\s*1-(?=[0-9]+\s*$)", "", text)  # as the signature writes a ladder
    if not re.fullmatch(r"\s*-?[0-9]{1,18}(\s*,\s*-?[0-9]{1,18})*\s*,?\s*", text):
        raise argparse.ArgumentTypeError(f"{quote(text)} is not a number like 5 or a list like 1,5,10")
    return [int(k) for k in text.split(",") if k.strip()] if "," in text else int(text)


def _share(text: str) -> float:
    match = re.fullmatch(r"\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*(%?)\s*", text)
    # Scaled in the text, since 92.5 / 100 is not always the float nearest to 0.925.
    if not match or (share := float(f"{match[1]}e-2" if match[2] else match[1])) > 1:
        raise argparse.ArgumentTypeError(f"{quote(text)} is neither a percentage like 92.5% nor a fraction like 0.925")
    return share


def _gate(text: str) -> tuple[int, float]:
    k, _, least = text.partition("=")
    if not re.fullmatch(r"[0-9]{1,18}", k.strip()) or not least:
        raise argparse.ArgumentTypeError(f"{quote(text)} is not of the form 5=92.5%")
    return int(k), _share(least)


def _count(text: str) -> int:
    hint = "; give that share of N, as 150 for 75% of 200. Without an N, take 100 or 1000" if "%" in text else ""
    if not re.fullmatch(r"-?(?:[0-9]{1,18}|[0-9]{1,3}(?:[,_][0-9]{3}){1,5})", text.strip()):
        raise argparse.ArgumentTypeError(f"{quote(text)} is not a whole number of samples{hint}")
    return int(text.replace(",", ""))


def _hits(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(?i)(?:top-?)?(-?[0-9]{1,18})=(.+?),?", text.strip())):
        raise argparse.ArgumentTypeError(f"{quote(text)} is not of the form K=HITS, such as 5=92")
    return int(match[1]), _count(match[2])


def hits_by_k(pairs: list[tuple[int, int]]) -> dict[int, int]:
    """The parsed K=HITS arguments."""
    if len(hits := dict(pairs)) < len(pairs):
        raise InputError("a k is given twice", "Give the hits at each k once.")
    return hits


def _add_reading(parser: Parser) -> None:
    _add_counting(parser)
    _add_truth(parser)
    _add_layout(parser)


def _add_counting(parser: Parser) -> None:
    add = parser.add_argument_group("what to count").add_argument
    add("-k", type=_cutoffs, metavar="5|1,5,10", help="a ladder up to 5 (the default), or just those rungs")
    add(
        "--ties",
        choices=get_args(Ties),
        help="who wins among equal scores: first column (default), last as in scikit-learn, ...",
    )
    add("--nan", choices=get_args(Nan), help="a row with a NaN score is refused (default), or a miss")
    add("--lower-is-better", action=_SWITCH, help="whether the scores are distances or losses")
    add("--repeats", choices=get_args(Repeats), help="a repeated guess uses up a position (default), or is dropped")
    add("--ignore-index", metavar="LABEL", help="leave out rows with this true label, such as -100")
    add("--shift", action=_SWITCH, help="score position t against label t + 1, for next-token prediction")
    add("--class-axis", type=int, metavar="N", help="the axis of an array's classes, such as 1; by default the last")
    add("--only", metavar="FILE", help="rank within the classes that FILE lists")
    add("--weight-column", metavar="COL", help="weigh samples by this column")
    add("--confusions", action=_SWITCH, help="count which best guess stands in for which true label")
    add("--verify", action=_SWITCH, default=True, help="whether to run the independent recount")


def _add_truth(parser: Parser) -> None:
    add = parser.add_argument_group("true labels").add_argument
    add("--truth", metavar="FILE", help="a second file: joined by id where both have one, else by position")
    add("--truth-column", metavar="COL", help="their column, or a list of columns; COL is a name or a position from 1")
    add("--relevance-column", metavar="COL", help="a row holds a true label only if this column is above 0")
    add("--id-column", metavar="COL", help="the column to join by, or none to pair rows by position")
    add("--truth-id-column", metavar="COL", help="that column in the file of true labels, if it has another name")
    add(
        "--unmatched",
        choices=("miss", "skip"),
        help="for ids on one side only: count truth as missed, or use ids in both",
    )
    add("--classes", metavar="FILE", help="class names in column order")
    add("--label-base", type=int, metavar="N", help="the integer label of the first class: 1 if labels count from 1")
    add(
        "--label-kind",
        choices=get_args(LabelKind),
        help="whether integer labels beside class names that are numbers are column positions or those names",
    )
    add("--empty", choices=get_args(Empty), help="a sample whose set of true labels is empty is left out, or a miss")
    add(
        "--guess-base", type=int, metavar="N", help="the integer guess of the first class, if guesses count another way"
    )
    add("--match", choices=get_args(Match), help="whether labels that differ only in case or number spelling are one")


def _add_layout(parser: Parser) -> None:
    add = parser.add_argument_group("a file that can be read two ways").add_argument
    add("--mode", choices=get_args(Mode), help="whether the predictions are scores or ranked guesses")
    add("--columns", metavar="LIST", help="the columns of scores, or of guesses then their scores: cat,dog or 2-11")
    add("--long", action=_SWITCH, help="whether a row is one candidate of a sample")
    add("--truth-long", action=_SWITCH, help="whether an id has a row for each of its true labels")
    add("--header", action=_SWITCH, help="whether the first row names the columns")
    add("--truth-header", action=_SWITCH, help="the same for the file of true labels")
    add("--summaries", choices=("skip", "count"), help="whether a row such as Total is left out, or is a sample")
    add("--separator", metavar="CHAR", help="what stands between cells: a character, tab, space or none")
    add("--guess-separator", metavar="CHAR", help="what stands between the guesses in one cell; also newline")
    add("--truth-separator", metavar="CHAR", help="what stands between the true labels in one cell; also newline")
    add("--mark", metavar="MARK", help="what ends the true label in typed rows, such as --mark=: or --mark='->'")
    add("--encoding", metavar="NAME", help="the text encoding, such as cp1252")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--truth-sheet", metavar="NAME", help="the sheet of true labels, in their file or else in the same workbook")


def _add_output(parser: Parser) -> Any:
    add = parser.add_argument_group("output").add_argument
    add("--format", choices=("text", "json", "csv", "markdown", "latex"), help="what to print; text by default")
    add("--json", dest="format", action="store_const", const="json", help="short for --format json")
    add("--html", metavar="FILE", help="also write a report as one HTML file")
    add("--confidence", type=_share, metavar="95%", help="the level of the intervals")
    return add


def for_files() -> Parser:
    """`topk PREDICTIONS...`"""
    about = "How often is the true label among a classifier's k best guesses?"
    parser = Parser("topk", about, usage=_USAGE, epilog=_EXAMPLES)
    parser.add_argument(
        "paths",
        nargs="+",
        metavar="PREDICTIONS",
        help="CSV, TSV, text, xlsx, ods, JSON, JSON Lines, npy, npz, safetensors, .pt, Parquet or Arrow",
    )
    parser.add_argument("--version", action="version", version=f"topk {__version__}")
    _add_reading(parser)
    add = _add_output(parser)
    add("--per-class", action="store_true", help="add the ladder of each class, worst first")
    add("--by", metavar="COL", help="add the ladder for each value of a column")
    add("--misses", metavar="FILE", help="write the samples missed at the largest k as CSV")
    add("--explain", action="store_true", help="add the worked steps")
    add(
        "--min",
        type=_gate,
        action="append",
        metavar="K=92.5%",
        help="exit with 1 if top-K accuracy is lower; may be repeated",
    )
    parser.add_argument_group("clusters").add_argument(
        "--scheduler", metavar="ADDRESS", help="run the shards on a Dask cluster"
    )
    return parser


def for_compare() -> Parser:
    """`topk compare`"""
    example = "example:\n  topk compare old.npy new.npy --truth labels.npy -k 1,5"
    parser = Parser(
        "topk compare",
        "Compare models on the same samples, with a paired test.",
        usage="topk compare A B [C...] [options]",
        epilog=example,
    )
    parser.add_argument("paths", nargs="+", metavar="A B", help="one file of predictions per model")
    parser.add_argument("--baseline", metavar="FILE", help="compare each model with this one of them only")
    _add_reading(parser)
    _add_output(parser)("--per-class", action="store_true", help="add each model's classes to the JSON")
    return parser


def for_counts() -> Parser:
    """`topk counts`"""
    parser = Parser("topk counts", "Work out top-k error from counts.", epilog="example:\n  topk counts 100 1=78 5=92")
    parser.add_argument("n", type=_count, metavar="N", help="the number of samples")
    parser.add_argument(
        "hits", type=_hits, nargs="+", metavar="K=HITS", help="samples whose true label is in the top K"
    )
    _add_output(parser)("--explain", action="store_true", help="print the worked steps, which is the default")
    return parser


def for_web() -> Parser:
    """`topk web`"""
    parser = Parser("topk web", "Open the calculator, which runs in your browser and sends nothing anywhere.")
    parser.add_argument("--out", metavar="FILE", help="write the page to FILE instead")
    return parser
