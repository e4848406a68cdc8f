//! Replies of unlike lengths. Merged, they make every later read of memory an unaligned one.

use proviso_smt::Term;

use super::Run;
use crate::Exit;

/// One path is split into at most this many forms, by all its replies together.
const MOST_FORMS: usize = 256;
/// As above, when it is only for their lengths.
const MOST_LENGTHS: usize = 16;

impl Run<'_> {
    /// Replaces a call's successful ending, which is the first, by one for each form of its reply.
    /// Gives their number. The path is already one of `earlier` forms.
    pub(super) fn split_into_forms(
        &mut self,
        endings: &mut Vec<(Exit, Term)>,
        earlier: usize,
    ) -> usize {
        let others = self.host.other_forms();
        let Some((exit, result)) = endings
            .first()
            .filter(|(_, result)| !result.is_zero())
            .cloned()
        else {
            return 1;
        };
        let mut forms = vec![exit];
        if !others.is_empty() {
            forms.extend(others);
            if earlier * forms.len() > MOST_FORMS {
                forms = Vec::from_iter(Exit::merge_all(forms.into_iter()));
            }
        } else if self.engine.settings.splits_replies {
            forms = by_length(&forms[0], MOST_LENGTHS / earlier).unwrap_or(forms);
        }
        let count = forms.len().max(1);
        endings.splice(..1, forms.into_iter().map(|exit| (exit, result)));
        count
    }
}

/// `None` unless the length is a choice among at most `most` constants.
fn by_length(exit: &Exit, most: usize) -> Option<Vec<Exit>> {
    exit.data.length().as_choice()?;
    let (mut pending, mut forms) = (vec![(exit.state.clone(), exit.data.length())], Vec::new());
    while let Some((state, length)) = pending.pop() {
        if let Some((condition, a, b)) = length.as_choice() {
            let (yes, no) = state.fork(condition);
            pending.extend(
                no.map(|no| (no, b))
                    .into_iter()
                    .chain(yes.map(|yes| (yes, a))),
            );
        } else if length.is_int_constant() && forms.len() < most {
            let data = exit.data.slice(Term::from(0), length);
            forms.push(Exit { state, data });
        } else {
            return None;
        }
    }
    Some(forms)
}
