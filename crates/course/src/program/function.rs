//! A C++ function's declaration, as `chapter.toml` gives it.

use std::fmt;

use anyhow::{Context, Error, Result, bail, ensure};
use serde::Deserialize;

use super::element::Element;
use crate::suggest;

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Function {
    pub name: String,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone)]
pub(crate) struct Parameter {
    pub name: String,
    /// The type of the number or of the elements, as it was written.
    pub spelling: String,
    pub sort: Sort,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sort {
    Number(Element),
    Word,
    Input(Element),
    Output(Element),
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl TryFrom<String> for Function {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let parts = || {
            let rest = text.trim().trim_end_matches(';').strip_prefix("void ")?;
            let (name, list) = rest.strip_suffix(')')?.split_once('(')?;
            is_name(name.trim()).then(|| (name.trim(), list))
        };
        let (name, list) = parts().context(
            "write a function that returns nothing, like `void scale(const float* in, float* out, int n)`",
        )?;
        let mut parameters: Vec<Parameter> = Vec::new();
        for text in list.split(',').filter(|_| !list.trim().is_empty()) {
            let parameter = Parameter::parse(text.trim())?;
            ensure!(
                parameters.iter().all(|it| it.name != parameter.name),
                "two parameters are named `{}`; rename one",
                parameter.name
            );
            parameters.push(parameter);
        }
        Ok(Self {
            name: name.to_owned(),
            parameters,
        })
    }
}

impl Parameter {
    fn parse(text: &str) -> Result<Self> {
        let spaced = text.replace('*', " * ");
        let mut words =
            Vec::from_iter(spaced.split_whitespace().filter(|it| *it != "__restrict__"));
        let name = words.pop().filter(|it| is_name(it) && !words.is_empty());
        let name =
            name.with_context(|| format!("give `{text}` a type and a name, like `int n`"))?;
        words.pop_if(|it| *it == "const");
        let is_pointer = words.pop_if(|it| *it == "*").is_some();
        let is_const = words.contains(&"const");
        words.retain(|it| *it != "const");
        let spelling = words.join(" ");
        let sort = match (Element::named(&spelling), is_pointer, is_const) {
            (None, true, true) if spelling == "char" => Sort::Word,
            (None, ..) => bail!(
                "`{name}` cannot have the type `{spelling}`. {}",
                suggest(&spelling, &Element::names())
            ),
            (Some(element), false, _) => Sort::Number(element),
            (Some(element), true, true) => Sort::Input(element),
            (Some(element), true, false) => Sort::Output(element),
        };
        Ok(Self {
            name: name.to_owned(),
            spelling,
            sort,
        })
    }

    /// The type of an array's elements. Any other parameter has none.
    pub fn element(&self) -> Option<Element> {
        match self.sort {
            Sort::Input(element) | Sort::Output(element) => Some(element),
            Sort::Number(_) | Sort::Word => None,
        }
    }

    pub fn full_type(&self) -> String {
        match self.sort {
            Sort::Number(_) => self.spelling.clone(),
            Sort::Word | Sort::Input(_) => format!("const {}*", self.spelling),
            Sort::Output(_) => format!("{}*", self.spelling),
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = self.parameters.iter();
        let list = Vec::from_iter(parameters.map(|it| format!("{} {}", it.full_type(), it.name)));
        write!(f, "void {}({})", self.name, list.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_is_read_however_it_is_spaced() {
        let text = "void f (float const *__restrict__ a,unsigned long long*b, const int n, const char *kind);";
        assert_eq!(
            Function::try_from(text.to_owned()).unwrap().to_string(),
            "void f(const float* a, unsigned long long* b, int n, const char* kind)"
        );
        for text in [
            "int f()",
            "void f(int)",
            "void f(float** a)",
            "void f(int a, int a)",
            "void f(int a,)",
        ] {
            assert!(Function::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
