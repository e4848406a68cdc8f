mod cases;
mod incremental;
mod mistakes;
mod results;

use std::path::{Path, PathBuf};

use proviso_prover::{Options, Selection, Suite};
use proviso_smt::Solver;
use proviso_verdict::{PropertyResult, Report};

fn folder(case: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/cases")
        .join(case)
}

fn conf(case: &str) -> PathBuf {
    let mut files = folder(case)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    files
        .find(|path| {
            path.extension()
                .is_some_and(|extension| extension == "conf")
        })
        .unwrap()
}

fn load(case: &str) -> Suite {
    Suite::load(&conf(case), &folder(case)).unwrap_or_else(|error| panic!("{error}"))
}

fn prove(suite: &Suite, selection: &Selection, options: &Options) -> Vec<PropertyResult> {
    let mut report = Report::new(suite.prove(
        &suite.units(selection).unwrap(),
        options,
        &Solver::new().unwrap(),
    ));
    report.resolve();
    report.results
}
