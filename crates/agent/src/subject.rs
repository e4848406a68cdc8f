//! A contract, and what is known of it before a model is asked.

use std::path::PathBuf;
use std::sync::Arc;

use proviso_cvl::Conf;
use proviso_project::{Build, Contract};
use serde::{Deserialize, Serialize};

pub struct Subject {
    /// Its name in logs and prompts, which no other subject has.
    pub name: String,
    /// What is deployed: the user's contract, or our harness around it.
    pub contract: Arc<Contract>,
    pub build: Arc<Build>,
    /// Compiles the contract, and names the file that the model's spec will be.
    pub conf: Conf,
    /// Where a harness of the model's would go, from the project's root.
    pub harness: PathBuf,
    pub base: Option<Base>,
    /// What inference could not decide, and what it found broken.
    pub open: Vec<Stated>,
    pub broken: Vec<Stated>,
}

/// The inferred spec, which the model's spec imports.
pub struct Base {
    /// In the folder of the model's spec.
    pub file: String,
    pub text: String,
    pub properties: Vec<Stated>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stated {
    pub name: String,
    pub meaning: String,
    /// Those that the prover does not list by itself.
    pub assumptions: Vec<String>,
    /// Rules of the same spec that complete its proof.
    pub rests_on: Vec<String>,
}

impl Subject {
    /// The inferred properties that stand.
    pub(crate) fn proved(&self) -> impl Iterator<Item = &Stated> {
        let all = self.base.iter().flat_map(|base| &base.properties);
        all.filter(|it| self.broken.iter().all(|broken| broken.name != it.name))
    }

    /// Results are matched by name, so a model's property must not take one that is in use.
    pub(crate) fn has_property(&self, name: &str) -> bool {
        let mut all = self.proved().chain(&self.open).chain(&self.broken);
        all.any(|it| it.name == name)
    }
}
