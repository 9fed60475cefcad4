"""Mexico's Archivo Estándar de Aceleración 2.0: `LABEL : value` lines, then a column for each of up to 12 channels."""

import re
from datetime import datetime, timedelta

from lightning_app.reading.channel import Channel
from lightning_app.reading.formats import fields
from lightning_app.reading.formats.blocks import fixed_values, left_over
from lightning_app.reading.formats.fields import REAL, UNREAD, need, real_of, text_of
from lightning_app.records import Event, Fault, Finding, Flag, InputError, Sensor, Site, Source, direction

SIGNATURE = re.compile(r"(.*\n){0,12} *ARCHIVO EST.NDAR DE ACELERACI", re.IGNORECASE)
WIDTH = 10


def parse(text: str) -> list[Channel]:
    lines = text.split("\n")
    opening = "\n".join(lines[:300])
    header = opening[: need(r"^-{9}\+.*\n *CANAL.*\n.*\n-{9}\+.*", opening, "heading of the data").end()]
    top = header.count("\n") + 1
    names = _each_channel("ORIENTACION", header)
    steps_s = _numbers("INTERVALO DE MUESTREO", header, len(names))
    counts = [int(count) for count in _numbers(r"NUM\. TOTAL DE MUESTRAS", header, len(names))]
    peaks_gal = _each_channel(r"ACEL\. MAX\. *\(Gal\)", header)
    unit = fields.motion_unit(need(r"^UNIDADES DE LOS DATOS *: *([^\s(]+)", header, "units")[1])
    flags = left_over(lines, top + max(counts))
    quality = " ".join(header.partition("CALIDAD DEL")[2].upper().split())
    if re.search(r"INCOMPLETO EN SU PARTE INTENSA|NO CONFIABLE", quality):
        flags += (Flag(Fault.PROVIDER_PROBLEM),)
    elif "INCOMPLETO" in quality:
        flags += (Flag(Finding.PROVIDER_WARNING),)
    origin_time, start_time = _times(header)
    event = Event(
        text_of("^FECHA DEL SISMO.*?:(.*)", header),
        origin_time,
        fields.magnitude_in(text_of("^MAGNITUD.*?:(.*)", header)),
        depth_km=real_of("^PROFUNDIDAD FOCAL.*:", header),
        **_place("COORDENADAS DEL EPICENTRO", header),
    )
    site = Site(
        station=text_of("^CLAVE DE LA ESTACION *:(.*)", header),
        description=text_of("^NOMBRE DE LA ESTACION *:(.*)", header),
        elevation_m=real_of("^ALTITUD.*:", header),
        **_place("COORDENADAS DE LA ESTACION", header),
    )
    channels = []
    for index, (name, dt_s, count) in enumerate(zip(names, steps_s, counts, strict=True)):
        column = [line[index * WIDTH : (index + 1) * WIDTH] for line in lines]  # channels may differ in length
        peak_gal = real_of("", peaks_gal[index]) if len(peaks_gal) == len(names) else None
        channels.append(
            Channel(
                fixed_values(column, top, count, 1, WIDTH)[0],
                dt_s,
                name,
                unit,
                unit.dimension,
                start_time=start_time,
                stated_peak=peak_gal and peak_gal / 100 / unit.scale,
                event=event,
                site=site,
                sensor=Sensor(**direction(name)),
                source=Source("Mexican ASA"),
                flags=flags,
            )
        )
    return channels


def _each_channel(label: str, header: str) -> list[str]:
    """The entries of a field such as "/V/N90E/N00E", which has a line for channels 1 to 6 and one for 7 to 12."""
    entries = "/".join(re.findall(rf"^{label}[^:\n]*:(.*)", header, re.IGNORECASE | re.MULTILINE))
    return [entry.strip() for entry in entries.split("/") if entry.strip()]


def _numbers(label: str, header: str, channels: int) -> list[float]:
    entries = _each_channel(label, header)
    if not 0 < len(entries) == channels or not all(re.fullmatch(r"\d{1,9}\.?\d*|\.\d+", entry) for entry in entries):
        raise InputError(f"the header does not give an orientation, a step and a count for each channel; {UNREAD}")
    return [float(entry) for entry in entries]


def _times(header: str) -> tuple[datetime | None, datetime | None]:
    """Of the origin and the first sample. Only the origin has a date, and midnight may lie between them."""
    date = text_of("^FECHA DEL SISMO.*?:(.*)", header)
    origin, start = (
        fields.year_first(f"{date} {text_of(f'^HORA {label}.*?:(.*)', header)}")
        for label in ("EPICENTRO", "DE LA PRIMERA")
    )
    if origin and start:
        start += timedelta(days=round((origin - start) / timedelta(days=1)))
    return origin, start


def _place(label: str, header: str) -> fields.Place:
    field = text_of(rf"^{label}(.*\n.*)", header)
    return {
        "latitude_deg": fields.degrees_of(rf"({REAL}) *LAT\.? *([NS])", field),
        "longitude_deg": fields.degrees_of(rf"({REAL}) *LONG?\.? *([EW])", field),
    }
