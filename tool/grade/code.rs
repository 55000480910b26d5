//! A kernel file as its tokens, so that two can be compared with names, comments and layout aside.
//!
//! This is no parser. It takes a word for a name of the student's only where it sees it declared,
//! so `sqrtf` and `rsqrtf` always differ.

use std::collections::{HashMap, HashSet};

use warpbook_course::source::without_comments;

/// With a digit after them, most of these are vector types.
const TYPES: [&str; 17] = [
    "auto", "bool", "char", "dim", "double", "float", "half", "int", "long", "longlong", "short",
    "signed", "uchar", "uint", "unsigned", "ushort", "void",
];

/// The other words that a declared name can follow.
const DECLARING: [&str; 4] = ["define", "struct", "__restrict__", "const"];

/// The words that may stand between a type and its name, or right after a directive.
const KEYWORDS: [&str; 9] = [
    "const",
    "constexpr",
    "volatile",
    "static",
    "inline",
    "struct",
    "for",
    "while",
    "if",
];

/// The tokens of one file.
pub struct Code {
    tokens: Vec<Token>,
}

#[derive(Clone, PartialEq)]
enum Token {
    /// A name that the file declares, by the order in which the names first appear.
    Name(usize),
    Other(String),
}

impl Token {
    /// The token, with every name alike.
    fn shape(&self) -> &str {
        match self {
            Self::Name(_) => "",
            Self::Other(text) => text,
        }
    }
}

impl Code {
    pub fn of(text: &str) -> Self {
        let text = without_comments(text);
        let words = words(&text);
        let declared = (1..words.len()).filter(|&at| is_declared(&words, at));
        let declared: HashSet<&str> = declared.map(|at| words[at]).collect();
        let mut numbers = HashMap::new();
        let tokens = words.iter().enumerate().map(|(at, &word)| {
            let (is_member, next) = (at > 0 && words[at - 1] == ".", numbers.len());
            match declared.contains(word) && !is_member {
                true => Token::Name(*numbers.entry(word).or_insert(next)),
                false => Token::Other(word.to_owned()),
            }
        });
        Self {
            tokens: tokens.collect(),
        }
    }

    /// Whether one is the other with different names.
    pub fn is_same(&self, other: &Self) -> bool {
        self.tokens == other.tokens
    }

    /// The shapes of its tokens, without the braces, which are often a matter of taste.
    pub fn shapes(&self) -> Vec<&str> {
        let shapes = self.tokens.iter().map(Token::shape);
        shapes.filter(|it| !["{", "}"].contains(it)).collect()
    }

    /// The shapes of its statements, without declarations of what is never used.
    pub fn statements(&self) -> HashSet<Vec<&str>> {
        let mut uses: HashMap<usize, usize> = HashMap::new();
        for token in &self.tokens {
            if let Token::Name(name) = token {
                *uses.entry(*name).or_default() += 1;
            }
        }
        let is_idle = |statement: &[Token]| {
            let first = statement.iter().find(|it| matches!(it, Token::Name(_)));
            let has_call = statement.iter().any(|it| it.shape() == "(");
            !has_call && matches!(first, Some(Token::Name(name)) if uses[name] == 1)
        };
        let mut depth = 0;
        let statements = self.tokens.split(|token| {
            depth += i32::from(token.shape() == "(") - i32::from(token.shape() == ")");
            depth <= 0 && [";", "{", "}"].contains(&token.shape())
        });
        let statements = statements.filter(|it| !it.is_empty() && !is_idle(it));
        (statements.map(|it| it.iter().map(Token::shape).collect())).collect()
    }
}

/// The words and numbers of a text, and each other character by itself.
fn words(text: &str) -> Vec<&str> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let (mut words, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|c| !is_letter(c)).unwrap_or(rest.len());
        let (word, after) = rest.split_at(length.max(first.len_utf8()));
        words.push(word);
        rest = after.trim_start();
    }
    words
}

fn is_type(word: &str) -> bool {
    TYPES.contains(&word.trim_end_matches(['1', '2', '3', '4'])) || word.ends_with("_t")
}

/// Whether the word at this place is a name that is being declared.
fn is_declared(words: &[&str], at: usize) -> bool {
    let is_word = |it: &str| it.starts_with(|c: char| c.is_alphabetic() || c == '_');
    let (word, before) = (words[at], words[at - 1]);
    if !is_word(word) || is_type(word) || KEYWORDS.contains(&word) || word.starts_with("__") {
        return false;
    }
    // A type's name has at most a few stars after it.
    let mut earlier = words[..at].iter().rev().take(4);
    let head = earlier.find(|it| !["*", "&"].contains(it));
    let is_own_type = before.starts_with(char::is_uppercase) && before.contains(char::is_lowercase);
    let is_next_in_a_list =
        before == "," && matches!(words[at + 1..], ["=", next, ..] if next != "=");
    head.is_some_and(|it| is_type(it) || DECLARING.contains(it)) || is_own_type || is_next_in_a_list
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_change_but_not_what_is_done_with_them() {
        let code =
            Code::of("void f(float* a, int x) { int i = threadIdx.x, j = 2; a[i] = sqrtf(j); }");
        let is_same =
            |body: &str| code.is_same(&Code::of(&format!("void g(float *v, int n) {{{body}}}")));
        assert!(is_same(
            "int p = threadIdx.x, /* two */ q = 2;\n v[p] = sqrtf(q);"
        ));
        assert!(!is_same("int p = threadIdx.x, q = 2; v[q] = sqrtf(p);"));
        assert!(!is_same("int p = threadIdx.y, q = 2; v[p] = sqrtf(q);"));
        assert!(!is_same("int p = threadIdx.x, q = 2; v[p] = rsqrtf(q);"));
    }
}
