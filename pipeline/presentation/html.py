"""Fill the HTML templates. Every value is escaped unless it is one of the package's own files."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

_FOLDER = Path(__file__).parent / "templates"


def as_json(value: Any) -> Markup:
    """Compact JSON that cannot end the script element that holds it."""
    return htmlsafe_json_dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def _asset(name: str) -> Markup:
    """One of the package's files, without the pointer to a source map that the page does not have."""
    return Markup((_FOLDER / name).read_text("utf-8").partition("//# sourceMappingURL")[0])


def _permit(source: str) -> str:
    """How a content security policy names one inline script or style."""
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


_TEMPLATES = Environment(
    loader=FileSystemLoader(_FOLDER), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_TEMPLATES.globals["asset"] = _asset
_TEMPLATES.filters |= {"as_json": as_json, "permit": _permit, "thousands": "{:,}".format}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)
