//! Which options were typed, as against left at their defaults.

use clap::{ArgMatches, Args, Command, Error, FromArgMatches, parser::ValueSource};

use super::integrator::Scheme;
use super::output::tell;
use super::variant::Variant;

/// Flattened into a subcommand, it adds no option, and learns the names of those that were typed.
#[derive(Debug)]
pub struct Given(Vec<String>);

impl Given {
    /// Whether this option was typed.
    pub fn has(&self, option: &str) -> bool {
        self.0.iter().any(|given| given == option)
    }

    /// Says of each of these `options` that was typed that it does nothing, and `why`.
    pub fn ignore(&self, options: &[&str], why: &str) {
        for option in options.iter().filter(|option| self.has(option)) {
            tell(format!("Warning: --{option} has no effect, because {why}."));
        }
    }

    /// Does so for the step of a scheme that is not among those that run.
    pub fn ignore_other_steps(&self, variants: &[Variant]) {
        let schemes = Vec::from_iter(variants.iter().map(|it| it.scheme));
        if !schemes.contains(&Scheme::Hermite) {
            self.ignore(&["eta"], "leapfrog's step is set by --time_step");
        }
        if !schemes.contains(&Scheme::Leapfrog) {
            self.ignore(&["time_step"], "Hermite's steps are set by --eta");
        }
    }
}

impl FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let typed = |id: &&str| matches.value_source(id) == Some(ValueSource::CommandLine);
        let ids = matches.ids().map(|id| id.as_str());
        Ok(Self(ids.filter(typed).map(String::from).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}

impl Args for Given {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
