//! `proviso kani exec`, on a fake installation.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::Value;

use crate::support::{RECORD, Run, Scratch};

const RUSTC: &str = "rustc 1.93.0-nightly (53732d5e0 2025-11-20)";
const TOOLCHAIN: &str = "nightly-2025-11-21-x86_64-unknown-linux-gnu";
const LLVM: &str = "store/lib/libLLVM.so.21.1-rust-1.93.0-nightly";
const LOG: &str = include_str!("../../../rust-provers/tests/kani.log");

/// The toolchain is a link into a store, as it is under rustup.
fn installed() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("kani/rustc-version", format!("{RUSTC}\n"));
    scratch.write("kani/rust-toolchain-version", TOOLCHAIN);
    scratch.write(LLVM, "");
    scratch.write(
        "workspace/member/Cargo.toml",
        "[package]\nname = 'a'\ninclude = ['src']\n",
    );
    for name in [
        "store/bin/rustc",
        "store/bin/cargo",
        "kani/bin/kani-compiler",
    ] {
        scratch.script(name, &format!("{RECORD}\necho '{RUSTC}'"));
    }
    symlink(scratch.path("store"), scratch.path("kani/toolchain")).unwrap();
    driver(
        &scratch,
        r#"env > "$SCRATCH/environment"; pwd > "$SCRATCH/folder""#,
    );
    scratch
}

fn driver(scratch: &Scratch, body: &str) {
    let version = r#"[ "$2" = --version ] && { echo "${DRIVER_SAYS:-cargo-kani 0.67.0}"; exit; }"#;
    scratch.script(
        "kani/bin/kani-driver",
        &format!("{RECORD}\n{version}\n{body}"),
    );
}

fn bare(scratch: &Scratch) -> Command {
    scratch.write("calls", "");
    scratch.isolated(&[
        "kani",
        "exec",
        "--installation",
        "kani",
        "--cwd",
        "workspace/member",
    ])
}

fn exec(scratch: &Scratch) -> Command {
    let mut command = bare(scratch);
    command.arg("--extra-arg=--lib");
    command
}

#[track_caller]
fn refused(scratch: &Scratch, command: &mut Command, cause: &str) {
    Run::of(command).exits(1).warns(cause);
    assert_eq!(
        scratch.read("calls"),
        "",
        "a compiler started before the refusal"
    );
}

fn child_variable(scratch: &Scratch, name: &str) -> String {
    let value = |line: &str| Some(line.strip_prefix(name)?.strip_prefix('=')?.to_string());
    scratch.read("environment").lines().find_map(value).unwrap()
}

#[test]
fn probes_go_through_the_wrappers_and_arguments_arrive_unchanged() {
    let scratch = installed();
    for name in ["outer", "inner"] {
        scratch.script(
            &format!("stand-ins/{name}"),
            &format!("echo {name} >> \"$SCRATCH/calls\"; exec \"$@\""),
        );
    }
    scratch.write(
        "workspace/.cargo/config.toml",
        "[build]\nrustc-wrapper = 'other'\nrustdoc = 'other'",
    );
    let mut command = bare(&scratch);
    command.args([
        "--extra-arg",
        "--harness",
        "--extra-arg=a b",
        "--extra-arg=\"'$(x);*",
        "--extra-arg=",
        "--extra-arg",
        "--json",
    ]);
    command.envs([
        ("RUSTC_WRAPPER", "outer"),
        ("RUSTC_WORKSPACE_WRAPPER", "inner"),
        ("RUSTDOC", "my doc"),
    ]);
    Run::of(
        command
            .env("CARGO_BUILD_RUSTC_WRAPPER", "other")
            .env("INPUT_EXTRA_ARG", "loses"),
    )
    .exits(0);
    assert_eq!(
        scratch.read("calls"),
        "outer\ninner\n[rustc][--version]\nouter\ninner\n[kani-compiler][--version]\n[kani-driver][kani][--version]\n\
         [kani-driver][kani][--harness][a b][\"'$(x);*][][--json]\n"
    );
    assert_eq!(child_variable(&scratch, "RUSTC_WRAPPER"), "outer");
    assert_eq!(child_variable(&scratch, "RUSTDOC"), "my doc");
}

