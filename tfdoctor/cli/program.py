"""Parsing for commands that end with a program of the user's, whose options are its own."""

import click

from ..launch.target import Mode

_MARKERS: dict[str, Mode] = {"-m": "module", "-c": "code", "--": "command"}


class ProgramCommand(click.Command):
    """Splits the line where Python would, and passes the rest as `mode` and `program`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own, mode, program = self._split(ctx, args)
        rest = super().parse_args(ctx, [*own, "--", *program] if program else own)
        ctx.params["mode"] = mode
        return rest

    def _split(self, ctx: click.Context, args: list[str]) -> tuple[list[str], Mode, list[str]]:
        options = [option for option in self.get_params(ctx) if isinstance(option, click.Option)]
        with_value = {name for option in options if not option.is_flag for name in option.opts}
        index = 0
        while index < len(args):
            word = args[index]
            if word in _MARKERS:
                return args[:index], _MARKERS[word], args[index + 1 :]
            if word.startswith("-m"):
                return args[:index], "module", [word[2:], *args[index + 1 :]]
            if word == "-" or not word.startswith("-"):
                break
            # The last letter of a bundle such as -vo may take the value.
            takes_value = word in with_value or (word[:-1].rstrip("v") == "-" and f"-{word[-1]}" in with_value)
            index += 2 if takes_value else 1
        return args[:index], "script", args[index:]


program_argument = click.argument("program", nargs=-1, type=click.Path(readable=False), metavar="SCRIPT [ARGS]...")
