import textwrap

import click

from ...diagnosis.catalog import all_rules, known_rule
from ...reporter.style import MAX_WIDTH
from ..output import complete_rule


@click.command("explain")
@click.argument("rule", required=False, shell_complete=complete_rule)
def command(rule: str | None) -> None:
    """Explain a rule, or list the rules."""
    if rule is None:
        formatter = click.HelpFormatter(width=MAX_WIDTH)
        formatter.write_dl([(name, known.summary) for name, known in all_rules().items()])
        click.echo(formatter.getvalue(), nl=False)
        return
    chosen = all_rules()[known_rule(rule)]
    paragraphs = [f"{chosen.name}: {chosen.summary}", *chosen.explanation.strip().split("\n\n")]
    click.echo("\n\n".join(map(_refill, paragraphs)))


def _refill(paragraph: str) -> str:
    if paragraph.startswith("    "):
        return paragraph
    if paragraph.startswith("- "):
        items = paragraph[2:].split("\n- ")
        return "\n".join(
            textwrap.fill(" ".join(item.split()), MAX_WIDTH, initial_indent="- ", subsequent_indent="  ")
            for item in items
        )
    return textwrap.fill(paragraph, MAX_WIDTH, break_on_hyphens=False)
