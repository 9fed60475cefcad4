"""Whether a station's channels show their event, which is settled before anything is drawn."""

from lightning_app.analysis.quality.agreement import with_disagreements
from lightning_app.analysis.quality.ambient import with_ambient
from lightning_app.analysis.quality.window import with_window
from lightning_app.analysis.settings import Measuring
from lightning_app.records import Station


def screened(station: Station, settings: Measuring) -> Station:
    """The same channels in the same order, with their windows and flags."""
    if not settings.process:
        return station
    return Station(tuple(with_ambient(with_window(recording)) for recording in with_disagreements(station)))
