//! The force stages' inputs, and the CPU's answer.

use std::{fmt, sync::OnceLock};

use anyhow::Result;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::index};
use rayon::prelude::*;
use warpbook_course::{
    Hardware, Large, Mismatch, NoOptions, Panel, Problem, Size, Unit,
    ceiling::Ceiling,
    compare::{Array, Expected},
    random_values,
};

/// A body's (x, y, z, mass), or the field's (ax, ay, az, potential).
pub type Float4 = [f32; 4];

/// The field at each of so many bodies.
#[derive(PartialEq)]
pub struct Gravity {
    n: usize,
    softening_squared: f32,
}

/// The bodies, with the CPU's answer for all of them or for a sample.
pub struct Input {
    /// Positions and masses.
    pub bodies: Vec<Float4>,
    /// What is added to every squared distance.
    pub softening_squared: f32,
    seed: u64,
    answers: OnceLock<Vec<Expected>>,
}

impl Input {
    /// Worked out when they are first needed, which a sample of the blocks never does.
    fn answers(&self) -> impl Iterator<Item = Expected> {
        let work_out = || {
            let chosen = sample(self.seed, self.bodies.len()).into_par_iter();
            chosen
                .flat_map_iter(|i| answer(&self.bodies, i, self.softening_squared))
                .collect()
        };
        self.answers.get_or_init(work_out).iter().copied()
    }
}

/// The CPU works out this many pairs, unless that makes a sample of too few bodies.
const CHECKED_PAIRS: usize = 1 << 26;
const SMALLEST_SAMPLE: usize = 128;
/// So many bodies at each end of the array are always in the sample.
const EDGE: usize = 16;
/// Additions and multiplications, with the reciprocal root as one.
const FLOPS_PER_PAIR: f64 = 20.0;
/// The body that shares its place with the last but one.
const TWIN: usize = 1;

impl Gravity {
    fn has_twins(&self) -> bool {
        self.n > 4
    }
}

impl Problem for Gravity {
    type Options = NoOptions;
    type Input = Input;
    type Output = Vec<Float4>;

    const UNIT: Unit = Unit::Pairs;
    const CEILING: Option<(Ceiling, f64)> = Some((Ceiling::Fp32, FLOPS_PER_PAIR));

    fn awkward() -> Vec<Self> {
        // The last has more bodies than any block has threads, and more tiles than slices.
        let cases = [
            (1, 0.01),
            (2, 0.25),
            (5, 0.0625),
            (45, 0.003),
            (257, 0.02),
            (1059, 0.001),
        ];
        Vec::from(cases.map(|(n, softening_squared)| Self {
            n,
            softening_squared,
        }))
    }

    fn large() -> Vec<Large<Self>> {
        let of = |n| Self {
            n,
            softening_squared: 0.001,
        };
        // More bodies than 16 bits can number, and more blocks of 256 than the simulator holds.
        vec![Large::Sampled(of(65_569)), Large::Crowded(of(8225))]
    }

    fn default_size(hardware: Hardware) -> Size {
        Size::from(match hardware {
            Hardware::Simulator => 1 << 10,
            Hardware::Gpu => 1 << 17,
        })
    }

    fn short_size() -> Size {
        Size::from(1 << 15)
    }

    fn small_size() -> Size {
        Size::from(256)
    }

    fn new(_: &NoOptions, size: &Size, hardware: Hardware) -> Result<Self> {
        let limit = match hardware {
            Hardware::Simulator => 1 << 14,
            // Beyond this, one body's pull is lost in the last bit of a plain float sum.
            Hardware::Gpu => 1 << 21,
        };
        Ok(Self {
            n: size.count(limit, hardware)?,
            softening_squared: 0.001,
        })
    }

    fn dimensions(&self) -> Vec<(&'static str, usize)> {
        vec![("n", self.n)]
    }

    fn steps(&self) -> u64 {
        (self.n as u64).pow(2)
    }

    fn work(&self) -> f64 {
        self.steps() as f64
    }

    fn bytes(&self) -> usize {
        2 * self.n * size_of::<Float4>()
    }

    fn generate(&self, seed: u64) -> Input {
        let n = self.n;
        let mut bodies: Vec<Float4> = random_values(seed, n, |random| {
            let [x, y, z] = [(); 3].map(|()| random.random_range(-1.0..1.0));
            [x, y, z, random.random_range(0.25..1.75) / n as f32]
        });
        // A loop most often drops its first or last body, so these are missed at any size.
        bodies[0][3] += 0.002;
        bodies[n - 1][3] += 0.002;
        // Two bodies share a place, so that only its index tells a body from the others.
        if self.has_twins() {
            let [x, y, z, _] = bodies[TWIN];
            bodies[n - 2] = [x, y, z, bodies[n - 2][3]];
        }

        Input {
            seed,
            answers: OnceLock::new(),
            bodies,
            softening_squared: self.softening_squared,
        }
    }

    fn verify(&self, input: &Input, field: &Vec<Float4>) -> Result<(), Mismatch> {
        let answers = input.answers();
        let array = Array::Fields("field", &["x", "y", "z", "w"]);
        let verdict = array.is_close(field.as_flattened(), 4 * self.n, answers);
        // The potential of the first twin is the first value that a missed twin spoils.
        let twins_potential = TWIN * size_of::<Float4>() + 3 * size_of::<f32>();
        verdict.map_err(|wrong| match self.has_twins() && wrong.byte == twins_potential {
            true => Mismatch {
                cure: "two bodies share a place here, and each counts in the other's potential; \
                       leave out a body's own term by its index, and not by its distance",
                ..wrong
            },
            false => wrong,
        })
    }

