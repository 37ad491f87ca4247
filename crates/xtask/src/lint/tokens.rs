//! Rust source as words and punctuation, without its comments and literals.
//!
//! It is written by hand because xtask has no dependencies, and it knows only enough to find paths.

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    pub line: usize,
}

pub fn tokens(source: &str) -> Vec<Token<'_>> {
    let mut found = Vec::new();
    let mut rest = source;
    let mut line = 1;
    while let Some(first) = rest.chars().next() {
        let length = if let Some(length) = comment_or_literal(rest) {
            // Attributes such as serde's `with` name code in a string.
            if rest.starts_with("\"crate::") || rest.starts_with("\"super::") {
                for Token { text, .. } in tokens(rest[..length].trim_matches('"')) {
                    found.push(Token { text, line });
                }
            }
            length
        } else {
            let length = if is_in_word(first) {
                rest.find(|c| !is_in_word(c)).unwrap_or(rest.len())
            } else if rest.starts_with("::") {
                2
            } else {
                first.len_utf8()
            };
            if !first.is_whitespace() {
                let text = &rest[..length];
                found.push(Token { text, line });
            }
            length
        };
        line += rest[..length].matches('\n').count();
        rest = &rest[length..];
    }
    found
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The length of the comment, string or character that `text` starts with.
fn comment_or_literal(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    if text.starts_with("/*") {
        return block_comment(text);
    }
    if text.starts_with('"') {
        return quoted(text, '"');
    }
    if let Some(rest) = text.strip_prefix('\'') {
        // Any other apostrophe starts a lifetime.
        if rest.starts_with('\\') || rest.chars().nth(1) == Some('\'') {
            return quoted(text, '\'');
        }
    }
    raw_string(text)
}

fn block_comment(text: &str) -> Option<usize> {
    let mut depth = 0;
    let mut at = 0;
    loop {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => depth += 1,
            b"*/" => depth -= 1,
            _ => {
                at += 1;
                continue;
            }
        }
        at += 2;
        if depth == 0 {
            return Some(at);
        }
    }
}

fn quoted(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, c)) = characters.next() {
        if c == quote {
            return Some(at + 1);
        }
        if c == '\\' {
            characters.next();
        }
    }
    None
}

fn raw_string(text: &str) -> Option<usize> {
    let fenced = text.strip_prefix(['b', 'c']).unwrap_or(text);
    let fenced = fenced.strip_prefix('r')?;
    let hashes = fenced.find(|c| c != '#')?;
    let body = fenced[hashes..].strip_prefix('"')?;
    let end = format!("\"{}", &fenced[..hashes]);
    Some(text.len() - body.len() + body.find(&end)? + end.len())
}
