//! Taking pieces off the front of a query's text.

/// Word processors turn straight quotes into these.
pub(super) const QUOTES: [char; 6] = ['"', '“', '”', '„', '«', '»'];

/// A place in a query. A copy looks ahead.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    pub rest: &'a str,
    /// How many brackets are open.
    pub depth: usize,
}

impl<'a> Scanner<'a> {
    pub fn eat(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Says whether there was any.
    pub fn skip_spaces(&mut self) -> bool {
        let before = self.rest.len();
        self.rest = self.rest.trim_start();
        self.rest.len() < before
    }

    /// What has been taken since `earlier`.
    pub fn since(&self, earlier: Self) -> &'a str {
        &earlier.rest[..earlier.rest.len() - self.rest.len()]
    }

    /// Text in quotes, with `\"` and `\\` for those characters. An unclosed quote is no quote.
    pub fn quoted(&mut self) -> Option<String> {
        let closers: &[char] = if self.rest.starts_with('"') {
            &['"']
        } else {
            &QUOTES
        };
        let mut characters = self.rest.strip_prefix(QUOTES)?.chars();
        let mut text = String::new();
        while let Some(c) = characters.next() {
            if closers.contains(&c) {
                self.rest = characters.as_str();
                return Some(text);
            }
            if c == '\\' && characters.as_str().starts_with(['"', '\\']) {
                text.extend(characters.next());
            } else {
                text.push(c);
            }
        }
        None
    }

    /// Up to white space or the bracket that closes the group.
    pub fn bare(&mut self) -> &'a str {
        let mut open = 0_usize;
        let end = self.rest.find(|c: char| {
            match c {
                '(' => open += 1,
                ')' if open == 0 => return self.depth > 0,
                ')' => open -= 1,
                _ => {}
            }
            c.is_whitespace()
        });
        let (text, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        text
    }

    /// The places after each of the next few pieces of bare text, with each piece.
    pub fn pieces(mut self, most: usize) -> Vec<(&'a str, Self)> {
        let mut pieces = Vec::new();
        while pieces.len() < most {
            self.skip_spaces();
            match self.bare() {
                "" => break,
                piece => pieces.push((piece, self)),
            }
        }
        pieces
    }

    /// Takes a capitalised operator if something follows it; otherwise it is a word.
    pub fn operator(&mut self, name: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(name) else {
            return false;
        };
        if !rest.starts_with(|c: char| c.is_whitespace() || c == '(') {
            return false;
        }
        let rest = rest.trim_start();
        if rest.is_empty() || rest.starts_with(')') {
            return false;
        }
        self.rest = rest;
        true
    }
}
