"""One calculation from files, and how they were read."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from topk.api.file_comparison import compare_files
from topk.api.files import read_result, settings
from topk.model.errors import InputError
from topk.report.comparison import Comparison
from topk.report.render import html, html_comparison
from topk.report.render.markup import Html
from topk.report.result import Result
from topk.report.stats import CONFIDENCE
from topk.tables.file_set import FileSet
from topk.tables.options import Path, Sheet
from topk.tables.readings.reading import Reading
from topk.tables.readings.request import Request
from topk.web.app import controls, roles
from topk.web.app.samples import FirstSamples


class Job:
    """`names` are the files in each slot, and `options` those of the controls."""

    def __init__(self, names: dict[str, list[str]], options: dict[str, Any]) -> None:
        options = dict(options)
        sheets = {slot: options.pop(control.name, None) for slot, control in controls.SHEETS.items()}
        files = {slot: _paths(names[slot], sheets.get(slot)) for slot in names}
        self._names, self._paths, self._second = names, files.pop("paths"), files.pop("second", None)
        self._k, self._confidence = options.pop("k", None), options.pop("confidence", CONFIDENCE)
        self._baseline_slot = options.pop("baseline", None)
        self._options: Any = options | {slot: path for slot, (path,) in files.items()}
        if "truth" not in files:
            self._options["truth_sheet"] = sheets["truth"]
        self._request: Request | None = None
        self._samples: FirstSamples | None = None

    def run(self) -> tuple[Result | Comparison, Html]:
        """The outcome, and its markup."""
        options, spec = settings(self._k, self._options)
        self._request = Request(replace(options, progress=None), spec)
        if self._second:
            models = {self._names["paths"][0]: self._paths, self._names["second"][0]: self._second}
            baseline = self._names[self._baseline_slot][0] if self._baseline_slot else None
            compared = compare_files(models, k=self._k, baseline=baseline, confidence=self._confidence, **self._options)
            return compared, html_comparison.view(compared)
        self._samples = FirstSamples(spec, sharded=len(self._paths) > 1)
        result = read_result(self._paths, options, spec, self._confidence, [self._samples])
        return result, html.view(result, self._samples.view(result.k[-1]))

    def column_roles(self) -> list[roles.Roles]:
        """After `run`, however it ended: the roles in the first file of predictions, and in that of true labels."""
        request = self._request
        if request is None:
            return []
        if self._samples and self._samples.reading:
            return roles.as_read(self._samples.reading, request)
        with ExitStack() as stack, suppress(InputError, ModuleNotFoundError):
            files = FileSet(self._paths, request, stack)
            # A comparison does not tell its readings, so that of the first model is settled once more.
            reading = _settled(files) if self._second else None
            return roles.as_asked(files.tables, request) if reading is None else roles.as_read(reading, request)
        return []


def _paths(names: list[str], sheet: str | None) -> list[Path]:
    return [name if sheet is None else Sheet(name, sheet) for name in names]


def _settled(files: FileSet) -> Reading | None:
    try:
        return files.settle()[0]
    except InputError:
        return None
