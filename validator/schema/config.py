"""`validation.toml` as pydantic models. Nothing in it can make code run: it may come from the team under review.

A field with a `Flag` is an option: a key of the config, a flag of the command and a keyword of `validate`.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, JsonValue, StringConstraints, ValidationInfo

from validator.schema.formats import FORMATS, Format, chosen
from validator.schema.measurements import Tiers
from validator.schema.review import Review, Section
from validator.schema.values import Claims, Frozen, Label, Severity, SpaceName


@dataclass(frozen=True)
class Flag:
    """`placeholder` stands for the value in `--help`; a switch has none. With `commas`, "a,b" is a list of two."""

    placeholder: str | None
    help: str
    commas: bool = False


def _located(path: Any, info: ValidationInfo) -> Any:
    """A relative path starts at the config's folder, which is the validation's context."""
    if not isinstance(path, str | os.PathLike):
        return path
    if not os.fspath(path).strip():
        raise ValueError("it is blank. Give a path, or leave it out")
    # A config written on Windows is also run on Linux.
    return info.context / os.path.expanduser(os.fspath(path).replace("\\", "/")) if info.context else path


def _all_spelled_out(formats: Any) -> Any:
    return [each for name in formats or () for each in (FORMATS if str(name).strip().casefold() == "all" else [name])]


Colour = Annotated[str, StringConstraints(pattern=r"^#[0-9a-fA-F]{6}$")]
File = Annotated[Path, BeforeValidator(_located)]
# One path stays a path, and several become a list.
Files = Annotated[
    list[File] | File | None, AfterValidator(lambda f: f[0] if isinstance(f, list) and len(f) == 1 else f or None)
]
Formats = Annotated[
    list[Format], BeforeValidator(_all_spelled_out, json_schema_input_type=list[Literal[Format, "all"]])
]


class ModelRecord(Frozen):
    """What people say about the model. The report prints it and never invents it."""

    name: str | None = None
    version: Label | None = None
    risk_tier: Label | None = None
    owner: str | None = None
    developer: str | None = None
    validator: str | None = None
    purpose: str | None = None
    approved_uses: list[str] = []
    next_review: date | None = None
    claims: Annotated[
        Claims | None,
        Flag("groups|partition", "What the segments are said to be: natural groups, or a useful cut of a continuum."),
    ] = None


class Inputs(Frozen):
    """The files, the role of each column, and how the files are laid out."""

    data: Annotated[
        File | None, Flag("PATH", "The rows that the model was fitted on, or any sample if it can predict.")
    ] = None
    model: Annotated[Files, Flag("PATH", "The fitted model. Repeat it for steps saved apart, in their order.")] = None
    current: Annotated[Files, Flag("PATH", "A later or held-out sample. `monitor` takes one for each period.")] = None
    champion: Annotated[Files, Flag("PATH", "The model in production, given as --model is.")] = None
    labels: Annotated[str | None, Flag("COL", "Cluster labels already in the data; enough without a model.")] = None
    noise_label: Annotated[Label, Flag("VALUE", "The label of unassigned rows. Default: -1.")] = "-1"
    truth: Annotated[str | None, Flag("COL", "Known classes, for the external indices.")] = None
    target: Annotated[str | None, Flag("COL", "A business outcome.")] = None
    protected: Annotated[list[str], Flag("COL", "A protected attribute. May be repeated.")] = []
    exclude: Annotated[list[str], Flag("COL", "A column that is not a feature. May be repeated.")] = []
    features: Annotated[
        list[str], Flag("A,B", "Default: the model's own, else every column with no role.", commas=True)
    ] = []
    id: Annotated[str | None, Flag("COL", "Identifies a row across samples.")] = None
    time: Annotated[str | None, Flag("COL", "Each row's date or period.")] = None
    weights: Annotated[str | None, Flag("COL", "How many members of the population each row stands for.")] = None
    by: Annotated[str | None, Flag("COL", "One segmentation for each value. In --model, {} stands for it.")] = None
    space: Annotated[SpaceName | None, Flag("model|raw|standard", "Where distances are measured.")] = None
    encoding: Annotated[str | None, Flag("NAME", "The text files' encoding, if it is not found.")] = None
    separator: Annotated[str | None, Flag("CHAR", "The text files' column separator, if it is not found.")] = None
    decimal: Annotated[Literal[".", ","] | None, Flag(".|,", "The decimal mark, where a file is ambiguous.")] = None
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, Flag("dmy|mdy", "Day or month first, where dates are ambiguous.")
    ] = None
    sheet: Annotated[str | None, Flag("NAME", "The workbook's sheet.")] = None


class Run(Frozen):
    """Which tests run, and how."""

    tests: Annotated[list[str], Flag("A,B", "Run only these tests.", commas=True)] = []
    suite: Annotated[str | None, Flag("NAME", "Run only this suite: validmind, or an area.")] = None
    exact: Annotated[bool, Flag(None, "Never sample rows.")] = False
    seed: Annotated[int, Flag("N", "Default: 0.")] = Field(default=0, ge=0, lt=2**32)
    jobs: Annotated[int | None, Flag("N", "Cores to use. Default: all.")] = Field(default=None, ge=1)


class Gate(Frozen):
    fail_on: Annotated[Severity, Flag("high|medium|low", "The severity that blocks. Default: high.")] = "high"
    require: Annotated[list[str], Flag("A,B", "Tests that must have run.", commas=True)] = []
    as_of: Annotated[date | None, Flag("DATE", "The day on which waivers are judged. Default: today.")] = None
    previous: Annotated[File | None, Flag("RESULTS", "An earlier results.json, to show what changed.")] = None


class TestSettings(Frozen):
    limits: dict[str, Tiers] = {}
    params: dict[str, JsonValue] = {}


class ReportStyle(Frozen):
    out: Annotated[File | None, Flag("DIR", "The report folder. Default: report.")] = None
    format: Annotated[
        Formats,
        Flag("A,B", f"Default: {','.join(chosen([]))}. Choose from {', '.join(FORMATS)}, or all.", commas=True),
    ] = []
    responses: Annotated[File | None, Flag("PATH", "A findings.xlsx with the owners' answers filled in.")] = None
    title: str | None = None
    organisation: str | None = None
    page_size: Literal["A4", "Letter"] = "A4"
    logo: File | None = None
    colour: Colour | None = None
    accent: Colour | None = None
    sections: list[Section] = []
    templates: File | None = None
    word_template: File | None = None


class DiscoverParams(Frozen):
    """Settings of `SupervisedClustering`. One that is not given keeps the estimator's default."""

    target_type: Literal["auto", "classes", "numeric"] | None = None
    segment_by: Literal["auto", "groups", "reasons"] | None = None
    max_rows: int | None = Field(default=None, ge=50)
    n_components: int | None = Field(default=None, ge=1, le=20)
    n_neighbors: int | None = Field(default=None, ge=2)
    min_dist: float | None = Field(default=None, ge=0, le=1)
    eps: FiniteFloat | None = Field(default=None, gt=0)
    min_samples: int | None = Field(default=None, ge=1)


class Discover(Frozen):
    method: Annotated[
        Literal["default", "shap-umap"],
        Flag("default|shap-umap", "shap-umap is the published recipe, and needs the umap extra."),
    ] = "default"
    within: Annotated[Label | None, Flag("VALUE", "Cluster only the rows with this class of the target.")] = None
    params: DiscoverParams = DiscoverParams()


class Config(Review):
    model: ModelRecord = ModelRecord()
    inputs: Inputs = Inputs()
    run: Run = Run()
    gate: Gate = Gate()
    tests: dict[str, TestSettings] = {}
    report: ReportStyle = ReportStyle()
    discover: Discover = Discover()
