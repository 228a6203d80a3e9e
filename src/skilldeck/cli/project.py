"""`init` and `new`."""

import keyword
import re
from pathlib import Path

import click

from skilldeck.cli.command import Cli, command
from skilldeck.cli.output import say
from skilldeck.core.data import to_json
from skilldeck.core.errors import SkilldeckError

_SETTINGS = """\
# "local" is the embedded starter model. Others: "ollama:qwen3", "openai:MODEL", "anthropic:MODEL", "deepseek:MODEL".
model = "local"

# What `skilldeck sync` reads: files, folders, git URLs and packs.
sources = ["skills"]

# timezone = "Asia/Shanghai"
# files_root = "data"    # the one folder that the built-in file skills may reach; by default, this one

# [limits]
# turns = 25
# seconds = 900
"""
_MANIFEST = """\
skill:
  id: {id}
  description: >
    Count the words in a piece of text, and return their number.
    Use whenever the user asks how many words something has; not for counting characters.
  input_schema:
    text: {{ type: string, description: The text to count. Only from the user's words. }}
  output_schema:
    words: {{ type: integer }}
  entry: {name}.py:{name}
  effect: read    # read, idempotent or write
  samples:
    - input: {{ text: one two three }}
      output: {{ words: 3 }}
"""
_CODE = """\
def {name}(text: str) -> dict[str, int]:
    return {{"words": len(text.split())}}
"""


@command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(cli: Cli, folder: Path) -> None:
    """Create a project in FOLDER, with skilldeck.toml and a folder for skills.

    Existing files are left alone.
    """
    (folder / "skills").mkdir(parents=True, exist_ok=True)
    settings = folder / "skilldeck.toml"
    created = [] if settings.exists() else [str(settings)]
    if created:
        settings.write_text(_SETTINGS, "utf-8")
    message = f"{'Wrote' if created else 'Kept'} {settings}. Next: `skilldeck new my_skill`."
    cli.result({"project": str(folder.resolve()), "created": created}, lambda: say(message))


@command()
@click.argument("skill_id", metavar="ID")
@click.option(
    "--folder",
    default="skills",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to create the files in.",
)
def new(cli: Cli, skill_id: str, folder: Path) -> None:
    """Create the manifest and the function of a working skill, for you to edit.

    \b
    Example:
      skilldeck new order_status
    """
    name = re.sub(r"[.-]", "_", skill_id)
    if not name.isidentifier() or keyword.iskeyword(name):
        raise SkilldeckError(f"{skill_id!r} cannot name a skill's function.", "Use words, such as order_status.")
    files = {folder / f"{name}.yaml": _MANIFEST, folder / f"{name}.py": _CODE}
    for path in files:
        if path.exists():
            raise SkilldeckError("The file exists.", "Choose another id or --folder.", file=path)
    folder.mkdir(parents=True, exist_ok=True)
    for path, template in files.items():
        path.write_text(template.format(id=skill_id, name=name), "utf-8")
    manifest, code = map(str, files)
    steps = f"  skilldeck add {manifest}\n  skilldeck call {skill_id} --args '{to_json({'text': 'one two'})}'"
    cli.result(
        {"id": skill_id, "created": [manifest, code]}, lambda: say(f"Wrote {manifest} and {code}. Next:\n{steps}")
    )
