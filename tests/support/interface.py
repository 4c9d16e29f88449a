"""Lists what a release promises to keep, one item on each line. `make pin` adds new items to tests/pinned/."""

import ast
import shutil
import sys
import tempfile
from pathlib import Path

import click
from msgspec import inspect

from tfdoctor.cli.main import main
from tfdoctor.cli.recordings import open_recordings
from tfdoctor.diagnosis.catalog import all_rules, all_tables
from tfdoctor.diagnosis.comparison import compare
from tfdoctor.diagnosis.engine import diagnose
from tfdoctor.recording.events import KINDS
from tfdoctor.recording.model import Manifest, Recording
from tfdoctor.reporter.as_json import as_data

TESTS = Path(__file__).parent.parent
PINNED = TESTS / "pinned"
SAMPLE_ARCHIVES = sorted(TESTS.glob("samples/every-kind-v*.tar.xz"))


def events():
    yield from _shape("manifest", inspect.type_info(Manifest))
    for kind, event in KINDS.items():
        yield kind
        yield from _shape(kind, inspect.type_info(event))


def _shape(path, info):
    """The JSON that may stand at `path`. The names of classes are left out, since no recording holds them."""
    if isinstance(info, inspect.StructType):
        for field in info.fields:
            yield from _shape(f"{path}.{field.encode_name}", field.type)
            if not field.required:
                yield f"{path}.{field.encode_name}: optional"
    elif isinstance(info, inspect.UnionType):
        for choice in info.types:
            yield from _shape(path, choice)
    elif isinstance(info, inspect.Metadata):
        yield from _shape(path, info.type)
    elif isinstance(info, inspect.DictType):
        yield from _shape(f"{path}{{}}", info.value_type)
    elif isinstance(info, inspect.CollectionType):
        yield from _shape(f"{path}[]", info.item_type)
    elif isinstance(info, inspect.EnumType):
        yield f"{path}: str"
        yield from (f"{path} = {member.value}" for member in info.cls)
    else:
        yield f"{path}: {type(info).__name__.removesuffix('Type').lower()}"


def commands():
    context = click.Context(main)
    for command in [main, *(main.get_command(context, name) for name in main.list_commands(context))]:
        name = "tfdoctor" if command is main else f"tfdoctor {command.name}"
        yield name
        for parameter in command.get_params(click.Context(command, **main.context_settings)):
            if isinstance(parameter, click.Option):
                words = [
                    f"{name} {option}" if parameter.is_flag else f"{name} {option} VALUE" for option in parameter.opts
                ]
            else:
                words = [f"{name} ARGUMENTS" if parameter.nargs < 0 else f"{name} {parameter.name.upper()}"]
            yield from words
            yield from (f"{words[-1]} = {choice}" for choice in getattr(parameter.type, "choices", ()))


def rules():
    return all_rules()


def report_keys():
    """The keys of the reports on the samples. For rules and tables that are newer, those that their code names."""
    for name, rule in all_rules().items():
        for node in ast.walk(ast.parse(Path(sys.modules[rule.check.__module__].__file__).read_text())):
            if isinstance(node, ast.keyword) and node.arg == "evidence" and isinstance(node.value, ast.Dict):
                yield from (f"evidence of {name}: {key.value}" for key in node.value.keys if key)
    for table in all_tables():
        yield from (f"tables.{table.name}", *(f"tables.{table.name}[].{key}" for key in table.columns))
    with tempfile.TemporaryDirectory() as folder:
        for archive in SAMPLE_ARCHIVES:
            samples = {path.stem: Recording(open_recordings([path])) for path in unpacked(archive, Path(folder))}
            for recording in samples.values():
                yield from keys_of(as_data(diagnose(recording)))
            yield from keys_of(as_data(compare(samples["sessions"], samples["functions"])))


def keys_of(report):
    yield from _keys("", report)
    for finding in report["findings"]:
        # The keys of this one are the names of whatever differs.
        if finding["rule"] != "workers-differ":
            yield from (f"evidence of {finding['rule']}: {key}" for key in finding["evidence"])


def _keys(path, value):
    if isinstance(value, list):
        for item in value:
            yield from _keys(f"{path}[]", item)
    elif isinstance(value, dict) and not path.endswith(".evidence"):
        for key, item in value.items():
            inner = f"{path}.{key}" if path else key
            yield inner
            yield from _keys(inner, item)


def unpacked(archive, folder):
    """The recordings and tickets in an archive of samples."""
    folder = folder / archive.name
    shutil.unpack_archive(archive, folder)
    return sorted(path for path in folder.iterdir() if path.suffix != ".json")


LISTS = {"events": events, "commands": commands, "rules": rules, "report-keys": report_keys}


def pinned(name):
    path = PINNED / f"{name}.txt"
    return set(path.read_text().splitlines() if path.exists() else ())


if __name__ == "__main__":
    for list_name, current in LISTS.items():
        # It only adds, so that it cannot hide a broken promise.
        lines = sorted(pinned(list_name) | set(current()))
        (PINNED / f"{list_name}.txt").write_text("".join(f"{line}\n" for line in lines))
