"""The command: its outputs, exit statuses and files."""

import csv
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import topk
from topk.cli import arguments
from topk.cli.main import main
from topk.count import recount

TABLE = "id,label,dog,cat,fox\na,cat,0.2,0.7,0.1\nb,dog,0.3,0.6,0.1\nc,fox,0.5,0.3,0.2\nd,dog,0.4,0.4,0.2\n"
COMMAND = [sys.executable, "-m", "topk"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("p.csv").write_text(TABLE)

    def run(words):
        return main(words.split()), *capsys.readouterr()

    return run


def test_the_table(run):
    status, out, err = run("p.csv -k 2")
    assert (status, err) == (0, "")
    assert out.startswith("p.csv: scores for 3 classes ('dog', 'cat', 'fox'); truth in 'label'; ids in 'id'\n")
    assert "Top-2 accuracy 75.00%, error 25.00%: 3 of 4" in out
    first = next(line for line in out.splitlines() if line.startswith("1 "))
    assert " ".join(first.split()) == "1 2 50.00% 50.00% 15.00% to 85.00% 25.00% to 50.00% 25.00% ██████████··········"
    assert "\nVerified: recount agrees\n" in out


def test_json_is_the_librarys_result(run):
    expected = topk.evaluate_file("p.csv", k=(1, 3), ties="last", verify=True).to_dict(per_class=True)
    assert json.loads(run("p.csv -k 1,3 --ties last --json --per-class")[1]) == expected
    assert json.loads(run("--json --no-verify p.csv")[1])["verified"] is None


def test_worked_steps(run):
    assert "Top-1 error = 22%" in run("counts 100 1=78 5=92")[1]
    assert "error_2 = 1 / 4 = 0.25 = 25%" in run("p.csv --explain")[1]
    assert json.loads(run("counts 1,000 top5=920 --json")[1])["ladder"][0]["error"] == 0.08


@pytest.mark.parametrize(
    ("gate", "status"),
    [("2=75%", 0), ("2=0.75", 0), ("2=75.001%", 1), ("1=0.5 --min 2=80%", 1), ("9=100%", 0), ("2=75", 2), ("0=1", 2)],
)
@pytest.mark.parametrize("k", ["", "-k 1"])
def test_the_gate(run, gate, status, k):
    found, out, err = run(f"p.csv {k} --min {gate}")
    assert (found, bool(out), "is below" in err) == (status, status != 2, status == 1)


@pytest.mark.parametrize(
    "words",
    ["p.csv -k 0", "p.csv -k x", "p.csv -k 1000001", "p.csv --ties x", "p.csv --encoding x", "p.csv --separator ab",
     "p.csv --nope", "- --truth -", "counts 9 1=5 2=4", "counts 9 1=5 1=6", "counts 9 1=50%", "compare p.csv",
     "p.csv --html none/r.html"],
)  # fmt: skip
def test_bad_usage(run, words):
    status, out, err = run(words)
    assert (status, out, err[:6], len(err.splitlines())) == (2, "", "topk: ", 2)


def test_a_disagreeing_recount_exits_with_3(run, monkeypatch):
    sound = recount.recount

    def off_by_one(*given):
        hits, finite = sound(*given)
        return {rule: ladder - (ladder == 3) for rule, ladder in hits.items()}, finite

    monkeypatch.setattr(recount, "recount", off_by_one)
    status, out, err = run("p.csv --min 1=100%")
    assert status == 3
    assert "Not verified: the recount disagrees at k = 2" in out
    assert "k = 2" in err


def misses():
    with Path("m.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_misses(run, parser):
    run("p.csv -k 1 --ties last --misses m.csv")
    rows = [["b", "dog", "2", "cat"], ["c", "fox", "3", "dog"], ["d", "dog", "2", "cat"]]
    assert misses() == [["id", "true_label", "rank", "guess_1"], *rows]


def test_users_text_stays_text(run):
    Path("p.csv").write_text("label,top1,top2\n=1+1,@x,-2\n\x1b[31mred,+x,-x\n")
    _, out, _ = run("p.csv -k 2 --per-class --by top1 --misses m.csv")
    assert misses()[1:] == [["1", "'=1+1", "", "'@x", "-2"], ["2", "\\x1b[31mred", "", "'+x", "'-x"]]
    assert "\x1b" not in out
    assert "\\x1b[31mred" in out


@pytest.mark.parametrize("option", ["--misses", "--html"])
def test_no_output_damages_a_file(run, option):
    os.link("p.csv", "same.csv")
    Path("bad.csv").write_text(TABLE + "e,wolf,0.1,0.1,0.8\n")
    Path("old").write_text("kept")
    for words in (f"p.csv {option} p.csv", f"p.csv {option} same.csv", f"bad.csv {option} old"):
        assert run(words)[0] == 2
    assert run("p.csv --html old --misses ./old")[0] == 2
    assert (Path("p.csv").read_text(), Path("old").read_text()) == (TABLE, "kept")
    assert sorted(os.listdir()) == ["bad.csv", "old", "p.csv", "same.csv"]


def test_standard_input_in_an_ascii_terminal():
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    text = TABLE.replace("cat", "chèvre").encode()
    out = subprocess.check_output([*COMMAND, "-", "--per-class"], input=text, env=environment).decode("ascii")
    assert "##########.........." in out


def test_a_closed_pipe_ends_quietly(run):
    with subprocess.Popen([*COMMAND, "p.csv", "-k", "9000"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_on_a_terminal_and_a_quiet_ctrl_c(run):
    import pty
    import select

    ours, theirs = pty.openpty()
    command, environment = [*COMMAND, "-", "--misses", "m.csv"], {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=theirs, env=environment) as process:
        shown, deadline = b"", time.monotonic() + 60
        while b"Reading" not in shown and time.monotonic() < deadline:
            process.stdin.write(b"a,a,b\n" * 20_000)
            process.stdin.flush()
            shown += os.read(ours, 9999) if select.select([ours], [], [], 0.02)[0] else b""
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert b"Reading" in shown
    assert b"Traceback" not in os.read(ours, 99_999)
    assert os.listdir() == ["p.csv"]


def test_table_formats(run):
    result = topk.evaluate_file("p.csv", k=2, confusions=True)
    status, out, err = run("p.csv -k 2 --format csv")
    assert (status, out) == (0, result.to_table("csv"))
    assert err.startswith("topk: note: Equal scores")
    assert run("p.csv -k 2 --format csv --per-class")[1] == result.to_table("csv", "class")
    tables = [result.to_table("markdown", per) for per in ("rung", "class", "confusion")]
    assert run("p.csv -k 2 --format markdown --per-class --confusions")[1] == "\n".join(tables)
    assert "22.00\\%" in run("counts 100 1=78 --format latex")[1]
    for words in ("p.csv --format csv --per-class --confusions", "p.csv --format latex --explain"):
        assert run(words)[:2] == (2, "")


def test_a_comparison_with_a_baseline(run):
    for name in ("q.csv", "r.csv"):
        Path(name).write_text(TABLE)
    rows = list(csv.DictReader(run("compare p.csv q.csv r.csv -k 1 --baseline q.csv --format csv")[1].splitlines()))
    assert [(row["model"], row["reference"]) for row in rows] == [
        (name, "q.csv") for name in ("p.csv", "q.csv", "r.csv")
    ]
    assert "  --baseline r.csv " in run("compare p.csv q.csv r.csv --baseline s.csv")[2]


def test_a_later_flag_overrides_an_earlier_one(run):
    plain = run("p.csv -k 2")
    assert (
        run("p.csv -k 1 --json --shift --no-verify --ties last -k 2 --format text --no-shift --verify --ties first")
        == plain
    )
    assert json.loads(run("p.csv --format csv --json")[1])["n"] == 4


@pytest.mark.parametrize(
    ("words", "flag", "reason"),
    [("p -k x", "-k", "'x' is not"), ("p --ties x", "--ties", "invalid choice"), ("p --nope", None, "unrecognized")],
)
def test_a_usage_error_names_its_option_as_data(words, flag, reason):
    with pytest.raises(arguments.UsageError) as caught:
        arguments.for_files().read(words.split())
    assert (caught.value.flag, caught.value.reason[: len(reason)]) == (flag, reason)


def test_long_json_is_still_the_librarys_result(run):
    expected = topk.evaluate_file("p.csv", k=12_000, verify=True, confusions=True).to_dict()
    assert json.loads(run("p.csv -k 12000 --json --confusions")[1]) == expected


def test_a_pattern_that_the_shell_left_alone(run):
    for number in range(2):
        Path(f"shard{number}.csv").write_text(f"label,dog,cat,fox\ncat,0.2,0.7,0.{number}\n")
    assert json.loads(run("shard*.csv --json")[1])["n"] == 2
    assert run("none*.csv")[0] == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("words", "status"), [("p.csv >&-", 2), ("- <&-", 2), ("p.csv 2>&-", 0), ("none.csv 2>&-", 2), ("p.csv <&-", 0)]
)
def test_a_closed_stream_is_no_failed_gate(run, words, status):
    done = subprocess.run(f"{shlex.join(COMMAND)} {words}", shell=True, capture_output=True, text=True, check=False)
    assert (done.returncode, "Traceback" in done.stderr, bool(done.stdout)) == (status, False, status == 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_termination_leaves_no_half_written_file(run):
    with subprocess.Popen([*COMMAND, "-", "--html", "r.html"], stdin=subprocess.PIPE) as process:
        deadline = time.monotonic() + 60
        while len(os.listdir()) == 1 and time.monotonic() < deadline:
            time.sleep(0.02)
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert os.listdir() == ["p.csv"]
