"""What a run is asked to do: flags or keyword arguments laid over a config. No numeric library is imported here."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from validator.errors import InputError, did_you_mean
from validator.reading.responses import with_responses
from validator.reading.settings import config_from, options_from, read_config, read_results
from validator.schema.config import Config
from validator.schema.options import OPTIONS, Invocation
from validator.schema.results import Results

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | Config | None
Command = Literal["run", "discover", "monitor"]
# The inputs that Python may give as objects, and the roles that it may give as one value for each row.
FILES = ("data", "model", "current", "champion")
COLUMNS = ("labels", "truth", "target", "id", "time", "weights", "by")


@dataclass(frozen=True)
class Request:
    """A config, and what a config cannot hold. `objects` stand in for its files, and `columns` for its columns."""

    command: Command
    config: Config
    invocation: Invocation = field(default_factory=Invocation)
    objects: Mapping[str, Any] = field(default_factory=dict)
    columns: Mapping[str, Any] = field(default_factory=dict)
    previous: Results | None = None
    repeat_with: str | None = None
    # Whether it may start processes, which a program that calls us would not expect.
    may_start_processes: bool = False

    @property
    def cores(self) -> int:
        from joblib import cpu_count  # which, unlike Python's own count, knows a container's share of the cores

        return int(min(cpu_count(), self.config.run.jobs or cpu_count()))

    @property
    def has_spare_core(self) -> bool:
        return self.may_start_processes and self.cores > 1

    @property
    def by(self) -> str | None:
        return None if self.command == "discover" else self.config.inputs.by


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value.item() if hasattr(value, "item") else value


def _names_files(value: Any) -> bool:
    return all(isinstance(each, str | os.PathLike) for each in (value if isinstance(value, list | tuple) else [value]))


def config_with(source: ConfigSource, options: Mapping[str, Any]) -> Config:
    """An option that is given wins over the config."""
    if isinstance(source, str | os.PathLike):
        config = read_config(Path(source))
    else:
        config = source if isinstance(source, Config) else config_from(source or {})
    given: dict[str, dict[str, Any]] = {}
    for name, value in options.items():
        if name not in OPTIONS:
            raise InputError(f"There is no option '{name}'.{did_you_mean(name, OPTIONS)}")
        if value is not None and (table := OPTIONS[name].table):
            given.setdefault(table, {})[name] = _plain(value)
    # Naming tests, or a suite, replaces the file's whole selection.
    if given.get("run", {}).keys() & {"tests", "suite"}:
        config = config.model_copy(update={"run": config.run.model_copy(update={"tests": [], "suite": None})})
    flags = options_from(Config, given)
    tables = {
        table: getattr(config, table).model_copy(update={name: getattr(getattr(flags, table), name) for name in names})
        for table, names in given.items()
    }
    return config.model_copy(update=tables)


def request_from(command: Command, options: Mapping[str, Any]) -> Request:
    """The earlier results are read now, since they may lie in the folder that the run writes to."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in ("protected", "exclude", "features"):
        if hasattr(given.get(name), "iloc"):
            raise InputError(f"{name} takes the names of columns of the data, not their values.")
    objects = {name: given.pop(name) for name in FILES if name in given and not _names_files(given[name])}
    columns = {role: given[role] for role in COLUMNS if not isinstance(given.get(role, ""), str)}
    config = config_with(given.get("config"), given | {role: role for role in columns})
    invocation = options_from(Invocation, {n: _plain(given[n]) for n in Invocation.model_fields if n in given})
    previous = read_results(config.gate.previous) if config.gate.previous else None
    return Request(command, with_responses(config), invocation, objects, columns, previous)
