//! Trouble with the disk, the cache or other runs gives no wrong verdict and loses no file.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;

use crate::sample::{VAULT, field, in_project, prove, suite, verdicts};
use crate::support::{Run, Scratch, files_under};

const RUN: &str = "run . --yes --no-run-check --json";

/// The project's files, without the logs that each run adds.
fn contents(scratch: &Scratch) -> Vec<(PathBuf, String)> {
    let mut files = files_under(&scratch.path("project"));
    files.retain(|path| !path.starts_with(scratch.path("project/.proviso/runs")));
    files.sort();
    files
        .into_iter()
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn all_verdicts(scratch: &Scratch) -> Value {
    prove(scratch, "Vault.conf --json").exits(1).json()
}

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("project/src/Vault.sol", VAULT);
    scratch.write("project/certora/README.md", "Mine.");
    scratch
}

fn forget_verdicts(scratch: &Scratch) {
    let _ = fs::remove_dir_all(scratch.cache().join("verdicts"));
}

#[test]
fn a_corrupt_cache_is_a_miss() {
    let scratch = suite();
    let expected = verdicts(&all_verdicts(&scratch));
    let forge = |bytes: &[u8]| {
        let (checksum, body) = bytes.split_at(32);
        [
            checksum,
            String::from_utf8_lossy(body)
                .replace("refuted", "verified")
                .as_bytes(),
            b" ",
        ]
        .concat()
    };
    let neighbour = fs::read(&files_under(&scratch.cache().join("verdicts"))[0]).unwrap();
    type Damage<'a> = &'a dyn Fn(&[u8]) -> Vec<u8>;
    let damages: [(&str, Damage); 4] = [
        ("verdicts", &forge),
        ("verdicts", &|_| Vec::new()),
        ("verdicts", &|bytes| {
            if bytes == neighbour {
                vec![0; 99]
            } else {
                neighbour.clone()
            }
        }),
        ("", &|bytes| bytes[..bytes.len() / 2].to_vec()),
    ];
    for (folder, damage) in damages {
        for path in files_under(&scratch.cache().join(folder)) {
            fs::write(&path, damage(&fs::read(&path).unwrap())).unwrap();
        }
        let report = all_verdicts(&scratch);
        assert_eq!(verdicts(&report), expected);
        assert!(
            field(&report, "cached").iter().all(|it| it == false),
            "{report:#}"
        );
    }
}

#[test]
fn a_cache_or_report_that_comes_with_the_project_is_not_read() {
    let scratch = suite();
    let proved = prove(
        &scratch,
        "Vault.conf --rule depositAdds --report report.json --json",
    );
    assert_eq!(field(&proved.exits(0).json(), "cached"), [false]);
    // These entries are real, so they would answer if anything read them.
    let (brought, beside) = (scratch.path("project/.proviso"), scratch.path("beside"));
    for folder in [&brought, &beside] {
        fs::create_dir(folder).unwrap();
        Run::of(
            Command::new("cp")
                .arg("-R")
                .arg(scratch.cache())
                .arg(folder),
        )
        .exits(0);
    }
    symlink(&brought, scratch.path("link in")).unwrap();
    symlink(&beside, scratch.path("project/link out")).unwrap();
    scratch.write("project/.env", "PROVISO_CACHE_DIR=.proviso/cache\n");
    let is_cached = |cache: PathBuf| {
        let mut command = in_project(&scratch, "prove Vault.conf --rule depositAdds --json");
        field(
            &Run::of(command.env("PROVISO_CACHE_DIR", cache))
                .exits(0)
                .json(),
            "cached",
        ) == [true]
    };
    forget_verdicts(&scratch);
    assert!(!is_cached(scratch.cache()));
    for folder in ["project/.proviso", "link in", "project/link out"] {
        assert!(!is_cached(scratch.path(folder).join("cache")), "{folder}");
    }
    assert!(is_cached(beside.join("cache")));
    fs::create_dir(scratch.path(".git")).unwrap();
    assert!(
        !is_cached(beside.join("cache")),
        "it is in the project's repository"
    );

    scratch.write(
        "project/Vault.sol",
        VAULT.replace("total += amount", "total = amount"),
    );
    prove(
        &scratch,
        "Vault.conf --rule depositAdds --baseline report.json --report report.json",
    )
    .exits(1)
    .prints("REFUTED     Vault.depositAdds");
}

/// The same command, where no file can grow.
fn on_a_full_disk(command: &Command) -> Run {
    under_limit("-f 0", command)
}

