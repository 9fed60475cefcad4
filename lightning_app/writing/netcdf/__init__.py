"""result.nc: a channel's result as one NetCDF-4 file, and back. docs/outputs.md gives the layout."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

import lightning_app
from lightning_app.analysis import ChannelAnalysis, Correction, Ensemble, Estimate, EvolutionaryEstimate
from lightning_app.analysis.measures.estimates import axis_name, split_axis
from lightning_app.records import Fault, Finding, Flag, Floats, InputError, Record, Recording, Response, Window
from lightning_app.records.facts import Input, Sensor, Source
from lightning_app.writing.atomic import written_whole
from lightning_app.writing.netcdf.hdf import Variable, netcdf_bytes

if TYPE_CHECKING:
    from xarray import Dataset

FORMAT = "gapspec result"
FORMAT_VERSION = 3
FILE_NAME = "result.nc"
JOINT_FORMAT, JOINT_FILE_NAME = "gapspec joint measures", "joint.nc"
COMPRESS_BELOW_LOST_SHARE = 0.1  # draws repeat the observed samples; the filled ones do not compress, and are slow
MAX_WHOLE_VALUES = 32_000_000  # 256 MB. Past it the fills are stored in place of whole draws.

_DEFLATED = {"compression": "gzip", "compression_opts": 1}
_SMOOTH = {**_DEFLATED, "shuffle": True}  # for values whose leading bytes change slowly
_SOURCE_MARKS = ("corrected", "event_in_header", "as_chosen")
_EPSD_GRIDS = {"mean": "epsd", "low": "epsd_low", "high": "epsd_high", "zero_fill": "epsd_zero_fill"}

Channel = TypeVar("Channel", bound=ChannelAnalysis)


def save(result: ChannelAnalysis, path: str | Path) -> Path:
    """Write `result` to `path` or, if that is a folder or has no suffix, to result.nc inside it."""
    path = Path(path)
    if path.is_dir() or not path.suffix:
        path /= FILE_NAME
    if path.suffix != ".nc" and path.exists():  # such as the record's own file
        raise InputError(f"{path} exists and was left as it is; a result is NetCDF, so give a folder or a .nc file")
    content = netcdf_bytes(_samples(result) | _evolutionary(result) | _estimates(result), _attributes(result))
    with written_whole(path) as draft:
        draft.write_bytes(content)
    return path


def save_joint(estimates: Mapping[str, Estimate], path: Path) -> None:
    """Write every draw of the measures of several channels, laid out as in result.nc."""
    draws = max(len(estimate.draws) for estimate in estimates.values())
    variables = {"draw": Variable(("draw",), np.arange(draws))}
    for name, estimate in estimates.items():
        variables |= _variables(name, estimate, draws)
    about = {"format": JOINT_FORMAT, "format_version": 1, "gapspec_version": lightning_app.__version__}
    path.write_bytes(netcdf_bytes(variables, about))


def load(path: str | Path, kind: type[Channel]) -> Channel:
    """The result in a result.nc, or in the folder that holds one, with its spectra and measures as they were saved."""
    import xarray as xr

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
            return _from_dataset(dataset, kind)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not a result written by gapspec, or is damaged") from error


def _samples(result: ChannelAnalysis) -> dict[str, Variable]:
    record, distinct, units = result.record, result.drawn.distinct, {"units": _text(result.record.units)}
    variables = {
        "draw": Variable(("draw",), np.arange(distinct)),
        "time": Variable(("time",), record.time_s, {"units": "s"}, _SMOOTH),
        "recorded": Variable(("time",), record.values, units | {"long_name": "as read; NaN where missing"}, _DEFLATED),
        "filled": Variable(("time",), record.lost, {"long_name": "missing or clipped"}, _DEFLATED),
    }
    if distinct * record.values.size <= MAX_WHOLE_VALUES:
        draws = result.drawn.draws(slice(distinct))
        chunks = min(distinct, 512), min(record.values.size, 64 if distinct > 1 else 2**15)
        storage = {**_DEFLATED, "chunks": chunks} if record.lost.mean() < COMPRESS_BELOW_LOST_SHARE else {}
        variables["ensemble"] = Variable(("draw", "time"), draws, units, storage)
    else:
        variables["lost"] = Variable(("lost",), np.flatnonzero(record.lost), {"long_name": "index along time"})
        variables["fills"] = Variable(("draw", "lost"), result.drawn.fills[0][:distinct], units)
    if response := record.response:
        axis = ("response_frequency",)
        variables["response_frequency"] = Variable(axis, response.frequency_hz, {"units": "Hz"})
        variables["response_real"] = Variable(axis, response.gain.real, {"units": "1"})
        variables["response_imaginary"] = Variable(axis, response.gain.imag, {"units": "1"})
    return variables


def _evolutionary(result: ChannelAnalysis) -> dict[str, Variable]:
    """In single precision, which is the wavelet transform's own, unless the units put it out of that range."""
    epsd, units = result.epsd, {"units": _text(result.epsd.units)}
    precision = np.float32 if 1e-20 < epsd.mean.max() < 1e30 else np.float64
    instants = epsd.instants[: result.drawn.distinct].astype(precision)
    grids = {
        name: Variable(("epsd_frequency", "epsd_time"), getattr(epsd, field).astype(precision), units)
        for field, name in _EPSD_GRIDS.items()
    }
    return {
        "epsd_frequency": Variable(("epsd_frequency",), epsd.frequency_hz, {"units": "Hz"}),
        "epsd_time": Variable(("epsd_time",), epsd.time_s, {"units": "s"}),
        "epsd_usable": Variable(("epsd_frequency",), np.broadcast_to(epsd.usable, epsd.frequency_hz.shape)),
        "instant": Variable(("instant",), epsd.instant_s, {"units": "s"}),
        "epsd_instants": Variable(("draw", "epsd_frequency", "instant"), instants, units),
        **(grids if result.record.lost.any() else dict.fromkeys(grids, grids["epsd"])),
    }


