"""From an ensemble to estimates and a verdict. Nothing here touches a file."""

from lightning_app.analysis.channel import ChannelAnalysis
from lightning_app.analysis.drawing import Drawing
from lightning_app.analysis.ensemble import Ensemble, check_draws
from lightning_app.analysis.measures.estimates import Estimate, EvolutionaryEstimate, axis_name, split_axis
from lightning_app.analysis.measures.registry import MEASURES
from lightning_app.analysis.processing.steps import Correction
from lightning_app.analysis.quality.grades import GRADES
from lightning_app.analysis.quality.losses import Losses, losses
from lightning_app.analysis.quality.screening import screened
from lightning_app.analysis.quality.verdict import HEADLINES, Status, Verdict
from lightning_app.analysis.recording import RecordingAnalysis, corrected_alike, horizontal_pair, jointly
from lightning_app.analysis.settings import Measuring
from lightning_app.analysis.station.mending import Mending
