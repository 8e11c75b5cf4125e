"""`conform` and `adapter`, with adapters in processes of their own."""

import fcntl
import io
import json
import shlex
import signal
import sys
import time
from xml.etree import ElementTree

import pytest

from subpixel_ref.cli.main import main
from subpixel_ref.conformance import process
from subpixel_ref.conformance.cases import load_cases
from subpixel_ref.conformance.protocol import NoOutput
from tests.spec.pages import ROOT, code_blocks
from tests.workflows.folders import started

PROGRAM = [sys.executable, "-m", "subpixel_ref"]
GUIDE = (ROOT / "docs/porting.md").read_text("utf-8")
ADAPTER = next(code for language, _, code in code_blocks(GUIDE) if language == "python")
HELLO = """import os, sys, time
input(); print('{"id": 1, "output": {"protocol": 1}}', flush=True); input()
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(process, "GRACE", 0.2)


def script(code, name="adapter.py"):
    with open(name, "w", encoding="utf-8") as file:
        file.write(code)
    return [sys.executable, "-S", name]


def shown_in_the_guide(start):
    return next(code for _, _, code in code_blocks(GUIDE) if code.startswith(start))


def test_our_plain_adapter_passes(capsys):
    """The cases that rank energies would take it a minute, so only the other engine has them."""
    ids = [f"--id={case.id}" for case in load_cases() if "records" not in case.input]
    assert main(["conform", *ids, "--", *PROGRAM, "adapter", "--engine", "plain"]) == 0
    assert capsys.readouterr().out.count("claimed") == 8


def test_the_guides_adapter_claims_the_first_level(capsys):
    assert main(["conform", "--paper", "gj97", "--level", "model", "--", *script(ADAPTER)]) == 0
    assert capsys.readouterr().out == shown_in_the_guide("gj97")


def test_a_failure_is_reported_in_full_and_its_command_reruns_it(capsys, tmp_path):
    command = script(ADAPTER.replace('(2 * model["noise_sd"]', '(model["noise_sd"]'), "my port.py")
    options = ["--level", "model", "--json", "out/r.json", "--junit", "r.xml"]
    assert main(["conform", *options, "--", *command]) == 1
    block, tally, *_ = map(str.splitlines, capsys.readouterr().out.split("\n\n"))
    assert tally[1:] == ["  energy             6 of 6"]
    for line, promised in zip(block[:-1], shown_in_the_guide("FAILED").splitlines(), strict=False):
        assert line[:26] == promised[:26] or line.startswith("  got        22.41191")

    report = json.loads((tmp_path / "out/r.json").read_text())
    failed = [case for case in report["cases"] if case["verdict"] == "failed"]
    assert failed[0]["divergence"]["got"] == pytest.approx(2 * failed[0]["divergence"]["wanted"])
    assert (report["status"], [level["claimed"] for level in report["levels"]]) == (1, [False] * 2)
    suites = [suite.attrib for suite in ElementTree.parse("r.xml").getroot()]
    assert [(s["name"], s["failures"], s["errors"]) for s in suites] == [
        ("gj97.model", str(len(failed)), "0"),
        ("na.model", "0", suites[1]["tests"]),
    ]

    assert main(shlex.split(block[-1])[2:]) == 1
    assert "1 failed of" in capsys.readouterr().out


def test_missing_operations_and_empty_selections_are_incomplete(capsys):
    assert main(["conform", "--level", "model", "--", *script(ADAPTER)]) == 3
    assert "unsupported operations: observe, burst_energy" in capsys.readouterr().out
    assert main(["conform", "--paper", "na", "--level", "distribution", "--", *script("")]) == 3


def test_part_of_a_level_is_no_claim(capsys):
    assert main(["conform", "--id", "*/length-*", "--", *script(ADAPTER)]) == 0
    assert "claimed" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("", "crashed: at hello: the adapter ended with status 0"),
        (HELLO + "sys.exit(7)", "crashed: the adapter ended with status 7"),
        (HELLO + "os.close(1); time.sleep(60)", "crashed: the adapter closed its stdout"),
        (HELLO + "time.sleep(60)", "timed out"),
        (HELLO + "print('{', end='', flush=True); time.sleep(60)", "timed out"),
        (HELLO + "while True: print('x' * 65536, end='')", "oversized"),
        (HELLO + "while True: print('y')", "malformed"),
        (HELLO + """print('{"id": 2, "output": {"valid": NaN}}')""", "NaN is not a JSON number"),
        (HELLO.replace('"protocol": 1', '"protocol": 2'), "protocol is 2, not 1"),
        ("while True: print(input(), flush=True)", "malformed: at hello"),
    ],
)
def test_a_fault_gets_one_line_and_ends_the_run(code, said, capsys):
    timeout = "1.5" if said == "timed out" else "30"
    assert main(["conform", "--timeout", timeout, "--", *script(code)]) == 2
    out, err = capsys.readouterr()
    assert said in err
    assert err.count("\n") == 1
    assert "not run" in out


def test_an_adapter_that_never_reads_cannot_block_the_runner():
    adapter = process.AdapterProcess(script("import time; time.sleep(60)"), timeout=0.2)
    with adapter, pytest.raises(NoOutput, match="no reply"):
        adapter.ask("length", {"padding": "x" * 10**6})


#: Its child holds a lock for as long as it lives, and says when it has taken it.
FAMILY = """import fcntl, os, time
if os.fork() == 0:
    lock = open("lock", "w"); fcntl.flock(lock, fcntl.LOCK_EX)
    input(); print('{"id": 1, "output": {"protocol": 1}}', flush=True)
    os.write(2, b"ready\\n")
