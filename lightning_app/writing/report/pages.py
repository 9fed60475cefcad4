"""What the report and the event page share: one offline file, in which only our own scripts can run."""

import zlib
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from numpy.typing import ArrayLike

from lightning_app.analysis.quality import grades
from lightning_app.records import percent
from lightning_app.writing.names import printable
from lightning_app.writing.typesetting import figure, in_g, typeset


def write_page(name: str, path: Path, plotted: bool = True, **context: Any) -> None:
    """Fill NAME.html, with NAME.js to draw it. A page that is not `plotted` goes without Plotly's 2 MB."""
    files = resources.files(__package__)
    script = "".join((files / f"{part}.js").read_text(encoding="utf-8") for part in ("charts", name))
    plotly, plotly_hash = _plotly() if plotted else ("", "")
    allowed = Markup(" ".join([_allowance(script.encode()), plotly_hash]))
    template = _environment().get_template(f"{name}.html")
    page = template.render(script=Markup(script), plotly=Markup(plotly), allowed_scripts=allowed, **context)
    path.write_text(page, encoding="utf-8")


def packed(values: ArrayLike, dtype: str = "f4") -> dict[str, str]:
    """An array in the form that charts.js unpacks."""
    return {"dtype": dtype, "bytes": b64encode(np.asarray(values).astype(f"<{dtype}").tobytes()).decode()}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, finalize=_shown
    )
    environment.filters.update(
        figure=figure, in_g=in_g, units=typeset, percent=percent, css_text=_css_text, printable=printable
    )
    environment.globals.update(rules=grades)
    return environment


@cache
def _plotly() -> tuple[str, str]:
    """Deflated to a third of its size; a higher level saves 4% more and takes twice as long."""
    source = (resources.files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    return b64encode(zlib.compress(source, 4)).decode(), _allowance(source)


def _allowance(script: bytes) -> str:
    return f"'sha256-{b64encode(sha256(script).digest()).decode()}'"


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _css_text(text: str) -> str:
    return "".join(f"\\{ord(letter):06x}" for letter in printable(text))
