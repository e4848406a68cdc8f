//! Runs an installed Kani with its own toolchain, after checking that nothing can stand in for it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::release::Installation;
use super::{admission, classify, compiler_flags};
use crate::child::{self, Stderr};
use crate::{Error, Finished, Result, refuse};

/// Runs `kani ARGS` in `folder`. Given `echo`, stdout passes through it and is read for verdicts.
pub fn exec(
    installation: &Path,
    folder: &Path,
    args: &[OsString],
    echo: Option<&mut (dyn Write + Send)>,
) -> Result<Finished> {
    let installation = Installation::open(installation)?;
    let Some(folder) = folder.canonicalize().ok().filter(|folder| folder.is_dir()) else {
        refuse!("--cwd {} is not a folder", folder.display());
    };
    admission::check_arguments(args)?;
    let wrappers = admission::check_environment()?;
    admission::check_cargo_files(&folder)?;
    let environment = environment(&installation)?;
    let command = |words: &[&OsStr]| {
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .current_dir(&folder)
            .envs(environment.iter().cloned());
        command
    };

    let release = installation.release;
    for compiler in [&installation.rustc, &installation.compiler] {
        let words: Vec<_> = wrappers
            .iter()
            .map(OsStr::new)
            .chain([compiler.as_os_str()])
            .collect();
        probe(command(&words), &[release.rustc.into()])?;
    }
    let driver = || command(&[installation.driver.as_os_str(), "kani".as_ref()]);
    probe(
        driver(),
        &["kani", "cargo-kani"].map(|name| format!("{name} {}", release.version)),
    )?;

    let mut kani = driver();
    kani.args(args);
    let Some(echo) = echo else {
        return Ok(Finished {
            status: child::run(kani)?,
            results: Vec::new(),
        });
    };
    let (status, log) = child::tee(kani, Stderr::Apart, echo)?;
    let mut results = classify(&log, Some(status));
    for result in &mut results {
        result
            .assumptions
            .extend(args.iter().filter_map(|arg| skipped_checks(arg.to_str()?)));
    }
    Ok(Finished { status, results })
}

fn skipped_checks(arg: &str) -> Option<String> {
    (arg.starts_with("--no-") && arg.ends_with("-checks"))
        .then(|| format!("the checks that {arg} turns off would pass"))
}

fn probe(mut command: Command, expected: &[String]) -> Result<()> {
    let answer = child::ask(command.arg("--version"))?;
    let (shown, status) = (child::show(&command), answer.status);
    if status != 0 {
        let message = format!(
            "`{shown}` failed with status {status}\n{}",
            answer.both_streams()
        );
        return Err(Error::Probe { message, status });
    }
    let printed = answer.stdout.trim();
    if !expected.iter().any(|identity| identity == printed) {
        refuse!("`{shown}` printed {printed:?}, not {:?}", expected[0]);
    }
    Ok(())
}

fn environment(installation: &Installation) -> Result<Vec<(&'static str, OsString)>> {
    let flags = match admission::text_variable("CARGO_ENCODED_RUSTFLAGS")? {
        Some(encoded) if encoded.is_empty() => compiler_flags(&[]),
        Some(encoded) => compiler_flags(&Vec::from_iter(encoded.split('\x1f'))),
        None => {
            let plain = admission::text_variable("RUSTFLAGS")?.unwrap_or_default();
            compiler_flags(&Vec::from_iter(plain.split_whitespace()))
        }
    }?;
    let led_by = |variable, ours: &[&str], keep: fn(&PathBuf) -> bool| {
        // An empty value has no entries. Split, it would become the working folder.
        let inherited = env::var_os(variable).filter(|value| !value.is_empty());
        let inherited = inherited.iter().flat_map(env::split_paths).filter(keep);
        match env::join_paths(
            ours.iter()
                .map(|path| installation.root.join(path))
                .chain(inherited),
        ) {
            Ok(joined) => Ok((variable, joined)),
            Err(error) => refuse!(
                "{} cannot go on {variable}: {error}",
                installation.root.display()
            ),
        }
    };
    Ok(vec![
        ("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f").into()),
        ("RUSTFLAGS", flags.join(" ").into()),
        ("RUSTUP_TOOLCHAIN", installation.release.toolchain.into()),
        led_by("PATH", &["toolchain/bin", "bin", "pyroot/bin"], |_| true)?,
        led_by("PYTHONPATH", &["pyroot"], |_| true)?,
        led_by("LD_LIBRARY_PATH", &["toolchain/lib"], |path| {
            !is_toolchain_library(path)
        })?,
    ])
}

/// Whether `path` is `toolchains/<name>/lib`, which rustup adds for the toolchain of a parent.
fn is_toolchain_library(path: &Path) -> bool {
    path.ends_with("lib")
        && path
            .ancestors()
            .nth(2)
            .is_some_and(|store| store.ends_with("toolchains"))
}