    fn verify_sample(&self, input: &Input, field: &Vec<Float4>) -> Result<(), Mismatch> {
        let expected = |index| answer(&input.bodies, index / 4, self.softening_squared)[index % 4];
        let array = Array::Fields("field", &["x", "y", "z", "w"]);
        array.is_close_where_set(field.as_flattened(), SMALLEST_SAMPLE / 4, expected)
    }

    fn exhibit(&self, input: &Input, field: &Vec<Float4>) -> Vec<Panel> {
        let answers = input.answers();
        let [expected, got] = Panel::output("field", 4, field.as_flattened(), answers);
        let bodies = Panel::input("bodies (x, y, z, mass)", 4, input.bodies.as_flattened());
        vec![bodies, expected, got]
    }
}

/// The bodies whose field is checked, in order.
pub(super) fn sample(seed: u64, n: usize) -> Vec<usize> {
    let count = (CHECKED_PAIRS / n).max(SMALLEST_SAMPLE).min(n);
    let mut chosen = index::sample(&mut StdRng::seed_from_u64(seed), n, count).into_vec();
    chosen.extend((0..EDGE.min(n)).flat_map(|i| [i, n - 1 - i]));
    chosen.sort_unstable();
    chosen.dedup();
    chosen
}

/// The field at body `i` in double precision, and how far from it rounding can take a float sum.
fn answer(bodies: &[Float4], i: usize, softening_squared: f32) -> [Expected; 4] {
    let here = bodies[i].map(f64::from);
    let (mut sum, mut pulls, mut depths) = ([0.0; 4], 0.0, 0.0);
    for (j, other) in bodies.iter().enumerate() {
        let [x, y, z, mass] = other.map(f64::from);
        let [dx, dy, dz] = [x - here[0], y - here[1], z - here[2]];
        let squared = dx * dx + dy * dy + dz * dz;
        let softened = squared + f64::from(softening_squared);
        let depth = mass / softened.sqrt();
        let strength = depth / softened;
        // The body's own term counts here, since a kernel may add it and take it away again.
        depths += depth;
        pulls += strength * squared.sqrt();
        if j != i {
            let [ax, ay, az, potential] = sum;
            sum = [
                ax + strength * dx,
                ay + strength * dy,
                az + strength * dz,
                potential - depth,
            ];
        }
    }
    // Each term is off by a few roundings, and the n additions by a random walk of one each.
    let share = f64::from(f32::EPSILON) * (16.0 + 2.0 * (bodies.len() as f64).sqrt());
    let magnitudes = [pulls, pulls, pulls, depths];
    std::array::from_fn(|part| Expected {
        index: 4 * i + part,
        value: sum[part],
        tolerance: share * magnitudes[part],
    })
}

impl fmt::Display for Gravity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (n, softening_squared) = (self.n, self.softening_squared);
        write!(f, "n = {n}, softening_squared = {softening_squared}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gravity(n: usize) -> Gravity {
        Gravity::new(&NoOptions {}, &n.into(), Hardware::Gpu).unwrap()
    }

    /// Whether one running float sum over `sources` gives body `i` a field that passes.
    fn passes(input: &Input, i: usize, sources: impl Iterator<Item = usize>) -> bool {
        let mut sum = [0.0f32; 4];
        for j in sources.filter(|&j| j != i) {
            let (here, other) = (input.bodies[i], input.bodies[j]);
            let d = [0, 1, 2].map(|axis| other[axis] - here[axis]);
            let softened = input.softening_squared + d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
            let depth = other[3] / softened.sqrt();
            (0..3).for_each(|axis| sum[axis] += depth / softened * d[axis]);
            sum[3] -= depth;
        }
        let answers = answer(&input.bodies, i, input.softening_squared);
        (answers.iter().zip(sum)).all(|(it, got)| (it.value - f64::from(got)).abs() <= it.tolerance)
    }

    #[test]
    fn two_bodies_have_the_textbook_field() {
        let bodies = [[0.0, 0.0, 0.0, 7.0], [3.0, 0.0, 0.0, 250.0]];
        let field = answer(&bodies, 0, 16.0).map(|it| it.value);
        assert_eq!(field, [6.0, 0.0, 0.0, -50.0]);
    }

    #[test]
    fn any_one_missing_body_is_noticed_by_any_other() {
        let (n, input) = (803, gravity(803).generate(1));
        for missing in 0..n {
            let i = (missing + 400) % n;
            assert!(!passes(&input, i, (0..n).filter(|&j| j != missing)));
        }
    }

    #[test]
    fn at_the_limit_plain_sums_pass_but_not_without_an_end() {
        let n = 1 << 21;
        let input = gravity(n).generate(1);
        [0, 1, 2, n / 2, n - 1].into_par_iter().for_each(|i| {
            assert!(passes(&input, i, 0..n), "forwards, body {i}");
            assert!(passes(&input, i, (0..n).rev()), "backwards, body {i}");
        });
        assert!(!passes(&input, 2, 1..n) && !passes(&input, 2, 0..n - 1));
    }
}
