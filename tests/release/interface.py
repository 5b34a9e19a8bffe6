"""Describes the public interface of the installed benchgate, as facts that can be compared.

Each function returns a dict from a thing's name to a line about it. To record a release, run this
with that release's interpreter, from the ``tests`` folder, and commit the new folder:

    python -m release.interface release/NAME

Never edit a recorded folder. Every release is described from the same ``inputs/``, so add to those
files, and change nothing that is in them.
"""

import inspect
import json
import pkgutil
import shutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

import typer.main
import yaml
from fixtures.fleet import Fleet
from fixtures.project import Project
from typer.testing import CliRunner

import benchgate
import benchgate.analysis
from benchgate.cli import app

HERE = Path(__file__).parent
STORE, STORED_RUN = HERE.parent / "store" / "format_1", "20261225-191659-e56c63"
"""A store with a confirmed regression, and its run that has a case of nearly every kind."""

FORMATS = (
    *("csv", "json", "markdown", "html", "instruction-counts", "compile-time", "oss-v3"),
    *("rrperf", "hipblaslt", "userbenchmark"),
)
SUITES = (
    *("smoke", "models", "grouped", "compile_time", "gemm", "fuser", "trace"),
    *("awkward.py", "keys/suite.yaml"),
)
FLOWS = (
    "benchgate.flows.bench.bench",
    "benchgate.flows.deployments.nightly",
    "benchgate.flows.deployments.pull_request",
    "benchgate.flows.deployments.adhoc",
    "benchgate.flows.shard.agent_shard",
)
HOOKS = ("_prepare_once", "_prepare", "_work")
JSON_TYPES = {
    dict: "object",
    list: "list",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
}


def commands():
    """Return each command's arguments, by position, and its flags, by every spelling."""
    facts = {}
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        spellings = {f"argument {n}": each for n, each in enumerate(arguments, 1)}
        for flag in (each for each in command.params if each not in arguments):
            spellings |= dict.fromkeys(flag.opts + flag.secondary_opts, flag)
        facts[name] = _needs(spelling for spelling, each in spellings.items() if each.required)
        for spelling, each in spellings.items():
            takes = "switch" if getattr(each, "is_flag", False) else "value"
            repeats = ", multiple" if each.multiple or each.nargs != 1 else ""
            default = "required" if each.required else f"default {each.default}"
            facts[f"{name} {spelling}"] = f"{takes}{repeats}, {default}"
    return facts


def python_names():
    """Return the public names with their parameters, and the attributes of their objects."""
    facts = _signature("benchgate.flows.bench.bench", pkgutil.resolve_name(FLOWS[0]).fn)
    for module in (benchgate, benchgate.analysis):
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            facts |= _signature(path, value)
            if inspect.isclass(value):
                abstract = sorted(getattr(value, "__abstractmethods__", ()))
                facts[f"a subclass of {path}"] = _needs(abstract)
                for member, method in inspect.getmembers(value, inspect.isfunction):
                    if not member.startswith("_") or member in HOOKS:
                        facts |= _signature(f"{path}.{member}", method)
    backend = benchgate.TraceAnalysis(Namespace(warmup=10, iter=20, threads=1, gemm_names=()))
    (change,) = benchgate.analysis.find_changes([1.0] * 8 + [2.0] * 8)
    for path, value in {
        "benchgate.BenchmarkBase": benchgate.BenchmarkBase,
        "benchgate.TraceAnalysis()": backend,
        "benchgate.TraceAnalysis().output": backend.output,
        "benchgate.analysis.find_changes()[]": change,
    }.items():
        for name, member in inspect.getmembers(value):
            if not name.startswith("_") and not callable(member):
                facts[f"{path}.{name}"] = "attribute"
    return facts


def flows():
    """Return the name and parameters of each flow, by the entry point that servers have stored."""
    facts = {}
    for entry_point in FLOWS:
        flow = pkgutil.resolve_name(entry_point)
        facts[entry_point] = f"the flow {flow.name}, {_needs(flow.parameters.required)}"
        for name, schema in flow.parameters.properties.items():
            types = " or ".join(each["type"] for each in schema.get("anyOf", [schema]))
            default = (
                f"default {json.dumps(schema['default'])}" if "default" in schema else "required"
            )
            facts[f"{entry_point}({name})"] = f"{types}, {default}"
    return facts


def exports(folder):
    """Return whether each format's name exports a stored run as a file or as a folder."""
    store, facts = shutil.copytree(STORE, folder / "store"), {}
    for name in FORMATS:
        output = folder / name
        arguments = ["export", STORED_RUN, "--format", name, "-o", output, "--store", store]
        done = CliRunner().invoke(app, list(map(str, arguments)))
        written = "folder" if output.is_dir() else "file"
        facts[f"--format {name}"] = written if done.exit_code == 0 else f"error: {done.exception}"
    return facts


def cases(folder, suite):
    """Return the token of each of a suite's cases, by its id."""
    listed = _json(_project(folder, HERE / "inputs"), "list", suite)
    return {case["id"]: case["token"] for case in listed["cases"]}


