//! Refuses arguments and Cargo settings that could swap the compiler or its flags unseen.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use toml::{Table, Value};

use crate::{Error, Result, refuse};

/// The variables that name a program for Cargo to run, each with its key under `[build]`.
const PROGRAMS: [(&str, &str); 3] = [
    ("RUSTC_WRAPPER", "rustc-wrapper"),
    ("RUSTC_WORKSPACE_WRAPPER", "rustc-workspace-wrapper"),
    ("RUSTDOC", "rustdoc"),
];

pub fn check_arguments(args: &[OsString]) -> Result<()> {
    match args.first() {
        None => refuse!("give Kani at least one argument with --extra-arg"),
        Some(first) if first == "setup" => {
            refuse!("`kani exec` never runs `setup`, which downloads")
        }
        Some(_) => {}
    }
    for arg in args.iter().map(|arg| arg.to_string_lossy()) {
        let option = arg.split('=').next().unwrap_or_default();
        if ["--config", "--profile", "--manifest-path"].contains(&option) {
            refuse!(
                "{option} is not allowed: it would bring in Cargo settings that were not checked"
            );
        }
    }
    Ok(())
}

/// Returns the compiler wrappers, outermost first.
pub fn check_environment() -> Result<Vec<String>> {
    let mut wrappers = Vec::new();
    for (variable, _) in PROGRAMS {
        match text_variable(variable)? {
            None if is_set(&format!("CARGO_BUILD_{variable}")) => {
                refuse!("CARGO_BUILD_{variable} is accepted only when {variable} is set too")
            }
            Some(program) if program.is_empty() => {
                refuse!("{variable} is empty: unset it or name a program")
            }
            Some(program) if Path::new(&program).ends_with("cargo-llvm-cov") => {
                refuse!(
                    "the wrapper mode of cargo llvm-cov is not supported: give it --no-rustc-wrapper"
                )
            }
            Some(program) if variable != "RUSTDOC" => wrappers.push(program),
            _ => {}
        }
    }
    for name in env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned()) {
        if name.starts_with("CARGO_PROFILE_") && name.ends_with("_CODEGEN_BACKEND") {
            refuse!("{name} would replace Kani's code generator");
        }
    }
    Ok(wrappers)
}

pub fn text_variable(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Err(env::VarError::NotUnicode(_)) => refuse!("{name} is not valid UTF-8"),
        value => Ok(value.ok()),
    }
}

fn is_set(name: &str) -> bool {
    env::var_os(name).is_some()
}

/// Checks every file that Cargo would read when run in `folder`, a real path.
pub fn check_cargo_files(folder: &Path) -> Result<()> {
    let config_folders = folder.ancestors().map(|ancestor| ancestor.join(".cargo"));
    for config_folder in config_folders.chain([cargo_home(folder)?]) {
        let paths = ["config", "config.toml"].map(|name| config_folder.join(name));
        if paths.iter().all(|path| path.exists()) {
            refuse!(
                "{} has both config and config.toml: keep one",
                config_folder.display()
            );
        }
        paths
            .iter()
            .try_for_each(|path| check_file(path, config_fault))?;
    }
    folder
        .ancestors()
        .try_for_each(|ancestor| check_file(&ancestor.join("Cargo.toml"), settings_fault))
}

fn cargo_home(folder: &Path) -> Result<PathBuf> {
    let non_empty = |name| env::var_os(name).filter(|value| !value.is_empty());
    match (non_empty("CARGO_HOME"), non_empty("HOME")) {
        (Some(home), _) => Ok(folder.join(home)),
        (None, Some(home)) => Ok(folder.join(home).join(".cargo")),
        (None, None) => refuse!("set CARGO_HOME or HOME, so that Cargo's settings can be checked"),
    }
}

fn check_file(path: &Path, fault: fn(&Table) -> Option<String>) -> Result<()> {
    let text = match fs::read_to_string(path) {
        Err(error)
            if [io::ErrorKind::NotFound, io::ErrorKind::NotADirectory].contains(&error.kind()) =>
        {
            return Ok(());
        }
        read => read.map_err(Error::at(path))?,
    };
    match text.parse().map(|table| fault(&table)) {
        Err(error) => refuse!("{} is not valid TOML: {error}", path.display()),
        Ok(Some(fault)) => refuse!("{}: {fault}", path.display()),
        Ok(None) => Ok(()),
    }
}

fn config_fault(config: &Table) -> Option<String> {
    if config.contains_key("include") {
        return Some("`include` would bring in settings that were not checked".into());
    }
    settings_fault(config)
}

fn settings_fault(settings: &Table) -> Option<String> {
    let has = |section: &str, key: &str| {
        settings
            .get(section)
            .is_some_and(|section| section.get(key).is_some())
    };
    if settings.get("profile").is_some_and(names_backend) {
        return Some("a profile's codegen-backend would replace Kani's code generator".into());
    }
    if let Some((variable, key)) = PROGRAMS
        .iter()
        .find(|(variable, key)| has("build", key) && !is_set(variable))
    {
        return Some(format!(
            "build.{key} is accepted only when {variable} is set too"
        ));
    }
    let programs = PROGRAMS
        .iter()
        .flat_map(|(variable, _)| [variable.to_string(), format!("CARGO_BUILD_{variable}")]);
    let mut guarded = programs.chain(["RUSTFLAGS".into(), "CARGO_ENCODED_RUSTFLAGS".into()]);
    guarded
        .find(|variable| has("env", variable))
        .map(|variable| format!("[env] may not set {variable}"))
}

/// Looks into package and build overrides too.
fn names_backend(profiles: &Value) -> bool {
    let table = profiles.as_table().into_iter().flatten();
    table
        .into_iter()
        .any(|(key, value)| key == "codegen-backend" || names_backend(value))
}
