"""SAC's files of poles and zeros. They give counts for a metre of displacement, unless their comments say otherwise."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from lightning_app.reading.companion import Companion
from lightning_app.reading.companions.stages import Chain, Stage, analogue
from lightning_app.records.grouping import SEISMIC_CODE

# IRIS writes "* STATION    (KSTNM): ANMO", ObsPy "* STATION     : ANMO", and GeoNet "* STATION      ANMO".
_COMMENT = re.compile(r"^\*[ \t]*([A-Z]+(?: UNIT)?)[ \t]*(?:\(\w+\))?[ \t]*(?::|[ \t]|$)[ \t]*(.*?)\s*?$", re.MULTILINE)
_SECTION = r"[ \t]*(ZEROS|POLES|CONSTANT)\b([-+.\dE\s]*)"
_BLOCK = re.compile(rf"(?P<comments>(?:\s*\*.*\n)*)\s*(?P<numbers>(?:{_SECTION}){{3}})")


def blocks(text: str) -> Iterator[tuple[dict[str, str], Chain]]:
    """Each response in the text, after the facts in its comments. Raises ValueError if one is not whole.

    ObsPy's own parser takes one response from a file, and none of its comments.
    """
    text, place = text.upper() + "\n", 0
    while block := _BLOCK.match(text, place):
        facts, place = dict(_COMMENT.findall(block["comments"])), block.end()
        numbers = {name: np.array(values.split(), float) for name, values in re.findall(_SECTION, block["numbers"])}
        if not block["numbers"].rstrip(" \t\r").endswith("\n") and not text.startswith("*", place):
            raise ValueError("its last number is garbled")
        zeros, poles = (numbers[name][1:].view(complex) for name in ("ZEROS", "POLES"))
        zeros = np.pad(zeros, (0, int(numbers["ZEROS"][0]) - zeros.size))  # those at the origin may be left out
        if poles.size != numbers["POLES"][0]:
            raise ValueError("poles are missing")
        units, stage = (
            facts.get("INPUT UNIT") or "M",
            Stage(numbers["CONSTANT"].item(), partial(analogue, zeros, poles)),
        )
        yield facts, Chain(units, stages=(stage,), stage_units=units)
    if re.search("ZEROS|POLES|CONSTANT|STATION", text[place:]):
        raise ValueError("a response is cut short")


def words_of(name: str) -> list[str]:
    """Those of a file's name, up to its dates. They are all that tells the channel of a file with no comments."""
    return re.findall(r"[A-Z0-9]+", re.split(r"[._]\d{4}[.-]\d", name.upper())[0])


def describes(facts: dict[str, str], file: Companion, seed_id: str) -> bool:
    """A file's name may leave out the network and the location, and one that the user named need name no channel."""
    network, station, location, code = seed_id.split(".")[-4:]
    if facts.get("STATION"):
        stated = facts["STATION"], facts.get("LOCATION", "").strip("-?"), facts.get("COMPONENT") or facts.get("CHANNEL")
        return stated == (station, location, code) and facts.get("NETWORK", "") in ("", network)
    words = set(words_of(file.input.file))
    if file.named and not any(map(SEISMIC_CODE.fullmatch, words)):
        return True
    others = {word for word in words if len(word) == 2} - {network, station, location, "PZ", "GZ", "XZ"}
    return {station, code} <= words and not others
