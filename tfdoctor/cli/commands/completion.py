import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and rules in SHELL.

    \b
      bash, in ~/.bashrc:    eval "$(tfdoctor completion bash)"
      zsh, in ~/.zshrc:      eval "$(tfdoctor completion zsh)"
      fish, in config.fish:  tfdoctor completion fish | source
    """
    completion = get_completion_class(shell)
    assert completion is not None
    click.echo(completion(ctx.find_root().command, {}, "tfdoctor", "_TFDOCTOR_COMPLETE").source())
