//! Draws progress on stderr: live bars on a terminal, plain lines in a log.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use proviso_report::printable;
use proviso_work::progress::{self, Event};

/// How often a long stage reports to a log.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Progress(MultiProgress);

struct Stage {
    bar: ProgressBar,
    logged: Instant,
}

impl Progress {
    pub fn start(quiet: bool) -> Self {
        let this = Self(MultiProgress::new());
        let (screen, stages) = (this.clone(), Mutex::new(HashMap::new()));
        progress::listen(move |event| match event {
            Event::Note(line) => screen.log(line),
            _ if quiet => {}
            _ => screen.update(
                &mut stages.lock().unwrap_or_else(PoisonError::into_inner),
                event,
            ),
        });
        this
    }

    /// Hides the bars while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        if self.0.is_hidden() {
            print()
        } else {
            self.0.suspend(print)
        }
    }

    /// Removes the bars for good.
    pub fn clear(&self) {
        let _ = self.0.clear();
        self.0
            .set_draw_target(indicatif::ProgressDrawTarget::hidden());
    }

    fn log(&self, line: &str) {
        let _ = self.suspend(|| writeln!(io::stderr(), "{}", printable(line)));
    }

    fn update(&self, stages: &mut HashMap<u64, Stage>, event: Event) {
        match event {
            Event::Started {
                stage,
                title,
                steps,
            } => {
                stages.insert(
                    stage,
                    Stage {
                        bar: self.add_bar(title, steps),
                        logged: Instant::now(),
                    },
                );
            }
            Event::Working { stage, on } => {
                if let Some(stage) = stages.get(&stage) {
                    stage.bar.set_message(printable(on));
                }
            }
            Event::Stepped { stage } => {
                if let Some(stage) = stages.get_mut(&stage) {
                    self.step(stage);
                }
            }
            Event::Finished { stage } => {
                if let Some(stage) = stages.remove(&stage) {
                    stage.bar.finish_and_clear();
                    self.0.remove(&stage.bar);
                }
            }
            Event::Note(line) => self.log(line),
        }
    }

    fn add_bar(&self, title: &str, steps: usize) -> ProgressBar {
        let template = match steps {
            0 => "{spinner} {prefix} {elapsed:.dim} {wide_msg:.dim}",
            _ => "{spinner} {prefix} {pos}/{len} {elapsed:.dim} {wide_msg:.dim}",
        };
        let bar = self.0.add(ProgressBar::new(steps as u64));
        bar.set_style(
            ProgressStyle::with_template(template).expect("the templates above are valid"),
        );
        bar.set_prefix(printable(title));
        if self.0.is_hidden() {
            self.log(title);
        } else {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        bar
    }

    fn step(&self, stage: &mut Stage) {
        stage.bar.inc(1);
        if self.0.is_hidden() && stage.logged.elapsed() >= LOG_INTERVAL {
            stage.logged = Instant::now();
            let total = stage
                .bar
                .length()
                .filter(|steps| *steps > 0)
                .map(|steps| format!(" of {steps}"));
            self.log(&format!(
                "{}: {}{} done",
                stage.bar.prefix(),
                stage.bar.position(),
                total.unwrap_or_default()
            ));
        }
    }
}