def _estimates(result: ChannelAnalysis) -> dict[str, Variable]:
    variables = {
        "damping": Variable(("damping",), np.array(result.dampings, float), {"units": "1"}),
        "period": Variable(("period",), np.array(result.periods_s, float), {"units": "s"}),
    }
    for name, estimate in result.estimates.items():
        variables |= _variables(name, estimate, result.drawn.distinct)
    return variables


def _attributes(result: ChannelAnalysis) -> dict[str, Any]:
    record = result.record
    attributes = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "gapspec_version": lightning_app.__version__,
        "seed": result.seed,
        "method": _text(result.method),
        "model": _text(result.model),
        "card": json.dumps(dict(result.card)),
        "units": _text(record.units),
        "quantity": record.quantity,
        "dt_s": record.dt_s,
        "draws": len(result.drawn),
        "highpass_hz": result.steps.correction.highpass_hz,
        "lowpass_hz": result.steps.correction.lowpass_hz,
        "segment_s": result.evaluation.settings.segment_s,
        "wavelet": result.wavelet,
        "settings": json.dumps({**result.given, "shared": result.shared and asdict(result.shared)}),
        "details": json.dumps(_details(record), default=np.generic.item),
        "flags": json.dumps([flag.plain() for flag in record.flags], default=np.generic.item),
        "options": json.dumps(dict(result.options)),
        "processing": result.processing,
        "record": _text(record.name),
        "component": _text(record.component),
        "start_time": record.start_time.isoformat() if record.start_time else None,
        "clip": record.clip and np.array(record.clip, float),
        "metadata": json.dumps(dict(record.metadata), default=np.generic.item),
        "findings": json.dumps(record.findings),
    }
    return {key: value for key, value in attributes.items() if value is not None}


def _details(record: Record) -> dict[str, Any]:
    """What `metadata` leaves out."""
    source = {name: getattr(record.source, name) for name in (*_SOURCE_MARKS, "inputs", "inventory", "catalog")}
    limits = {"floor": record.floor, "clip_slope_per_s": record.clip_slope_per_s, "window": record.window}
    return {**record.sensor.position, **source, **limits, "faults": record.faults}


def _variables(name: str, estimate: Estimate, draws: int) -> dict[str, Variable]:
    about, axes = {"units": _text(estimate.units), "long_name": _text(estimate.label)}, {}
    for axis, values in estimate.axes.items():
        stem, units = split_axis(axis)
        # All oscillators share their axes, and the plain "frequency" is the PSD's.
        dimension = stem if stem in ("damping", "period") or name == "psd" else f"{name}_{stem}"
        axes[dimension] = Variable((dimension,), values, {"units": units})
    marks = {f"{name}_usable": Variable(tuple(axes)[-1:], estimate.usable)} if estimate.usable is not True else {}
    return (
        axes
        | marks
        | {
            name: Variable(("draw", *axes), estimate.draws[:draws], about),
            f"{name}_zero_fill": Variable(tuple(axes), estimate.zero_fill, about),
        }
    )


