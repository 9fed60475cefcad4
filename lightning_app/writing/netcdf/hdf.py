"""Labelled arrays as the bytes of a NetCDF-4 file, which is HDF5 with a scale on each dimension."""

import io
from collections.abc import Mapping
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import ArrayLike


class Variable(NamedTuple):
    """One that is named after its dimension is that dimension's coordinate. `storage` is for `create_dataset`."""

    dimensions: tuple[str, ...]
    values: ArrayLike
    attributes: Mapping[str, Any] = {}
    storage: Mapping[str, Any] = {}


def netcdf_bytes(variables: Mapping[str, Variable], attributes: Mapping[str, Any]) -> memoryview:
    """Built in memory, because HDF5 can crash the process when a write fails, as on a full disk.

    A `Variable` that goes by several names is stored once. xarray would take five times as long, and a second to
    load, and in a Dask worker it asks the scheduler for a lock.
    """
    content = io.BytesIO()
    with h5py.File(content, "w", track_order=True) as file:
        file.attrs.update(attributes)
        stored: dict[int, h5py.Dataset] = {}
        coordinates_first = sorted(variables, key=lambda name: variables[name].dimensions != (name,))
        for name in coordinates_first:
            if (key := id(variables[name])) in stored:
                file[name] = stored[key]
            else:
                stored[key] = _store(file, name, variables[name])
    return content.getbuffer()


def _store(file: h5py.File, name: str, variable: Variable) -> h5py.Dataset:
    values, attributes = np.asarray(variable.values), variable.attributes
    if values.dtype == bool:  # NetCDF has no such type, and this is how xarray marks one
        values, attributes = values.astype(np.int8), {**attributes, "dtype": "bool"}
    dataset = file.create_dataset(name, data=values, **variable.storage)
    dataset.attrs.update(attributes)
    if variable.dimensions == (name,):
        dataset.make_scale(name)
    else:
        for axis, dimension in zip(dataset.dims, variable.dimensions, strict=True):
            axis.attach_scale(file[dimension])
    return dataset
