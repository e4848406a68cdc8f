//! `proviso setup`: shows which model CLIs there are, and offers to install one. None is started.

use proviso_agent::Adapter;
use serde_json::{Map, json};

use super::Result;
use crate::console::Console;
use crate::model::AdapterChoice;
use crate::wizard::Wizard;

#[derive(clap::Args)]
pub struct Args {
    /// The CLI that is wanted
    #[arg(long, value_enum, ignore_case = true, default_value = "auto")]
    adapter: AdapterChoice,
    /// Offer to install it if it is missing; this is the default
    #[arg(long, overrides_with = "no_install_if_missing")]
    install_if_missing: bool,
    /// Exit with 1 if it is missing
    #[arg(long)]
    no_install_if_missing: bool,
    /// Install it without asking
    #[arg(short, long)]
    yes: bool,
}

pub fn run(args: Args, console: &Console) -> Result {
    let wanted = args.adapter.adapters();
    if wanted.iter().all(|adapter| adapter.find().is_none()) {
        let mut names: Vec<String> = wanted.iter().map(Adapter::to_string).collect();
        let missing = format!(
            "there is no {} on PATH or in the tools folder",
            names.join(" or ")
        );
        names.insert(0, "no".into());
        let answer = match Wizard::unless(console.options.json) {
            _ if args.no_install_if_missing => return Err(missing.into()),
            _ if args.yes => &names[1],
            Some(wizard) => {
                let question = format!(
                    "Install a model CLI into {} with npm?",
                    proviso_tools::tools_dir().display()
                );
                wizard.choose(&question, &Vec::from_iter(names.iter().map(String::as_str)))?
            }
            None => {
                return Err(
                    format!("{missing}; pass --yes to install {}", wanted[0].package()).into(),
                );
            }
        };
        let adapter = wanted
            .iter()
            .find(|it| it.to_string() == answer)
            .ok_or(missing)?;
        let program = adapter.install()?;
        console.say(&format!("Run {} once, to log in.", program.display()))?;
    }
    let mut places = Map::new();
    for adapter in Adapter::ALL {
        let place = adapter.find().map(|path| path.display().to_string());
        console.say(&format!(
            "{adapter:<7} {}",
            place.as_deref().unwrap_or("not found")
        ))?;
        places.insert(adapter.to_string(), json!(place));
    }
    console.json(&places)?;
    Ok(0)
}
