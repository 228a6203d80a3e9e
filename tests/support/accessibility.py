"""What keeps someone from using a page: axe-core's findings, and what only a keyboard shows."""

import os
from functools import cache
from pathlib import Path

import pytest

_RUN_AXE = """async (only) => {
    await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
    const rules = only ? { runOnly: only } : { rules: { "target-size": { enabled: true } } };
    const { violations } = await axe.run({ ...rules, preload: false, resultTypes: ["violations"] });
    const describe = (rule, node) => `${rule.id} at ${node.target}: ${node.failureSummary.replace(/\\s+/g, " ")}`;
    return violations.flatMap((rule) => rule.nodes.map((node) => describe(rule, node)));
}"""
_TRY_EACH_CONTROL = """() => {
    const CONTROLS = "a[href], button, input, select, textarea, summary, [tabindex='0']";
    const within = document.querySelector("dialog[open]") ?? document.body;
    const shown = (selector) => [...within.querySelectorAll(selector)].filter((each) => each.checkVisibility());
    const name = (element) => element.outerHTML.slice(0, 100);
    const hasRing = (element) => element && getComputedStyle(element).outlineStyle !== "none";
    const faults = [], before = document.activeElement;
    for (const control of shown(CONTROLS).filter((each) => !each.matches(":disabled, [tabindex='-1']"))) {
        control.focus();
        const { left, right } = control.getBoundingClientRect();
        if (document.activeElement !== control) faults.push(`takes no focus: ${name(control)}`);
        else if (![control, control.parentElement].some(hasRing)) faults.push(`shows no focus: ${name(control)}`);
        else if (right <= 0 || left >= innerWidth) faults.push(`has the focus off the screen: ${name(control)}`);
    }
    for (const element of shown("*")) {
        const isReached = element.closest(`${CONTROLS}, label`) || element.querySelector(CONTROLS);
        const looksActive = (each) => getComputedStyle(each).cursor === "pointer";
        if (!isReached && looksActive(element) && !looksActive(element.parentElement)) {
            faults.push(`is only for a pointer: ${name(element)}`);
        }
    }
    before.focus();
    if (document.documentElement.scrollWidth > innerWidth) faults.push("is wider than the screen");
    return faults;
}"""


@cache
def _axe_source():
    tools = Path(os.environ.get("SKILLDECK_TOOLS", Path.home() / ".cache/skilldeck-ci"))
    script = tools / "node/node_modules/axe-core/axe.min.js"
    if not script.exists():
        pytest.skip("axe-core is not installed; .ci/run installs it")
    return script.read_text("utf-8")


def axe_faults(page, only=None):
    """By all of axe's usual rules and WCAG 2.2's size of targets, or `only` by these."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(_axe_source())  # the content policy would refuse a script tag
    return page.evaluate(_RUN_AXE, only)


def keyboard_faults(page):
    """Of the open dialog, or else the page. The last input must have been a key, or no focus would show."""
    return page.evaluate(_TRY_EACH_CONTROL)
