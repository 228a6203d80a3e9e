"""What a run needs for its secrets: knowing them early, a key to encrypt them with, and that none has been lost."""

from collections.abc import Sequence
from functools import partial

from skilldeck.core.data import to_json
from skilldeck.core.effects import Prepared
from skilldeck.core.errors import Conflict, Failure, SkilldeckError
from skilldeck.core.masking import MASK
from skilldeck.core.run import RunSpec
from skilldeck.core.skill import Skill
from skilldeck.core.translatable import tr
from skilldeck.host.ports import Ports
from skilldeck.schema.arguments import read_object
from skilldeck.schema.fields import has_secrets, secret_values
from skilldeck.store.journal import Journal
from skilldeck.store.runs import StoredRun
from skilldeck.store.store import Store
from skilldeck.store.vault import HOW_TO_SET


async def secrets_at_start(ports: Ports, spec: RunSpec) -> Sequence[str]:
    """Those that a direct call is given, so that they are never stored plain. Raises if a key is needed and missing."""
    if spec.kind == "call":
        return await ports.consult(partial(_secrets_of_call, ports, spec))
    if not ports.store.database.vault.can_encrypt:
        # The user's words may hold a secret for any skill of the deck, and they are the first thing to be stored.
        try:
            await ports.consult(partial(_refuse_if_deck_has_secrets, ports))
        except SkilldeckError:  # but that was the deck as it was last heard of
            await ports.store.run(partial(_refuse_if_deck_has_secrets, ports))
    return ()


def require_secrets(store: Store, run: StoredRun) -> None:
    """Before a run is resumed. It would replay masks in place of its lost values."""
    secrets = store.secrets.read(run.spec.scope)
    if run.is_masked or (secrets.some_are_lost and any(step.is_masked for step in store.runs.steps(run.spec.id))):
        cause = tr("Run {run} contains a secret whose key is missing or wrong, so it cannot resume.", run=run.spec.id)
        raise Conflict(
            cause,
            tr(
                "{how_to_restore} If it is lost permanently, cancel the run.",
                how_to_restore=store.database.vault.how_to_restore,
            ),
        )
    if not store.database.vault.can_encrypt and secrets.mask:
        raise Conflict(
            tr("Run {run} contains a secret, and there is no key to encrypt it with.", run=run.spec.id), HOW_TO_SET
        )


def refusal_over_secrets(journal: Journal, skill: Skill, call: Prepared) -> Failure | None:
    if journal.sealing.some_are_lost and MASK in to_json(call.arguments):
        message = tr(
            "The call holds {mask}, which stands for a secret that has been lost, so it did not run.", mask=MASK
        )
        return Failure("unavailable", message, tr("Ask the user for the value again."))
    if not journal.store.database.vault.can_encrypt and _handles_secrets(skill):
        return Failure("unavailable", _no_key_for(skill), HOW_TO_SET)
    return None


def _secrets_of_call(ports: Ports, spec: RunSpec) -> Sequence[str]:
    catalog = ports.catalogs.current()
    skill = catalog.find(f"{spec.request}@{spec.version}" if spec.version else spec.request)
    if skill is None:
        return ()
    if not ports.store.database.vault.can_encrypt:
        for each in (skill, *catalog.called_by(skill).values()):
            if each and _handles_secrets(each):
                raise SkilldeckError(_no_key_for(each), HOW_TO_SET)
    if not ports.contracts.of(skill).takes_secrets:
        return ()
    arguments = read_object(spec.arguments).arguments if isinstance(spec.arguments, str) else spec.arguments
    return secret_values(skill.input_schema, arguments)


def _refuse_if_deck_has_secrets(ports: Ports) -> None:
    catalog = ports.catalogs.current()
    for skill_id in (*catalog.marking_secrets, *catalog.bindings.drafts):
        skill = catalog.find(skill_id)
        if skill and _handles_secrets(skill):
            raise SkilldeckError(_no_key_for(skill), HOW_TO_SET)


def _handles_secrets(skill: Skill) -> bool:
    return has_secrets(skill.input_schema) or has_secrets(skill.output_schema)


def _no_key_for(skill: Skill) -> str:
    return tr("{skill} has a secret field, and there is no key to encrypt its values with.", skill=skill.id)
