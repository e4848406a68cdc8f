//! Turns the flags of an everyday build into flags that Kani's compiler can take.

use crate::{Result, refuse};

/// The options whose value may be joined or follow, each with its usual spelling.
const VALUED: [(&str, &str); 4] = [
    ("--codegen", "-C"),
    ("--cfg", "--cfg"),
    ("-C", "-C"),
    ("-Z", "-Z"),
];

/// Drops the flags that only speed up or instrument an everyday build, keeps the rest in order,
/// and denies warnings.
pub fn compiler_flags(atoms: &[&str]) -> Result<Vec<String>> {
    atoms.iter().try_for_each(|atom| check_atom(atom))?;
    let mut kept = Vec::new();
    let mut rest = atoms;
    while !rest.is_empty() {
        let (length, keep) = first_flag(rest)?;
        let (flag, later) = rest.split_at(length);
        if keep {
            kept.extend_from_slice(flag);
        }
        rest = later;
    }
    if !kept.ends_with(&["-D", "warnings"]) && !kept.ends_with(&["-Dwarnings"]) {
        kept.extend(["-D", "warnings"]);
    }
    Ok(kept.into_iter().map(String::from).collect())
}

/// Each atom must mean the same in the encoded variable and in the plain one.
fn check_atom(atom: &str) -> Result<()> {
    let open_quote = atom.chars().fold(None, |open, c| match (open, c) {
        (None, '"' | '\'') => Some(c),
        _ if open == Some(c) => None,
        _ => open,
    });
    if atom.is_empty() {
        refuse!("a compiler flag is empty");
    } else if atom.contains(|c: char| c.is_whitespace() || c == '\x1f') {
        refuse!("the compiler flag {atom:?} holds white space");
    } else if open_quote.is_some() {
        refuse!("the compiler flag {atom:?} has an open quote");
    }
    Ok(())
}

/// How many atoms the first flag takes up, and whether it stays.
fn first_flag(atoms: &[&str]) -> Result<(usize, bool)> {
    for (spelling, option) in VALUED {
        let (length, value) = match atoms[0].strip_prefix(spelling) {
            Some("") => (2, atoms.get(1).copied().unwrap_or_default()),
            Some(joined) if !spelling.starts_with("--") => (1, joined),
            Some(joined) if joined.starts_with('=') => (1, &joined[1..]),
            _ => continue,
        };
        if value.is_empty() || value.starts_with('-') {
            refuse!("the compiler flag {spelling} lacks a value");
        }
        return Ok((length, stays(option, value)?));
    }
    Ok((1, true))
}

fn stays(option: &str, value: &str) -> Result<bool> {
    let (name, setting) = value
        .split_once('=')
        .map_or((value, None), |(name, setting)| (name, Some(setting)));
    if option == "--cfg" {
        return Ok(!["coverage", "coverage_nightly"].contains(&value));
    }
    // rustc reads `_` in these names as `-`.
    Ok(match (option, name.replace('_', "-").as_str(), setting) {
        ("-Z", "threads", Some(count)) => count.parse::<u32>().is_err(),
        ("-Z", "codegen-backend", Some("cranelift"))
        | ("-C", "link-arg", Some("-fuse-ld=mold"))
        | ("-C", "instrument-coverage", None) => false,
        (_, "codegen-backend", _) => {
            refuse!("the compiler flag {option}{value} would replace Kani's code generator")
        }
        _ => true,
    })
}
