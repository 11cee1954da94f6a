"""Every command, as a user meets it."""

import io
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import bird
from product.common import python

QUICK = "--generators gmm --clusters 1 --seed 0"
HEAVY = {"torch", "sklearn", "scipy", "faker", "lightgbm", "statsmodels", "jinja2", "dask"}


def read(name):
    return Path(name).read_bytes()


def test_synth_is_fit_then_sample_and_a_seed_repeats_it(run):
    assert vars(run(f"synth real.csv -o a.csv {QUICK}")) == {"out": "", "err": ""}
    run(f"fit real.csv -o one.bird {QUICK} --jobs 1")
    run(f"fit real.csv -o three.bird {QUICK} --jobs 3")
    run("sample one.bird -o b.csv --seed 0")
    run("sample one.bird -o c.csv")
    assert read("one.bird") == read("three.bird") and read("a.csv") == read("b.csv") != read("c.csv")
    assert run("sample one.bird -o - --seed 0").out.encode() == read("a.csv")
    pd.testing.assert_frame_equal(bird.load("one.bird").sample(random_state=0), bird.read_table("a.csv"))


@pytest.mark.parametrize("extension", ["tsv", "csv.gz", "parquet", "xlsx"])
def test_each_format_goes_out_and_in(run, table, extension):
    run(f"sample model.bird -n 60 -o first.{extension}")
    run(f"synth first.{extension} -o second.{extension} {QUICK}")
    first, second = (bird.read_table(f"{name}.{extension}") for name in ("first", "second"))
    assert second.shape == (60, 6) and list(second) == list(table) and second.dtypes.equals(first.dtypes)


def test_conditions_shares_types_and_rules_are_obeyed(run):
    fitting = "--column age=number --text id --rule weight>=age-30"
    asking = "-n 100 --where age>=55 --share ward=east:0.3 --share ward=north:0.7"
    rows = pd.read_csv(io.StringIO(run(f"synth real.csv -o - {QUICK} {fitting} {asking}").out))
    assert rows.ward.value_counts().to_dict() == {"north": 70, "east": 30}
    assert rows.age.min() >= 55 and (rows.weight >= rows.age - 30).all()


def test_a_decimal_mark_that_is_left_open_is_asked_for(run):
    Path("open.csv").write_text("a;b\n" + "".join(f"{k % 7};{k % 9 + 1},{101 + k}\n" for k in range(60)))
    assert "--decimal" in run(f"synth open.csv -o - {QUICK}", code=1).err
    assert pd.read_csv(io.StringIO(run(f"synth open.csv -o - {QUICK} --decimal ,").out)).b.max() < 10


def test_a_report_leaves_the_rows_alone_and_respects_declared_types(run):
    run(f"synth real.csv -o plain.csv {QUICK} --column ward=identifier")
    run(f"synth real.csv -o reported.csv {QUICK} --column ward=identifier --report report.html --target age")
    assert read("plain.csv") == read("reported.csv")
    assert b"second fit" in read("report.html") and b"north" not in read("report.html")


def test_complete_fills_only_what_is_missing(run, table):
    known = table[["age", "admitted"]].head(40)
    known.to_csv("known.csv", index=False)
    run("complete model.bird known.csv -o full.parquet --most-likely")
    full = bird.read_table("full.parquet")
    assert full.age.tolist() == known.age.tolist() and full.weight.corr(table.weight.head(40)) > 0.9


def test_evaluate_prints_text_or_json_and_writes_a_page(run):
    run("sample model.bird -o made.csv --seed 0")
    assert "Fidelity" in run("evaluate real.csv made.csv").out
    figures = json.loads(run("evaluate real.csv made.csv --json --html page.html").out)
    assert figures == bird.evaluate(bird.read_table("real.csv"), bird.read_table("made.csv")).to_dict()
    assert b"<html" in read("page.html")
    assert "'id', 'ward'" in run("evaluate real.csv made.csv --column ward=identifier", "--json").out


