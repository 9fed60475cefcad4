"""result.nc: a result as one NetCDF-4 file, and back. docs/spectra.md gives the layout."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import lightning_app
from lightning_app.glue.atomic import written_whole
from lightning_app.glue.results.estimates import Estimate, EvolutionaryEstimate
from lightning_app.glue.results.result import Result
from lightning_app.numerics.errors import InputError
from lightning_app.numerics.measures import MEASURES
from lightning_app.numerics.record import Record

FORMAT = "gapspec result"
FORMAT_VERSION = 1
FILE_NAME = "result.nc"
COMPRESS_BELOW_LOST_SHARE = 0.1  # draws repeat the observed samples; the filled ones do not compress, and are slow

# variable: (the Result's attribute, {the Estimate's axis: the file's dimension})
_SPECTRA = {
    "psd": ("psd", {"frequency_hz": "frequency"}),
    "fourier": ("fourier", {"frequency_hz": "fourier_frequency"}),
    "psa": ("response", {"damping": "damping", "period_s": "period"}),
}
_AXIS_UNITS = {"frequency_hz": "Hz", "period_s": "s", "damping": "1"}
_EPSD_GRIDS = {"mean": "epsd", "low": "epsd_low", "high": "epsd_high", "zero_fill": "epsd_zero_fill"}


def save(result: Result, path: str | Path) -> Path:
    """Write `result` to `path` or, if that is a folder or has no suffix, to result.nc inside it."""
    path = Path(path)
    if path.is_dir() or not path.suffix:
        path /= FILE_NAME
    if path.suffix != ".nc" and path.exists():  # such as the record's own file
        raise InputError(f"{path} exists and was left as it is; a result is NetCDF, so give a folder or a .nc file")
    dataset = to_dataset(result)
    # With no fill value, readers do not copy each array to mask it.
    encoding: dict[Any, dict[str, Any]] = {name: {"_FillValue": None} for name in dataset.variables}
    if result.record.lost.mean() < COMPRESS_BELOW_LOST_SHARE:
        chunk = tuple(np.minimum(result.ensemble.shape, 512).tolist())
        encoding["ensemble"] |= {"zlib": True, "complevel": 1, "chunksizes": chunk}
    with written_whole(path) as draft:
        dataset.to_netcdf(draft, engine="h5netcdf", encoding=encoding)
    return path


def load(path: str | Path) -> Result:
    """The result in a result.nc, or in the folder that holds one, with its spectra and measures as they were saved."""
    path = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
    if not path.is_file():
        below = min(path.parent.glob(f"*/{FILE_NAME}"), default=None) if path.name == FILE_NAME else None
        example = f", such as {below}" if below else ""
        raise InputError(f"there is no result at {path}; give a channel's {FILE_NAME}{example}")
    try:
        # An absolute path cannot be taken for a URL.
        with xr.open_dataset(path.resolve(), engine="h5netcdf", decode_cf=False, phony_dims="sort") as dataset:
            if (version := dataset.attrs["format_version"]) > FORMAT_VERSION:
                raise InputError(f"{path} has result format {version}, newer than {FORMAT_VERSION}; upgrade gapspec")
            return _from_dataset(dataset)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a result written by gapspec, or is damaged") from error


def to_dataset(result: Result) -> xr.Dataset:
    """Everything that result.nc holds, as labelled arrays."""
    record, epsd = result.record, result.epsd
    variables: dict[str, tuple] = {
        "draw": ("draw", np.arange(len(result.ensemble))),
        "time": ("time", record.time_s, {"units": "s"}),
        "ensemble": (("draw", "time"), result.ensemble, {"units": record.units}),
        "recorded": ("time", record.values, {"units": record.units, "long_name": "as read; NaN where missing"}),
        "filled": ("time", record.lost, {"long_name": "missing or clipped"}),
        "damping": ("damping", np.array(result.dampings, float), {"units": "1"}),
        "period": ("period", np.array(result.periods_s, float), {"units": "s"}),
        "epsd_frequency": ("epsd_frequency", epsd.frequency_hz, {"units": "Hz"}),
        "epsd_time": ("epsd_time", epsd.time_s, {"units": "s"}),
        "instant": ("instant", epsd.instant_s, {"units": "s"}),
        "epsd_instants": (("draw", "epsd_frequency", "instant"), epsd.instants, {"units": epsd.units}),
    }
    for field, name in _EPSD_GRIDS.items():
        variables[name] = (("epsd_frequency", "epsd_time"), getattr(epsd, field), {"units": epsd.units})
    for name, (attribute, dimensions) in _SPECTRA.items():
        if estimate := getattr(result, attribute):
            variables |= _variables(name, estimate, dimensions)
    for name, estimate in result.measures.items():
        variables |= _variables(name, estimate, {})
    attributes = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "gapspec_version": lightning_app.__version__,
        "seed": result.seed,
        "method": _text(result.method),
        "model": _text(result.model),
        "units": _text(record.units),
        "quantity": record.quantity,
        "dt_s": record.dt_s,
        "highpass_hz": result.highpass_hz,
        "processing": result.processing,
        "record": _text(record.name),
        "component": _text(record.component),
        "start_time": record.start_time.isoformat() if record.start_time else None,
        "clip": record.clip and np.array(record.clip, float),
        "metadata": json.dumps(dict(record.metadata), default=np.generic.item),
        "findings": json.dumps(record.findings),
    }
    return xr.Dataset(variables, attrs={key: value for key, value in attributes.items() if value is not None})


def _variables(name: str, estimate: Estimate, dimensions: dict[str, str]) -> dict[str, tuple]:
    about, shape = {"units": estimate.units, "long_name": estimate.label}, tuple(dimensions.values())
    axes = {new: (new, estimate.axes[axis], {"units": _AXIS_UNITS[axis]}) for axis, new in dimensions.items()}
    return axes | {
        name: (("draw", *shape), estimate.draws, about),
        f"{name}_zero_fill": (shape, estimate.zero_fill, about),
    }


def _text(text: str) -> str:
    """HDF5 takes neither NUL, which pads some headers, nor the stand-ins for a file name's undecodable bytes."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _from_dataset(dataset: xr.Dataset) -> Result:
    about = dataset.attrs
    record = Record(
        dataset["recorded"].values,
        float(about["dt_s"]),
        clip=tuple(about["clip"].tolist()) if "clip" in about else None,
        units=about["units"],
        quantity=about["quantity"],
        name=about["record"],
        component=about["component"],
        start_time=datetime.fromisoformat(about["start_time"]) if "start_time" in about else None,
        metadata=json.loads(about["metadata"]),
        findings=tuple(json.loads(about["findings"])),
    )
    result = Result(
        record,
        dataset["ensemble"].values,
        int(about["seed"]),
        about["method"],
        about["model"],
        tuple(dataset["period"].values.tolist()),
        tuple(dataset["damping"].values.tolist()),
        float(about["highpass_hz"]),
    )

    def estimate(name: str, dimensions: dict[str, str]) -> Estimate:
        stored, filled = dataset[name], dataset[f"{name}_zero_fill"].values[()]
        axes = {axis: dataset[dimension].values for axis, dimension in dimensions.items()}
        return Estimate(stored.attrs["long_name"], stored.attrs["units"], stored.values, filled, axes)

    # Filling the caches makes the result show what was saved, and spares computing it again.
    vars(result).update(
        {attribute: estimate(name, axes) if name in dataset else None for name, (attribute, axes) in _SPECTRA.items()},
        measures={name: estimate(name, {}) for name in MEASURES if name in dataset},
        epsd=EvolutionaryEstimate(
            units=dataset["epsd"].attrs["units"],
            frequency_hz=dataset["epsd_frequency"].values,
            time_s=dataset["epsd_time"].values,
            instant_s=dataset["instant"].values,
            instants=dataset["epsd_instants"].values,
            **{field: dataset[name].values for field, name in _EPSD_GRIDS.items()},
        ),
    )
    return result
