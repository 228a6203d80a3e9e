"""The steps of a skill, as pages and diagrams show them. All of the text is the author's, and must be escaped."""

from skilldeck.core.run import View


class Arm(View, frozen=True, kw_only=True):
    """Steps that belong to another step. `role` is body, case, branch, or fallback for what runs in its place."""

    role: str
    label: str
    steps: list["OutlineNode"]


class OutlineNode(View, frozen=True, kw_only=True):
    kind: str  # skill, value, prompt, goal, steps, route, parallel, for_each or output
    label: str
    skills: list[str] = []  # "id" or "id@version"
    inputs: dict[str, str] = {}
    when: str = ""
    output_var: str = ""
    line: int | None = None
    arms: list[Arm] = []