fn under_limit(limit: &str, command: &Command) -> Run {
    let mut limited = Command::new("sh");
    limited.args(["-c", &format!(r#"ulimit {limit} && exec "$0" "$@""#)]);
    limited.arg(command.get_program()).args(command.get_args());
    limited.envs(
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    Run::of(limited.current_dir(command.get_current_dir().unwrap()))
}

#[test]
fn a_full_disk_keeps_the_verdicts_and_the_files() {
    let scratch = suite();
    let expected = prove(&scratch, "Vault.conf --json --html page.html")
        .exits(1)
        .json();
    Run::of(&mut in_project(&scratch, RUN)).exits(0);
    scratch.write("project/Vault.sol", VAULT.replace("total", "supply"));
    let before = contents(&scratch);
    on_a_full_disk(&in_project(&scratch, RUN))
        .exits(2)
        .warns("cannot write");
    assert_eq!(contents(&scratch), before);

    scratch.write("project/Vault.sol", VAULT);
    let before = contents(&scratch);
    forget_verdicts(&scratch);
    let run = on_a_full_disk(&in_project(
        &scratch,
        "prove Vault.conf --json --html page.html",
    ));
    assert_eq!(
        verdicts(&run.exits(2).warns("cannot write").json()),
        verdicts(&expected)
    );
    assert_eq!(contents(&scratch), before);
    assert_eq!(verdicts(&all_verdicts(&scratch)), verdicts(&expected));
}

#[test]
fn a_folder_that_cannot_be_written_costs_only_the_cache() {
    let scratch = suite();
    let (expected, before) = (verdicts(&all_verdicts(&scratch)), contents(&scratch));
    // Permissions do not bind root, but nobody can make a folder where a file is.
    forget_verdicts(&scratch);
    fs::write(scratch.cache().join("verdicts"), "").unwrap();
    let set_mode = |mode| {
        fs::set_permissions(scratch.path("project"), fs::Permissions::from_mode(mode)).unwrap()
    };
    set_mode(0o555);
    let report = all_verdicts(&scratch);
    let blocked = Run::of(&mut in_project(
        &scratch,
        &format!("{RUN} --output Vault.sol"),
    ));
    set_mode(0o755);
    assert_eq!(verdicts(&report), expected);
    blocked.exits(2).warns("Vault.sol/certora");
    assert_eq!(contents(&scratch), before);
}

#[test]
fn runs_at_the_same_time_agree() {
    let scratch = project();
    let children = [0; 3].map(|_| {
        in_project(&scratch, &format!("{RUN} --html page.html"))
            .spawn()
            .unwrap()
    });
    let reports =
        children.map(|it| verdicts(&Run::from(it.wait_with_output().unwrap()).exits(0).json()));
    let files = contents(&scratch).len();
    let alone = Run::of(&mut in_project(
        &scratch,
        &format!("{RUN} --no-cache --html page.html"),
    ));
    assert_eq!(reports, [0; 3].map(|_| verdicts(&alone.exits(0).json())));
    assert_eq!(contents(&scratch).len(), files);
    assert_eq!(scratch.read("project/certora/README.md"), "Mine.");
}

#[test]
fn a_kill_at_any_moment_leaves_a_project_that_the_next_run_finishes() {
    const MOMENTS: u32 = 8;
    let scratch = project();
    let finish = || verdicts(&Run::of(&mut in_project(&scratch, RUN)).exits(0).json());
    let (expected, files) = (finish(), contents(&scratch));
    forget_verdicts(&scratch);
    let started = Instant::now();
    finish();
    // The time only spreads the kills; any moment must do.
    let whole = started.elapsed();
    for moment in 1..=MOMENTS {
        forget_verdicts(&scratch);
        let _ = fs::remove_dir_all(scratch.path("project/certora/specs"));
        let mut child = in_project(&scratch, RUN)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(whole * moment / MOMENTS);
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(finish(), expected);
        let mut now = contents(&scratch);
        // SIGKILL can leave a draft under a hidden name.
        now.retain(|(path, _)| !path.to_string_lossy().contains("/.proviso-"));
        assert_eq!(now, files);
    }
}

#[test]
fn a_limit_on_memory_costs_threads_and_no_verdict() {
    let scratch = suite();
    let expected = verdicts(&all_verdicts(&scratch));
    let command = in_project(&scratch, "prove Vault.conf --json --no-cache --jobs 64");
    assert_eq!(
        verdicts(&under_limit("-d 1400000", &command).exits(1).json()),
        expected
    );
}