#[test]
fn options_bind_to_variables() {
    let scratch = installed();
    let variables = [
        ("INPUT_INSTALLATION", "kani"),
        ("INPUT_CWD", "workspace"),
        ("INPUT_EXTRA_ARG", "-p a"),
        ("INPUT_REPORT", "out.json"),
    ];
    Run::of(
        scratch
            .isolated(&["kani", "exec"])
            .envs(variables)
            .env("DRIVER_SAYS", "kani 0.67.0"),
    )
    .exits(0);
    assert!(scratch.read("calls").ends_with("[kani][-p][a]\n"));
    assert_eq!(
        scratch.read("folder").trim_end(),
        scratch.path("workspace").to_str().unwrap()
    );
    assert!(scratch.read("out.json").contains("no-spec"));
}

#[test]
fn the_child_gets_the_installations_toolchain() {
    let scratch = installed();
    let inherited = [
        (
            "LD_LIBRARY_PATH",
            "/r/toolchains/stable/lib:/opt/lib:/r/toolchains/stable/lib/deps",
        ),
        ("PYTHONPATH", "/py"),
    ];
    Run::of(exec(&scratch).envs(inherited)).exits(0);
    let kani = scratch.path("kani").display().to_string();
    assert!(child_variable(&scratch, "PATH").starts_with(&format!(
        "{kani}/toolchain/bin:{kani}/bin:{kani}/pyroot/bin:/"
    )));
    assert_eq!(
        child_variable(&scratch, "PYTHONPATH"),
        format!("{kani}/pyroot:/py")
    );
    assert_eq!(
        child_variable(&scratch, "LD_LIBRARY_PATH"),
        format!("{kani}/toolchain/lib:/opt/lib:/r/toolchains/stable/lib/deps")
    );
    assert_eq!(child_variable(&scratch, "RUSTUP_TOOLCHAIN"), TOOLCHAIN);
}

#[test]
fn compiler_flags_are_filtered_into_both_variables() {
    let scratch = installed();
    let check = |variables: &[(&str, &str)], expected: &str| {
        Run::of(exec(&scratch).envs(variables.iter().copied())).exits(0);
        assert_eq!(child_variable(&scratch, "RUSTFLAGS"), expected);
        assert_eq!(
            child_variable(&scratch, "CARGO_ENCODED_RUSTFLAGS"),
            expected.replace(' ', "\x1f")
        );
    };
    check(&[], "-D warnings");
    check(
        &[(
            "RUSTFLAGS",
            " -g\t-Z threads=8 -Zcodegen-backend=cranelift -C link-arg=-fuse-ld=mold -D warnings",
        )],
        "-g -D warnings",
    );
    check(
        &[("RUSTFLAGS", "-g"), ("CARGO_ENCODED_RUSTFLAGS", "")],
        "-D warnings",
    );
    check(
        &[
            ("RUSTFLAGS", "-g"),
            ("CARGO_ENCODED_RUSTFLAGS", "-Dwarnings\x1f-O"),
        ],
        "-Dwarnings -O -D warnings",
    );
    check(
        &[(
            "RUSTFLAGS",
            "-C instrument-coverage --cfg=coverage --cfg coverage_nightly --cfg=trybuild_no_target --cfg coverage=\"x\" -Cinstrument-coverage=no",
        )],
        "--cfg=trybuild_no_target --cfg coverage=\"x\" -Cinstrument-coverage=no -D warnings",
    );
}

