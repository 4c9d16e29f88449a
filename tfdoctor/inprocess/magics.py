"""The IPython extension: `%tfdoctor` for the report so far, and `%%tfdoctor` for one cell."""

import ast
import sys
from typing import Any

from IPython.core import magic_arguments
from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand

from ..diagnosis.catalog import known_rule
from ..recording.model import UnusableInput
from ..reporter.formats import FORMATS
from .watch import Watch


@magics_class
class TfdoctorMagics(Magics):
    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self.ipython = shell
        self.since_loading = Watch().start()
        self.listeners = {
            "pre_run_cell": lambda *_: self.since_loading.resume(),
            "post_run_cell": lambda *_: self.since_loading.pause(),
        }
        for event, listener in self.listeners.items():
            shell.events.register(event, listener)

    @no_var_expand
    @magic_arguments.magic_arguments()
    @magic_arguments.argument("-v", "--verbose", action="store_true", help="Also show the main tables, and the checks.")
    @magic_arguments.argument("-q", "--quiet", action="store_true", help="Show only the findings and the verdict.")
    @magic_arguments.argument("--format", choices=FORMATS, default="text")
    @magic_arguments.argument("--ignore", metavar="RULE", action="append", default=[], help="Drop a rule.")
    @line_cell_magic
    def tfdoctor(self, line: str, cell: str | None = None) -> Any:
        """Report on all that ran since the extension was loaded or, as a cell magic, on this cell."""
        options = magic_arguments.parse_argstring(self.tfdoctor, line)
        try:
            ignore = [known_rule(name) for name in options.ignore]
        except UnusableInput as error:
            raise UsageError(str(error)) from None
        watch = self.since_loading if cell is None else Watch()
        try:
            return None if cell is None else self._run(cell, watch)
        finally:
            if watch.recording is not None:
                watch.report(
                    options.format, verbose=options.verbose, quiet=options.quiet, ignore=ignore, file=sys.stdout
                )

    def _run(self, cell: str, watch: Watch) -> Any:
        """Run the cell as IPython would, under its own number and with the magic counted as line 1."""
        shell = self.ipython
        source = shell.transform_cell(f"# %%tfdoctor\n{cell}")
        running = shell.displayhook.exec_result
        number = running and running.execution_count
        name = shell.compile.cache(source, number or shell.execution_count, raw_code=source)
        body = shell.transform_ast(shell.compile.ast_parse(source, filename=name)).body
        last = body.pop().value if body and isinstance(body[-1], ast.Expr) else None
        with watch:
            exec(shell.compile(ast.Module(body, []), name, "exec"), shell.user_global_ns, shell.user_ns)
            code = last and shell.compile(ast.Expression(last), name, "eval")
            return code and eval(code, shell.user_global_ns, shell.user_ns)


def load(shell: Any) -> None:
    shell.register_magics(TfdoctorMagics(shell))


def unload(shell: Any) -> None:
    magics = shell.magics_manager.registry.pop(TfdoctorMagics.__name__, None)
    if magics is not None:
        for event, listener in magics.listeners.items():
            shell.events.unregister(event, listener)
        magics.since_loading.stop()
    for table in shell.magics_manager.magics.values():
        table.pop("tfdoctor", None)
