//! Whether a model is asked, and which. A flag wins over a variable, and that over the settings.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use proviso_agent::{Adapter, Budget, Cli, Mode};
use proviso_pipeline::ModelOptions;
use proviso_work::progress::note;
use serde::Deserialize;

use crate::commands::{Result, seconds};
use crate::settings::{Settings, read_text, variable};
use crate::wizard::Wizard;

const MOST_AGENTS: i64 = 6;

#[derive(Clone, Copy, PartialEq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AdapterChoice {
    /// Codex if it is installed, else Claude
    Auto,
    Codex,
    Claude,
}

impl AdapterChoice {
    /// In order of preference.
    pub fn adapters(self) -> &'static [Adapter] {
        match self {
            Self::Auto => &Adapter::ALL,
            Self::Codex => &[Adapter::Codex],
            Self::Claude => &[Adapter::Claude],
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AiMode {
    /// One call writes each spec
    Fast,
    /// Four do: analyse, plan, write, refine
    Deep,
    Off,
}

#[derive(clap::Args)]
pub struct CliArgs {
    /// The model CLI, which is sent your code [env: PROVISO_AI_ADAPTER]
    #[arg(long, value_enum, ignore_case = true, help_heading = "Model")]
    adapter: Option<AdapterChoice>,
    /// The model's name for that CLI; latest leaves the choice to it [env: PROVISO_MODEL]
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    model: Option<String>,
    /// Seconds for one call to the model [default: no limit]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Model")]
    pub ai_timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub struct ModelArgs {
    #[command(flatten)]
    cli: CliArgs,
    /// Whether a model adds to what is inferred [env: PROVISO_AI_MODE] [default: off, or fast with --adapter]
    #[arg(
        long,
        value_enum,
        value_name = "MODE",
        ignore_case = true,
        help_heading = "Model"
    )]
    ai_mode: Option<AiMode>,
    /// Calls to run at once, from 1 to 6
    #[arg(
        long,
        value_name = "N",
        default_value_t = 4,
        allow_negative_numbers = true,
        help_heading = "Model"
    )]
    analysis_agents: i64,
    /// Seconds for one call of the analysis [default: as --ai-timeout]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Model")]
    analysis_timeout: Option<Duration>,
    /// How often a spec may go back to the model, for the prover and again for certoraRun
    #[arg(long, value_name = "N", default_value_t = 10, help_heading = "Model")]
    repair_attempts: u16,
    /// A JSON file that limits the cost: {"total": USD, "caps": {PHASE: USD}}
    #[arg(long, value_name = "FILE", help_heading = "Model")]
    budget: Option<PathBuf>,
    /// Design notes for the model, as text
    #[arg(long, value_name = "FILE", help_heading = "Model")]
    design: Vec<PathBuf>,
    /// A threat model for the model, as text
    #[arg(long, value_name = "FILE", help_heading = "Model")]
    threat_model: Vec<PathBuf>,
    /// Any other text that the model should read
    #[arg(long, value_name = "FILE", help_heading = "Model")]
    extra_context: Vec<PathBuf>,
}

/// By its flag, or else by its variable.
fn chosen<T: ValueEnum>(flag: Option<T>, name: &str) -> Result<Option<T>> {
    let parse = |value: String| {
        let choices = T::value_variants().iter().filter_map(T::to_possible_value);
        let choices = Vec::from_iter(choices.map(|it| it.get_name().to_owned())).join(", ");
        T::from_str(&value, true)
            .map_err(|_| format!("the {name} variable is `{value}`; choose from {choices}"))
    };
    Ok(flag
        .map(Ok)
        .or_else(|| variable(name).map(parse))
        .transpose()?)
}

impl CliArgs {
    fn named(&self) -> Result<Option<AdapterChoice>> {
        chosen(self.adapter, "AI_ADAPTER")
    }

