//! Tests through the binary, as a user would run it.

mod amenability;
mod kani;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod kani_exec;
mod layers;
mod python;
mod report;
mod support;
mod verus_install;
mod verus_run;
