//! Which stages serve which scheme and precision.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;

use super::integrator::{Precision, Scheme};
use super::number::{Number, Quad};

/// The engine that is no stage.
pub const CPU: &str = "cpu";

/// The stages that have only a single-precision force kernel.
const PLAIN: [&str; 6] = ["naive", "rsqrt", "shared", "registers", "split", "mutual"];

/// A value of `--precision`: a [`Precision`], which the kernels have too, or the CPU's 128 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Width {
    /// Everything in single precision
    #[value(name = "32")]
    Single,
    /// Bodies and totals in double precision, each pair in single
    Mixed,
    /// Everything in double precision
    #[value(name = "64")]
    Double,
    /// Everything in quadruple precision, in software; only for the stage cpu
    #[value(name = "128")]
    Quad,
}

impl Width {
    /// The precision of its snapshots, and of its kernels if it has any.
    pub fn stored(self) -> Precision {
        match self {
            Self::Single => Precision::Single,
            Self::Mixed => Precision::Mixed,
            Self::Double | Self::Quad => Precision::Double,
        }
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Quad => "128",
            _ => self.stored().name(),
        }
    }

    /// The bits in the arithmetic of one pair, and in a number that is kept from step to step.
    pub fn bits(self) -> [u32; 2] {
        match self {
            Self::Quad => [128; 2],
            _ => [self.stored().pair_bits(), self.stored().stored_bits()],
        }
    }

    /// The relative rounding error of one pair.
    pub fn epsilon(self) -> f64 {
        match self {
            Self::Quad => Quad::EPSILON,
            _ => self.stored().epsilon(),
        }
    }
}

/// A stage, with a scheme and a precision that it serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    /// The stage whose kernel computes the forces, or [`CPU`].
    pub stage: &'static str,
    /// The scheme.
    pub scheme: Scheme,
    /// The precision.
    pub precision: Width,
}

/// The stages that serve a scheme in a precision.
fn serving(scheme: Scheme, precision: Width) -> Vec<&'static str> {
    match (scheme, precision) {
        (_, Width::Quad) => vec![CPU],
        (Scheme::Leapfrog, Width::Single) => [&PLAIN[..], &["leapfrog", "newton", CPU]].concat(),
        (Scheme::Leapfrog, _) => vec!["leapfrog", "newton", CPU],
        (Scheme::Hermite, _) => vec!["hermite", CPU],
    }
}

impl Variant {
    /// Fills in what was left open, or refuses the combination.
    pub fn choose(
        stage: Option<&str>,
        scheme: Option<Scheme>,
        precision: Option<Width>,
    ) -> Result<Self> {
        let scheme = scheme.unwrap_or(if stage == Some("hermite") {
            Scheme::Hermite
        } else {
            Scheme::Leapfrog
        });
        let wants_double = scheme == Scheme::Hermite || stage == Some("newton");
        let precision = precision.unwrap_or(if wants_double {
            Width::Double
        } else {
            Width::Single
        });
        let name = stage.unwrap_or(match (scheme, precision) {
            (_, Width::Quad) => CPU,
            (Scheme::Leapfrog, Width::Double) => "newton",
            (Scheme::Leapfrog, Width::Mixed) => "leapfrog",
            (Scheme::Leapfrog, Width::Single) => "split",
            (Scheme::Hermite, _) => "hermite",
        });
        let is_kernel = name != CPU && serving(scheme, Width::Single).contains(&name);
        ensure!(
            !(is_kernel && precision == Width::Quad),
            "the stage `{name}` cannot run in --precision 128, because a GPU has no hardware for \
             128-bit floats. --stage cpu works them out in software"
        );
        match serving(scheme, precision)
            .into_iter()
            .find(|&stage| stage == name)
        {
            Some(stage) => Ok(Self {
                stage,
                scheme,
                precision,
            }),
            None => bail!(
                "there is no stage `{name}` for --scheme {} --precision {}. These are valid:{}",
                scheme.name(),
                precision.name(),
                table()
            ),
        }
    }

    /// Whether its stage has only a force kernel, and needs `leapfrog`'s to move the bodies.
    pub fn is_plain(self) -> bool {
        PLAIN.contains(&self.stage)
    }

    /// The named stages, or all if none is named, under each scheme that they serve.
    pub fn all(
        stages: &[String],
        scheme: Option<Scheme>,
        precision: Option<Width>,
    ) -> Result<Vec<Self>> {
        let schemes = || {
            Scheme::value_variants()
                .iter()
                .copied()
                .filter(|&other| scheme.is_none_or(|scheme| scheme == other))
        };
        let known = schemes().flat_map(|scheme| {
            serving(scheme, Width::Single)
                .into_iter()
                .map(move |stage| (stage, scheme))
        });
        let all: Vec<Self> = known
            .filter(|(stage, _)| stages.is_empty() || stages.iter().any(|named| named == stage))
            .filter_map(|(stage, scheme)| Self::choose(Some(stage), Some(scheme), precision).ok())
            .collect();
        for named in stages
            .iter()
            .filter(|named| all.iter().all(|variant| variant.stage != *named))
        {
            Self::choose(Some(named), scheme, precision)?;
        }
        Ok(all)
    }
}

/// Every valid combination, a line for each scheme and precision.
fn table() -> String {
    let line = |scheme: Scheme, precision: Width| {
        let stages = serving(scheme, precision).join("|");
        format!(
            "\n  --scheme {:8} --precision {:5} --stage {stages}",
            scheme.name(),
            precision.name()
        )
    };
    let lines = |&scheme| {
        Width::value_variants()
            .iter()
            .map(move |&precision| line(scheme, precision))
    };
    Scheme::value_variants().iter().flat_map(lines).collect()
}
