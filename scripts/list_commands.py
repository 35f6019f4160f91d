"""A hook for mkdocs that puts each command's `--help` into the manual, so the two cannot differ."""

from typer.main import get_command

from pathlens.cli import commands

MARKER = "<!-- commands -->"


def sections(command, name, parent=None):
    context = command.make_context(name, [], parent, resilient_parsing=True, terminal_width=90)
    if hasattr(command, "commands"):
        for inner_name, inner in command.commands.items():
            yield from sections(inner, inner_name, context)
    else:
        yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"


def on_page_markdown(markdown, **_):
    if MARKER not in markdown:
        return markdown
    return markdown.replace(MARKER, "\n".join(sections(get_command(commands()), "pathlens")))
