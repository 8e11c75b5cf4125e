"""`grade`: judge a program by the outlines that it gave for the challenge."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from subpixel_ref.conformance.divergence import Divergence
from subpixel_ref.conformance.energies import judge_energies
from subpixel_ref.conformance.grading.answers import SUFFIXES, read_answer
from subpixel_ref.conformance.grading.challenge import ANSWERS, check_unchanged
from subpixel_ref.conformance.grading.coordinates import wrong_coordinates
from subpixel_ref.conformance.grading.families import Question, load_families, load_questions
from subpixel_ref.conformance.grading.outlines import Outline, Rings
from subpixel_ref.errors import InvariantError
from subpixel_ref.vectorised.blur import ArrayProblem

_VERDICTS = {0: "passed", 1: "FAILED", 3: "INCOMPLETE"}
_IN_OMEGA, _STATIONARY = "every outline lies in Ω", "the vertices are stationary"


class Finding(NamedTuple):
    """One check, with the case that did worst in it and what to suspect if it failed."""

    name: str
    passed: bool
    note: str
    worst: Question
    suspect: str = ""

    def __str__(self) -> str:
        return f"{'passed' if self.passed else 'FAILED'}  {self.name}: {self.note}"


@dataclass(frozen=True, repr=False)
class Grade:
    """True if every case was answered and every check passed. As text it is the report."""

    answers: Mapping[Question, Rings]
    findings: Sequence[Finding]

    @property
    def missing(self) -> list[str]:
        return [question.name for question in load_questions() if question not in self.answers]

    @property
    def failure(self) -> Finding | None:
        """The first, since each check relies on what those before it have shown."""
        return next((finding for finding in self.findings if not finding.passed), None)

    @property
    def status(self) -> int:
        """0 if all is well, 1 if a check failed, and otherwise 3 if an answer is missing."""
        return 1 if self.failure else 3 if self.missing else 0

    @property
    def worst(self) -> Question | None:
        """The case that best shows the failure, or else the one whose energy is least like ours."""
        finding = self.failure or next(iter(self.findings), None)
        return finding.worst if finding else None

    def __bool__(self) -> bool:
        return self.status == 0

    def __repr__(self) -> str:
        lines = list(map(str, self.findings))
        if missing := self.missing:
            files = " or ".join(f"{ANSWERS}/{missing[0]}{suffix}" for suffix in SUFFIXES)
            total = len(load_questions())
            lines.append(f"missing {len(missing)} of {total} answers, starting with {files}")
        if failure := self.failure:
            lines.append(f"suspect {failure.suspect}")
        return "\n".join([*lines, _VERDICTS[self.status]])


def grade(folder: str | os.PathLike[str]) -> Grade:
    """Judge the answers in a challenge's folder. An unreadable one raises `InputError`."""
    check_unchanged(Path(folder))
    read = {q: read_answer(Path(folder, ANSWERS), q.name) for q in load_questions()}
    return grade_answers({question: rings for question, rings in read.items() if rings is not None})


def grade_answers(answers: Mapping[Question, Rings]) -> Grade:
    return Grade(answers, list(_findings(answers)) if answers else [])


def _findings(answers: Mapping[Question, Rings]) -> Iterator[Finding]:
    outlines, breaches = {}, {}
    for question, rings in answers.items():
        try:
            outlines[question] = Outline(rings, ArrayProblem(question.record, question.model))
        except InvariantError as breach:
            breaches[question] = breach.place
    if breaches:
        worst, place = next(iter(breaches.items()))
        note = f"{len(breaches)} of {len(answers)} do not; in {worst.name}, {place}"
        suspect = _coordinates(breaches, answers) or "Stage 3, or how outlines are written out"
        yield Finding(_IN_OMEGA, False, note, worst, suspect)
        return
    error = max(outline.error for outline in outlines.values())
    yield Finding(_IN_OMEGA, True, f"to within {error:.1g} pixel", _least_like_ours(outlines))
    yield (stationary := _stationary(outlines, answers))
    if stationary.passed:  # otherwise the energies would only repeat that failure
        yield from _energies(outlines)


def _stationary(outlines: Mapping[Question, Outline], answers: Mapping[Question, Rings]) -> Finding:
    vertices = {question: outline.vertices() for question, outline in outlines.items()}
    count = sum(len(some.path.theta) for some in vertices.values())
    if not count and any(ring.size for rings in answers.values() for ring in rings):
        suspect = "Stage 4: these outlines follow whole pixels, as Stage 1's do"
        note = "all of them lie on lattice points"
        return Finding(_STATIONARY, False, note, _least_like_ours(outlines), suspect)
    checks = {question: some.check(_STATIONARY) for question, some in vertices.items()}
    failed = {question: check.divergence for question, check in checks.items() if check.divergence}
    if not failed:
        return Finding(_STATIONARY, True, f"{count:,} of them", _least_like_ours(outlines))
    worst = max(failed, key=lambda question: failed[question].got / failed[question].bound)
    x, y = failed[worst].place.values()
    note = (
        f"not in {len(failed)} of {len(outlines)} outlines; "
        f"in {worst.name}, on a side from x {x}, y {y}, {checks[worst].note}"
    )
    suspect = _coordinates(failed, answers) or f"Stage 4: {_usual_hint(failed)}"
    return Finding(_STATIONARY, False, note, worst, suspect)


def _usual_hint(failed: Mapping[Question, Divergence]) -> str:
    """Return the median hint, if most of the failures give one."""
    hints = sorted(found.hint for found in failed.values() if found.hint)
    if 2 * len(hints) > len(failed):
        return hints[len(hints) // 2]
    if all(len(question.model.kernel) > 1 for question in failed):
        return "its energy under blur, since only blurred records fail"
    return "its finish stops early, its energy is not (3.1), or it prints too few decimals"


def _coordinates(failed: Mapping[Question, object], answers: Mapping[Question, Rings]) -> str:
    fault = wrong_coordinates({question: answers[question] for question in failed})
    return fault and f"the coordinates: {fault}"


def _energies(outlines: Mapping[Question, Outline]) -> Iterator[Finding]:
    for family in load_families():
        if answered := {q: outlines[q] for q in family.questions if q in outlines}:
            name = f"the energies on {len(answered)} {family.name} records"
            trials = [question.trial(outline.energy) for question, outline in answered.items()]
            check = judge_energies(name, trials)
            worst = _least_like_ours(answered)
            yield Finding(name, not check.divergence, check.note, worst, family.suspect)


def _least_like_ours(outlines: Mapping[Question, Outline]) -> Question:
    return max(outlines, key=lambda question: abs(question.trial(outlines[question].energy).excess))
