//! `claude -p`.

use std::path::Path;

use serde_json::Value;

use super::{Answer, Call, Cli, Usage};
use crate::Failure;

#[rustfmt::skip]
pub const VARIABLES: &[&str] = &[
    "ANTHROPIC_*", "CLAUDE_*", "DISABLE_*",
    // For Bedrock and Vertex.
    "AWS_*", "CLOUD_ML_REGION", "VERTEX_*", "GOOGLE_APPLICATION_CREDENTIALS",
];

pub fn call(cli: &Cli, call: &Call, folder: &Path) -> Result<Answer, Failure> {
    let mut command = cli.command(folder);
    command
        .args(["-p", "--output-format", "json", "--json-schema"])
        .arg(call.schema.to_string())
        .args(["--tools", "", "--strict-mcp-config"])
        .args(cli.known(
            &[],
            &["--no-session-persistence", "--safe-mode"],
            call,
            folder,
        ))
        .args(cli.model.iter().flat_map(|model| ["--model", model]));
    if let Some(usd) = call.most_usd {
        command.args(["--max-budget-usd", &format!("{usd:.4}")]);
    }
    let output = cli.run(&mut command, call)?;

    let result: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let (structured, said) = (&result["structured_output"], result["result"].as_str());
    // A failed login can come with a status of 0.
    let reply = match result["subtype"].as_str() {
        Some("error_max_budget_usd") => Err(Failure::Spent("cost")),
        subtype if result["is_error"] == true || !output.status.success() => {
            Err(cli.failure(said.or(subtype), &output))
        }
        _ if !structured.is_null() => Ok(structured.to_string()),
        _ => said
            .map(String::from)
            .ok_or_else(|| Failure::Malformed("it is not a result in JSON".into())),
    };
    let tokens = |kind: &str| result["usage"][kind].as_u64().unwrap_or_default();
    let read = [
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
    ];
    let usage = Usage {
        input_tokens: read.map(tokens).into_iter().fold(0, u64::saturating_add),
        output_tokens: tokens("output_tokens"),
        usd: result["total_cost_usd"].as_f64(),
    };
    Ok(Answer {
        reply,
        usage,
        output,
    })
}
