"""An eval as JUnit XML, for CI."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from skilldeck.core.text import printable
from skilldeck.quality.evals.baseline import Change
from skilldeck.quality.evals.report import Report, worst_tries

_NOT_XML = re.compile("[\ufffe\uffff]")


def junit_xml(report: Report, changes: Sequence[Change] = ()) -> bytes:
    """A suite for each model. A case that failed in the baseline too is skipped, so that only news is red."""
    root = Element("testsuites", name="skilldeck eval")
    for result in report.results:
        change = next((each for each in changes if each.model == result.model), None)
        known = set(change.still_failing) if change else set()
        suite = SubElement(root, "testsuite", name=_text(result.model))
        for trial in worst_tries(result.trials):
            skills = "+".join(part.skill for part in trial.skills if part.expected) or "no call"
            name = _text(f"{trial.case}: {trial.request}")
            test = SubElement(suite, "testcase", classname=_text(skills), name=name, time=f"{trial.seconds:.3f}")
            if trial.error:
                SubElement(test, "error", message=_text(trial.error))
            elif trial.case in known:
                SubElement(test, "skipped", message=_text("failed in the baseline too: " + "; ".join(trial.faults)))
            elif not trial.marks.passed:
                SubElement(test, "failure", message=_text(trial.faults[0])).text = _text("\n".join(trial.faults))
        suite.set("tests", str(len(suite)))
        for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    indent(root)
    xml: bytes = tostring(root, "utf-8", xml_declaration=True)
    return xml


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))
