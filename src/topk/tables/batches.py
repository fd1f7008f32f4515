"""One pass over files, under readings that are settled: read them, pair their rows, and make batches."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain

from topk.model.batch import Batch
from topk.model.note import Note
from topk.model.wording import plural
from topk.tables.batch_maker import BatchMaker
from topk.tables.formats.table import Table
from topk.tables.options import NONE
from topk.tables.pairing.depth import Depth
from topk.tables.pairing.joins import ById, ByPosition
from topk.tables.pairing.long_form import collected, gather
from topk.tables.pairing.shards import SharedIds
from topk.tables.pairing.shift import shifted
from topk.tables.parts import Part, Wanted, parts_of
from topk.tables.readings import claims
from topk.tables.readings.inspection import Inspection
from topk.tables.readings.reading import Reading
from topk.tables.readings.request import Request


class Batches:
    """The samples of `files` shards, which have a reading for each run of like ones.

    Each part carries up to `ids` columns of its samples' ids, even where nothing is paired by them.
    Unless `every_rank` is wanted, long form may lose the candidates that lie beyond the last cutoff.
    After the pass, `notes` say what was not paired, and the `inspections` have what it showed.
    """

    def __init__(
        self, readings: Sequence[Reading], request: Request, files: int, ids: int = 0, every_rank: bool = False
    ) -> None:
        self.makers = [BatchMaker(reading, request) for reading in readings]
        self._request, self._files, self._ids, self._every_rank = request, files, ids, every_rank
        self.inspections = [Inspection.of_predictions(self._with_base_claim(maker)) for maker in self.makers]
        self.truth_inspection = Inspection.of_truth(readings[0]) if readings and readings[0].is_apart else None
        self.notes: list[Note] = []
        self.unpaired = 0
        """Rows without a true label that are not to be noted as ignored."""

    def _with_base_claim(self, maker: BatchMaker) -> Reading:
        reading, guesses = maker.reading, maker.reading.predictions.guesses
        if guesses is None or not maker.guess_base or self._request.options.guess_base is not None:
            return reading
        return replace(reading, claims=(*reading.claims, claims.never_holds(guesses, {"0"})))

    def __iter__(self) -> Generator[tuple[Batch, Part], None, None]:
        """Each batch with the part that it was made from."""
        with closing(self._parts()) as all_parts:
            parts: Iterator[tuple[Part, BatchMaker]] = all_parts
            shift, sequences = self._request.spec.shift, 0
            if shift and (first := next(parts, None)):
                parts = chain([first], parts)
                if first[0].sequence is None:
                    parts, shift, self.unpaired = shifted(parts), False, 1
            for part, maker in parts:
                batch = maker.batch(part, shift)
                if batch.samples.sequences is not None:
                    batch = replace(
                        batch, samples=replace(batch.samples, sequences=batch.samples.sequences + sequences)
                    )
                    sequences += batch.shape[0]
                yield batch, part

    def _parts(self) -> Generator[tuple[Part, BatchMaker], None, None]:
        if not self.makers:
            return
        pairing, shared = self._pairing(), SharedIds()
        for maker, inspection in zip(self.makers, self.inspections, strict=True):
            reading = maker.reading
            watches_ids = pairing is None and self._has_keys(reading)
            with closing(self._samples(reading, inspection, self._wanted(reading, watches_ids))) as parts:
                for part in parts:
                    if watches_ids:
                        shared.check(part)
                    yield pairing.join(part) if pairing else part, maker
        if pairing:
            yield from ((part, self.makers[-1]) for part in pairing.finish(self._name()))
            self.notes, self.unpaired = pairing.notes, self.unpaired + pairing.strays

    def _samples(self, reading: Reading, inspection: Inspection, wanted: Wanted) -> Generator[Part, None, None]:
        depth = Depth.of(reading, self._request.spec, self._every_rank)
        wanted = wanted._replace(predictions=depth.to_read(reading.predictions))
        with closing(parts_of(inspection, wanted, ahead=True)) as parts:
            if reading.predictions.long is None:
                yield from parts
            else:
                yield from gather(parts, reading, self._request.spec, depth)

    def _has_keys(self, reading: Reading) -> bool:
        """Whether shards have ids that are more than each one's count of its rows."""
        if self._files < 2 or self._request.options.id_column == NONE or not reading.ids:
            return False
        sample, column = reading.sample, reading.ids[0]
        return not sample.counts_rows(column) and " " not in sample.grid.texts(column)[0]

    def _wanted(self, reading: Reading, watches_ids: bool) -> Wanted:
        is_joined = reading.is_apart and reading.pairing.ours is not None
        needed = watches_ids or is_joined or reading.predictions.long is not None
        ids = self.id_columns(reading) or (reading.ids[:1] if needed else [])
        truth = None if reading.is_apart else reading.truth
        return Wanted(truth, reading.predictions, ids, reading.weight.ours, reading.by.ours)

    def id_columns(self, reading: Reading) -> list[int]:
        """The columns of ids that were asked for. One alone is for showing, which a row count is no better for."""
        if self._ids > 1:
            return reading.possible_keys[: self._ids]
        return [column for column in reading.ids[: self._ids] if not reading.sample.is_row_count(column)]

    def _pairing(self) -> ById | ByPosition | None:
        if self.truth_inspection is None:
            return None
        reading = self.makers[0].reading
        key, name = reading.pairing.theirs, _with_sheet(reading.truth_sample.table)
        wanted = Wanted(reading.truth, None, [] if key is None else [key], reading.weight.theirs, reading.by.theirs)
        parts = parts_of(self.truth_inspection, wanted)
        if key is None:
            return ByPosition(parts, name, reading.predictions.width or len(reading.predictions.columns))
        is_long = reading.pairing.long
        return ById(collected(parts, name) if is_long else parts, name, self._request.options.unmatched, is_long)

    def _name(self) -> str:
        table = self.makers[0].reading.sample.table
        name = _with_sheet(table) if self._files == 1 else "the set of shards"
        return f"{name} (where an empty line is a sample)" if "fastText" in table.details else name

    def describe(self) -> str:
        """How the files are read, on one line."""
        if not self.makers:
            return ""
        reading = self.makers[0].reading
        facts = list(reading.facts())
        if reading.predictions.guesses and self._request.spec.label_base:
            facts.append(f"guesses count from {self.makers[0].guess_base}")
        name: str = reading.sample.table.name
        if self._files > 1:
            name += f" and {plural(self._files - 1, 'more file')}"
        return f"{name}: {'; '.join([*facts, *reading.sample.table.details])}"


def _with_sheet(table: Table) -> str:
    """The name of a table, which may share its workbook with the other one."""
    return next((table.name.at(detail) for detail in table.details if detail.startswith("sheet")), table.name)