def deployments(folder):
    """Return what ``deploy`` stores on a server, from every settings key and from none."""
    project, facts = _project(folder, HERE / "inputs"), {}
    project.write("empty.yaml", "")
    (project.folder / ".benchgate" / "prefect").mkdir(parents=True)
    fleet = Fleet(project)
    try:
        fleet.serve()
        for file in ("settings.yaml", "empty.yaml"):
            done = project.run("deploy", file)
            assert done.returncode == 0, done.stderr
            stored = fleet.api.get("/variables/name/benchgate_settings").text
            settings = json.loads(stored.replace(str(project.folder), "."))["value"]
            facts |= {f"{key} from {file}": value for key, value in settings.items()}
        names = {flow["id"]: flow["name"] for flow in fleet.post("/flows/filter")}
        for each in sorted(fleet.post("/deployments/filter"), key=lambda each: each["name"]):
            name = f"{names[each['flow_id']]}/{each['name']}"
            facts[name] = f"{each['entrypoint']} in the pool {each['work_pool_name']}"
            for parameter, value in each["parameters"].items():
                facts[f"{name}({parameter})"] = f"default {json.dumps(value)}"
    finally:
        fleet.stop()
    return facts


def json_outputs(folder):
    """Return what each command prints with ``--json``, where a commit makes one case slower."""
    project = _project(folder, HERE / "inputs" / "measured")
    base = project.commit()
    before = _json(project, "run", "suite.yaml")
    project.write("library.py", "PRODUCTS = 30")
    project.commit()
    product = ("suite.yaml", "-k", "product")
    after = _json(project, "run", *product)
    return {
        "list": _json(project, "list", "suite.yaml"),
        "run": before,
        "pr": _json(project, "pr", *product, "-k", "absent", "--base", base),
        "compare": _json(project, "compare", before["run_id"], after["run_id"]),
        "doctor": _json(project, "doctor", *product),
        "history": _json(project, "history", "--store", shutil.copytree(STORE, folder / "store")),
        "bisect": _json(project, "bisect", *product, "--base", base),
    }


def json_fields(values, path=""):
    """Return the types at each path below ``values``, for the fields that all their objects have.

    ``[]`` stands for a list's items, and ``*`` for keys that are names, such as those of metrics.
    """
    types = {JSON_TYPES[type(value)] for value in values if value is not None}
    facts = {path: " or ".join(sorted(types)) or "null"} if path else {}
    if items := [item for value in values if isinstance(value, list) for item in value]:
        facts |= json_fields(items, f"{path}[]")
    objects = [value for value in values if isinstance(value, dict)]
    if path.endswith((".metrics", ".graphs")):
        if named := [item for each in objects for item in each.values()]:
            facts |= json_fields(named, f"{path}.*")
    elif objects and not path.endswith((".params", ".details")):
        for key in objects[0]:
            if all(key in each for each in objects):
                facts |= json_fields([each[key] for each in objects], f"{path}.{key}")
    return facts


def is_same(name, released, now):
    return name in now and now[name] == released


def check(part, now, section=None, is_kept=is_same):
    """Fail with a line for each thing of any release that is gone or has changed in ``now``."""
    files, broken = sorted(HERE.glob(f"*/{part}.yaml")), []
    assert files, f"no release has recorded {part}"
    for file in files:
        facts = yaml.safe_load(file.read_text(encoding="utf-8"))
        for name, fact in (facts.get(section, {}) if section else facts).items():
            if not is_kept(name, fact, now):
                today = repr(now[name]) if name in now else "gone"
                broken.append(f"{name} was {fact!r} in {file.parent.name}, and is {today}")
    assert not broken, "\n".join(broken)


def record(release, scratch):
    """Write every part of the interface into the new folder ``release``."""
    parts = {
        "commands": commands(),
        "python": python_names(),
        "flows": flows(),
        "exports": exports(scratch / "exports"),
        "deployments": deployments(scratch / "deployments"),
        "cases": {suite: cases(scratch / "cases" / suite, suite) for suite in SUITES},
        "json": {name: json_fields([each]) for name, each in json_outputs(scratch).items()},
    }
    release.mkdir()
    for part, facts in parts.items():
        text = yaml.safe_dump(facts, sort_keys=False, allow_unicode=True, width=1000)
        (release / f"{part}.yaml").write_text(text, encoding="utf-8")


def _needs(names):
    return f"needs {', '.join(names) or 'nothing'}"


def _signature(path, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    facts = {path: _needs(each.name for each in parameters if each.default is each.empty)}
    for position, each in enumerate(parameters, 1):
        place = "" if each.kind is each.KEYWORD_ONLY else f"position {position}, "
        default = "required" if each.default is each.empty else f"default {each.default!r}"
        facts[f"{path}({each.name})"] = f"{place}{each.kind.description}, {default}"
    return facts


def _project(folder, files):
    project = Project(folder / "project")
    shutil.copytree(files, project.folder, dirs_exist_ok=True)
    return project


def _json(project, *arguments):
    done = project.run(*arguments, "--json")
    assert done.returncode in (0, 1), done.stderr
    return done.json


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        record(Path(sys.argv[1]), Path(temporary).resolve())
