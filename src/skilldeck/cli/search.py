"""`search` and `examples`."""

import click

from skilldeck.cli.command import FAILED, Cli, comma_list, command
from skilldeck.cli.output import Piece, say, table, warn
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.progress import progress
from skilldeck.core.selection import Hand
from skilldeck.deck.inside import run_sync
from skilldeck.host.asking import Models
from skilldeck.host.preview import preview_hand
from skilldeck.host.skill_views import skill_summary
from skilldeck.host.specs import AskOptions, ask_spec
from skilldeck.registry.shelf import CallerShelf
from skilldeck.selection.examples import LANGUAGES, prompt_for, requests_in


@command()
@click.argument("text", nargs=-1, required=True)
@click.option(
    "--limit", type=click.IntRange(min=1), default=10, show_default=True, help="List at most this many skills."
)
@click.option(
    "--explain",
    is_flag=True,
    help="Show the hand (the skills that `ask` would offer), and why each skill is in it or not.",
)
@click.option(
    "--grant", "grants", multiple=True, callback=comma_list, help="With --explain: a permission that the caller has."
)
@click.option("--session", help="With --explain: take the text as the next message of this conversation.")
@click.option("--user", help="With --session: the user whose conversation it is.")
def search(
    cli: Cli,
    text: tuple[str, ...],
    limit: int,
    explain: bool,
    grants: tuple[str, ...],
    session: str | None,
    user: str | None,
) -> None:
    """Search the skills for those that fit TEXT, best first.

    The list includes skills that would not be offered.

    \b
    Example:
      skilldeck search "where is my parcel" --explain
    """
    request, runtime = " ".join(text), cli.runtime
    catalog = runtime.catalogs.current()
    found = [
        skill_summary(catalog, catalog.choose(match.skill).skill) | {"score": round(match.score, 3), "why": match.why}
        for match in runtime.index.search(request, limit)
        if catalog.exists(match.skill)
    ]
    if explain:
        options = AskOptions(grants=grants, session=session, user=user)
        hand = preview_hand(runtime.ports, ask_spec(runtime.ports, request, options, own_loop=False))
        found = _explained(found, hand, runtime.offers.shelf(grants, runtime.settings.model))
        for warning in hand.warnings:
            warn(warning)
    cli.result(found, lambda: _show_reasons(found) if explain and found else _show_matches(found))


def _show_matches(found: list[JsonObject]) -> None:
    headings = ("id", "version", "description")
    rows = ([skill[heading] for heading in headings] for skill in found)
    table(headings, rows, empty="No skill matches. `skilldeck list` shows them all.")


def _show_reasons(found: list[JsonObject]) -> None:
    for skill in found:  # not a table, which would cut the reasons short
        mark: Piece = ("offered  ", "green") if skill["dealt"] else ("dropped  ", "yellow")
        say(mark, (skill["id"], "bold"), f" {skill['version']}\n         ", skill["why"])


def _explained(found: list[JsonObject], hand: Hand, shelf: CallerShelf) -> list[JsonObject]:
    """The matches, then the rest of the hand, each with `dealt` and the reason."""
    catalog = shelf.catalog
    dealt = {each.skill: each.why for each in hand.skills}
    reasons = {each.skill: each.why for each in hand.dropped} | dealt
    skills = {skill["id"]: skill for skill in found}
    for skill_id in dealt:
        skills.setdefault(skill_id, skill_summary(catalog, shelf.skill(skill_id)) | {"score": None, "why": ""})
    for skill_id, skill in skills.items():
        if skill_id in shelf.locked:
            reason = "needs " + " ".join(f"--grant {grant}" for grant in shelf.locked[skill_id])
        elif obstacle := catalog.why_not_offered(shelf.skill(skill_id)):
            reason = f"not offered: {obstacle}"
        else:
            reason = reasons.get(skill_id, "ranks too low")
        if skill["why"] not in reason:  # how it matched, unless the reason says so already
            reason += f"; {skill['why']}"
        skill |= {"dealt": skill_id in dealt, "why": reason}
    return list(skills.values())


@command()
@click.argument("skill_ids", metavar="[ID]...", nargs=-1)
@click.option(
    "--all", "every", is_flag=True, help="Do this for every skill that has no logged or model-written requests yet."
)
@click.option(
    "--count",
    type=click.IntRange(1, 25),
    default=5,
    show_default=True,
    help="How many requests to write in each language.",
)
@click.option("--model", metavar="PROVIDER:MODEL", help="Use this model instead of the configured one.")
@click.option("--dry-run", is_flag=True, help="Print the requests, and store nothing.")
def examples(cli: Cli, skill_ids: tuple[str, ...], every: bool, count: int, model: str | None, dry_run: bool) -> int:
    """Have a model write example requests for skills, so that search finds them more easily.

    They are in English and Chinese, and marked as model-written. They are stored apart from the manifest, so there is
    no new version.
    """
    if bool(skill_ids) == every:
        raise SkilldeckError("Name some skills, or pass --all.")
    registry = cli.runtime.registry
    if every:
        sources = ("model", "log") if cli.runtime.settings.selection.learn else ("model",)
        hinted = {skill_id for _, skill_id, source, _ in registry.hints_since(0) if source in sources}
        skills = [skill for skill in cli.deck.skills() if skill.id not in hinted]
    else:
        skills = [cli.deck.get(skill_id) for skill_id in dict.fromkeys(skill_ids)]
    written: list[JsonObject] = []
    with progress("Writing examples", len(skills)) as advance:
        for skill in skills:
            requests: list[str] = []
            for language in LANGUAGES:
                reply = run_sync(
                    cli.deck,
                    _answer(
                        cli.runtime.models, model or cli.runtime.settings.model, prompt_for(skill, language, count)
                    ),
                )
                if not (usable := requests_in(reply, language, count)):
                    warn(f"The model wrote no {language} request for {skill.id}. Try a larger one with --model.")
                requests += usable
            if requests and not dry_run:
                registry.add_hints(skill.id, "model", requests)
            written.append({"skill": skill.id, "source": "model", "requests": requests})
            advance(1)
    rows = ((entry["skill"], request) for entry in written for request in entry["requests"])
    cli.result(written, lambda: table(("skill", "model-written request"), rows, empty="No requests were written."))
    return 0 if all(entry["requests"] for entry in written) else FAILED


async def _answer(models: Models, model: str, prompt: str) -> str:
    reply = await models.complete(model, prompt)
    if reply.failure:
        raise SkilldeckError(reply.failure.message)
    return reply.text
