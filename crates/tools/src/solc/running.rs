//! Compilers that stay running between requests. Starting the npm build costs more than a small compile.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Stdio};
use std::sync::{Arc, Mutex, Weak};

use super::node;
use crate::Process;

/// WebAssembly never gives memory back, so a compiler is replaced after this many requests.
const MAX_REQUESTS: usize = 500;

static KEPT: Mutex<Weak<RunningCompilers>> = Mutex::new(Weak::new());

/// The compilers that are idle.
#[derive(Default)]
pub struct RunningCompilers(Mutex<Vec<Running>>);

struct Running {
    folder: PathBuf,
    process: Process,
    answers: BufReader<ChildStdout>,
    requests: usize,
}

impl RunningCompilers {
    /// Keeps compilers running for as long as anyone holds the result.
    #[must_use]
    pub fn keep() -> Arc<Self> {
        let mut kept = KEPT.lock().unwrap_or_else(|error| error.into_inner());
        let compilers = kept.upgrade().unwrap_or_default();
        *kept = Arc::downgrade(&compilers);
        compilers
    }

    fn take(&self, folder: &Path) -> Option<Running> {
        let mut idle = self.0.lock().ok()?;
        let position = idle.iter().position(|it| it.folder == folder)?;
        Some(idle.swap_remove(position))
    }
}

impl Running {
    fn start(folder: &Path) -> Option<Self> {
        let mut driver = node::driver(folder).ok()?;
        driver.arg("lines").stderr(Stdio::null());
        let mut process =
            Process::spawn(driver.stdin(Stdio::piped()).stdout(Stdio::piped())).ok()?;
        Some(Self {
            folder: folder.into(),
            answers: BufReader::new(process.stdout.take()?),
            process,
            requests: 0,
        })
    }

    fn answer(&mut self, request: &[u8]) -> Option<Vec<u8>> {
        self.requests += 1;
        let line = [request, b"\n"].concat();
        self.process.stdin.as_mut()?.write_all(&line).ok()?;
        let mut answer = Vec::new();
        self.answers.read_until(b'\n', &mut answer).ok()?;
        answer.pop_if(|last| *last == b'\n').map(|_| answer)
    }
}

/// `None` if no compilers are kept, or this one fails.
pub(super) fn answer(folder: &Path, request: &[u8]) -> Option<Vec<u8>> {
    let compilers = KEPT.lock().ok()?.upgrade()?;
    // Newer versions of Node also end a line at U+2028 and U+2029, which JSON may hold as they are.
    let line = String::from_utf8_lossy(request)
        .replace(['\n', '\r'], " ")
        .replace('\u{2028}', "\\u2028")
        .replace('\u{2029}', "\\u2029");
    let mut compiler = compilers.take(folder).or_else(|| Running::start(folder))?;
    let answer = compiler.answer(line.as_bytes())?;
    if compiler.requests < MAX_REQUESTS {
        compilers.0.lock().ok()?.push(compiler);
    }
    Some(answer)
}
