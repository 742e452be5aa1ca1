//! Reads GBNF, llama.cpp's notation for grammars, into flat rules.

use std::collections::HashMap;

use super::rules::{Body, Rules, Symbol};

/// llama.cpp's own limit.
const MAX_NESTING: usize = 256;
/// No context holds more, so a larger upper bound is the same as none.
const MAX_COUNT: u32 = 1 << 24;

/// What a grammar needs to know of a vocabulary.
pub struct Tokens<'a> {
    pub count: u32,
    /// The token that a spelling such as `<think>` stands for, if it is exactly one.
    pub named: &'a dyn Fn(&str) -> Option<u32>,
}

/// An error starts with its line and column.
pub fn parse(source: &str, tokens: &Tokens) -> Result<Rules, String> {
    let mut parser = Parser { source, at: 0, tokens, rules: Rules::new(), names: HashMap::new() };
    parser.grammar().map_err(|Fault { at, cause }| {
        let before = &source[..at];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        format!("line {}, column {column}: {cause}", before.matches('\n').count() + 1)
    })?;
    Ok(parser.rules)
}

struct Fault {
    at: usize,
    cause: String,
}

type Parsed<T> = Result<T, Fault>;

fn fault<T>(at: usize, cause: impl Into<String>) -> Parsed<T> {
    Err(Fault { at, cause: cause.into() })
}

struct Name {
    rule: usize,
    first_seen: usize,
    is_defined: bool,
}

struct Parser<'a> {
    source: &'a str,
    at: usize,
    tokens: &'a Tokens<'a>,
    rules: Rules,
    names: HashMap<&'a str, Name>,
}

impl<'a> Parser<'a> {
    fn grammar(&mut self) -> Parsed<()> {
        self.names.insert("root", Name { rule: Rules::ROOT, first_seen: 0, is_defined: false });
        self.eat("\u{FEFF}");
        self.skip_space(true);
        while self.peek().is_some() {
            self.definition()?;
            self.skip_space(true);
        }
        let undefined = self.names.iter().filter(|(_, name)| !name.is_defined);
        match undefined.min_by_key(|(_, name)| name.first_seen) {
            Some((text, name)) => fault(name.first_seen, format!("there is no rule named {text}")),
            None => Ok(()),
        }
    }

    /// A later definition of a name replaces an earlier one, as in llama.cpp.
    fn definition(&mut self) -> Parsed<()> {
        let Some(name) = self.name() else { return self.expected("the name of a rule") };
        name.is_defined = true;
        let rule = name.rule;
        self.skip_space(false);
        if !self.eat("::=") {
            return self.expected("::=");
        }
        self.rules.bodies[rule] = Body::Choice(self.alternatives(0)?);
        match self.peek() {
            None | Some('\r' | '\n') => Ok(()),
            _ => self.expected("an item or the end of the line"),
        }
    }

    fn alternatives(&mut self, depth: usize) -> Parsed<Vec<Vec<Symbol>>> {
        let mut alternatives = Vec::new();
        while alternatives.is_empty() || self.eat("|") {
            self.skip_space(true);
            let mut sequence = Vec::new();
            while let Some(mut item) = self.item(depth)? {
                // Only parentheses let a sequence go on past the end of its line.
                self.skip_space(depth > 0);
                while let Some((min, max)) = self.repetition(depth > 0)? {
                    item = vec![self.rules.repeat(item, min, max)];
                    self.skip_space(depth > 0);
                }
                sequence.append(&mut item);
            }
            alternatives.push(sequence);
        }
        Ok(alternatives)
    }

    fn item(&mut self, depth: usize) -> Parsed<Option<Vec<Symbol>>> {
        let start = self.at;
        Ok(Some(match self.peek() {
            _ if self.eat("\"") => self.literal(start)?,
            _ if self.eat("[") => self.class(start)?,
            _ if self.eat(".") => vec![self.rules.class(true, &[])],
            Some('(') if depth == MAX_NESTING => {
                return fault(start, format!("groups nest more than {MAX_NESTING} deep"));
            }
            _ if self.eat("(") => {
                let alternatives = self.alternatives(depth + 1)?;
                match self.peek() {
                    None => return fault(start, "this parenthesis is never closed"),
                    _ if !self.eat(")") => return self.expected("an item or )"),
                    _ => vec![self.rules.add(Body::Choice(alternatives))],
                }
            }
            Some('<' | '!') => vec![self.token()?],
            _ => return Ok(self.name().map(|name| vec![Symbol::Rule(name.rule)])),
        }))
    }

    fn literal(&mut self, start: usize) -> Parsed<Vec<Symbol>> {
        let mut symbols = Vec::new();
        while !self.eat("\"") {
            let code = self.character(start, "quote")?;
            symbols.push(char::from_u32(code).map_or(Symbol::Nothing, Symbol::Char));
        }
        Ok(symbols)
    }

