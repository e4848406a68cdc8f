//! Tests through the binary, as a user would run it.

mod amenability;
mod autocertora;
mod bench;
mod certora;
mod faults;
mod hazards;
mod inference;
mod judge;
mod kani;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod kani_exec;
mod layers;
mod lint;
mod manual;
mod model;
mod model_faults;
mod mutate;
mod outputs;
mod prove;
mod python;
mod report;
mod run;
mod sample;
mod strengthen;
mod support;
mod team;
mod user_reports;
mod verus_install;
mod verus_run;
