//! The log readers and the flag filter. The commands are tested through the binary.

use fastrand::Rng;
use proviso_rust_provers::{kani, verus};
use proviso_verdict::{PropertyResult, Verdict};

const LOG: &str = include_str!("kani.log");

fn answer(result: &PropertyResult) -> String {
    result
        .outcome
        .reason()
        .map_or(result.verdict().to_string().to_lowercase(), |reason| {
            reason.to_string()
        })
}

fn kani_answers(log: &str, status: Option<u8>) -> Vec<String> {
    kani::classify(log, status).iter().map(answer).collect()
}

fn one_harness(body: &str) -> String {
    format!(
        "Checking harness h...\n{body}\nComplete - 1 successfully verified harnesses, 0 failures, 1 total."
    )
}

#[test]
fn a_kani_log_reads_alike_with_colours_and_windows_line_ends() {
    let expected = [
        "verified",
        "refuted",
        "vacuous",
        "verified",
        "loop-bound",
        "timeout",
    ];
    assert_eq!(kani_answers(LOG, Some(1)), expected);
    let decorated = LOG
        .replace('\n', "\r\n")
        .replace("SUCCESSFUL", "\x1b[32mSUCCESSFUL\x1b[0m");
    assert_eq!(kani_answers(&decorated, None), expected);
}

#[test]
fn kani_harnesses() {
    let check = |name: &str, status: &str, line: u32| {
        format!("Check 1: {name}.1\n - Status: {status}\n - Location: a.rs:{line}\n")
    };
    let pass = "VERIFICATION:- SUCCESSFUL";
    let fail = |checks: &[&str], remark: &str| {
        let failures: String = checks
            .iter()
            .map(|text| format!("Failed Checks: {text}\n"))
            .collect();
        format!(
            "** {} of 9 failed\n{failures}VERIFICATION:- FAILED{remark}",
            checks.len()
        )
    };
    let covers = |line| {
        let checks = check("h.cover", "SATISFIED", 1) + &check("h.cover", "UNSATISFIABLE", line);
        format!("{checks}** 0 of 3 failed\n** 1 of 2 cover properties satisfied\n{pass}")
    };
    let library = check("core::add.assertion", "SUCCESS", 1);
    let bound = "recursion unwinding assertion";
    let cases = [
        (
            format!("** 0 of 3 failed (2 unreachable)\n{pass}"),
            "verified",
        ),
        (
            format!("** 0 of 3 failed (3 unreachable)\n{pass}"),
            "vacuous",
        ),
        (format!("** 0 of 0 failed\n{pass}"), "vacuous"),
        (
            format!("** 0 of 0 failed\n** 1 of 1 cover properties satisfied\n{pass}"),
            "verified",
        ),
        (
            format!(
                "{library}{}** 0 of 2 failed (1 unreachable)\n{pass}",
                check("h.assertion", "UNREACHABLE", 2)
            ),
            "vacuous",
        ),
        (covers(1), "verified"),
        (covers(2), "vacuous"),
        (
            format!("** 0 of 3 failed (1 undetermined,1 unreachable)\n{pass}"),
            "unsupported",
        ),
        (format!("** 1 of 3 failed\n{pass}"), "unsupported"),
        (
            format!("** 0 of 3 failed\n{pass}\nVerification failed for - h"),
            "unsupported",
        ),
        (fail(&[&format!("a message\n{pass}")], ""), "unsupported"),
        (fail(&[bound, "index out of bounds"], ""), "refuted"),
        (
            fail(
                &[bound, "expected"],
                " (encountered failures other than panics, which were unexpected)",
            ),
            "loop-bound",
        ),
        (
            fail(&["InlineAsm is not currently supported by Kani."], ""),
            "unsupported",
        ),
        (
            fail(&["Function `f` with missing definition is unreachable"], ""),
            "unsupported",
        ),
        (
            fail(
                &[],
                " (encountered no panics, but at least one was expected)",
            ),
            "refuted",
        ),
        (
            "CBMC failed\nVERIFICATION:- FAILED\nCBMC appears to have run out of memory.".into(),
            "memory",
        ),
        (
            "CBMC failed with status 6\nVERIFICATION:- FAILED".into(),
            "unsupported",
        ),
    ];
    for (body, expected) in cases {
        assert_eq!(
            kani_answers(&one_harness(&body), None),
            [expected],
            "{body}"
        );
    }
}

#[test]
fn kani_threads_are_told_apart() {
    let log = "Thread 0: Checking harness a...\nThread 1: Checking harness b...\nThread 0:   - Stub: f -> g\n\
        Thread 1: \nVERIFICATION RESULT:\n ** 1 of 2 failed\nFailed Checks: no\n\nVERIFICATION:- FAILED\n\
        Thread 0: \nThread 0:  ** 0 of 2 failed\nThread 0: VERIFICATION:- SUCCESSFUL\n\
        Complete - 1 successfully verified harnesses, 1 failures, 2 total.";
    assert_eq!(kani_answers(log, Some(1)), ["verified", "refuted"]);
    assert!(kani::classify(log, Some(1))[0].assumptions[1].contains("f -> g"));
}

#[test]
fn a_kani_run_that_broke_off_never_passes() {
    let log = one_harness("** 0 of 3 failed\nVERIFICATION:- SUCCESSFUL");
    assert_eq!(kani_answers(&log, Some(0)), ["verified"]);
    assert_eq!(kani_answers(&log, Some(137)), ["verified", "unsupported"]);
    for cut in 0..log.len() - 1 {
        assert!(
            kani_answers(&log[..cut], None)
                .iter()
                .any(|answer| answer != "verified"),
            "{}",
            &log[..cut]
        );
    }
}