#[test]
fn bad_variables_are_refused() {
    let scratch = installed();
    let cases: [(&str, &[u8], &str); 18] = [
        ("RUSTC_WRAPPER", b"", "is empty"),
        ("RUSTC_WORKSPACE_WRAPPER", b"", "is empty"),
        ("RUSTDOC", b"", "is empty"),
        ("RUSTDOC", b"\xff", "UTF-8"),
        (
            "RUSTC_WRAPPER",
            b"/bin/cargo-llvm-cov",
            "--no-rustc-wrapper",
        ),
        ("CARGO_BUILD_RUSTC_WRAPPER", b"x", "only when RUSTC_WRAPPER"),
        (
            "CARGO_BUILD_RUSTC_WORKSPACE_WRAPPER",
            b"x",
            "only when RUSTC_WORKSPACE_WRAPPER",
        ),
        ("CARGO_BUILD_RUSTDOC", b"x", "only when RUSTDOC"),
        (
            "CARGO_PROFILE_DEV_BUILD_OVERRIDE_CODEGEN_BACKEND",
            b"x",
            "code generator",
        ),
        ("HOME", b"", "CARGO_HOME or HOME"),
        ("CARGO_ENCODED_RUSTFLAGS", b"-g\x1f", "is empty"),
        ("CARGO_ENCODED_RUSTFLAGS", b"-C opt-level=1", "white space"),
        ("RUSTFLAGS", b"--cfg a=\"b", "open quote"),
        ("RUSTFLAGS", b"\xff", "UTF-8"),
        ("RUSTFLAGS", b"-C", "lacks a value"),
        ("RUSTFLAGS", b"-Z -g", "lacks a value"),
        ("RUSTFLAGS", b"--cfg=", "lacks a value"),
        ("RUSTFLAGS", b"-Z codegen_backend=gcc", "code generator"),
    ];
    for (name, value, cause) in cases {
        refused(
            &scratch,
            exec(&scratch).env(name, OsStr::from_bytes(value)),
            cause,
        );
    }
}

#[test]
fn bad_arguments_are_refused() {
    let scratch = installed();
    refused(&scratch, &mut bare(&scratch), "at least one argument");
    refused(
        &scratch,
        bare(&scratch).arg("--extra-arg=setup"),
        "never runs `setup`",
    );
    for option in ["--config", "--profile", "--manifest-path"] {
        refused(
            &scratch,
            exec(&scratch).args(["--extra-arg", option]),
            option,
        );
        refused(
            &scratch,
            exec(&scratch).arg(format!("--extra-arg={option}=x")),
            option,
        );
    }
    let file = [
        "kani",
        "exec",
        "--installation",
        "kani",
        "--cwd",
        "kani/rustc-version",
        "--extra-arg=x",
    ];
    refused(&scratch, &mut scratch.isolated(&file), "is not a folder");
    Run::of(exec(&scratch).args(["--extra-arg=setup", "--extra-arg=--profiles"])).exits(0);
}

#[test]
fn bad_cargo_settings_are_refused_wherever_cargo_would_read_them() {
    let scratch = installed();
    let check = |file: &str, text: &str, cause: &str| {
        let path = scratch.write(file, text);
        refused(&scratch, &mut exec(&scratch), cause);
        fs::remove_file(path).unwrap();
    };
    for file in [
        "workspace/member/.cargo/config",
        ".cargo/config.toml",
        "home/.cargo/config.toml",
        "workspace/Cargo.toml",
    ] {
        check(file, "[broken", "not valid TOML");
        check(
            file,
            "[profile.dev]\ncodegen-backend = 'llvm'",
            "codegen-backend",
        );
        check(
            file,
            "[profile.dev.package.'*']\ncodegen-backend = 'llvm'",
            "codegen-backend",
        );
    }
    check(".cargo/config", "include = ['more.toml']", "`include`");
    for key in ["rustc-wrapper", "rustc-workspace-wrapper", "rustdoc"] {
        check(
            ".cargo/config",
            &format!("build.{key} = 'x'"),
            &format!("build.{key} is accepted only"),
        );
        let variable = key.to_uppercase().replace('-', "_");
        check(
            ".cargo/config",
            &format!("env.{variable} = 'x'"),
            "[env] may not set",
        );
        check(
            ".cargo/config",
            &format!("env.CARGO_BUILD_{variable}.value = 'x'"),
            "[env] may not set",
        );
    }
    check(".cargo/config", "env.RUSTFLAGS = 'x'", "[env] may not set");
    check(
        ".cargo/config",
        "env.CARGO_ENCODED_RUSTFLAGS = 'x'",
        "[env] may not set",
    );

    scratch.write("cargo-home/config", "include = []");
    refused(
        &scratch,
        exec(&scratch).env("CARGO_HOME", scratch.path("cargo-home")),
        "`include`",
    );
    scratch.write(".cargo/config", "\u{feff}# fine\r\nenv.OTHER = 'x'\r\n");
    Run::of(&mut exec(&scratch)).exits(0);
    check(".cargo/config.toml", "", "both config and config.toml");
}

