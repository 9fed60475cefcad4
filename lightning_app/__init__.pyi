# The public names. Each is loaded on first use, and editors and type checkers read them here.
from .analysis.generation import generate as generate
from .analysis.measures.estimates import Estimate as Estimate
from .glue.checking import check as check
from .glue.reconstruction import reconstruct as reconstruct
from .glue.results.result import Result as Result
from .glue.results.result import load as load
from .glue.results.results import Results as Results
from .glue.results.results import rotd as rotd
from .glue.training.callbacks.comparison import Comparison as Comparison
from .glue.training.callbacks.export import ExportWeights as ExportWeights
from .glue.training.callbacks.prediction import Prediction as Prediction
from .glue.training.callbacks.scoring import Scoring as Scoring
from .glue.training.data import ImputerData as ImputerData
from .glue.training.module import ImputerModule as ImputerModule
from .glue.training.spectral_data import SpectralData as SpectralData
from .glue.training.spectral_module import SpectralModule as SpectralModule
from .glue.training.window_module import WindowModule as WindowModule
from .glue.training.window_module import train as train
from .glue.training.windows import WindowData as WindowData
from .networks.checkpoints import load_imputer as load_imputer
from .networks.checkpoints import save_imputer as save_imputer
from .networks.imputer import Imputer as Imputer
from .networks.papers.windowed import WindowImputer as WindowImputer
from .numerics import simulators as simulators
from .numerics.ground_motion.intensity import intensity_measures as intensity_measures
from .numerics.ground_motion.response_spectra import response_spectrum as response_spectrum
from .numerics.spectra import psd as psd
from .numerics.spectra.wavelets import epsd as epsd
from .reading import read as read
from .records import Event as Event
from .records import Flag as Flag
from .records import InputError as InputError
from .records import Record as Record
from .records import Recording as Recording
from .records import Sensor as Sensor
from .records import Site as Site
from .records import Station as Station

__version__: str
__all__: list[str]
