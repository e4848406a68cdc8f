//! Source files, places in them, and errors that point at those places.

use std::fmt;
use std::fs::File;
use std::hash::{Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

/// The largest spec or conf file that is read.
pub const MAX_FILE_BYTES: usize = 4 << 20;
/// Characters of a long line that are shown on each side of an error.
const EXCERPT_REACH: usize = 100;

/// A byte range in one of the [`Sources`].
///
/// All spans are equal, so that trees compare by content wherever they came from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span {
            end: last.end,
            ..self
        }
    }
}

impl PartialEq for Span {
    fn eq(&self, _: &Span) -> bool {
        true
    }
}

impl Eq for Span {}

impl Hash for Span {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// Something wrong at a place in a spec.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Diagnostic {
            message: message.into(),
            span,
            help: None,
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Diagnostic {
            help: Some(help.into()),
            ..self
        }
    }

    /// Suggests the known name that is nearest to a misspelt one.
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(name, known) {
            Some(nearest) => self.help(format!("did you mean `{nearest}`?")),
            None => self,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// The known name that `name` is most likely a misspelling of.
pub fn closest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = name.len().div_ceil(3).min(4);
    let lower = name.to_lowercase();
    known
        .into_iter()
        .filter(|other| *other != name && other.len().abs_diff(name.len()) <= allowed)
        .map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, other)| other)
}

/// A problem with a spec or a conf, ready to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// The files of a spec and its imports.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<(PathBuf, String)>,
    /// For each file, where its line feeds are.
    line_ends: Vec<Vec<usize>>,
}

impl Sources {
    pub(crate) fn add(&mut self, path: &Path, text: String) -> u32 {
        // A lone carriage return ends a line too. Spans stay right, since no byte moves.
        let lines = Vec::from_iter(text.split("\r\n").map(|line| line.replace('\r', "\n")));
        let text = lines.join("\r\n");
        self.line_ends
            .push(text.match_indices('\n').map(|(at, _)| at).collect());
        self.files.push((path.to_owned(), text));
        self.files.len() as u32 - 1
    }

    pub fn files(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.files
            .iter()
            .map(|(path, text)| (path.as_path(), text.as_str()))
    }

    pub fn path(&self, span: Span) -> &Path {
        &self.files[span.file as usize].0
    }

    pub(crate) fn text(&self, file: u32) -> &str {
        &self.files[file as usize].1
    }

    /// The text of a span, on one line.
    pub fn excerpt(&self, span: Span) -> String {
        let text = self
            .text(span.file)
            .get(span.start as usize..span.end as usize);
        text.unwrap_or_default()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The line on which a span starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        self.line_ends[span.file as usize].partition_point(|end| *end < span.start as usize) + 1
    }

    /// `path:line`.
    pub fn location(&self, span: Span) -> String {
        format!("{}:{}", self.path(span).display(), self.line(span))
    }

    fn split(&self, span: Span) -> (&str, &str) {
        let text = self.text(span.file);
        text.split_at(text.floor_char_boundary(span.start as usize))
    }

    /// The message, its place, the source line with the span underlined, and any help.
    pub fn render(&self, diagnostic: &Diagnostic) -> Error {
        let span = diagnostic.span;
        let (before, after) = self.split(span);
        let before = before.rsplit('\n').next().unwrap_or_default();
        let after = after.lines().next().unwrap_or_default();
        let column = before.chars().count();
        let shown = |c: char| if c.is_control() { ' ' } else { c };
        let skipped = column.saturating_sub(EXCERPT_REACH);
        let excerpt: String = (before
            .chars()
            .skip(skipped)
            .chain(after.chars().take(EXCERPT_REACH))
            .map(shown))
        .collect();
        let length = span.end.saturating_sub(span.start) as usize;
        let width = after
            .char_indices()
            .take_while(|(at, _)| *at < length)
            .count();
        let line = self.line(span).to_string();
        let gutter = " ".repeat(line.len());
        let mut text = format!(
            "{}\n{gutter}--> {}:{}\n{line} | {excerpt}\n{gutter} | {}{}",
            diagnostic.message,
            self.location(span),
            column + 1,
            " ".repeat(column - skipped),
            "^".repeat(width.clamp(1, EXCERPT_REACH)),
        );
        if let Some(help) = &diagnostic.help {
            text += &format!("\n{gutter} = help: {help}");
        }
        Error(text)
    }
}

/// Reads a UTF-8 file of at most [`MAX_FILE_BYTES`], without its byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    let failed = |why: &dyn fmt::Display| Error(format!("cannot read {}: {why}", path.display()));
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| failed(&error))?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(failed(&format!(
            "it is over the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        )));
    }
    let text =
        String::from_utf8(bytes).map_err(|_| failed(&"it is not UTF-8; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