def _text(text: str) -> str:
    """HDF5 takes neither NUL, which pads some headers, nor the stand-ins for a file name's undecodable bytes."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _from_dataset(dataset: "Dataset", kind: type[Channel]) -> Channel:
    about = _in_the_current_format(dataset)
    record, settings, draws = _record(dataset, about), json.loads(about["settings"]), int(about["draws"])

    def of_all_draws(name: str) -> Floats:
        """A complete channel's one draw stands for all."""
        values = dataset[name].values
        return values if len(values) == draws else np.broadcast_to(values, (draws, *values.shape[1:]))

    fills = of_all_draws("fills") if "fills" in dataset else of_all_draws("ensemble")[:, record.lost]
    ensemble = Ensemble(Recording((record,), record.name), (fills,))
    settings["shared"] = settings["shared"] and Correction(**settings["shared"])
    settings |= {name: json.loads(about.get(name, "{}")) for name in ("card", "options")}
    result = kind(record, ensemble, int(about["seed"]), about["method"], about["model"], **settings)
    # Filling the caches makes the result show what was saved, and spares computing it again.
    names = (str(name) for name in dataset.data_vars if f"{name}_zero_fill" in dataset and name != "epsd")
    result.evaluation.known = {name: _estimate(dataset, name, of_all_draws(name)) for name in names}
    vars(result)["processing"] = about["processing"]
    vars(result)["epsd"] = EvolutionaryEstimate(
        units=dataset["epsd"].attrs["units"],
        frequency_hz=dataset["epsd_frequency"].values,
        time_s=dataset["epsd_time"].values,
        instant_s=dataset["instant"].values,
        instants=of_all_draws("epsd_instants"),
        usable=dataset["epsd_usable"].values.astype(bool) if "epsd_usable" in dataset else True,
        **{field: dataset[name].values.astype(float) for field, name in _EPSD_GRIDS.items()},
    )
    return result


def _in_the_current_format(dataset: "Dataset") -> dict[str, Any]:
    """The file's attributes."""
    about = dict(dataset.attrs)
    if about["format_version"] < 2:
        oscillators = {"periods_s": dataset["period"].values.tolist(), "dampings": dataset["damping"].values.tolist()}
        settings = {**oscillators, "highpass_hz": float(about["highpass_hz"]), "shared": None}
        about |= {"draws": dataset.sizes["draw"], "details": '{"faults": []}', "settings": json.dumps(settings)}
    if about["format_version"] < 3:  # which kept only sentences
        faults, findings = json.loads(about["details"])["faults"], json.loads(about["findings"])
        texts = {Finding.STORED_FINDING: findings, Fault.STORED_FAULT: faults}
        about["flags"] = json.dumps(
            [{"code": code, "details": {"text": text}} for code in texts for text in texts[code]]
        )
    return about


def _record(dataset: "Dataset", about: Mapping[str, Any]) -> Record:
    details, response = json.loads(about["details"]), None
    if "response_frequency" in dataset:
        gain = dataset["response_real"].values + 1j * dataset["response_imaginary"].values
        response = Response(dataset["response_frequency"].values, gain)
    if window := details.get("window"):
        start, stop, fades, noise, *rest = window
        window = Window(start, stop, tuple(fades), tuple(noise), *rest)
    record = Record(
        dataset["recorded"].values,
        float(about["dt_s"]),
        clip=tuple(about["clip"].tolist()) if "clip" in about else None,
        units=about["units"],
        quantity=about["quantity"],
        name=about["record"],
        component=about["component"],
        start_time=datetime.fromisoformat(about["start_time"]) if "start_time" in about else None,
        floor=details.get("floor"),
        clip_slope_per_s=details.get("clip_slope_per_s", 0.0),
        sensor=Sensor(**{key: details.get(key) for key in Sensor().position}, response=response),
        source=Source(**{name: details.get(name, False) for name in _SOURCE_MARKS}),
        window=window,
        flags=tuple(map(Flag.of_plain, json.loads(about["flags"]))),
        metadata=json.loads(about["metadata"]),
    )
    files: dict[str, Any] = {name: Input(*details[name]) for name in ("inventory", "catalog") if details.get(name)}
    inputs = tuple(Input(*each) for each in details.get("inputs", ()))
    return replace(record, source=replace(record.source, inputs=inputs, **files))


def _estimate(dataset: "Dataset", name: str, draws: Floats) -> Estimate:
    stored, filled = dataset[name], dataset[f"{name}_zero_fill"].values[()]
    coordinates = {str(dimension).removeprefix(f"{name}_"): dataset[dimension] for dimension in stored.dims[1:]}
    axes = {axis_name(stem, values.attrs["units"]): values.values for stem, values in coordinates.items()}
    usable = dataset[f"{name}_usable"].values.astype(bool)[()] if f"{name}_usable" in dataset else True
    return Estimate(stored.attrs["long_name"], stored.attrs["units"], draws, filled, axes, usable)
