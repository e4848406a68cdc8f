//! The lints of an existing suite.

use std::path::Path;

use proviso_cvl::{Conf, Program};
use proviso_prover::{Error, Scene};
use proviso_suite::lint::Subject;

pub struct Linted {
    /// The kind of lint.
    pub name: &'static str,
    /// Whether it is about cost or coverage, and not about what a proof means.
    pub is_advice: bool,
    /// `path:line`.
    pub place: String,
    /// With the line of the spec, and help.
    pub text: String,
}

/// The conf's paths start from `folder`.
pub fn lint(conf: &Path, folder: &Path) -> Result<Vec<Linted>, Error> {
    let conf = Conf::load(conf, folder)?;
    let spec = folder.join(&conf.spec);
    let program = Program::load(spec.strip_prefix(".").unwrap_or(&spec))?;
    let scene = Scene::compile(conf, folder)?;
    let subject = Subject {
        program: &program,
        spec: &proviso_cvl::check(&program, &*scene)?,
        scene: &*scene,
        builds: scene.builds(),
    };
    let linted = subject.lints().into_iter().map(|lint| Linted {
        name: lint.name,
        is_advice: lint.is_advice,
        place: program.sources.location(lint.diagnostic.span),
        text: program.sources.render(&lint.diagnostic).0,
    });
    Ok(linted.collect())
}