    /// llama.cpp reads `[]` and `[^]` as empty text.
    fn class(&mut self, start: usize) -> Parsed<Vec<Symbol>> {
        let (is_negated, mut ranges) = (self.eat("^"), Vec::new());
        while !self.eat("]") {
            let low = self.character(start, "bracket")?;
            let is_range = !self.rest().starts_with("-]") && self.eat("-");
            ranges.push((low, if is_range { self.character(start, "bracket")? } else { low }));
        }
        Ok(Vec::from_iter((!ranges.is_empty()).then(|| self.rules.class(is_negated, &ranges))))
    }

    /// One character of the literal or class that was opened at `opened`.
    fn character(&mut self, opened: usize, opener: &str) -> Parsed<u32> {
        let start = self.at;
        let digits = match (self.eat("\\"), self.advance()) {
            (_, None) => return fault(opened, format!("this {opener} is never closed")),
            (false, Some(plain)) | (_, Some(plain @ ('\\' | '"' | '[' | ']' | '-'))) => {
                return Ok(plain.into());
            }
            (_, Some('t')) => return Ok('\t'.into()),
            (_, Some('r')) => return Ok('\r'.into()),
            (_, Some('n')) => return Ok('\n'.into()),
            (_, Some('x')) => 2,
            (_, Some('u')) => 4,
            (_, Some('U')) => 8,
            (_, Some(other)) => return fault(start, format!("\\{other} is not an escape")),
        };
        let hex = self.rest().get(..digits).filter(|hex| !hex.starts_with('+'));
        match hex.and_then(|hex| u32::from_str_radix(hex, 16).ok()) {
            Some(code) => {
                self.at += digits;
                Ok(code)
            }
            None => fault(start, format!("this escape needs {digits} hexadecimal digits")),
        }
    }

    /// `<think>` or `<[1000]>`, and with `!` any token but that one.
    fn token(&mut self) -> Parsed<Symbol> {
        let (start, is_negated) = (self.at, self.eat("!"));
        let rest = self.rest();
        let Some(end) = rest.find('>').filter(|_| rest.starts_with('<')) else {
            return fault(start, "a token is written <name> or <[id]>");
        };
        let written = &rest[..=end];
        self.at += written.len();
        let id = match written.strip_prefix("<[").and_then(|rest| rest.strip_suffix("]>")) {
            Some(digits) => digits.parse().ok(),
            None => (self.tokens.named)(written),
        };
        match id {
            Some(id) if is_negated => Ok(Symbol::OtherToken(id)),
            Some(id) if id < self.tokens.count => Ok(Symbol::Token(id)),
            Some(_) => Ok(Symbol::Nothing),
            None => fault(start, format!("{written} is not one token of this model")),
        }
    }

    fn repetition(&mut self, across_lines: bool) -> Parsed<Option<(u32, Option<u32>)>> {
        for (mark, bounds) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.eat(mark) {
                return Ok(Some(bounds));
            }
        }
        let start = self.at;
        if !self.eat("{") {
            return Ok(None);
        }
        let Some(min) = self.count(across_lines) else { return self.expected("a number") };
        let max = if self.eat(",") { self.count(across_lines) } else { Some(min) };
        match max {
            _ if !self.eat("}") => self.expected("}"),
            _ if min > MAX_COUNT => fault(start, format!("the count is above {MAX_COUNT}")),
            Some(max) if max < min => fault(start, format!("{min} is more than {max}")),
            _ => Ok(Some((min, max.filter(|&max| max <= MAX_COUNT)))),
        }
    }

    fn count(&mut self, across_lines: bool) -> Option<u32> {
        self.skip_space(across_lines);
        let digits = self.take_while(|next| next.is_ascii_digit());
        self.skip_space(across_lines);
        (!digits.is_empty()).then(|| digits.parse().unwrap_or(u32::MAX))
    }

    fn name(&mut self) -> Option<&mut Name> {
        let first_seen = self.at;
        let text = self.take_while(|next| next.is_ascii_alphanumeric() || next == '-');
        let unseen = || Name { rule: self.rules.reserve(), first_seen, is_defined: false };
        (!text.is_empty()).then(|| self.names.entry(text).or_insert_with(unseen))
    }

    fn skip_space(&mut self, across_lines: bool) {
        let ends_line = |next| matches!(next, '\r' | '\n');
        loop {
            self.take_while(|next| matches!(next, ' ' | '\t') || across_lines && ends_line(next));
            if !self.eat("#") {
                return;
            }
            self.take_while(|next| !ends_line(next));
        }
    }

    fn expected<T>(&self, wanted: &str) -> Parsed<T> {
        let found = self.peek().map_or("the end".into(), |next| format!("{next:?}"));
        fault(self.at, format!("expected {wanted}, and found {found}"))
    }

    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn advance(&mut self) -> Option<char> {
        self.peek().inspect(|next| self.at += next.len_utf8())
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest().starts_with(text);
        self.at += if is_next { text.len() } else { 0 };
        is_next
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|next| !keep(next)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }
}
