//! `proviso verus`: installs and runs a pinned Verus.

use std::env::consts::{ARCH, OS};
use std::path::PathBuf;
use std::{env, io};

use proviso_rust_provers::verus::{self, Release, Run};
use proviso_verdict::{Report, Strictness};

use super::Result;
use super::rust_provers::{Root, Verdicts, read_log, refuse_json, switch, variable};
use crate::console::Console;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download the pinned Verus and check its hash
    Install(ReleaseArgs),
    /// Verify proof files with the pinned Verus
    Run(Box<RunArgs>),
    /// Give a verdict for a saved log
    Classify {
        /// What Verus printed on both streams
        log: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct ReleaseArgs {
    #[command(flatten)]
    root: Root,
    /// The pin file
    #[arg(long, value_name = "FILE", default_value = "tools/verus/VERSION")]
    #[arg(env = variable(&["INPUT_VERSION_FILE", "INPUT_VERUS_VERSION_FILE"]))]
    version_file: PathBuf,
    /// The archives' hashes, as sha256sum lists them
    #[arg(long, value_name = "FILE", default_value = "tools/verus/SHA256SUMS")]
    #[arg(env = variable(&["INPUT_CHECKSUM_FILE", "INPUT_VERUS_CHECKSUM_FILE"]))]
    checksum_file: PathBuf,
    /// x86-linux, arm64-macos, x86-macos or x86-win
    #[arg(long, default_value = host_target())]
    #[arg(env = variable(&["VERUS_TARGET", "INPUT_VERUS_TARGET", "INPUT_TARGET"]))]
    target: String,
    /// Where Verus goes [default: .verus/<version> under the root]
    #[arg(long, value_name = "DIR")]
    #[arg(env = variable(&["VERUS_INSTALL_DIR", "INPUT_VERUS_INSTALL_DIR", "INPUT_INSTALL_DIR"]))]
    install_dir: Option<PathBuf>,
    /// Where releases are downloaded from
    #[arg(
        long,
        value_name = "URL",
        default_value = "https://github.com/verus-lang/verus/releases/download/release"
    )]
    #[arg(env = variable(&["INPUT_VERUS_BASE_URL", "INPUT_BASE_URL"]))]
    base_url: String,
}

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    release: ReleaseArgs,
    /// A file to verify; repeatable [default: verus/edge_harvest_proofs.rs under the root]
    #[arg(long, env = variable(&["VERUS_PROOF_FILE", "INPUT_PROOF_FILE"]), value_name = "FILE")]
    proof_file: Vec<PathBuf>,
    /// A Verus to use instead of the pinned one: a file, a command or a folder
    #[arg(long, env = variable(&["VERUS_BIN", "INPUT_VERUS_BIN"]), value_name = "PATH")]
    verus_bin: Option<PathBuf>,
    /// Do not install Verus's Rust toolchain [env: INPUT_ENSURE_TOOLCHAIN=false]
    #[arg(long, overrides_with = "ensure_toolchain")]
    no_ensure_toolchain: bool,
    #[arg(long, hide = true)]
    ensure_toolchain: bool,
    /// Do not install the pinned Verus [env: INPUT_INSTALL_MISSING=false]
    #[arg(long, overrides_with = "install_missing")]
    no_install_missing: bool,
    #[arg(long, hide = true)]
    install_missing: bool,
    /// Have Verus reject assume, admit and trusted bodies
    #[arg(long, env = variable(&["INPUT_NO_CHEATING"]), value_parser = clap::builder::BoolishValueParser::new())]
    no_cheating: bool,
    #[command(flatten)]
    verdicts: Verdicts,
}

fn host_target() -> &'static str {
    match (OS, ARCH) {
        ("macos", "aarch64") => "arm64-macos",
        ("macos", _) => "x86-macos",
        ("windows", _) => "x86-win",
        _ => "x86-linux",
    }
}

impl ReleaseArgs {
    fn release(self, console: &Console) -> Release {
        Release {
            root: self.root.repo_root,
            version_file: self.version_file,
            checksum_file: self.checksum_file,
            target: self.target,
            install_dir: self.install_dir,
            base_url: self.base_url,
            offline: console.options.offline,
        }
    }
}

pub fn run(command: Command, console: &Console) -> Result {
    match command {
        Command::Install(args) => install(args, console),
        Command::Run(args) => verify(*args, console),
        Command::Classify { log } => {
            let result = verus::classify(&log.display().to_string(), &read_log(&log)?, None, &[]);
            console.finish(Report::new(vec![result]), Strictness::Strict)
        }
    }
}

fn install(args: ReleaseArgs, console: &Console) -> Result {
    refuse_json(console)?;
    let installed = args.release(console).install()?;
    let binary = installed.binary.to_string_lossy();
    let state = if installed.already {
        "is already installed"
    } else {
        "is now installed"
    };
    console.say(&format!(
        "Verus {state} at {binary}\nexport VERUS_BIN={}",
        shlex::try_quote(&binary)?
    ))?;
    Ok(0)
}

fn verify(args: RunArgs, console: &Console) -> Result {
    refuse_json(console)?;
    let mut run = Run {
        release: args.release.release(console),
        proof_files: args.proof_file,
        binary: args.verus_bin,
        ensure_toolchain: switch(
            "ENSURE_TOOLCHAIN",
            args.ensure_toolchain,
            args.no_ensure_toolchain,
        )?,
        install_missing: switch(
            "INSTALL_MISSING",
            args.install_missing,
            args.no_install_missing,
        )?,
        args: args.verdicts.extra_args()?,
    };
    if run.proof_files.is_empty() {
        let chosen =
            env::var_os("RUST_PROVER_TOOLS_VERUS_PROOF_PATH").filter(|path| !path.is_empty());
        run.proof_files.push(
            run.release
                .root
                .join(chosen.unwrap_or_else(|| "verus/edge_harvest_proofs.rs".into())),
        );
    }
    if args.no_cheating && !run.args.iter().any(|arg| arg == "--no-cheating") {
        run.args.insert(0, "--no-cheating".into());
    }
    args.verdicts
        .conclude("verus", run.run(&mut io::stdout()), console)
}
