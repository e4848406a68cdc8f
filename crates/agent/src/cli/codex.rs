//! `codex exec`.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{Answer, Call, Cli, Usage, crashed, text};
use crate::Failure;

pub const VARIABLES: &[&str] = &["CODEX_*", "OPENAI_*", "AZURE_OPENAI_*"];

/// Even the read-only sandbox lets a model read any file, as a comment in the sources may ask it to.
#[rustfmt::skip]
const TOOLS: &[&str] = &[
    "shell_tool", "unified_exec", "code_mode_host", "view_image", "apps", "plugins", "browser_use", "computer_use",
    "image_generation", "multi_agent",
];

pub fn call(cli: &Cli, call: &Call, folder: &Path) -> Result<Answer, Failure> {
    let [schema, last] = ["schema.json", "reply.json"].map(|name| folder.join(name));
    fs::write(&schema, call.schema.to_string()).map_err(crashed)?;
    let mut command = cli.command(folder);
    command
        .args(["exec", "--sandbox", "read-only", "--skip-git-repo-check"])
        .args([
            "--color",
            "never",
            "--json",
            "-c",
            "web_search=\"disabled\"",
        ])
        .args(cli.known(&["exec"], &["--ephemeral"], call, folder));
    // Unlike `--disable`, this accepts a feature that the release lacks.
    for tool in TOOLS {
        command.args(["-c", &format!("features.{tool}=false")]);
    }
    command.args(cli.model.iter().flat_map(|model| ["-m", model]));
    command
        .arg("-C")
        .arg(folder)
        .arg("--output-schema")
        .arg(&schema);
    let output = cli.run(command.arg("-o").arg(&last).arg("-"), call)?;

    let stdout = text(&output.stdout);
    let events = stdout
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok());
    let events: Vec<Value> = events.collect();
    let tokens = |kind: &str| {
        events
            .iter()
            .filter_map(|it| it["usage"][kind].as_u64())
            .sum()
    };
    let reply = if output.status.success() {
        let missing = |_| Failure::Malformed("there was none".into());
        fs::read(&last).map(|bytes| text(&bytes)).map_err(missing)
    } else {
        let said = events
            .iter()
            .rev()
            .find_map(|it| it["error"]["message"].as_str());
        Err(cli.failure(said, &output))
    };
    let usage = Usage {
        input_tokens: tokens("input_tokens"),
        output_tokens: tokens("output_tokens"),
        usd: None,
    };
    Ok(Answer {
        reply,
        usage,
        output,
    })
}
