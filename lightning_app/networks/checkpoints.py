"""Finding, loading and saving weights. torch is imported only to read or write them, so `identity` is quick."""

import hashlib
import pkgutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightning_app.records import InputError, option

if TYPE_CHECKING:
    from lightning_app.networks.imputer import Imputer

FORMAT_VERSION = 2  # 1 had no card, and fewer arguments, whose defaults keep its networks as they were
STAMP = "gapspec"  # the key, in a weights file and in a Lightning checkpoint, that says how to rebuild the network
SHIPPED = ("default", "lstm", "autoencoder", "tf_autoencoder", "dense")
WEIGHTS_DIR = Path(__file__).parents[1] / "weights"

# A closed list, so that a file cannot name code to be imported.
KINDS = {
    "spectral": ("spectral.imputer", "SpectralImputer"),
    "lstm": ("papers.architectures", "BayesianLSTM"),
    "autoencoder": ("papers.architectures", "Autoencoder"),
    "tf_autoencoder": ("papers.architectures", "TeacherForcedAutoencoder"),
    "dense": ("papers.architectures", "Dense"),
}


def locate(name_or_path: str | Path) -> Path:
    """The file of a shipped model's name, or of a path."""
    path = WEIGHTS_DIR / f"{name_or_path}.pt" if name_or_path in SHIPPED else Path(name_or_path).expanduser()
    if not path.is_file():
        raise InputError(f"no model {str(name_or_path)!r}: give one of {', '.join(SHIPPED)}, or a checkpoint's path")
    return path


def identity(name_or_path: str | Path) -> str:
    """The model's name and a hash of its file, such as "lstm@3f2a9c1b07de"."""
    with locate(name_or_path).open("rb") as file:
        return f"{Path(name_or_path).name}@{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"


def stamp(network: "Imputer") -> dict[str, Any]:
    """What a file must hold, under the key `STAMP`, beside the weights."""
    about = {"kind": kind_of(type(network)), "arguments": dict(network.arguments), "card": dict(network.card)}
    return {"format_version": FORMAT_VERSION, **about}


def kind_of(network_class: type) -> str:
    """A supplied network's name, or the path of any other class."""
    path = f"{network_class.__module__}.{network_class.__qualname__}"
    return next((kind for kind, (module, name) in KINDS.items() if path == f"{__package__}.{module}.{name}"), path)


def is_of_kind(network_class: type, kind: str) -> bool:
    """A user's class goes by its name alone, since its module may be a script or a notebook."""
    ours = kind_of(network_class)
    return ours == kind if ours in KINDS or kind in KINDS else ours.rpartition(".")[2] == kind.rpartition(".")[2]


def class_named(name: str) -> "type[Imputer]":
    """The class of a supplied network's name, or of a path that the user typed, which may be in the working folder."""
    from lightning_app.networks.imputer import Imputer

    path = ".".join((str(__package__), *KINDS[name])) if name in KINDS else name
    if "" not in sys.path:
        sys.path.append("")
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"cannot import the class {name!r}, written as module.Class: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Imputer)):
        raise InputError(f"{name} is not a subclass of WindowImputer or Imputer")
    return found


def read_checkpoint(name_or_path: str | Path) -> dict[str, Any]:
    """The contents of a weights file or a Lightning checkpoint. Reading runs no code from the file."""
    import torch

    path = locate(name_or_path)
    try:
        stored = dict(torch.load(path, map_location="cpu", weights_only=True))
        version = int(stored[STAMP]["format_version"])
    except Exception as error:  # a cut or foreign file can fail in the unpickler with almost any type
        raise InputError(f"{path} is not a checkpoint written by `gapspec fit`, or is damaged") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has checkpoint format {version}, newer than {FORMAT_VERSION}; upgrade gapspec")
    return stored


def load_imputer(name_or_path: str | Path, network_class: "type[Imputer] | str | None" = None) -> "Imputer":
    """The network of a shipped name, a weights file or a Lightning checkpoint, on the CPU and in evaluation mode.

    A network of the user's own needs its `network_class`, or that class's path: nothing that a file names is imported.
    """
    import torch

    stored = read_checkpoint(name_or_path)
    kind = str(stored[STAMP]["kind"])
    if network_class is None and kind not in KINDS:
        raise InputError(
            f"{name_or_path} holds a network of its own kind, {kind}; name its class with {option('network_class')}"
        )
    chosen = network_class if isinstance(network_class, type) else class_named(network_class or kind)
    if not is_of_kind(chosen, kind):
        raise InputError(f"{name_or_path} holds a network of kind {kind}, not {kind_of(chosen)}")
    try:
        # Building a network draws its first weights, which must not move the caller's random stream.
        with torch.random.fork_rng(devices=[]):
            network = chosen(**stored[STAMP]["arguments"])
    except TypeError as error:
        raise InputError(f"{name_or_path} describes a {kind} network of another version; train it again") from error
    load_weights(network, stored, name_or_path)
    network.card = stored[STAMP].get("card", {})
    return network.eval()


def load_weights(network: "Imputer", stored: dict[str, Any], source: str | Path) -> None:
    """Put what `read_checkpoint` read from `source` into a network of the same kind and size."""
    weights = {key.removeprefix("network."): w for key, w in stored["state_dict"].items() if key.startswith("network.")}
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        theirs, ours = stored[STAMP], stamp(network)
        raise InputError(
            f"the weights of {source} ({theirs['kind']}, {theirs['arguments']}) do not fit this network "
            f"({ours['kind']}, {ours['arguments']})"
        ) from error


def save_imputer(network: "Imputer", path: Path) -> None:
    """Write the network alone. `save_imputer(load_imputer(checkpoint), path)` strips a Lightning checkpoint."""
    import torch

    weights = {f"network.{key}": value.cpu() for key, value in network.state_dict().items()}
    with path.open("wb") as file:  # given a path, torch writes its name into the file, and so into the hash
        torch.save({STAMP: stamp(network), "state_dict": weights}, file)
