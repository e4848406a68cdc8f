//! The command line: arguments, progress and exit codes. No other crate prints.

mod commands;
mod console;
mod interrupt;
mod model;
mod outputs;
mod progress;
mod settings;
mod watch;
mod wizard;

use std::backtrace::Backtrace;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

use clap::Parser;
use proviso_verdict::ExitCode;

use crate::commands::Command;
use crate::console::{Console, GlobalOptions};

/// Set by `--debug`: every panic is shown, with its backtrace.
static DEBUG: AtomicBool = AtomicBool::new(false);

/// Automatic formal verification on your own machine.
///
/// Every property gets one of three verdicts: VERIFIED, REFUTED with an input that was replayed,
/// or ABSTAIN with a reason.
#[derive(Parser)]
#[command(name = "proviso", version, arg_required_else_help = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: GlobalOptions,
}

fn main() -> std::process::ExitCode {
    let mut args: Vec<_> = std::env::args_os().collect();
    // With no command, `run` asks for all that it needs.
    if args.len() == 1 && wizard::has_terminal() {
        args.push("run".into());
    }
    let status = match Cli::try_parse_from(args) {
        Ok(cli) => execute(cli),
        Err(error) => console::usage(&error),
    };
    status.into()
}

fn execute(cli: Cli) -> u8 {
    let console = Console::new(cli.options);
    proviso_tools::set_offline(cli.options.offline);
    proviso_tools::on_notice(proviso_work::progress::note);
    quieten_caught_panics();
    if let Err(error) = interrupt::watch(console.clone()) {
        console.error(&format!("cannot listen for Ctrl-C: {error}"));
        return ExitCode::BadInput as u8;
    }
    let error_status = cli.command.error_status();
    let run = AssertUnwindSafe(|| cli.command.run(&console));
    let answer = proviso_work::on_large_stack(|| catch_unwind(run));
    interrupt::yield_if_interrupted();
    interrupt::stop_work();
    let message = match answer {
        Ok(Ok(status)) => return status,
        Ok(Err(error)) => error.to_string(),
        Err(_) => "Proviso crashed. This is a bug; please report it.".into(),
    };
    console.error(&message);
    error_status
}

/// A panic inside a unit of work is reported as that unit's abstention.
fn quieten_caught_panics() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if DEBUG.load(Ordering::Relaxed) {
            print(panic);
            eprintln!("{}", Backtrace::force_capture());
        } else if !proviso_work::in_unit() || std::env::var_os("RUST_BACKTRACE").is_some() {
            print(panic);
        }
    }));
}
