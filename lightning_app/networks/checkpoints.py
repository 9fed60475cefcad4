"""Finding, loading and saving weights. torch is imported only to read or write them, so `identity` is quick."""

import hashlib
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightning_app.numerics.errors import InputError

if TYPE_CHECKING:
    from lightning_app.networks.imputer import Imputer

FORMAT_VERSION = 1
STAMP = "gapspec"  # the key, in a weights file and in a Lightning checkpoint, that says how to rebuild the network
SHIPPED = ("default", "lstm", "autoencoder", "tf_autoencoder", "dense")
WEIGHTS_DIR = Path(__file__).parents[1] / "weights"

# A closed list, so that a file cannot name code to be imported.
KINDS = {
    "spectral": ("spectral", "SpectralImputer"),
    "lstm": ("papers", "BayesianLSTM"),
    "autoencoder": ("papers", "Autoencoder"),
    "tf_autoencoder": ("papers", "TeacherForcedAutoencoder"),
    "dense": ("papers", "Dense"),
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
    name = type(network).__name__
    kind = next((kind for kind, (_, known) in KINDS.items() if known == name), name)
    return {"format_version": FORMAT_VERSION, "kind": kind, "arguments": dict(network.arguments)}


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


def load_imputer(name_or_path: str | Path) -> "Imputer":
    """The network of a shipped name, a weights file or a Lightning checkpoint, on the CPU and in evaluation mode."""
    import torch

    stored = read_checkpoint(name_or_path)
    kind = stored[STAMP]["kind"]
    if kind not in KINDS:
        raise InputError(f"{name_or_path} holds a network of its own kind, {kind}; run it with `gapspec predict`")
    module, name = KINDS[kind]
    try:
        # Building a network draws its first weights, which must not move the caller's random stream.
        with torch.random.fork_rng(devices=[]):
            network: Imputer = getattr(import_module(f"{__package__}.{module}"), name)(**stored[STAMP]["arguments"])
    except TypeError as error:
        raise InputError(f"{name_or_path} describes a {kind} network of another version; train it again") from error
    load_weights(network, stored, name_or_path)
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
