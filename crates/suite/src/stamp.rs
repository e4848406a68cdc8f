//! Tells a file that Proviso wrote, and nobody has edited since, from any other.
//!
//! Each file carries a checksum of itself. There is no list to keep in step, so the answer is right
//! after a crash, a copy or a checkout with other line endings.

use std::io;
use std::path::Path;

/// Stands in a file's text where its checksum will go.
pub const BLANK: &str = "proviso-0000000000000000";
const PREFIX: &str = "proviso-";

fn checksum(text: &str) -> String {
    let hash = blake3::hash(
        text.trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .as_bytes(),
    );
    format!("{PREFIX}{}", &hash.to_hex()[..BLANK.len() - PREFIX.len()])
}

pub fn stamped(text: &str) -> String {
    text.replacen(BLANK, &checksum(text), 1)
}

fn is_intact(text: &str) -> bool {
    let mut stamps = text
        .match_indices(PREFIX)
        .filter_map(|(start, _)| text.get(start..start + BLANK.len()));
    stamps.any(|stamp| stamp == checksum(&text.replacen(stamp, BLANK, 1)))
}

/// Whether writing there would lose nothing of the user's.
pub fn is_free(path: &Path) -> io::Result<bool> {
    match path.symlink_metadata() {
        Ok(file) if file.is_file() => {
            Ok(String::from_utf8(std::fs::read(path)?).is_ok_and(|text| is_intact(&text)))
        }
        Ok(_) => Ok(false),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(true),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_edit_breaks_the_stamp() {
        let text = stamped(&format!("// proviso-suite {BLANK}\nrule r {{}}\n"));
        assert!(is_intact(&text));
        assert!(is_intact(&format!(
            "\u{feff}{}",
            text.replace('\n', "\r\n")
        )));
        assert!(!is_intact(&text.replace("rule r", "rule s")));
        assert!(!is_intact("rule r {}\n"));
    }
}
