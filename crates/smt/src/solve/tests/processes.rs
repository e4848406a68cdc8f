//! Stand-ins for a Z3 that misbehaves.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use proviso_work::Deadline;

use super::{deadline, int, unsigned};
use crate::solve::{Answer, GaveUp, Solver};

fn answer_from(script: &str, deadline: Deadline) -> Answer {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("z3");
    std::fs::write(&program, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    let [a, b, c] = ["a", "b", "c"].map(|name| unsigned(name, 8));
    Solver::with_program(program).check(&[a.lt(b), b.lt(c), c.lt(a + int(2))], deadline)
}

fn reason(answer: Answer) -> GaveUp {
    match answer {
        Answer::Unknown(unknown) => unknown.reason,
        answer => panic!("{answer:?}"),
    }
}

/// One test, because a script cannot be run while another thread's child holds it open.
#[test]
fn a_failing_solver_never_gives_a_verdict() {
    let died = |script| matches!(reason(answer_from(script, deadline())), GaveUp::Died(_));
    assert!(died("kill -9 $$"));
    assert!(died(
        r#"printf '(:rlimit 0)\n(error "no")\nunsat\n(:rlimit 1)\n@\n'; cat >/dev/null"#
    ));
    assert!(died(r#"printf 'unsat\n@\n'; cat >/dev/null"#));
    assert_eq!(reason(answer_from("exit 101", deadline())), GaveUp::Memory);
    let soon = Deadline::after(Duration::from_millis(100));
    assert_eq!(reason(answer_from("sleep 600", soon)), GaveUp::Timeout);

    let real = proviso_tools::z3().unwrap();
    let once = format!(
        r#"mkdir "$0.started" && exit 1; exec '{}' "$@""#,
        real.display()
    );
    assert!(answer_from(&once, deadline()).is_unsat());
}
