"""miniSEED 3, which ObsPy does not read, through libmseed."""

import json
from collections import defaultdict

import numpy as np
from obspy import Trace, UTCDateTime
from pymseed import MS3Record, PymseedError, sourceid2nslc

from lightning_app.reading.channel import Block, Channel
from lightning_app.reading.formats.seismic import AGAIN
from lightning_app.reading.formats.traces import from_traces
from lightning_app.reading.options import Options
from lightning_app.records import CutShort

# The extra headers that took the place of miniSEED 2's data quality flags, from its lowest bit up.
QUALITY_FLAGS = ("AmplifierSaturation", "DigitizerClipping", "Spikes", "Glitches", "MissingData")
DOUBTFUL_TIME_IN_3, DOUBTFUL_TIME_IN_2 = 0b10, 0b1000_0000


def parse(content: bytes, options: Options) -> list[Channel]:
    stored = defaultdict(list)
    try:
        for record in MS3Record.from_buffer(content, unpack_data=True):
            if record.numsamples and record.samprate > 0 and record.sampletype != "t":  # not a station's log
                block = Block(record.starttime, record.numsamples, _quality_bits(record))
                stored[sourceid2nslc(record.sourceid), record.samprate].append((block, record.np_datasamples.copy()))
    except (PymseedError, ValueError) as error:
        raise CutShort(f"it is cut short or damaged ({' '.join(str(error).split())[:120]}); {AGAIN}") from None
    traces = []
    for (codes, rate_hz), records in stored.items():
        header: dict[str, object] = dict(zip(("network", "station", "location", "channel"), codes, strict=True))
        header |= {"sampling_rate": rate_hz, "_format": "miniSEED 3"}
        for run in _runs([block for block, _ in records], rate_hz):
            blocks, samples = zip(*records[run], strict=True)
            times = {"starttime": UTCDateTime(ns=blocks[0].start_ns), "blocks": blocks}
            traces.append(Trace(np.concatenate(samples), header | times))
    return from_traces(traces, options)


def _runs(blocks: list[Block], rate_hz: float) -> list[slice]:
    """Of blocks that follow each other to within half a sample, as ObsPy joins those of miniSEED 2."""
    starts_ns, counts, _ = np.transpose(blocks)
    breaks = np.flatnonzero(np.abs(np.diff(starts_ns) / 1e9 * rate_hz - counts[:-1]) >= 0.5) + 1
    return list(map(slice, [0, *breaks], [*breaks, len(blocks)]))


def _quality_bits(record: MS3Record) -> int:
    bits = DOUBTFUL_TIME_IN_2 if record.flags & DOUBTFUL_TIME_IN_3 else 0
    if '"Flags"' in record.extra:
        flags = json.loads(record.extra).get("FDSN", {}).get("Flags", {})
        bits += sum(2**place for place, name in enumerate(QUALITY_FLAGS) if flags.get(name))
    return bits
