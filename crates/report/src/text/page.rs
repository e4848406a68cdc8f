//! Lines of terminal text. Everything that is written passes through here and is escaped.

use anstyle::{AnsiColor, Style};

use crate::printable;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();

const WIDTH: usize = 100;

#[derive(Default)]
pub struct Page(String);

impl Page {
    /// What `write` puts on a page, without colours.
    pub fn plain(write: impl FnOnce(&mut Self)) -> String {
        let mut page = Self::default();
        write(&mut page);
        anstream::adapter::strip_str(&page.0).to_string()
    }

    pub fn styled(&mut self, indent: usize, pieces: &[(Style, &str)]) {
        self.0 += &" ".repeat(indent);
        for (style, text) in pieces.iter().filter(|(_, text)| !text.is_empty()) {
            self.0 += &format!("{style}{}{style:#}", printable(text));
        }
        self.0.push('\n');
    }

    pub fn line(&mut self, indent: usize, text: &str) {
        self.styled(indent, &[(PLAIN, text)]);
    }

    /// Text whose own line breaks and spacing matter, such as a compiler's message.
    pub fn block(&mut self, indent: usize, text: &str) {
        for line in text.trim_end().lines() {
            self.line(if line.is_empty() { 0 } else { indent }, line);
        }
    }

    /// Prose, broken between words. Later lines hang under the text that follows `label`.
    pub fn paragraph(&mut self, indent: usize, label: &str, text: &str) {
        let room = WIDTH.saturating_sub(indent + label.len());
        let mut lines: Vec<String> = Vec::new();
        for word in text.split_whitespace() {
            match lines.last_mut() {
                Some(line) if line.len() + word.len() < room => line.extend([" ", word]),
                _ => lines.push(word.into()),
            }
        }
        for (index, line) in lines.iter().enumerate() {
            match index {
                0 => self.styled(indent, &[(DIM, label), (PLAIN, line)]),
                _ => self.line(indent + label.len(), line),
            }
        }
    }

    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    pub fn heading(&mut self, title: &str) {
        self.gap();
        self.styled(0, &[(BOLD, title)]);
    }

    pub fn finish(self) -> String {
        self.0
    }
}
