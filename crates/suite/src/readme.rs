//! The page that says what a suite holds and how to run it.

use std::path::PathBuf;

/// One contract's part of the page. Each property is a name and what it means.
pub struct Listed {
    pub contract: String,
    pub conf: PathBuf,
    pub properties: Vec<(String, String)>,
    pub open: Vec<(String, String)>,
}

const INTRODUCTION: &str = "\
# Properties

Proviso inferred these from the code. Check that each says what you intend: a contract can keep all of them and
still have a bug, because a property that matters may be missing.

From the project's root, prove a conf on this machine with `proviso prove CONF`, or send it to Certora with
`certoraRun CONF`. A test under `findings/` fails for as long as its finding stands.
";

fn table(heading: &str, rows: &[(String, String)]) -> String {
    let lines: String = rows
        .iter()
        .map(|(name, meaning)| format!("| `{name}` | {meaning} |\n"))
        .collect();
    if rows.is_empty() {
        lines
    } else {
        format!("\n| {heading} | Meaning |\n|---|---|\n{lines}")
    }
}

pub fn readme(contracts: &[Listed]) -> String {
    let section = |it: &Listed| {
        // An indented block shows any path as it is.
        let conf = it.conf.display().to_string().escape_debug().to_string();
        format!(
            "\n## `{}`\n\n    {conf}\n{}{}",
            it.contract,
            table("Property", &it.properties),
            table("Not proved, and not in the spec", &it.open)
        )
    };
    contracts
        .iter()
        .map(section)
        .fold(INTRODUCTION.into(), |page, section| page + &section)
}
