//! `proviso python`: its files, output and exit codes. `proviso-python` tests the verdicts.

use std::fs::File;

use serde_json::json;

use crate::support::{Run, Scratch, files_under, is_running, wait_until};

const SQUARE: &str = "def f(n):\n    '''\n    >>> f(3)\n    9\n    '''\n    return n * n\n";

fn python(scratch: &Scratch, args: &[&str]) -> Run {
    scratch.run(&[&["python", "--timeout", "60"], args].concat())
}

#[test]
fn text_json_and_exit_codes() {
    let scratch = Scratch::new();
    scratch.write("good.py", format!("print('noise')\n{SQUARE}"));
    scratch.write("bad.py", SQUARE.replace('*', "+"));
    scratch.write("bare.py", "def f(n): return n");
    assert_eq!(
        python(&scratch, &["bad.py"]).exits(1).stdout,
        "REFUTED [doctest]  fn=f  counterexample: f(3)  (got 6, expected 9)\n"
    );
    python(&scratch, &["bare.py"]).exits(0).prints("ABSTAIN");
    python(&scratch, &["bare.py", "--strict"]).exits(3);
    python(
        &scratch,
        &["bare.py", "--expect", "f(-1)", "-1", "--test", "f(2) == 2"],
    )
    .exits(0)
    .prints("fn=f  tested on 2 tests");
    python(&scratch, &["good.py", "bad.py"])
        .exits(1)
        .prints("0 skipped  file=good.py\nREFUTED");

    let mut answer = python(&scratch, &["good.py", "--json"]).exits(0).json();
    assert_eq!(
        answer.as_object_mut().unwrap().remove("results").unwrap()[0]["file"],
        "good.py"
    );
    let detail = json!({"evidence": "tested", "n_examples": 1, "n_skipped": 0});
    assert_eq!(
        answer,
        json!({"verdict": "VERIFIED", "entry_point": "f", "spec_source": "doctest", "counterexample": "", "detail": detail})
    );
    assert_eq!(files_under(&scratch.folder).len(), 3);
}

#[test]
fn bad_usage_is_not_a_refutation() {
    let scratch = Scratch::new();
    scratch.write("good.py", SQUARE);
    python(&scratch, &["absent.py", "--json"])
        .exits(2)
        .warns("absent.py")
        .json();
    python(&scratch, &["good.py", "--ref", "good.py"])
        .exits(2)
        .warns("--entry");
    python(&scratch, &["good.py", "--ref", ".", "--entry", "f"])
        .exits(2)
        .warns("cannot read .");
    python(&scratch, &["good.py", "--python", "false"])
        .exits(2)
        .warns("did not start as Python 3.9");
    scratch.run(&["python", "good.py", "--timeout=-1"]).exits(2);
}

#[test]
fn files_as_people_save_them() {
    let scratch = Scratch::new();
    scratch.write(
        "my file.v2.py",
        format!("\u{feff}{}", SQUARE.replace('\n', "\r\n")),
    );
    scratch.write(
        "latin.py",
        [b"# coding: latin-1\n# caf\xe9\n", SQUARE.as_bytes()].concat(),
    );
    scratch.write("json.py", SQUARE);
    scratch.write("package/__init__.py", "from .inner import f");
    scratch.write("package/helper.py", "");
    scratch.write(
        "package/inner.py",
        format!("from . import helper\n{SQUARE}"),
    );
    python(
        &scratch,
        &[
            "my file.v2.py",
            "latin.py",
            "json.py",
            "package/inner.py",
            "--strict",
        ],
    )
    .exits(0);
    let piped = File::open(scratch.path("my file.v2.py")).unwrap();
    Run::of(
        scratch
            .command(&["python", "--strict", "--timeout", "60"])
            .stdin(piped),
    )
    .exits(0);
}

#[test]
fn each_side_imports_its_own_neighbours() {
    let scratch = Scratch::new();
    for (folder, rate) in [("old", 1), ("new", 2)] {
        scratch.write(&format!("{folder}/rates.py"), format!("RATE = {rate}"));
        scratch.write(
            &format!("{folder}/fee.py"),
            "import rates\ndef f(n: int): return n * rates.RATE",
        );
    }
    python(
        &scratch,
        &["new/fee.py", "--ref", "old/fee.py", "--entry", "f"],
    )
    .exits(1)
    .prints("f(1)  (got 2, expected 1)");
}

#[test]
fn the_demo_shows_each_kind_of_result() {
    let run = python(&Scratch::new(), &["--demo"]);
    let starts = run
        .exits(0)
        .stdout
        .lines()
        .map(|line| line.split("  ").next().unwrap());
    assert_eq!(
        Vec::from_iter(starts),
        [
            "VERIFIED [doctest]",
            "REFUTED [doctest]",
            "ABSTAIN",
            "REFUTED [differential]"
        ]
    );
}

#[test]
fn no_process_stays_behind() {
    let scratch = Scratch::new();
    let spawn = "import subprocess\nchild = subprocess.Popen(['sleep', '600'])\nopen('id', 'w').write(str(child.pid))\n";
    scratch.write("parent.py", format!("{spawn}{SQUARE}"));
    python(&scratch, &["parent.py"]).exits(0).prints("VERIFIED");
    let id = scratch.read("id");
    assert!(id.parse::<u32>().is_ok());
    wait_until(|| !is_running(&id));
}
