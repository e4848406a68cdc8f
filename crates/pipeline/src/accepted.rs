//! The findings that the user has accepted, each with a reason, in `certora/accepted.toml`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::Error;

const HEADER: &str = "# Findings that do not fail `proviso run`, each with the reason. The report still lists them.\n";

pub struct Accepted {
    pub path: PathBuf,
    text: String,
    /// By the finding's id.
    pub reasons: BTreeMap<String, String>,
}

fn check(id: &str, reason: &str) -> Result<(), String> {
    let is_name = |part: &&str| {
        !part.is_empty()
            && part
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_$".contains(c))
    };
    match id.split('.').collect::<Vec<_>>() {
        parts if parts.len() != 3 || !parts.iter().all(is_name) => Err(format!(
            "{id:?} is not a finding's id, which reads \"CONTRACT.PROPERTY.METHOD\""
        )),
        _ if reason.trim().is_empty() => Err(format!("{id} needs a reason")),
        _ => Ok(()),
    }
}

impl Accepted {
    /// `output` is the folder that holds `certora/`.
    pub fn read(output: &Path) -> Result<Self, Error> {
        let path = output.join("certora/accepted.toml");
        let wrong = |cause: String| Error::Input(format!("{}: {cause}", path.display()));
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => HEADER.into(),
            text => text.map_err(|error| wrong(error.to_string()))?,
        };
        let reasons: BTreeMap<String, String> =
            toml::from_str(&text).map_err(|error| wrong(error.to_string()))?;
        let mut entries = reasons.iter();
        entries.try_for_each(|(id, reason)| check(id, reason).map_err(wrong))?;
        Ok(Self {
            path,
            text,
            reasons,
        })
    }

    /// Appends a line, so that the user's own lines and comments stay as they are.
    pub fn add(self, id: &str, reason: &str) -> Result<PathBuf, Error> {
        check(id, reason).map_err(Error::Input)?;
        if self.reasons.contains_key(id) {
            let path = self.path.display();
            return Err(Error::Input(format!(
                "{id} is already accepted; edit {path} to change the reason"
            )));
        }
        let gap = if self.text.ends_with('\n') { "" } else { "\n" };
        let line = format!("{gap}\"{id}\" = {}\n", toml::Value::from(reason.trim()));
        proviso_work::write_atomic(&self.path, self.text + &line)?;
        Ok(self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_keeps_what_the_user_wrote() {
        let folder = tempfile::tempdir().unwrap();
        let read = || Accepted::read(folder.path());
        let path = read().unwrap().add("A.b.c", "first").unwrap();
        let own = "\u{feff}# Mine\r\n\"A.b.c\" = 'meant' # so\r\n\"A.b.d\" = \"too\"";
        std::fs::write(&path, own).unwrap();
        let reason = "a \"quoted\"\nline = 1";
        read().unwrap().add("A.b.e", reason).unwrap();
        assert!(std::fs::read_to_string(&path).unwrap().starts_with(own));
        let reasons = read().unwrap().reasons;
        assert_eq!(
            reasons.values().collect::<Vec<_>>(),
            ["meant", "too", reason]
        );

        let refusal = |id, reason| read().unwrap().add(id, reason).unwrap_err().to_string();
        assert!(refusal("A.b.c", "again").contains("already accepted"));
        assert!(refusal("A.b", "short").contains("CONTRACT.PROPERTY.METHOD"));
        assert!(refusal("A.b.f", " ").contains("needs a reason"));
        std::fs::write(&path, "A.b.c = 1").unwrap();
        assert!(read().err().unwrap().to_string().contains("accepted.toml"));
    }
}
