//! Compiles a project and prints what came out, with timings: `compile PROJECT [FILE...]`.

use std::env;
use std::error::Error;
use std::path::Path;
use std::time::Instant;

use proviso_project::ast::Node;
use proviso_project::{Options, Project};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let root = arguments.next().ok_or("usage: compile PROJECT [FILE...]")?;
    let chosen: Vec<_> = arguments.collect();

    let start = Instant::now();
    let project = Project::open(Path::new(&root), &Options::default())?;
    let files = if chosen.is_empty() {
        project.require_files()?
    } else {
        &chosen
    };
    let compiled = project.compile(files)?;
    let compile_time = start.elapsed();
    let units = compiled.builds.iter().flat_map(|build| build.ast().units());
    let nodes = units.flat_map(Node::descendants).count();
    let tree_time = start.elapsed() - compile_time;

    for failure in &compiled.failures {
        println!("{} failed:\n{}", failure.file, failure.message);
    }
    for note in project.notes.iter().chain(&compiled.notes) {
        println!("{note}");
    }
    println!(
        "{} files and {} contracts in {compile_time:.1?}",
        compiled.builds.len(),
        compiled.contracts().count()
    );
    println!("{nodes} nodes visited in {tree_time:.1?}");
    Ok(())
}
