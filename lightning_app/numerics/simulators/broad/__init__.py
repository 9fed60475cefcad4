"""The default method's prior: as many kinds of record as its users might bring."""

from lightning_app.numerics.simulators.broad.simulator import Broad
