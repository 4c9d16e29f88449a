"""Runs a program before and after a cure. Its lines that begin with "-" are only before, and those with "+" after."""

import textwrap

from ..support.harness import write


def assert_cured(run, folder, rule, words, header, program, fails=False):
    """`words` are those of the cure that the "+" lines carry out. "+ SNIPPET" stands for the lines that it gives."""
    sick = run(write(folder / "sick.py", header, _version(program, "-")), status=int(fails))
    fix = sick.finding(rule)["fix"]
    assert words in fix
    cured = run(write(folder / "cured.py", header, _version(program, "+").replace("SNIPPET", fix.partition("\n")[2])))
    assert cured.findings(rule) == [] and cured.alarms == [], cured.report["findings"]
    assert cured.done.stdout and (fails or cured.done.stdout == sick.done.stdout)


def exported(fix):
    """The variables that a cure's `export` lines set."""
    lines = [line.split()[1:] for line in fix.splitlines() if line.startswith("export ")]
    return dict(setting.split("=") for line in lines for setting in line)


def _version(program, sign):
    lines = textwrap.dedent(program).splitlines()
    return "".join(f"{line[2:]}\n" for line in lines if line[:1] in (" ", sign))
