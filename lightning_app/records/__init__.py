"""What every floor speaks of: records, recordings and stations, what is known of them, and their units."""

from lightning_app.records.arrays import Floats, Mask, Spans, bridged, spans
from lightning_app.records.codes import Caution, Code, Fault, Finding, Limit, Loss
from lightning_app.records.directions import Direction, direction, level
from lightning_app.records.errors import CutShort, InputError, option, spelled
from lightning_app.records.facts import Event, Input, Sensor, Site, Source, Window
from lightning_app.records.flags import Flag, sentence
from lightning_app.records.grouping import Label, recordings, stations
from lightning_app.records.phrases import listed, percent, seconds, stretches
from lightning_app.records.progress import Progress, silent
from lightning_app.records.record import MAX_SAMPLES, MAX_VALUES, SI_UNITS, Described, Quantity, Record
from lightning_app.records.recording import Recording, Station
from lightning_app.records.response import Response
from lightning_app.records.units import COUNTS, G_M_S2, UNKNOWN, Unit, parse_unit
