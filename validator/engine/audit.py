"""The record of what was assessed and how to repeat it, with no local folder in it."""

from __future__ import annotations

import csv
import io
import platform
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from validator.engine.options import FILES, Request
from validator.schema.config import Config
from validator.schema.options import OPTIONS, flag_of
from validator.schema.results import Audit, Source
from validator.schema.values import sha256_of

PACKAGES = ("cluster-validator", "scikit-learn", "numpy", "scipy", "pandas", "polars", "lightgbm", "shap")


def _comma_list(names: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


def _words(option: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [flag_of(option if value else f"no_{option}")]
    if not isinstance(value, list):
        value = [value]
    elif OPTIONS[option].flag.commas:
        value = [_comma_list(value)]
    return [word for each in value for word in (flag_of(option), str(each))]


def _bare(path: Path) -> str:
    """The file's name, or the path from the first folder that holds a placeholder."""
    first = next((index for index, part in enumerate(path.parts) if "{}" in part), -1)
    return "/".join(path.parts[first:])


def _command_line(request: Request, config: Config, sources: Sequence[Source]) -> str:
    """The command that repeats the run, from a folder that holds the inputs."""
    asked, discovering = request.invocation, request.command == "discover"
    options: dict[str, Any] = {}
    for source in sources:
        if not (discovering and source.role == "model"):
            options.setdefault(source.role, []).append(source.name)
    for role in ("model", "champion"):
        paths = getattr(config.inputs, role)
        if role in options and isinstance(paths, Path | list):
            # As they were given, since one record may stand for several files, or several for a placeholder.
            options[role] = [_bare(path) for path in (paths if isinstance(paths, list) else [paths])]
    # A default that was asked for is named too, since it may have won over the config.
    for table in (config.inputs, config.run, config.gate, config.model, *[config.discover] * discovering):
        named = OPTIONS.keys() - {*FILES, "jobs", "previous"}
        options |= table.model_dump(mode="json", exclude_unset=True, include=named)
    options |= {
        "config": Path(asked.config).name if isinstance(asked.config, str) else None,
        "trust_model": asked.trust_model or None,
        "plugin": [Path(plugin).name for plugin in asked.plugin],
    }
    given = [word for name, value in options.items() if value not in (None, []) for word in _words(name, value)]
    return shlex.join(["validator", request.command, *given])


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in PACKAGES}


def audit_of(request: Request, config: Config, sources: Sequence[Source]) -> Audit:
    sources = list({(source.role, source.name, source.sha256): source for source in sources}.values())
    hashes = [s.sha256 for s in sources if s.role == "model"] or [s.sha256 for s in sources if s.role == "data"]
    options = config.inputs.model_dump(mode="json", exclude_defaults=True, exclude=set(FILES))
    if request.command == "discover":
        options |= config.discover.model_dump(mode="json", exclude_defaults=True) | {"method": config.discover.method}
    return Audit(
        created=datetime.now(UTC).replace(microsecond=0),
        sources=list(sources),
        model_sha256=hashes[0] if len(hashes) == 1 else sha256_of("".join(hashes)),
        seed=config.run.seed,
        exact=config.run.exact,
        versions=_versions(),
        command=request.repeat_with or _command_line(request, config, sources),
        options=options | config.run.model_dump(mode="json", exclude_defaults=True, exclude={"jobs"}),
    )
