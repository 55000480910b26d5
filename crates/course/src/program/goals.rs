//! The names that a program's goals may use besides the simulator's counts.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Problem;
use crate::{
    Attainment, Profile, Technique,
    counts::{Counts, Efforts},
};

impl Problem {
    /// Finds a mistyped name in a goal. Where no program can run, any name will do.
    pub(crate) fn try_goal(&self, technique: &Technique) -> Result<()> {
        #[cfg(target_os = "linux")]
        {
            let unused = warpbook_runtime::usage_names()
                .into_iter()
                .map(|name| (name.to_string(), 0.0));
            self.judge(
                technique,
                &Profile::default(),
                &Efforts::new(),
                &unused.collect(),
            )?;
        }
        Ok(())
    }

    /// How the counted case did against a goal. The effort of a kernel that was not launched is 0,
    /// since its name is the student's to choose.
    pub(crate) fn judge(
        &self,
        technique: &Technique,
        profile: &Profile,
        efforts: &Efforts,
        usage: &BTreeMap<String, f64>,
    ) -> Result<Attainment> {
        let mut efforts = efforts.clone();
        for (_, kernel) in technique
            .value
            .names()
            .iter()
            .filter_map(|it| it.split_once(" in "))
        {
            efforts.entry(kernel.to_owned()).or_default();
        }
        let dimensions = self
            .simulator
            .numbers()
            .map(|(name, value)| (name.to_owned(), value));
        let figures = dimensions.chain(usage.clone()).collect();
        technique.judge(&Counts::new(profile, &efforts, Vec::new(), 0).with(figures))
    }
}