    /// Nothing is started, and nothing is installed without a yes.
    pub fn find(&self, project: &Path, settings: &Settings, wizard: Option<Wizard>) -> Result<Cli> {
        let model = self
            .model
            .clone()
            .or_else(|| variable("MODEL"))
            .or(settings.model.clone());
        let model = model.filter(|name| name != "latest");
        if let Some(name) = model.iter().find(|it| it.is_empty() || it.starts_with('-')) {
            return Err(format!("`{name}` is not the name of a model").into());
        }
        // The project's own `node_modules/.bin` may be on PATH.
        proviso_project::Project::open(project, &Default::default())?;
        let choice = self
            .named()?
            .or(settings.adapter)
            .unwrap_or(AdapterChoice::Auto);
        let adapters = choice.adapters();
        if let Some((adapter, program)) = adapters.iter().find_map(|it| Some((*it, it.find()?))) {
            return Ok(Cli::new(adapter, program, model));
        }
        let question = format!("Install {} with npm?", adapters[0].package());
        if wizard.map_or(Ok(false), |wizard| wizard.confirm(&question, false))? {
            return Ok(Cli::new(adapters[0], adapters[0].install()?, model));
        }
        let names = Vec::from_iter(adapters.iter().map(Adapter::to_string)).join(" or ");
        Err(
            format!("a model was asked for, but there is no {names}; `proviso setup` installs one")
                .into(),
        )
    }
}

impl ModelArgs {
    /// `None` unless the user asked for a model.
    pub fn options(
        mut self,
        project: &Path,
        settings: &Settings,
        wizard: Option<Wizard>,
    ) -> Result<Option<ModelOptions>> {
        let by_variable = chosen(self.ai_mode, "AI_MODE")?;
        self.ai_mode = by_variable.filter(|mode| {
            *mode != AiMode::Off || self.ai_mode.is_some() || self.cli.adapter.is_none()
        });
        let mut is_asked = match self.ai_mode {
            Some(mode) => mode != AiMode::Off,
            None => self.cli.named()?.is_some() || settings.asks_for_a_model,
        };
        if let Some(wizard) = wizard.filter(|_| !is_asked && self.ai_mode.is_none()) {
            let question = "Send the code to a model for more properties?";
            let answer = wizard.choose(question, &["no", "auto", "codex", "claude"])?;
            self.cli.adapter = AdapterChoice::from_str(answer, false).ok();
            is_asked = self.cli.adapter.is_some();
        }
        let documents = [
            ("Design notes", &self.design),
            ("Threat model", &self.threat_model),
            ("Further context", &self.extra_context),
        ];
        if !is_asked {
            let has_documents = documents.iter().any(|(_, files)| !files.is_empty());
            if self.ai_mode.is_none()
                && (has_documents || self.budget.is_some() || self.cli.model.is_some())
            {
                note("No model is used without --adapter or --ai-mode.");
            }
            return Ok(None);
        }
        let cli = self.cli.find(project, settings, wizard)?;
        let budget = self.budget.map(|file| -> Result<_> {
            let budget = Budget::parse(&read_text(&file)?, cli.adapter);
            Ok(budget.map_err(|why| format!("{} is not a budget: {why}", file.display()))?)
        });
        let files = documents
            .iter()
            .flat_map(|(title, files)| files.iter().map(move |file| (title, file)));
        let documents = files.map(|(title, file)| Ok((title.to_string(), read_text(file)?)));
        Ok(Some(ModelOptions {
            cli,
            mode: match self.ai_mode.or(settings.ai_mode) {
                Some(AiMode::Deep) => Mode::Deep,
                _ => Mode::Fast,
            },
            agents: self.analysis_agents.clamp(1, MOST_AGENTS) as usize,
            analysis_limit: self.analysis_timeout.or(self.cli.ai_timeout),
            limit: self.cli.ai_timeout,
            attempts: self.repair_attempts.into(),
            budget: budget.transpose()?,
            documents: documents.collect::<Result<_>>()?,
        }))
    }
}
