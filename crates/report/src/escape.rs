//! Names, strings and messages come from the project under audit, which must not steer the terminal
//! or write markup.

const NOT_IN_XML: [char; 2] = ['\u{fffe}', '\u{ffff}'];

/// `text` on one line, with everything that a terminal would act on spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character == '\t' {
            shown.push(' ');
        } else if character.is_control() || moves_text(character) || NOT_IN_XML.contains(&character)
        {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Like [`printable`], for text whose line breaks are meant.
pub fn printable_lines(text: &str) -> String {
    Vec::from_iter(text.lines().map(printable)).join("\n")
}

/// Line separators and direction overrides, which can make one verdict look like another's.
fn moves_text(character: char) -> bool {
    matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// For HTML and XML, in an element or a quoted attribute.
pub(crate) fn markup_text(text: &str) -> String {
    replaced(&printable_lines(text), |character| {
        matches!(character, '&' | '<' | '>' | '"' | '\'')
            .then(|| format!("&#{};", character as u32))
    })
}

/// For Markdown, on one line of a paragraph, a list or a table.
pub(crate) fn markdown_text(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    let escaped = replaced(&printable(&line), |character| match character {
        // Even when escaped, these would mention a person or an issue on GitHub.
        '@' | '#' => Some(format!("\\{character}&#8203;")),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' | ':' => {
            Some(format!("\\{character}"))
        }
        _ => None,
    });
    escaped.replace("www.", "www\\.")
}

fn replaced(text: &str, replacement: impl Fn(char) -> Option<String>) -> String {
    let mut written = String::with_capacity(text.len());
    for character in text.chars() {
        match replacement(character) {
            Some(escape) => written += &escape,
            None => written.push(character),
        }
    }
    written
}
