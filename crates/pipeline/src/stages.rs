//! The numbered stages that a run announces.

use std::time::Duration;

use proviso_work::progress::Stage;

use crate::Options;

#[derive(Clone, Copy)]
pub enum Step {
    Discover = 1,
    Profiles,
    Guidance,
    Candidates,
    Specs,
    Readme,
    Certora,
}

/// Lasts until it is dropped.
pub struct Numbered {
    _shown: Stage,
    delay: Duration,
}

impl Numbered {
    pub fn start(options: &Options, step: Step) -> Self {
        let title = match step {
            Step::Discover => "Finding and compiling the contracts",
            Step::Profiles => "Choosing protocol profiles",
            Step::Guidance => "Loading guidance",
            Step::Candidates => "Looking for properties",
            Step::Specs => "Writing specs",
            Step::Readme => "Writing the suite's README",
            Step::Certora => "Checking the suite with certoraRun",
        };
        let last = options.checking.map_or(Step::Readme, |_| Step::Certora);
        Self {
            _shown: Stage::start(&format!("Stage {}/{}: {title}", step as u8, last as u8), 0),
            delay: options.stage_delay,
        }
    }
}

impl Drop for Numbered {
    fn drop(&mut self) {
        std::thread::sleep(self.delay);
    }
}