time.sleep(30)
"""


def wait_until_the_child_has_gone():
    with open("lock") as lock:
        for _ in range(200):
            try:
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.05)
    pytest.fail("the adapter's child outlived the run")


def test_the_time_limit_ends_the_adapters_children():
    assert main(["conform", "--timeout", "1.5", "--", *script(FAMILY)]) == 2
    wait_until_the_child_has_gone()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_so_does_ending_the_runner(ending):
    command = [*PROGRAM, "conform", "--", *script(FAMILY)]
    with started(command) as runner:
        assert runner.stderr.readline() == b"ready\n"
        runner.send_signal(ending)
        assert runner.wait() == (-ending if ending == signal.SIGKILL else 130)
    wait_until_the_child_has_gone()


REPORTING = ["conform", "--id", "*/length-*", "--junit", "r.xml", "--json", "r.json"]


def test_an_adapter_that_cannot_start_turns_the_reports_red(tmp_path):
    assert main([*REPORTING, "--", *script(ADAPTER)]) == 0
    assert main([*REPORTING, "--", "./no-such-adapter"]) == 2
    tests = ElementTree.parse("r.xml").findall(".//testcase")
    assert {test.find("error").get("type") for test in tests} == {"crashed", "not run"}
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["status"] == 2
    assert "cannot start" in report["cases"][0]["cause"]


def test_a_run_that_reaches_no_verdict_leaves_no_green_report(tmp_path):
    assert main([*REPORTING, "--", *script(ADAPTER)]) == 0
    assert main([*REPORTING, "--id", "typo", "--", *script(ADAPTER)]) == 2
    assert not list(tmp_path.glob("r.*"))


@pytest.mark.parametrize(("status", "timeout"), [(7, "600"), (0, "1.5")])
def test_an_adapter_whose_child_holds_its_stdout_has_still_crashed(status, timeout, capsys):
    code = HELLO + f"if os.fork(): sys.exit({status})\ntime.sleep(600)"
    assert main(["conform", "--timeout", timeout, "--", *script(code)]) == 2
    assert f"crashed: the adapter ended with status {status}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "give just one of"),
        (["--list", "--", "port"], "give just one of"),
        (["--", "./no-such-adapter"], "cannot start the adapter"),
        (["--id", "typo", "--", "port"], "no case has the id"),
        (["--timeout", "0", "--", "port"], "timeout must be positive"),
        (["--seed", "-1", "--", "port"], "seed must be"),
        (["--json", "adapter.py", "--", "port", "adapter.py"], "would replace this input"),
        (["--json", "r", "--junit", "./r", "--", "port"], "different files"),
    ],
)
def test_bad_usage_gets_one_line(words, cause, capsys):
    script("")
    assert main(["conform", *words]) == 2
    assert cause in capsys.readouterr().err


def test_list_and_export(capsys, tmp_path):
    assert main(["conform", "--list", "--paper", "na"]) == 0
    listed = [line.split("\t")[0] for line in capsys.readouterr().out.splitlines()]
    assert listed == [case.id for case in load_cases(paper="na")]
    assert main(["conform", "--export", "kit"]) == 0
    assert len(list(tmp_path.glob("kit/*.json"))) == 4


def test_our_adapter_outlives_a_bad_input_but_not_a_bad_line(capsys, monkeypatch):
    requests = [("length", {"image": {"states": ["5"]}}), ("_engine", {}), ("engine", {})]
    lines = [json.dumps({"id": 1, "op": op, "input": given}) for op, given in requests]
    text = "\n".join([*lines, "[]"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert main(["adapter"]) == 2
    out, err = capsys.readouterr()
    first, *others = map(json.loads, out.splitlines())
    assert "one-edge" in first["error"]
    assert others == [{"id": 1, "unsupported": True}] * 2
    assert "request 4" in err
