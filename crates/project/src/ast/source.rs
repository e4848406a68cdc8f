//! One source file, and places in it.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::NodeId;
use super::tree::Tree;

/// Well above what solc itself accepts.
const MAX_DEPTH: usize = 10_000;

pub struct Source {
    /// The source unit's name: its path from the project's root.
    pub name: String,
    /// Its number in spans and source maps.
    pub id: u32,
    pub text: Arc<str>,
    pub(super) root_id: NodeId,
    json: Json,
    tree: OnceLock<Tree>,
    line_starts: OnceLock<Vec<usize>>,
}

/// A part of a shared buffer that holds JSON.
#[derive(Clone)]
pub(crate) struct Json {
    pub buffer: Arc<Vec<u8>>,
    pub range: Range<usize>,
}

/// A range of bytes in a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    /// A [`Source::id`].
    pub source: u32,
    pub start: usize,
    pub end: usize,
}

/// Displays as `source:line`. Lines count from 1.
#[derive(Clone, Copy, Debug)]
pub struct Location<'a> {
    pub source: &'a Source,
    pub line: usize,
}

impl Source {
    pub(crate) fn new(
        name: String,
        id: u32,
        root_id: NodeId,
        text: Arc<str>,
        json: Json,
    ) -> Source {
        Source {
            name,
            id,
            text,
            root_id,
            json,
            tree: OnceLock::new(),
            line_starts: OnceLock::new(),
        }
    }

    /// A source from a `SourceUnit` that another tool saved. Its JSON is not trusted.
    pub fn from_json(name: String, text: Arc<str>, json: Vec<u8>) -> Option<Source> {
        let json = Json {
            range: 0..json.len(),
            buffer: Arc::new(json),
        };
        if depth(json.bytes()) > MAX_DEPTH {
            return None;
        }
        let tree = Tree::parse(json.bytes()).ok()?;
        let mut source = Source::new(
            name,
            tree.nodes[0].span.source,
            tree.nodes[0].id,
            text,
            json,
        );
        source.tree = tree.into();
        Some(source)
    }

    pub fn locate(&self, offset: usize) -> Location<'_> {
        let starts = self.line_starts.get_or_init(|| {
            self.text
                .match_indices('\n')
                .map(|(at, _)| at + 1)
                .collect()
        });
        Location {
            source: self,
            line: starts.partition_point(|&start| start <= offset) + 1,
        }
    }

    pub(super) fn tree(&self) -> &Tree {
        self.tree
            .get_or_init(|| Tree::parse(self.json.bytes()).expect("solc writes valid JSON"))
    }
}

impl Json {
    fn bytes(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}

/// How deeply some JSON nests.
fn depth(json: &[u8]) -> usize {
    let (mut depth, mut deepest, mut in_string) = (0usize, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name).finish()
    }
}

impl Span {
    /// solc writes -1 for a part that it does not know.
    pub(crate) fn from_fields(start: &str, length: &str, source: &str) -> Option<Span> {
        let start: usize = start.parse().ok()?;
        Some(Span {
            source: source.parse().ok()?,
            start,
            end: start.checked_add(length.parse().ok()?)?,
        })
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn contains(self, other: Span) -> bool {
        self.source == other.source && self.start <= other.start && other.end <= self.end
    }
}

impl<'a> Location<'a> {
    /// The whole line, trimmed.
    pub fn text(self) -> &'a str {
        self.source
            .text
            .lines()
            .nth(self.line - 1)
            .unwrap_or_default()
            .trim()
    }
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.name, self.line)
    }
}
