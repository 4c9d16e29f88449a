"""The project's own shape: its generated pages, its help and its packaging."""

import os
import shutil
import venv

import pytest
from click.testing import CliRunner

from tfdoctor.cli.main import COMMANDS, main
from tfdoctor.diagnosis.catalog import all_rules

from .support.harness import NEWEST, ROOT, TFDOCTOR, execute, tfdoctor

PACKAGE = ROOT / "tfdoctor"


def test_help_loads_no_command():
    loaded = execute([NEWEST, "-X", "importtime", "-m", "tfdoctor", "--help"])
    assert all(name in loaded.stdout for name in COMMANDS)
    assert not any(name in loaded.stderr for name in ("psutil", "tabulate", "msgspec", "diagnosis"))


def test_every_rule_is_listed_and_explained_within_80_columns():
    listed = tfdoctor("explain").stdout
    for name, rule in all_rules().items():
        text = CliRunner().invoke(main, ["explain", name]).stdout
        assert name in listed and rule.summary.split()[-1] in text
        assert len(rule.explanation) > 200
        assert max(map(len, text.splitlines())) <= 80, name


def test_the_page_of_rules_is_current():
    assert execute([NEWEST, ROOT / "scripts" / "rules_page.py"]).stdout == (ROOT / "docs" / "rules.md").read_text()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_elsewhere_it_diagnoses_the_example(tmp_path, source):
    def succeed(*command, **options):
        done = execute(command, **options)
        assert done.returncode == 0, done.stderr
        return done

    copy = tmp_path / "source"
    shutil.copytree(PACKAGE, copy / "tfdoctor", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.cfg", "README.md"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        succeed(NEWEST, "-m", "build", "--outdir", tmp_path, copy)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        for words in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
            succeed("git", "-c", "user.name=test", "-c", "user.email=test@example.org", *words, cwd=copy)
        requirement = f"git+{copy.as_uri()}"
    venv.create(tmp_path / "venv")
    succeed(NEWEST, "-m", "pip", "--python", tmp_path / "venv", "install", "--no-compile", requirement)
    assert not list((tmp_path / "venv").rglob("tensorflow"))
    example = shutil.copy(ROOT / "examples" / "crop.py", tmp_path)
    done = succeed(tmp_path / "venv/bin/tfdoctor", "run", "--python", NEWEST, example, cwd=tmp_path)
    assert "warning[graph-growth]" in done.stderr


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("tfdoctor ti", "ticket"),
        ("tfdoctor run --du", "--duration"),
        ("tfdoctor run --ignore retr", "retracing"),
        ("tfdoctor explain worker-", "worker-lag"),
        ("tfdoctor report --format h", "html"),
    ],
)
def test_shell_completion(words, offered):
    script = f'eval "$(tfdoctor completion bash)"; COMP_WORDS=({words}); COMP_CWORD={words.count(" ")}; '
    script += '_tfdoctor_completion tfdoctor; echo "${COMPREPLY[@]}"'
    path = f"{os.path.dirname(TFDOCTOR[0])}:{os.environ['PATH']}"
    assert execute(["bash", "-c", script], env={"PATH": path}).stdout.split() == [offered]
