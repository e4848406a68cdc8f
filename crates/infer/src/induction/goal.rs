//! One case of one candidate, and what to try next when an attempt at it fails.

use proviso_verdict::Importance;

use super::Answer;
use crate::spec::Support;

/// Which invariants an attempt may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Effort {
    #[default]
    Alone,
    WithLinear,
    WithAll,
}

#[derive(Clone, Default)]
pub struct Goal {
    pub effort: Effort,
    /// Whether it gets the full timeout.
    pub is_patient: bool,
    pub has_timed_out: bool,
    pub is_settled: bool,
    pub supports: Vec<Support>,
    /// Any less is known to fail.
    least: Effort,
}

impl Goal {
    /// Takes in a failed attempt. Returns whether there is anything more to try.
    pub fn escalate(&mut self, answer: Answer, importance: Importance) -> bool {
        self.has_timed_out |= answer == Answer::TimedOut;
        let is_minor = importance == Importance::Supporting;
        match (answer, self.effort) {
            (Answer::Fails, Effort::Alone) => {
                (self.effort, self.least) = (Effort::WithLinear, Effort::WithLinear)
            }
            (Answer::Fails, Effort::WithLinear) if !is_minor => {
                (self.effort, self.least) = (Effort::WithAll, Effort::WithAll)
            }
            (Answer::TimedOut, Effort::Alone) if !is_minor => self.effort = Effort::WithLinear,
            (Answer::TimedOut, _) if importance == Importance::Key && !self.is_patient => {
                (self.effort, self.is_patient) = (self.least, true)
            }
            _ => return false,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The attempts that are made while every one gets the same answer.
    fn attempts(answer: Answer, importance: Importance) -> Vec<(Effort, bool)> {
        let mut goal = Goal::default();
        let mut made = vec![(goal.effort, goal.is_patient)];
        while goal.escalate(answer, importance) {
            made.push((goal.effort, goal.is_patient));
        }
        made
    }

    #[test]
    fn only_what_matters_gets_more_time() {
        use Effort::*;
        let key = [
            (Alone, false),
            (WithLinear, false),
            (Alone, true),
            (WithLinear, true),
        ];
        assert_eq!(attempts(Answer::TimedOut, Importance::Key), key);
        assert_eq!(attempts(Answer::TimedOut, Importance::Normal), key[..2]);
        assert_eq!(attempts(Answer::TimedOut, Importance::Supporting), key[..1]);
        assert_eq!(
            attempts(Answer::Fails, Importance::Key),
            [(Alone, false), (WithLinear, false), (WithAll, false)]
        );
    }
}
