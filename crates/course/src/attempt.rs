//! One run of a host function on one case, with whatever went wrong turned into findings.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use warpbook_device::{
    Device, Error, Shape, Site,
    sim::{Dissent, Recording},
};

use crate::{
    Detail, Finding, Kernels, Kind, Mismatch, Profile, Rejected, Related, Run,
    counts::Efforts,
    experiment::{Case, Inputs},
    notebook::Notebook,
    run::Setup,
};

/// What came of one run of a host function.
#[derive(Default)]
pub(crate) struct Attempt {
    pub findings: Vec<Finding>,
    pub profile: Profile,
    pub efforts: Efforts,
    /// The lines on which a product did not fit an `int`, if that was looked for.
    pub overflows: BTreeSet<u32>,
    /// The comparisons on which a few threads differed from the rest, if that was looked for.
    pub dissents: Vec<Dissent>,
    /// A `__device__` variable that was left changed, and the line that changed it.
    pub leftover: Option<(String, Site)>,
    pub printed: String,
    /// The first device's steps, if they were asked for.
    pub recording: Recording,
    /// The array and the byte at which the result first differs from the answer.
    pub wrong: Option<(String, usize)>,
    pub notebook: Notebook,
    /// Whether the GPU aborted the kernel, and is lost to this process.
    pub faulted: bool,
}

/// The case of an attempt and what its host function did, for the table.
#[derive(Serialize, Deserialize)]
pub(crate) struct Account {
    pub problem: String,
    pub bytes: usize,
    pub widest: Option<Shape>,
    pub details: Vec<Detail>,
    pub notes: Vec<String>,
}

impl Attempt {
    /// Runs `case`. The kernel's mistakes are findings; only a broken set-up is an error.
    pub(crate) fn new(case: &dyn Case, setup: Setup, inputs: &Inputs) -> Result<Self> {
        Self::in_rounds(case, setup, &[inputs])
    }

    /// Runs `case` on each of these inputs in turn, with the kernels loaded just once.
    pub(crate) fn in_rounds(case: &dyn Case, mut setup: Setup, rounds: &[&Inputs]) -> Result<Self> {
        setup.kernels = setup.kernels.defining(case.defines());
        let (kernels, mut attempt) = (setup.kernels.clone(), Self::default());
        let outcome = Run::start(setup).and_then(|run| {
            let mut outcomes = rounds.iter().map(|inputs| case.attempt(&run, inputs));
            let failure = outcomes.find(|it| !matches!(it, Ok(Ok(()))));
            attempt.notebook = run.finish();
            failure.unwrap_or(Ok(Ok(())))
        });
        let launch = attempt.observe(&kernels);
        let mut exhibit = None;
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(wrong)) => {
                exhibit = wrong.exhibit;
                attempt.blame_store(wrong.mismatch, &kernels);
            }
            Err(error) => match error.downcast() {
                Ok(Rejected(findings)) => {
                    return Ok(Self {
                        findings,
                        ..attempt
                    });
                }
                Err(error) => attempt.blame_stop(error, &kernels)?,
            },
        }
        // Where a cause is known, the numbers would only lead away from it.
        let exhibit = exhibit.filter(|_| attempt.findings.len() == 1);
        let input = [case.describe()].into_iter().chain(launch).chain(exhibit);
        let input = Vec::from_iter(input).join("\n");
        for finding in &mut attempt.findings {
            finding.input = Some(input.clone());
        }
        Ok(attempt)
    }

    /// Gathers what the simulators saw, and describes the launch that is likeliest to be at fault.
    fn observe(&mut self, kernels: &Kernels) -> Option<String> {
        let (file, fallback) = (&kernels.source().file, kernels.first_line());
        for seen in self.notebook.observations() {
            let findings = seen.findings.into_iter();
            (self.findings).extend(findings.map(|it| Finding::simulated(it, file, fallback)));
            self.profile.merge(&seen.profile);
            self.printed += &seen.printed;
        }
        let mut suspect = None;
        for measures in self.notebook.devices.iter().map(Device::take_measures) {
            for (kernel, effort) in measures.efforts {
                *self.efforts.entry(kernel).or_default() += effort;
            }
            self.overflows.extend(measures.overflows);
            self.dissents.extend(measures.dissents);
            self.leftover = self.leftover.take().or(measures.leftover);
            suspect = suspect.or(measures.suspect);
            if self.recording.launches.is_empty() {
                self.recording = measures.recording;
            }
        }
        suspect.map(|(kernel, shape)| format!("`{kernel}` is launched as {shape}"))
    }

    /// Places a wrong result on the line that stored it, or on a comparison that set its thread apart.
    fn blame_store(&mut self, wrong: Mismatch, kernels: &Kernels) {
        let writer = self.notebook.writers.get(&wrong.array);
        // For an element that nobody wrote, the store that wrote the first is the best lead.
        let site = writer.and_then(|writer| writer(wrong.byte).or_else(|| writer(0)));
        let line = site.map_or_else(|| kernels.first_line(), |site| site.line);
        let file = &kernels.source().file;
        let mut finding = Finding::new(Kind::WrongResult, file, line, wrong.message, wrong.cure);
        let is_lead =
            |it: &&Dissent| it.array == wrong.array && it.words.contains(&(wrong.byte / 4));
        if let Some(dissent) = self.dissents.iter().find(is_lead) {
            finding.line = dissent.site.line;
            finding.message += ", and for its thread this comparison comes out unlike most others";
            let message = "the value is stored here".to_owned();
            finding.related = Some(Related { line, message });
        }
        self.findings.push(finding);
        self.wrong = Some((wrong.array, wrong.byte));
    }

    /// Makes a finding of an error that the kernel caused, and hands back any other.
    fn blame_stop(&mut self, error: anyhow::Error, kernels: &Kernels) -> Result<()> {
        let (file, fallback) = (&kernels.source().file, kernels.first_line());
        let finding = match error.downcast_ref() {
            Some(Error::Stopped(cause)) => Finding::simulated(*cause.clone(), file, fallback),
            Some(Error::Fault { kind, .. }) => {
                self.faulted = true;
                let cure = "a GPU does not say where: run the same command under compute-sanitizer, with --once";
                Finding::new(*kind, file, fallback, error.to_string(), cure)
            }
            _ => return Err(error),
        };
        self.findings.push(finding);
        Ok(())
    }

    pub(crate) fn has(&self, kind: Kind) -> bool {
        self.findings.iter().any(|it| it.kind == kind)
    }

    /// Whether the kernel was not, or could not be, run to its end on any input.
    pub(crate) fn is_final(&self) -> bool {
        let kinds = [Kind::Compile, Kind::Signature, Kind::Timeout];
        kinds.into_iter().any(|kind| self.has(kind))
    }

    /// The account of this attempt, which was at `case`.
    pub(crate) fn account(&self, case: &dyn Case) -> Account {
        Account {
            problem: case.describe(),
            bytes: case.bytes(),
            widest: self.notebook.widest,
            details: self.notebook.details.clone(),
            notes: self.notebook.notes.clone(),
        }
    }
}
