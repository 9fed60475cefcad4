"""A channel's sensitivity from StationXML."""

from dataclasses import replace
from pathlib import Path

from obspy import Inventory, UTCDateTime, read_inventory

from lightning_app.numerics.errors import InputError
from lightning_app.numerics.units import Unit, parse_unit


def sensitivity(inventory: str | Path | Inventory, seed_id: str, time: UTCDateTime) -> Unit:
    """What one count is worth, in SI units where the sensor's units have them."""
    stations = inventory if isinstance(inventory, Inventory) else _read(Path(inventory))
    network, station, location, channel = seed_id.rsplit(".", 3)
    chosen = stations.select(network=network, station=station, location=location, channel=channel, time=time)
    responses = [channel.response for network in chosen for station in network for channel in station]
    gains = [response.instrument_sensitivity for response in responses if response]
    gains = [gain for gain in gains if gain and gain.value and gain.input_units]
    if not gains:
        raise InputError(
            f"the inventory has no sensitivity for {seed_id} on {time.date}; "
            "give that station's StationXML, or choose other channels with --channel"
        )
    if len({(gain.value, gain.input_units) for gain in gains}) > 1:
        raise InputError(f"the inventory has several sensitivities for {seed_id} on {time.date}; keep the right one")
    unit = parse_unit(gains[0].input_units)
    return replace(unit, scale=unit.scale / gains[0].value)


def _read(path: Path) -> Inventory:
    try:
        with path.open("rb") as file:  # ObsPy would take a name for a pattern or a URL
            return read_inventory(file)
    except OSError as error:
        raise InputError(f"the inventory {path} cannot be opened ({error.strerror}); check the path") from None
    except Exception:  # each of ObsPy's parsers fails in its own way
        raise InputError(f"the inventory {path} is not readable StationXML; download it again") from None
