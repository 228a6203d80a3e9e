"""Who may approve a call."""

from typing import NamedTuple

from skilldeck.core.errors import NotAllowed
from skilldeck.core.rules import Approvers
from skilldeck.core.run import RunSpec
from skilldeck.core.translatable import tr
from skilldeck.store.approvals import StoredQuestion


class Authority(NamedTuple):
    """What a door knows of an approver, besides their name."""

    grants: tuple[str, ...] = ()
    may_have_asked: bool = False  # under whatever name, as a token that acts for others may


def approvers_of(asked: StoredQuestion) -> Approvers:
    """A call that needed approval needs the same people's word to be made once more."""
    if asked.call.approval and not asked.question.is_for_user:
        return asked.call.approvers
    return Approvers()


def require_authority(asked: StoredQuestion, spec: RunSpec, by: str, authority: Authority) -> None:
    """Raises `NotAllowed`. Anyone who may decide at all may deny."""
    approvers, skill = approvers_of(asked), asked.call.skill
    missing = [grant for grant in approvers.grants if grant not in authority.grants]
    if missing:
        cause = tr(
            "Only someone with the grant {missing} can approve this call of {skill}.",
            missing=", ".join(missing),
            skill=skill,
        )
        raise NotAllowed(cause, tr("An approver's grants are those of their token, `grants=[…]` or --grant."))
    if not approvers.second_person:
        return
    cause = tr("This call of {skill} needs a second person", skill=skill)
    if not by.strip():
        raise NotAllowed(tr("{cause}, so the approver must be named.", cause=cause), tr("Pass their user id as `by`."))
    if by.strip().casefold() == (spec.user or "").strip().casefold():
        raise NotAllowed(tr("{cause}, and {by} asked for it.", cause=cause, by=by), tr("Have someone else approve it."))
    if authority.may_have_asked:
        raise NotAllowed(
            tr("{cause}, and this caller may have asked for it.", cause=cause),
            tr("Approve it with a person's own token."),
        )
