"""A channel's result: its analysis, and the files and figures that can be made of it."""

from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from lightning_app.analysis import ChannelAnalysis
from lightning_app.analysis.representatives import representatives
from lightning_app.numerics.reduction import Representatives

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# The writers are imported on first use, since xarray and Matplotlib take a second each.
class Result(ChannelAnalysis):
    """The reconstruction of one channel. Spectra and measures are computed when they are first read."""

    def representatives(self, count: int) -> Representatives:
        """The `indices` and `weights` of `count` draws whose spectra span the ensemble's, for this channel alone."""
        return representatives([self], count)

    def save(self, path: str | Path) -> Path:
        """Write the ensemble, spectra and measures as NetCDF, to `path` or, if that is a folder, its result.nc."""
        from lightning_app.writing import netcdf

        return netcdf.save(self, path)

    def plot(self, name: str = "record", truth: ArrayLike | None = None) -> "Figure":
        """One Matplotlib figure: "record", "psd", "epsd", "response" or "motions"."""
        from lightning_app.writing.figures.channel import Figures

        return Figures(self, truth).draw(name)

    def save_figures(self, folder: str | Path, truth: ArrayLike | None = None) -> list[Path]:
        """Write every figure as NAME.png, with the complete record beside the draws if it is known."""
        from lightning_app.writing.figures.channel import Figures

        return Figures(self, truth).save(Path(folder))


def load(path: str | Path) -> Result:
    """The result in a result.nc, or in the folder that holds one, with its spectra and measures as they were saved."""
    from lightning_app.writing import netcdf

    return netcdf.load(path, Result)