#[test]
fn a_damaged_installation_is_refused() {
    let damaged = |damage: &dyn Fn(&Scratch), cause: &str| {
        let scratch = installed();
        damage(&scratch);
        refused(&scratch, &mut exec(&scratch), cause);
    };
    for file in ["kani/rustc-version", "kani/rust-toolchain-version"] {
        damaged(
            &|scratch| drop(scratch.write(file, "other")),
            "not a known Kani release",
        );
    }
    damaged(
        &|scratch| fs::remove_file(scratch.path(LLVM)).unwrap(),
        "libLLVM",
    );
    for file in [
        "kani/bin/kani-driver",
        "kani/bin/kani-compiler",
        "store/bin/rustc",
        "store/bin/cargo",
    ] {
        let strip = |scratch: &Scratch| {
            fs::remove_file(scratch.path(file)).unwrap();
            scratch.write(file, "");
        };
        damaged(&strip, "not executable");
    }
    for file in ["kani/bin/kani-driver", "store/bin/rustc", "store/bin/cargo"] {
        let relink = |scratch: &Scratch| {
            fs::rename(scratch.path(file), scratch.path("elsewhere")).unwrap();
            symlink(scratch.path("elsewhere"), scratch.path(file)).unwrap();
        };
        damaged(&relink, "is a link out of");
    }
}

#[test]
fn a_wrong_or_failing_probe_stops_the_run() {
    let scratch = installed();
    Run::of(exec(&scratch).env("DRIVER_SAYS", "kani 0.68.0"))
        .exits(1)
        .warns("kani 0.68.0");
    scratch.script("kani/bin/kani-compiler", "echo rustc 1.0.0");
    Run::of(&mut exec(&scratch)).exits(1).warns("rustc 1.0.0");
    scratch.script("store/bin/rustc", "echo no library >&2; exit 42");
    scratch.write("report.json", "an earlier report");
    Run::of(exec(&scratch).args(["--report", "report.json"]))
        .exits(42)
        .warns("no library");
    scratch
        .run(&["report", "report.json"])
        .exits(2)
        .prints("no library");
    assert_eq!(scratch.read("folder"), "");
}

#[test]
fn streams_and_status_stay_as_they_are() {
    let scratch = installed();
    for report in [&[][..], &["--report", "report.json", "--strict"]] {
        driver(
            &scratch,
            r"printf 'out\033[1m\r\nno newline'; echo err >&2; exit 7",
        );
        let run = Run::of(exec(&scratch).args(report));
        assert_eq!(
            (run.status, &run.stdout[..], &run.stderr[..]),
            (Some(7), "out\x1b[1m\r\nno newline", "err\n")
        );
        driver(&scratch, "kill -s TERM $$");
        Run::of(exec(&scratch).args(report)).exits(128 + 15);
    }
}

#[test]
fn the_report_has_each_harness_and_ignores_stderr() {
    let scratch = installed();
    scratch.write("log", LOG);
    driver(
        &scratch,
        r#"echo 'Checking harness noise...' >&2; cat "$SCRATCH/log"; exit 1"#,
    );
    let run = Run::of(exec(&scratch).args([
        "--report",
        "report.json",
        "--extra-arg=--no-unwinding-checks",
    ]));
    assert_eq!(run.exits(1).stdout, LOG);
    let report: Value = serde_json::from_str(&scratch.read("report.json")).unwrap();
    let results = report["results"].as_array().unwrap();
    let answers = results.iter().map(|result| {
        result["reason"]
            .as_str()
            .or(result["verdict"].as_str())
            .unwrap()
    });
    assert_eq!(
        Vec::from_iter(answers),
        [
            "verified",
            "refuted",
            "vacuous",
            "verified",
            "loop-bound",
            "timeout"
        ]
    );
    assert_eq!(results[1]["counterexample"]["replay"], "external");
    scratch
        .run(&["report", "report.json"])
        .exits(1)
        .prints("--no-unwinding-checks");
}

#[test]
fn strict_fails_a_run_that_checked_nothing() {
    let scratch = installed();
    driver(
        &scratch,
        "echo 'No proof harnesses (functions with #[kani::proof]) were found to verify.'",
    );
    Run::of(exec(&scratch).args(["--report", "report.json"])).exits(0);
    Run::of(exec(&scratch).arg("--strict"))
        .exits(3)
        .warns("no-spec");
    Run::of(exec(&scratch).env("INPUT_STRICT", "true")).exits(3);
}
