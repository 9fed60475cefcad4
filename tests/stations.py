"""Made-up station data: motions in counts, with their StationXML and QuakeML."""

import numpy as np
from obspy import Trace, UTCDateTime
from obspy.core import event as quakeml
from obspy.core import inventory as xml

START = UTCDateTime(2020, 3, 22, 5, 23, 58)
DT_S = 0.01
TIME_S = np.arange(3000) * DT_S
GAIN = 1e5
ONE_HZ_SENSOR = {"zeros": [0j, 0j], "poles": [-4.443 + 4.443j, -4.443 - 4.443j]}


def quake(seed, peak=1.0):
    """30 s of noise from 0.5 to 10 Hz, strongest at 12 s."""
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(TIME_S.size))
    frequency_hz = np.fft.rfftfreq(TIME_S.size, DT_S)
    noise = np.fft.irfft(spectrum * ((frequency_hz >= 0.5) & (frequency_hz <= 10)))
    motion = noise * (np.exp(-(((TIME_S - 12) / 4) ** 2)) + 0.01)
    return peak * motion / np.abs(motion).max()


X, Y, Z = quake(0), quake(1), quake(2, 0.3)


def trace(values, code="HNE", station="ABC", start=START):
    return Trace(values, {"network": "XX", "station": station, "channel": code, "starttime": start, "delta": DT_S})


def counts(motion, gain=GAIN):
    return np.round(motion * gain).astype(np.int32)


def saved(folder, values, code="HNE", station="ABC", format="MSEED", **header):
    path = folder / f"XX.{station}..{code}.{format.lower()}"
    recorded = trace(values, code, station)
    recorded.stats.update(header)
    recorded.write(str(path), format)
    return path


def laplace(frequency_hz, zeros=(), poles=()):
    s = 2j * np.pi * np.asarray(frequency_hz, float)
    return np.prod([s - zero for zero in zeros], axis=0) / np.prod([s - pole for pole in poles], axis=0) + 0 * s


def sensitivity(gain=GAIN, units="M/S**2", at_hz=10.0):
    return xml.Response(instrument_sensitivity=xml.InstrumentSensitivity(gain, at_hz, units, "COUNTS"))


def full_response(gain=GAIN, units="M/S**2", zeros=(), poles=(), stated_gain=None, stated_units=None):
    """Its gain is that at 10 Hz."""
    response = sensitivity(stated_gain or gain, stated_units or units)
    normalisation = 1 / abs(laplace(10.0, zeros, poles))
    about = (1, gain, 10.0, units, "COUNTS", "LAPLACE (RADIANS/SECOND)", 10.0)
    response.response_stages = [xml.PolesZerosResponseStage(*about, list(zeros), list(poles), normalisation)]
    return response


def entry(code="HNE", response=None, **details):
    return xml.Channel(code, "", 38.0, -122.0, 50.0, 2.0, response=response or sensitivity(), **details)


def inventory(*entries, station="ABC", path=None):
    place = xml.Station(station, 38.0, -122.0, 50.0, list(entries), xml.Site("Town hall"))
    stations = xml.Inventory([xml.Network("XX", [place])])
    if path:
        stations.write(str(path), "STATIONXML")
    return path or stations


def earthquake(name="xx1", after_s=5.0, magnitude=4.5):
    """A tenth of a degree north of the stations."""
    return quakeml.Event(
        resource_id=f"smi:local/{name}",
        origins=[quakeml.Origin(time=START + after_s, latitude=38.1, longitude=-122.0, depth=9000.0)],
        magnitudes=[quakeml.Magnitude(mag=magnitude, magnitude_type="Mw")],
    )


def catalog(*events, path):
    quakeml.Catalog(list(events)).write(str(path), "QUAKEML")
    return path
