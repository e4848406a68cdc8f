//! `proviso init`: writes a settings file, unless there is one.

use std::path::PathBuf;

use serde_json::json;

use super::Result;
use crate::console::Console;
use crate::settings::FILE;

const DEFAULTS: &str = "\
# In your home folder, `ai_mode` sends every project's code to a model unless it is \"off\".
# Anywhere else it takes effect only with --adapter.
adapter = \"auto\"
model = \"latest\"
ai_mode = \"fast\"
minimal_output = true
";

#[derive(clap::Args)]
pub struct Args {
    /// The folder that gets .proviso/settings.toml
    #[arg(default_value = ".")]
    path: PathBuf,
}

pub fn run(args: Args, console: &Console) -> Result {
    let file = args.path.join(FILE);
    let (shown, is_new) = (file.display(), file.symlink_metadata().is_err());
    if is_new {
        if file.parent().is_some_and(|folder| folder.is_symlink()) {
            return Err(format!("cannot write {shown}: its folder is a link").into());
        }
        proviso_work::write_atomic(&file, DEFAULTS)
            .map_err(|error| format!("cannot write {shown}: {error}"))?;
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        console.say(&match args.path.canonicalize().ok() == home {
            true => format!("Wrote {shown}. From now on, run and generate send code to a model."),
            false => format!(
                "Wrote {shown}. It applies once you ask for a model, as with --adapter auto."
            ),
        })?;
    } else {
        console.say(&format!("{shown} is there already, and was kept."))?;
    }
    console.json(&json!({"path": shown.to_string(), "written": is_new}))?;
    Ok(0)
}