#[test]
fn verus_logs() {
    let text = |counts: &str| format!("verification results:: {counts} errors");
    let json = |fields: &str| {
        format!("note: {{\n{{\n  \"verification-results\": {{{fields}}}\n}}\nwarning: after")
    };
    let limit = "error: function body check: Resource limit (rlimit) exceeded\n --> a.rs:3:1\n";
    let wrong = "error: postcondition not satisfied\n  --> a.rs:8:13\n";
    let end = "error: aborting due to 1 previous error\n";
    let cases = [
        (text("2 verified, 0"), 0, "verified"),
        (text("2 verified, 0"), 1, "unsupported"),
        (text("0 verified, 0"), 0, "no-spec"),
        (
            format!("{wrong}{end}{}", text("1 verified, 1")),
            1,
            "not-replayed",
        ),
        (
            format!("{limit}{end}{}", text("1 verified, 1")),
            1,
            "timeout",
        ),
        (
            format!("{limit}{wrong}{}", text("1 verified, 2")),
            1,
            "not-replayed",
        ),
        (
            format!(
                "{}\nerror[E0382]: use of moved value",
                text("2 verified, 0")
            ),
            0,
            "unsupported",
        ),
        (
            format!("3 | // {}", text("2 verified, 0")),
            0,
            "unsupported",
        ),
        (String::new(), 0, "unsupported"),
        (
            json(r#""encountered-error": false, "success": true, "verified": 2, "errors": 0"#),
            0,
            "verified",
        ),
        (
            json(r#""encountered-error": true, "success": false, "verified": 2, "errors": 1"#),
            1,
            "not-replayed",
        ),
        (
            json(r#""encountered-error": true, "success": false, "verified": 2, "errors": 0"#),
            0,
            "unsupported",
        ),
        (
            json(r#""encountered-error": true, "encountered-vir-error": true"#),
            1,
            "unsupported",
        ),
    ];
    for (log, status, expected) in cases {
        assert_eq!(
            answer(&verus::classify("a.rs", &log, Some(status), &[])),
            expected,
            "{log}"
        );
    }
    let whole = verus::classify(
        "a.rs",
        &text("2 verified, 0"),
        None,
        &["--no-cheating".into()],
    );
    assert!(whole.assumptions.is_empty());
    let part = verus::classify(
        "a.rs",
        &(text("2 verified, 0") + " (partial verification with `--verify-*`)"),
        None,
        &[],
    );
    assert!(part.partial && part.assumptions.len() == 2);
}

#[test]
fn scrambled_logs_never_panic_and_never_pass_without_a_success_line() {
    let extra = [
        "verification results:: 18446744073709551615 verified, 0 errors",
        "{",
        "error: é",
        "Thread 1:",
        "Check :",
    ];
    let lines: Vec<_> = LOG.lines().chain(extra).collect();
    let mut random = Rng::with_seed(3);
    for _ in 0..3000 {
        let piece = |random: &mut Rng| {
            let line: Vec<_> = random.choice(&lines).unwrap().chars().collect();
            let end = if random.u8(..5) == 0 {
                random.usize(..=line.len())
            } else {
                line.len()
            };
            String::from_iter(&line[..end]) + ["\n", "\n", "\n", "", "\x1b["][random.usize(..5)]
        };
        let log: String = (0..random.usize(..40))
            .map(|_| piece(&mut random))
            .collect();
        let passed = kani::classify(&log, Some(0))
            .iter()
            .any(|result| result.verdict() == Verdict::Verified);
        assert!(!passed || log.contains("VERIFICATION:- SUCCESSFUL"));
        let passed = verus::classify("a.rs", &log, Some(0), &[]).verdict() == Verdict::Verified;
        assert!(!passed || log.contains("verified, 0 errors"));
    }
}

#[test]
fn flags_keep_their_order_and_filtering_twice_changes_nothing() {
    let kept = [
        "-g",
        "-D warnings",
        "-Dwarnings",
        "-C opt-level=2",
        "--cfg=a=\"b\"",
        "--cfg coverage2",
        "-Zthreads=many",
        "-L native=x",
        "-Cinstrument-coverage=off",
    ];
    let dropped = [
        "-Zthreads=8",
        "-Z threads=2",
        "-Z codegen-backend=cranelift",
        "-Clink-arg=-fuse-ld=mold",
        "--codegen=instrument-coverage",
        "--cfg coverage",
        "--cfg=coverage_nightly",
    ];
    let mut random = Rng::with_seed(5);
    for _ in 0..2000 {
        let (mut given, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..random.usize(..8) {
            if random.bool() {
                let flag = random.choice(kept).unwrap();
                given.extend(flag.split(' '));
                expected.extend(flag.split(' '));
            } else {
                given.extend(random.choice(dropped).unwrap().split(' '));
            }
        }
        if !expected
            .last()
            .is_some_and(|last| last.ends_with("warnings"))
        {
            expected.extend(["-D", "warnings"]);
        }
        assert_eq!(kani::compiler_flags(&given).unwrap(), expected);

        // Shuffling parts options from their values. Whatever is still accepted must be stable too.
        random.shuffle(&mut given);
        if let Ok(once) = kani::compiler_flags(&given) {
            assert_eq!(
                kani::compiler_flags(&Vec::from_iter(once.iter().map(String::as_str))).unwrap(),
                once
            );
        }
    }
}
