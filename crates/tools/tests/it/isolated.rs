//! Behaviour that depends on the whole process. Each test reruns itself in a home of its own.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, thread};

use proviso_tools::{
    Error, Process, Solc, Version, command, distrust, find_program, install, installer,
    kill_children, on_notice, run_checked, set_offline, tools_dir, z3,
};

use crate::shell;

fn rerun(home: &Path) -> Command {
    let mut test = Command::new(env::current_exe().unwrap());
    test.args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .current_dir(home)
        .env_clear()
        .envs([("HOME", home), ("OWN_HOME", home)])
        .env(
            "PATH",
            format!(".:{0}/project/bin:{0}/bin:/usr/bin:/bin", home.display()),
        )
        .envs([
            ("CERTORAKEY", "secret"),
            ("NODE_OPTIONS", "secret"),
            ("https_proxy", "proxy"),
        ]);
    test
}

/// In the test's own process, gives its home. Otherwise runs that process and gives `None`.
fn own_home() -> Option<PathBuf> {
    let home = env::var_os("OWN_HOME").map(PathBuf::from);
    if home.is_none() {
        let output = rerun(tempfile::tempdir().unwrap().path()).output().unwrap();
        let passed = String::from_utf8_lossy(&output.stdout).contains("1 passed");
        assert!(passed, "{}", String::from_utf8_lossy(&output.stderr));
    }
    home
}

fn script(path: PathBuf, body: &str) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn children_do_not_outlive_a_sigkill() {
    if env::var_os("OWN_HOME").is_some() {
        let mut family = shell("sleep 9999 & read -r go; echo started; wait");
        let mut parent = Process::spawn(family.stdin(Stdio::piped())).unwrap();
        drop(parent.stdin.take());
        parent.wait().unwrap();
        return;
    }
    let home = tempfile::tempdir().unwrap();
    let mut test = rerun(home.path()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(test.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(lines.any(|line| line.ends_with("started")));
    test.kill().unwrap();
    test.wait().unwrap();
    // The sleep holds this pipe open for as long as it lives.
    assert_eq!(lines.next(), None);
}

#[test]
fn an_interrupt_kills_children_and_refuses_more() {
    let Some(_) = own_home() else { return };
    let child = Process::spawn(command("sleep").arg("9999")).unwrap();
    kill_children();
    assert!(!child.wait().unwrap().success());
    assert!(matches!(
        Process::spawn(&mut command("true")),
        Err(Error::Interrupted)
    ));
}

#[test]
fn children_see_no_secrets_and_only_installers_see_the_proxy() {
    let Some(_) = own_home() else { return };
    let seen = |mut env| String::from_utf8(run_checked(&mut env, b"", None).unwrap()).unwrap();
    let (by_tool, by_installer) = (seen(command("env")), seen(installer("env")));
    assert!(by_tool.contains("HOME=") && !by_tool.contains("secret") && !by_tool.contains("proxy"));
    assert!(by_installer.contains("https_proxy=proxy") && !by_installer.contains("secret"));
}

#[test]
fn the_audited_project_supplies_no_programs() {
    let Some(home) = own_home() else { return };
    script(home.join("tool"), "");
    let planted = script(home.join("project/bin/tool"), "");
    let genuine = script(home.join("bin/tool"), "");
    std::os::unix::fs::symlink(&planted, home.join("bin/linked")).unwrap();
    distrust(&home.join("project"));
    assert_eq!(
        (find_program("tool"), find_program("linked")),
        (Some(genuine), None)
    );
    let path = run_checked(&mut shell("echo $PATH"), b"", None).unwrap();
    assert!(path.starts_with(home.join("bin").to_str().unwrap().as_bytes()));
}

#[test]
fn an_install_happens_once_and_a_failed_one_leaves_nothing() {
    static NOTICES: AtomicUsize = AtomicUsize::new(0);
    let Some(_) = own_home() else { return };
    let failure = install("tool", "the tool", |folder| {
        run_checked(
            shell("touch half; echo no network >&2; false").current_dir(folder),
            b"",
            None,
        )
        .map(drop)
    });
    assert!(failure.unwrap_err().to_string().ends_with("no network"));
    assert!(!tools_dir().join("tool").exists());

    on_notice(|_| _ = NOTICES.fetch_add(1, Ordering::Relaxed));
    let fill = |folder: &Path| fs::write(folder.join("whole"), "").map_err(Error::at(folder));
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let folder = install("tool", "the tool", fill).unwrap();
                assert!(folder.join("whole").exists() && !folder.join("half").exists());
            });
        }
    });
    assert_eq!(NOTICES.load(Ordering::Relaxed), 1);
}

#[test]
fn an_old_z3_is_passed_over_and_offline_forbids_installing() {
    let Some(home) = own_home() else { return };
    set_offline(true);
    script(home.join("bin/z3"), "echo Z3 version 4.8.12 - 64 bit");
    assert_eq!(
        z3().unwrap_err().to_string(),
        "Z3 5.5.0 is not installed, and --offline forbids installing it"
    );
    let recent = script(home.join("bin/z3"), "echo Z3 version 5.1.0 - 64 bit");
    assert_eq!(z3().unwrap(), recent);
}

#[test]
fn the_users_own_compilers_are_found() {
    let Some(home) = own_home() else { return };
    set_offline(true);
    let hardhat =
        ".cache/hardhat-nodejs/compilers-v2/linux-amd64/solc-linux-amd64-v0.8.3+commit.8d00100c";
    let places = [
        ".svm/0.8.1/solc-0.8.1",
        ".solc-select/artifacts/solc-0.8.2/solc-0.8.2",
        hardhat,
        "bin/solc8.4",
        "bin/solc",
    ];
    let paths = places.map(|place| {
        script(
            home.join(place),
            "echo Version: 0.8.5+commit.a4f2e591.Linux.g++",
        )
    });
    for (patch, path) in (1..).zip(paths) {
        assert_eq!(
            Solc::exact(&Version::new(0, 8, patch)).unwrap().path(),
            path
        );
    }
    assert_eq!(
        Solc::choose(&|version| version.patch < 3),
        Some(Version::new(0, 8, 2))
    );
    assert_eq!(
        Solc::choose(&|version| version.minor == 7),
        Some(Version::new(0, 7, 6))
    );
    assert!(matches!(
        Solc::exact(&Version::new(0, 7, 6)),
        Err(Error::Offline { .. })
    ));
}
