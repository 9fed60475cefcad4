"""One record, from its files to its folder of results."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lightning_app.glue.atomic import written_whole
from lightning_app.glue.batch.folders import Manifest, inputs_of, seal
from lightning_app.glue.batch.inputs import Group, record_name
from lightning_app.glue.batch.settings import Settings
from lightning_app.glue.batch.workers import reason
from lightning_app.glue.reading import read
from lightning_app.glue.reconstruction import reconstruct
from lightning_app.glue.results.digest import ChannelDigest, RecordDigest
from lightning_app.glue.results.exports import export
from lightning_app.glue.results.names import safe_name, unused_name
from lightning_app.glue.results.report import write_report
from lightning_app.glue.results.result import Result
from lightning_app.glue.results.rotation import horizontal_pair, rotd
from lightning_app.glue.results.tables import batch_row, write_tables
from lightning_app.glue.results.terminal import verdict_lines
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.record import Record
from lightning_app.numerics.spectra import chunks

REPORT = "report.html"
RECORD_FILES = (REPORT, "summary.json", "rotd50.csv", "rotd100.csv")
STRUCTURAL_FORMATS = ("at2", "txt")  # their readers take any column of numbers for acceleration

Progress = Callable[[float], object]


class NothingToWrite(Exception):
    """Every channel failed, so an earlier result is left as it is."""


def process(members: Group, folder: Path, settings: Settings, progress: Progress = lambda share: None) -> Manifest:
    """Write the record's folder whole, unless every channel fails. The rows of the manifest say which did."""
    job = _Job(members, settings, progress)
    try:
        with written_whole(folder) as draft:
            job.write(draft)
            seal(draft, folder, job.manifest())
    except NothingToWrite:
        pass
    return job.manifest()


class _Job:
    def __init__(self, members: Group, settings: Settings, progress: Progress) -> None:
        self.members, self.settings, self.name = members, settings, record_name(members)
        self.records: list[Record] = []
        self.rows: list[dict[str, Any]] = []
        for number, part in enumerate(members):
            for record in read(part.path, **settings.reading):
                if record.name == part.name:
                    self.records.append(record)
                    self.rows.append({"input": number, "record": self.name, "component": record.component})
        self.progress = lambda share: progress(share / len(self.records))
        self.digests: dict[int, ChannelDigest] = {}
        self.settled = True

    def manifest(self) -> Manifest:
        stamp = self.settings.stamp if self.settled else ""
        return Manifest(inputs_of(self.members), stamp, self.rows, self.settings.selection)

    def write(self, draft: Path) -> None:
        taken = set(RECORD_FILES)
        homes = [draft / unused_name(safe_name(record.component), taken) for record in self.records]
        # The horizontals go first: RotD needs both ensembles at once, and they can then be let go.
        horizontals = _horizontals(self.records)
        pair = [result for index in horizontals if (result := self._channel(index, homes[index]))]
        rotated = rotd(*pair) if len(pair) == 2 else {}
        del pair
        for index, home in enumerate(homes):
            if index not in horizontals:
                self._channel(index, home)
        if not self.digests:
            raise NothingToWrite
        inputs = [{"file": part.path.name, "sha256": part.sha256} for part in self.members]
        digest = RecordDigest(
            self.name,
            [self.digests[index] for index in sorted(self.digests)],
            {"inputs": inputs, **self.settings.provenance},
            [(row["component"], row["error"]) for row in self.rows if "error" in row],
            rotated,
            tuple(self.records[index].component for index in horizontals),
        )
        write_tables(digest, draft)
        write_report(digest, draft / REPORT)

    def _channel(self, index: int, home: Path) -> Result | None:
        settings, row = self.settings, self.rows[index]
        try:
            result = reconstruct(
                self.records[index],
                draws=settings.draws,
                seed=settings.seed,
                method=settings.method,
                progress=lambda share: self.progress(0.5 * share),
                **settings.measuring,
            )
            result.save(home / "result.nc")
            self.progress(0.3)
            if settings.figures:
                result.save_figures(home)
            refusals = [refusal for format in settings.exports if (refusal := self._export(result, format, home))]
            digest = ChannelDigest.of(result, home.name)
            self.progress(0.15)
        except Exception as error:
            # A refusal would come again, but a full disk or memory might not.
            self.settled &= isinstance(error, InputError)
            row.update(status="failed", error=reason(error))
            shutil.rmtree(home, ignore_errors=True)
            return None
        self.digests[index] = digest
        row.update(batch_row(digest, settings.provenance), status="ok", channel_folder=home.name)
        row["lines"] = verdict_lines(digest)
        if refusals:
            row.update(status="not exported", error="; ".join(refusals))
        return result

    def _export(self, result: Result, format: str, home: Path) -> str | None:
        """Why the format was refused, if it was."""
        record, draws = result.record, result.ensemble[: self.settings.export_draws]
        if format in STRUCTURAL_FORMATS and result.seismic and record.quantity == "velocity":
            draws = np.concatenate([result.acceleration(chunk) for chunk in chunks(draws)])
            record = result.acceleration_record
        try:
            export(draws, record, format, home / format, provenance=self.settings.provenance)
        except InputError as error:
            return reason(error)
        return None


def _horizontals(records: Sequence[Record]) -> list[int]:
    unfilled = [Result(record, record.values[None]) for record in records]
    return [unfilled.index(result) for result in horizontal_pair(unfilled) or ()]