def test_inspect_describes_a_table_or_a_model(run):
    of_table, of_model = run("inspect real.csv").out, run("inspect model.bird").out
    assert "A table of 300 rows" in of_table and "admitted <= left" in of_table
    assert "A model of 300 rows" in of_model and "100.0%  gmm" in of_model


def test_help_and_version(run):
    assert "synth" in run("").out and "--scheduler" in run("fit -h").out
    assert run("--version").out.startswith(f"bird {bird.__version__} (")


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("synth absent.csv -o out.csv", 1, "absent.csv: there is no such file"),
        ("synth real.csv -o real.csv", 1, "would change the input"),
        ("synth real.csv -o out.json", 1, "no known format"),
        ("synth real.csv -o absent/out.csv", 1, "does not exist"),
        ("synth real.csv -o out.csv --report ./out.csv", 1, "give two names"),
        ("synth real.csv -o out.csv --report r.html --target height", 1, "'height'"),
        ("synth real.csv -o out.csv --generators gan", 1, "unknown generator 'gan'"),
        ("synth real.csv -o out.csv --column age", 1, "--column is 'age'"),
        ("synth real.csv -o out.csv --rule age<height", 1, "height"),
        ("fit real.csv -o -", 1, "standard output"),
        ("evaluate real.csv real.csv --html -", 1, "standard output"),
        ("fit model.bird -o other.bird", 1, "not read as tables"),
        ("sample real.csv -o out.csv", 1, "not a bird model file"),
        ("sample absent.bird -o out.csv", 1, "absent.bird"),
        ("sample model.bird -o out.csv --where age>500", 1, "age"),
        ("sample model.bird -o out.csv --share ward", 1, "--share is 'ward'"),
        ("sample model.bird -o out.csv --jobs 0", 1, "jobs is 0"),
        ("complete model.bird real.csv -o model.bird", 1, "model.bird"),
        ("evaluate real.csv real.csv --target height", 1, "height"),
        ("sample model.bird -o out.csv -n many", 2, "--rows"),
        ("sample model.bird", 2, "--output"),
        ("sing", 2, "sing"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(run, folder, line, code, words):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(line, code=code)
    assert result.err.startswith("bird: ") and result.err.count("\n") == 1 and words in result.err
    assert result.out == "" and {path: path.read_bytes() for path in folder.iterdir()} == before


def test_help_and_sample_import_only_what_they_need(run):
    run("fit real.csv -o trees.bird --generators chain,arf --clusters 1")
    script = """
import sys, bird.cli
for line in ["--help", "sample trees.bird -o out.csv -n 1000"]:
    sys.argv = ["bird", *line.split()]
    try:
        bird.cli.main()
    except SystemExit as ending:
        print("modules", ending.code or 0, *sys.modules)
"""
    after_help, after_sample = (line.split()[1:] for line in python(script).splitlines() if line.startswith("modules"))
    assert after_help[0] == after_sample[0] == "0"
    assert not {*HEAVY, "numpy", "pandas"} & {*after_help} and not HEAVY & {*after_sample}


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_a_terminal_shows_progress_and_ctrl_c_clears_it(folder):
    def tmux(*arguments):
        command = ["tmux", "-S", "tmux.socket", "-f", "/dev/null", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def screen_with(words):
        for _ in range(1200):
            if words in (screen := tmux("capture-pane", "-p")):
                return screen
            time.sleep(0.05)
        pytest.fail(screen)

    command = (
        f"trap : INT; '{sys.executable}' -m bird sample model.bird -o out.csv -n 9000000000; echo ended $?; read _"
    )
    tmux("new-session", "-d", "sh", "-c", command)
    try:
        screen_with("sampling")
        tmux("send-keys", "C-c")
        assert screen_with("ended").replace("^C", "").split()[-2:] == ["ended", "130"]
        assert "sampling  " not in screen_with("ended")
    finally:
        tmux("kill-server")
    assert not list(folder.glob("*.part")) and not Path("out.csv").exists()
