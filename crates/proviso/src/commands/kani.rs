//! `proviso kani`: installs, checks and runs a pinned Kani.

use std::io::{self, Write};
use std::path::PathBuf;

use proviso_rust_provers::kani::{self, Install, Pin};
use proviso_verdict::{Report, Strictness};

use super::Result;
use super::rust_provers::{Root, Verdicts, read_log, refuse_json, switch, variable};
use crate::console::Console;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install the pinned Kani with Cargo
    Install(InstallArgs),
    /// Check that the installed Kani is the pinned one
    CheckVersion(CheckArgs),
    /// Run an installed Kani release with its own toolchain; never downloads
    Exec(ExecArgs),
    /// Give a verdict for each harness in a saved log
    Classify {
        /// What Kani printed on stdout
        log: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct PinArgs {
    #[command(flatten)]
    root: Root,
    /// The pin file [default: tools/kani/VERSION]
    #[arg(long, env = variable(&["INPUT_VERSION_FILE", "INPUT_KANI_VERSION_FILE"]), value_name = "FILE")]
    version_file: Option<PathBuf>,
}

impl PinArgs {
    fn find(self, given: Option<String>, option: &str) -> Result<Pin> {
        Ok(Pin::find(
            given,
            option,
            &self.root.repo_root,
            self.version_file,
        )?)
    }
}

#[derive(clap::Args)]
pub struct InstallArgs {
    #[command(flatten)]
    pin: PinArgs,
    /// The version to install, instead of the pin file's
    #[arg(long, env = variable(&["INPUT_VERSION"]))]
    version: Option<String>,
    /// Skip `cargo kani setup` [env: INPUT_SETUP=false]
    #[arg(long, overrides_with = "setup")]
    no_setup: bool,
    #[arg(long, hide = true)]
    setup: bool,
    /// Skip `cargo kani --version` [env: INPUT_VERIFY=false]
    #[arg(long, overrides_with = "verify")]
    no_verify: bool,
    #[arg(long, hide = true)]
    verify: bool,
}

#[derive(clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pin: PinArgs,
    /// The version to expect, instead of the pin file's
    #[arg(long, env = variable(&["INPUT_EXPECTED_VERSION"]), value_name = "VERSION")]
    expected_version: Option<String>,
    /// The command that runs Kani, with shell quoting
    #[arg(long, env = variable(&["KANI", "INPUT_KANI_COMMAND"]), default_value = "cargo kani", value_name = "COMMAND")]
    kani_command: String,
}

#[derive(clap::Args)]
pub struct ExecArgs {
    /// The Kani installation, such as ~/.kani/kani-0.67.0
    #[arg(long, env = variable(&["INPUT_INSTALLATION"]), value_name = "DIR")]
    installation: PathBuf,
    /// The Cargo workspace to verify
    #[arg(long, env = variable(&["INPUT_CWD"]), value_name = "DIR")]
    cwd: PathBuf,
    #[command(flatten)]
    verdicts: Verdicts,
}

pub fn run(command: Command, console: &Console) -> Result {
    if !matches!(command, Command::Classify { .. }) {
        refuse_json(console)?;
    }
    match command {
        Command::Install(args) => install(args, console),
        Command::CheckVersion(args) => {
            let pin = args.pin.find(args.expected_version, "--expected-version")?;
            console.say(&kani::check_version(&pin, &args.kani_command)?)?;
            Ok(0)
        }
        Command::Exec(ExecArgs {
            installation,
            cwd,
            verdicts,
        }) => {
            let mut stdout = io::stdout();
            let echo = verdicts
                .wanted()
                .then_some(&mut stdout as &mut (dyn Write + Send));
            verdicts.conclude(
                "kani",
                kani::exec(&installation, &cwd, &verdicts.extra_args()?, echo),
                console,
            )
        }
        Command::Classify { log } => console.finish(
            Report::new(kani::classify(&read_log(&log)?, None)),
            Strictness::Strict,
        ),
    }
}

fn install(args: InstallArgs, console: &Console) -> Result {
    let install = Install {
        pin: args.pin.find(args.version, "--version")?,
        setup: switch("SETUP", args.setup, args.no_setup)?,
        verify: switch("VERIFY", args.verify, args.no_verify)?,
    };
    if console.options.offline {
        return Err("--offline forbids installing Kani".into());
    }
    install.run()?;
    console.say(&format!("Installed Kani {}", install.pin.version))?;
    Ok(0)
}
