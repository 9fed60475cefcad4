"""What every floor speaks of: records, recordings and stations, what is known of them, and their units."""

from lightning_app.records.arrays import Floats, Mask, Spans, spans
from lightning_app.records.errors import InputError, option
from lightning_app.records.progress import Progress, silent
from lightning_app.records.record import MAX_SAMPLES, MAX_VALUES, SI_UNITS, Quantity, Record
from lightning_app.records.recording import Event, Recording, Site
from lightning_app.records.response import Response
from lightning_app.records.units import G_M_S2
