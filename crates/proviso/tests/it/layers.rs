//! The rules of ARCHITECTURE.md.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::{files_under, repository};

/// Each crate's floor, from rows such as "| 2 | `evm` | ...".
fn floors() -> BTreeMap<String, u32> {
    let page = fs::read_to_string(repository().join("ARCHITECTURE.md")).unwrap();
    let row = |line: &str| {
        let mut cells = line.strip_prefix('|')?.split('|').map(str::trim);
        let floor = cells.next()?.parse().ok()?;
        Some((cells.next()?.trim_matches('`').to_string(), floor))
    };
    page.lines().filter_map(row).collect()
}

fn crates() -> impl Iterator<Item = (String, std::path::PathBuf)> {
    let entries = fs::read_dir(repository().join("crates"))
        .unwrap()
        .map(Result::unwrap);
    entries.map(|entry| (entry.file_name().into_string().unwrap(), entry.path()))
}

/// The workspace crates that a manifest names in any of its dependency tables.
fn dependencies(table: &toml::Table) -> Vec<String> {
    let mut found = Vec::new();
    for (key, inner) in table
        .iter()
        .filter_map(|(key, value)| Some((key, value.as_table()?)))
    {
        if key.ends_with("dependencies") {
            found.extend(
                inner
                    .keys()
                    .filter_map(|name| name.strip_prefix("proviso-"))
                    .map(String::from),
            );
        } else {
            found.extend(dependencies(inner));
        }
    }
    found
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn a_crate_uses_only_lower_floors() {
    let floors = floors();
    let floor = |name: &str| {
        *floors
            .get(name)
            .unwrap_or_else(|| panic!("ARCHITECTURE.md does not list {name}"))
    };
    let mut uses = 0;
    for (name, folder) in crates() {
        let own_floor = floor(&name);
        for used in dependencies(&read(&folder.join("Cargo.toml")).parse().unwrap()) {
            assert!(floor(&used) < own_floor, "{name} may not use {used}");
            uses += 1;
        }
    }
    assert!(uses > 0);
}

#[test]
fn only_the_command_line_prints() {
    for (_, folder) in crates().filter(|(name, _)| name != "proviso") {
        for path in files_under(&folder.join("src")).iter().filter(|path| {
            path.extension() == Some("rs".as_ref()) && !path.iter().any(|part| part == "tests")
        }) {
            let source = read(path);
            assert!(
                !source.contains("println!(") && !source.contains("print!("),
                "{} prints",
                path.display()
            );
        }
    }
}

#[test]
fn only_one_module_makes_calls_that_differ_between_systems() {
    for path in crates().flat_map(|(_, folder)| files_under(&folder.join("src"))) {
        if !path.iter().any(|part| part == "tests" || part == "system") {
            let source = read(&path);
            let product = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
            for name in ["os::unix", "os::fd", "os::windows", "rustix", "signal_hook"] {
                assert!(!product.contains(name), "{} uses {name}", path.display());
            }
        }
    }
}
