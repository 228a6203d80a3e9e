"""What `doctor` reports of one thing that it looked at."""

from typing import Literal

from skilldeck.core.run import View

Health = Literal["ok", "warning", "failed"]


class Check(View, frozen=True, kw_only=True):
    name: str
    status: Health
    message: str
    mend: str


def check(name: str, status: Health, message: str, mend: str = "") -> Check:
    return Check(name=name, status=status, message=message, mend=mend)
