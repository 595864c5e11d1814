"""A team's logo and templates. They may come from the team under review, so they get no more than they need."""

from __future__ import annotations

import base64
import io
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from jinja2 import BytecodeCache, ChoiceLoader, DictLoader, PackageLoader, StrictUndefined, TemplateSyntaxError
from jinja2.bccache import Bucket
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup
from PIL import Image
from pydantic import BaseModel

from validator.errors import InputError, did_you_mean
from validator.render.text import visible
from validator.schema.config import ReportStyle

# The page that holds these is not among them: it carries the policy that forbids requests.
OVERRIDABLE = (
    "summary.html",
    "record.html",
    "findings.html",
    "clusters.html",
    "evidence.html",
    "scope.html",
    "sign_off.html",
    "appendix.html",
    "custom.css",
)
PLAIN_PACKAGES = ("builtins", "collections", "datetime", "jinja2", "markupsafe", "validator")
LARGEST_FILE = 200_000  # bytes, for a template or an SVG logo
LOGO_PIXELS = (600, 150)
COLOUR, ACCENT = "#17365d", "#2f6db0"


class Sandbox(ImmutableSandboxedEnvironment):
    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        # Fields only: a pydantic model's public methods can read files and unpickle them.
        if isinstance(obj, BaseModel):
            return attr in type(obj).model_fields or attr in ("findings", "issues", "members", "own")
        # Charts hold NumPy's and matplotlib's objects, whose methods write files.
        package = type(obj).__module__.partition(".")[0]
        return package in PLAIN_PACKAGES and super().is_safe_attribute(obj, attr, value)


class Compiled(BytecodeCache):
    """Each template is compiled once in a process. jinja2 checks that its source is still the same."""

    def __init__(self) -> None:
        self._by_name: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._by_name.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._by_name[bucket.key] = bucket.bytecode_to_string()


_COMPILED = Compiled()


class Branding:
    def __init__(self, style: ReportStyle) -> None:
        self.logo = _logo_url(style.logo) if style.logo else None
        self.overrides = _read_overrides(style.templates) if style.templates else {}
        self.environment = Sandbox(
            loader=ChoiceLoader([DictLoader(self.overrides), PackageLoader("validator_templates", "")]),
            bytecode_cache=_COMPILED,
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=lambda value: (
                visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value
            ),
        )
        for name, source in self.overrides.items():
            try:
                self.environment.parse(source)
            except TemplateSyntaxError as error:
                raise InputError(f"Mend line {error.lineno} of the template {name}: {error.message}") from error


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def png_url(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "PNG")
    return data_url(file.getvalue(), "image/png")


def _logo_url(path: Path) -> str:
    """Only what parses as a picture gets in, and without its comments and metadata."""
    try:
        if path.suffix.lower() == ".svg":
            root = ElementTree.fromstring(_read_small(path))
            if root.tag != "{http://www.w3.org/2000/svg}svg":
                raise ValueError("not SVG")
            return data_url(ElementTree.tostring(root), "image/svg+xml")
        with Image.open(path, formats=["PNG", "JPEG"]) as original:
            image = original.convert("RGBA")
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        problem = "is not a PNG, JPEG or SVG picture" if path.exists() else "does not exist"
        raise InputError(f"The logo '{path}' {problem}. Correct 'logo' under [report].") from error
    image.thumbnail(LOGO_PIXELS)
    image.info.clear()
    return png_url(image)


def _read_overrides(folder: Path) -> dict[str, str]:
    """Only our own template names are read, so that an override cannot include any other local file."""
    if not folder.is_dir():
        raise InputError(f"The templates folder '{folder}' does not exist. Correct 'templates' under [report].")
    overrides = {}
    for path in sorted([*folder.glob("*.html"), *folder.glob("*.css")]):
        if path.name not in OVERRIDABLE:
            raise InputError(
                f"'{path}' is not a template that can be overridden.{did_you_mean(path.name, OVERRIDABLE)} "
                f"Rename or remove it; the names are {', '.join(OVERRIDABLE)}."
            )
        if path.is_symlink():
            raise InputError(f"The template '{path}' is a link. Put the file itself there.")
        try:
            overrides[path.name] = _read_small(path).decode("utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"The template '{path}' cannot be read as text. Save it as UTF-8.") from error
    return overrides


def _read_small(path: Path) -> bytes:
    if not path.is_file():
        raise FileNotFoundError(path)
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"'{path}' is larger than {LARGEST_FILE // 1000} kB. Use a smaller file.")
    return path.read_bytes()
