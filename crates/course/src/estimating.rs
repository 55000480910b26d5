//! The option `--estimate`, which every chapter binary takes.

use std::path::Path;

use anyhow::{Context, Result, bail};
use warpbook_estimate::Card;

use crate::Source;

/// The option `--estimate`.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct Estimating {
    /// Estimate the times on a card, with no GPU: h100, t4, rtx4060-laptop, or a FILE.toml
    #[arg(long, value_name = "CARD", num_args = 0..=1, default_missing_value = Card::names()[0])]
    pub estimate: Option<String>,
}

impl Estimating {
    /// The card to estimate for, if there is one.
    pub fn card(&self) -> Result<Option<Card>> {
        self.estimate.as_deref().map(find_card).transpose()
    }
}

/// The built-in card of this name, or the one that this file describes.
pub fn find_card(name: &str) -> Result<Card> {
    if let Some(card) = Card::built_in(name) {
        return Ok(card);
    } else if !name.ends_with(".toml") {
        let names = Card::names().join(", ");
        bail!("there is no card `{name}`; choose one of {names}, or describe yours in a FILE.toml");
    }
    let text = Source::read(Path::new(name), name)?.text;
    Card::parse(name, &text).with_context(|| format!("{name} does not describe a card"))
}
