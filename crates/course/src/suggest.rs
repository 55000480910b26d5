//! Help with a mistyped name.

/// The sentence that follows "there is no such name": the nearest one, and all of them.
pub fn suggest(typed: &str, names: &[&str]) -> String {
    let likeness = |name: &str| strsim::jaro_winkler(&typed.to_lowercase(), name);
    let nearest = names
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let guess = nearest.filter(|name| likeness(name) > 0.7);
    let guess = guess.map(|name| format!("Did you mean `{name}`? "));
    format!(
        "{}The choices are: {}",
        guess.unwrap_or_default(),
        names.join(", ")
    )
}
