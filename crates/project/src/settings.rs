//! The compiler settings that change bytecode.

use semver::Version;
use serde::{Deserialize, Serialize};

/// Each EVM version, with the first solc that generates code for it.
static EVM_VERSIONS: [(&str, Version); 14] = [
    ("homestead", Version::new(0, 4, 21)),
    ("tangerineWhistle", Version::new(0, 4, 21)),
    ("spuriousDragon", Version::new(0, 4, 21)),
    ("byzantium", Version::new(0, 4, 21)),
    ("constantinople", Version::new(0, 4, 22)),
    ("petersburg", Version::new(0, 5, 5)),
    ("istanbul", Version::new(0, 5, 14)),
    ("berlin", Version::new(0, 8, 5)),
    ("london", Version::new(0, 8, 7)),
    ("paris", Version::new(0, 8, 18)),
    ("shanghai", Version::new(0, 8, 20)),
    ("cancun", Version::new(0, 8, 24)),
    ("prague", Version::new(0, 8, 27)),
    ("osaka", Version::new(0, 8, 29)),
];

const FIRST_WITH_IR: Version = Version::new(0, 7, 5);

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Settings {
    /// `None` lets the pragmas choose.
    pub solc: Option<Version>,
    /// The optimiser's runs, or `None` for no optimiser.
    pub optimizer: Option<u32>,
    pub via_ir: bool,
    /// `None` is the compiler's default.
    pub evm_version: Option<String>,
}

impl Settings {
    /// solc's default for the optimiser.
    pub const DEFAULT_RUNS: u32 = 200;

    /// Pins the compiler and, as Foundry does, steps down to what that compiler knows.
    pub(crate) fn for_solc(&self, solc: Version) -> Settings {
        let evm_version = self.evm_version.as_ref().and_then(|asked| {
            let is_asked = |(name, _): &(&str, _)| name.eq_ignore_ascii_case(asked);
            let Some(position) = EVM_VERSIONS.iter().position(is_asked) else {
                return Some(asked.clone());
            };
            let known = EVM_VERSIONS[..=position]
                .iter()
                .rfind(|(_, first)| *first <= solc);
            known.map(|(name, _)| (*name).to_owned())
        });
        Settings {
            optimizer: self.optimizer,
            via_ir: self.via_ir && solc >= FIRST_WITH_IR,
            evm_version,
            solc: Some(solc),
        }
    }
}
