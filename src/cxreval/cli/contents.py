"""The order and headings under which `cxreval --help` lists the commands."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

PANELS = {
    "Evaluate a model": ("demo", "init", "model", "dataset", "run", "runs", "export", "serve"),
    "Decide": ("compare", "weaknesses", "gate", "report", "validate"),
    "Texts and films": ("score", "extract", "check", "render", "deidentify"),
    "Improve references and rules": (
        *("review", "gold", "rescore", "preview", "rubric", "lexicon", "compliance"),
    ),
    "Improve test sets and prompts": ("regression", "draw", "variants", "controls", "prompt"),
    "Operate": ("account", "token", "audit", "backup", "restore", "database", "worker"),
}


class Contents(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        panel_of = {name: panel for panel, names in PANELS.items() for name in names}
        names = (name for name in (*panel_of, *self.commands) if name in self.commands)
        self.commands = {name: self.commands[name] for name in names}
        for name, command in self.commands.items():
            if isinstance(command, TyperCommand | TyperGroup):
                command.rich_help_panel = panel_of.get(name)
