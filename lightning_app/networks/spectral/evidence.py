"""What damaged recordings say about trial spectra: the network's input, in training and in drawing alike.

Channels that are not linked are worked on independently. Nearly all of that work is in compiled loops and large
array operations, which release Python's lock, so threads can share it.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from lightning_app.networks.spectral.context import (
    FRAME_FEATURES,
    OTHER_FEATURES,
    Scene,
    frame_features,
    other_features,
)
from lightning_app.networks.spectral.features import OWN_FEATURES, Whitened, own_features
from lightning_app.networks.spectral.gabor import Singles, circle
from lightning_app.numerics.gaussian.conditioning import Conditional, groups
from lightning_app.numerics.gaussian.grid import FLOOR, KNOTS, per_frame
from lightning_app.numerics.gaussian.observation import Observation
from lightning_app.numerics.gaussian.whitening import ORDER, Whitener
from lightning_app.records import Floats

PROBES = 3  # white noises that are put through the same damage as the record
_LEAST_ORDER = 32

Map = Callable[..., Iterable[Any]]  # `map`, or that of a pool of threads


class Evidence(NamedTuple):
    """The network's input, and the Gaussian model that it came from. The channels of one scene follow another's.

    Attributes:
        own: (channel, frame, knot, feature), from `own_features`.
        others: (channel, frame, knot, feature), from `other_features`.
        frames: (channel, frame, feature), from `frame_features`.
        kinship: (channel, channel), the weight of each other channel's map in a channel's own.
        seen: (channel, frame, knot), the share of a cell's power that the observed samples determine.
        whiteners: Of each channel.
        conditionals: Of each group of linked channels.
        sites: For each channel, what stands in for its clipping levels; see `Rails`.
    """

    own: Singles
    others: Singles
    frames: Singles
    kinship: Floats
    seen: Singles
    whiteners: list[Whitener]
    conditionals: list[Conditional]
    sites: list[Floats]


def first_guess(observation: Observation) -> Floats:
    """A white spectrum at the local power of the samples that are known, held level through a long gap."""
    values, known = observation.values.copy(), np.ones(observation.values.size)
    values[observation.places], known[observation.places] = observation.rail, np.abs(observation.side)
    sums = np.stack([per_frame(values**2), per_frame(known)])
    near, far = (ndimage.gaussian_filter1d(sums, frames, mode="constant") for frames in (2, 12))
    energy, count = near + 1e-2 * far
    reached = np.flatnonzero(count > 1e-3)
    level = np.interp(np.arange(count.size), reached, np.log((energy[reached] + 1e-6) / count[reached]))
    return np.repeat(level.clip(FLOOR)[:, None], KNOTS.size, axis=1)


def pass_order(index: int, passes: int) -> int:
    """The order of the whiteners in a pass. The cost of the lost samples grows as its square.

    The first guess is white, and needs no memory. The spectra of the first half of the passes are still smooth, and
    the order doubles from one to the next.
    """
    return max(ORDER >> max(passes // 2 - index, 0), _LEAST_ORDER) if index else 1


def evidence(
    scenes: Sequence[Scene],
    log_spectra: Floats,
    rng: np.random.Generator,
    sites: Sequence[Floats] | None = None,
    order: int = ORDER,
    run: Map = map,
) -> Evidence:
    """What scenes of one length say of these trial spectra (channel, frame, knot).

    Args:
        scenes: The recordings.
        log_spectra: Of the channels of one scene after another.
        rng: For the probes.
        sites: Those of the pass before, from which the search for the new ones is short.
        order: Of the whiteners.
        run: Runs the independent tasks. The result does not depend on it.
    """
    channels, frames, knots = log_spectra.shape
    own, others = (np.empty((channels, frames, knots, count), np.float32) for count in (OWN_FEATURES, OTHER_FEATURES))
    in_frames, seen = (np.empty((channels, frames, count), np.float32) for count in (FRAME_FEATURES, knots))
    kinship = np.zeros((channels, channels))
    stops = np.cumsum([len(scene.observations) for scene in scenes]).tolist()
    parts = [slice(stop - len(scene.observations), stop) for scene, stop in zip(scenes, stops, strict=True)]
    tasks = [
        _Group(scene, part, members)
        for scene, part in zip(scenes, parts, strict=True)
        for members in groups(scene.observations, scene.links)
    ]
    whiteners: list[Any] = [None] * channels
    new_sites: list[Any] = [None] * channels

    def examine(group: _Group, rng: np.random.Generator) -> Conditional:
        scene, part, members = group
        mine = {each: Whitener(log_spectra[part][each], scene.samples, order) for each in members}
        model = Conditional(scene.observations, mine, scene.links, sites=sites and sites[part], is_rough=True)
        for each, whitened in zip(members, _probed(model, scene.samples, rng), strict=True):
            channel = part.start + each
            whiteners[channel], new_sites[channel] = mine[each], model.by_channel(model.sites)[each]
            seen[channel] = own_features(
                scene.observations[each], log_spectra[channel], mine[each], whitened, own[channel]
            )
        return model

    def compare(scene: Scene, part: slice) -> None:
        kinship[part, part] = other_features(scene, log_spectra[part], seen[part], others[part])
        frame_features(scene, log_spectra[part], seen[part], in_frames[part])

    # The dearest tasks start first, so that the threads finish together.
    by_cost = sorted(tasks, key=_Group.cost, reverse=True)
    models = zip(by_cost, run(examine, by_cost, rng.spawn(len(tasks))), strict=True)
    conditionals = [model for group, model in sorted(models, key=lambda pair: pair[0].first)]
    list(run(compare, scenes, parts))
    return Evidence(own, others, in_frames, kinship, seen, whiteners, conditionals, new_sites)


class _Group(NamedTuple):
    """Channels whose lost samples depend on each other, by their indices in a scene that is `part` of the batch."""

    scene: Scene
    part: slice
    members: list[int]

    @property
    def first(self) -> int:
        return self.part.start + self.members[0]

    def cost(self) -> float:
        """The lost samples, of which a clipped one takes several factorisations."""
        mine = (self.scene.observations[each] for each in self.members)
        return sum(each.places.size + 3 * float(np.abs(each.side).sum()) for each in mine)


def _probed(model: Conditional, samples: int, rng: np.random.Generator) -> list[Whitened]:
    hidden = rng.standard_normal((len(model.members), PROBES, circle(samples)))
    seen = hidden[..., :samples] - model.hidden(hidden[..., :samples])
    hidden[..., :samples] -= seen
    return [Whitened(*parts, len(model.members) > 1) for parts in zip(model.residual, seen, hidden, strict=True)]
