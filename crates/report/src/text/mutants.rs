//! The mutants that a suite did not kill, as diffs.

use proviso_verdict::{Fate, Mutant};

use super::page::{DIM, GREEN, PLAIN, Page, RED, YELLOW};
use super::{BODY, Detail, entry_title};

pub fn show(page: &mut Page, mutants: &[Mutant], detail: Detail) {
    let mut mutants = Vec::from_iter(mutants);
    // Shards are merged in any order.
    mutants.sort_by_key(|mutant| (&mutant.file, mutant.line, &mutant.diff));
    for mutant in mutants {
        let (style, label, why) = match &mutant.fate {
            Fate::Survived { why } => (RED, "SURVIVED", why.clone()),
            Fate::Undecided { why } => (YELLOW, "UNDECIDED", why.clone()),
            Fate::Killed { by, vacuous } if detail == Detail::Full => {
                let how = if *vacuous { "vacuous" } else { "refuted" };
                (GREEN, "KILLED", format!("{by} is {how}"))
            }
            Fate::Killed { .. } | Fate::Invalid => continue,
        };
        page.gap();
        entry_title(
            page,
            style,
            label,
            &format!("{}:{}", mutant.file, mutant.line),
        );
        page.styled(BODY, &[(DIM, &format!("{}: {why}", mutant.kind))]);
        let hunk = mutant
            .diff
            .lines()
            .skip_while(|line| !line.starts_with("@@"));
        for line in hunk.skip(1) {
            match line.chars().next() {
                Some('-') => page.styled(BODY, &[(RED, line)]),
                Some('+') => page.styled(BODY, &[(GREEN, line)]),
                Some(' ') if detail == Detail::Full => page.styled(BODY, &[(PLAIN, line)]),
                _ => {}
            }
        }
    }
}
