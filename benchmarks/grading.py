"""`grade`: how often it fails honest programs and faulty ones, and the time that it takes."""

from benchmarks.report import table, timed
from spec.challenge.programs import FAULTS, Program
from subpixel_ref.conformance.grading.families import load_questions
from subpixel_ref.conformance.grading.grade import Grade, grade_answers
from subpixel_ref.conformance.grading.outlines import rings_of
from subpixel_ref.conformance.scans import BackwardScan, InterleavedScan

HONEST = {
    "Ours": Program(),
    "Ours, scanning backwards": Program(BackwardScan),
    "Ours, scanning by sublattices": Program(InterleavedScan),
}
HONEST_TRIES, FAULTY_TRIES = 7, 2
FIRST_SEED = 10_000  # past those that chose the records and made the reference's energies


def _graded(program: Program, seed: int) -> tuple[Grade, float]:
    answers = {
        q: [ring.round(6) for ring in rings_of(program.run(q.record, q.model, seed))]
        for q in load_questions()
    }
    return timed(lambda: grade_answers(answers))


def section() -> str:
    rows, seconds = [], []
    for name, program in (HONEST | FAULTS).items():
        tries = HONEST_TRIES if name in HONEST else FAULTY_TRIES
        grades, times = zip(*(_graded(program, FIRST_SEED + n) for n in range(tries)), strict=True)
        suspects = [grade.failure.suspect for grade in grades if grade.failure]
        rows.append((name, f"{len(suspects)} of {tries}", "; ".join(dict.fromkeys(suspects))))
        seconds += times
    return (
        "## Grading\n\n"
        f"Our engine answers the {len(load_questions())} cases of the challenge, as it is and with "
        "one fault, and its outlines are rounded to six decimals. Each try has a new seed. Judging "
        f"the outlines takes at most {max(seconds):.1f} seconds.\n\n"
    ) + table(("Program", "Tries failed", "Suspect"), rows)
