//! Snapshots: an HDF5 file in the layout of Miki's N-body code, and the XDMF file that describes it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use hdf5_pure::{AttrValue, File, FileBuilder, GroupBuilder};

use super::conserved::{Ledger, MOMENTA, Totals};
use super::hdf5::{self, Array};
use super::integrator::Precision;
use super::memory::ensure_room;
use super::state::{MAX_BODIES, MAX_SCALE, Real4, State};

/// The most memory that a body takes while it is read.
const BYTES_A_BODY: u64 = 160;

/// One moment of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    /// The time.
    pub time: f64,
    /// The bodies. Reading leaves out the forces, which a run computes anew.
    pub state: State,
    /// The name of the body in each row, if that is not simply the row's number.
    pub ids: Option<Vec<u32>>,
    /// The conserved quantities, which a file of initial conditions need not have.
    pub ledger: Option<Ledger>,
}

/// What a file may hold besides its [`Snapshot`].
#[derive(Clone, Copy, Default)]
pub(super) struct Extras {
    /// The latest errors, which in 128 bits are finer than the ledger's own.
    pub error: Option<Totals>,
    /// The softening, if the run chose it and not the user, who could not then repeat it.
    pub softening: Option<f64>,
}

impl Snapshot {
    /// Reads the snapshot at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::read_all(path, |_| Ok(()))?.0)
    }

    /// Reads all that the file holds, once `admit` has accepted its number of bodies.
    pub(super) fn read_all(
        path: &Path,
        admit: impl FnOnce(usize) -> Result<()>,
    ) -> Result<(Self, Extras)> {
        Self::parse(path, admit)
            .with_context(|| format!("cannot read the snapshot {}", path.display()))
    }

    fn parse(path: &Path, admit: impl FnOnce(usize) -> Result<()>) -> Result<(Self, Extras)> {
        let file = hdf5::open(path)?;
        let array = |name: &str| {
            Array::find(&file, &format!("particle/{name}"))?.with_context(|| {
                format!(
                    "it has no particle/{name} of its own: either it is not an N-body snapshot, \
                     or that is a soft or external link, which is not supported"
                )
            })
        };
        let positions = array("pos")?;
        let num = positions.shape.first().copied().unwrap_or(0);
        ensure!(
            (1..=MAX_BODIES as u64).contains(&num),
            "it holds {num} bodies, and a run takes 1 to {MAX_BODIES}"
        );
        // What was never written reads as 0, which can be the place of one body.
        ensure!(
            positions.written().is_none_or(|values| values >= num - 1),
            "particle/pos has room for {num} bodies, but most of it was never written"
        );
        admit(num as usize)?;
        ensure_room(BYTES_A_BODY * num, &format!("its {num} bodies"))?;

        let read = |name: &str, width: u64| {
            let (array, wanted) = (array(name)?, [num, width]);
            ensure!(
                array.shape == wanted || (width == 1 && array.shape == [num]),
                "particle/{name} has the shape {:?}, not {wanted:?}",
                array.shape
            );
            array.read()
        };
        let (positions, masses) = (read("pos", 3)?, read("mass", 1)?);
        let state = State {
            bodies: positions
                .chunks_exact(3)
                .zip(masses)
                .map(|(x, mass)| [x[0], x[1], x[2], mass])
                .collect(),
            velocities: read("vel", 3)?
                .chunks_exact(3)
                .map(|v| [v[0], v[1], v[2], 0.0])
                .collect(),
            ..State::default()
        };
        state.validate()?;

        let ids = Array::find(&file, "particle/ID")?
            .map(|_| read("ID", 1))
            .transpose()?;
        let fits = |id: &f64| f64::from(*id as u32) == *id;
        ensure!(
            ids.iter().flatten().all(fits),
            "particle/ID must hold whole numbers from 0 to {}",
            u32::MAX
        );
        let ids = ids.map(|ids| ids.into_iter().map(|id| id as u32).collect());

        let snapshot = Self {
            time: hdf5::root_number(&file, "time")?,
            state,
            ids,
            ledger: read_ledger(&file),
        };
        let extras = Extras {
            error: read_totals(&file, "latest error", "E_tot"),
            softening: (hdf5::root_number(&file, "default_softening").ok())
                .filter(|length| (0.0..=MAX_SCALE).contains(length)),
        };
        Ok((snapshot, extras))
    }

    fn has_potential(&self) -> bool {
        self.ledger
            .is_some_and(|ledger| ledger.current.energy.is_some())
    }

    /// The arrays to be written: dataset, name in XDMF, rows, and the columns of those rows.
    fn arrays(&self) -> impl Iterator<Item = (&str, &str, &[Real4], std::ops::Range<usize>)> {
        let State {
            bodies,
            velocities,
            field,
            jerks,
        } = &self.state;
        let potentials: &[Real4] = if self.has_potential() { field } else { &[] };
        let arrays = [
            ("pos", "position", &bodies[..], 0..3),
            ("vel", "velocity", velocities, 0..3),
            ("acc", "acceleration", field, 0..3),
            ("jerk", "jerk", jerks, 0..3),
            ("pot", "potential", potentials, 3..4),
            ("mass", "mass", bodies, 3..4),
        ];
        arrays
            .into_iter()
            .filter(|(_, _, rows, _)| !rows.is_empty())
    }

    /// The bytes of the HDF5 file.
    pub fn hdf5(&self, precision: Precision) -> Result<Vec<u8>> {
        self.hdf5_with(precision, Extras::default())
    }

    /// The same, with `extras` in it.
    pub(super) fn hdf5_with(&self, precision: Precision, extras: Extras) -> Result<Vec<u8>> {
        let (num, single) = (self.state.bodies.len(), precision == Precision::Single);
        let hermite = !self.state.jerks.is_empty();
        let mut file = FileBuilder::new();
        // A time that single precision would round is kept in double.
        let short = single && f64::from(self.time as f32) == self.time;
        file.set_attr(
            "time",
            if short {
                AttrValue::F32Array(vec![self.time as f32])
            } else {
                double(self.time)
            },
        );
        if let Some(softening) = extras.softening {
            file.set_attr("default_softening", double(softening));
        }

        let mut particle = file.create_group("particle");
        particle.set_attr("num", AttrValue::U32Array(vec![num as u32]));
        for (name, _, rows, columns) in self.arrays() {
            let values = rows.iter().flat_map(|row| &row[columns.clone()]);
            let dataset = particle.create_dataset(name);
            if single {
                dataset.with_f32_data(&values.map(|&value| value as f32).collect::<Vec<_>>());
            } else {
                dataset.with_f64_data(&values.copied().collect::<Vec<_>>());
            }
            dataset.with_shape(&[num as u64, columns.len() as u64]);
        }
        if let Some(ids) = self
            .ids
            .clone()
            .or_else(|| hermite.then(|| (0..num as u32).collect()))
        {
            particle.create_dataset("ID").with_u32_data(&ids);
        }
        let mut sizes = particle.create_group("datatype");
        for name in ["flt_pos", "flt_vel", "flt_acc", "fp_m"]
            .into_iter()
            .chain(hermite.then_some("flt_jrk"))
        {
            sizes.set_attr(
                name,
                AttrValue::U64Array(vec![u64::from(precision.stored_bits() / 8)]),
            );
        }
        particle.add_group(sizes.finish());
        file.add_group(particle.finish());

        if let Some(ledger) = &self.ledger {
            let mut conservative = file.create_group("conservative");
            write_ledger(
                &mut conservative,
                ledger,
                extras.error.unwrap_or(ledger.error()),
            );
            file.add_group(conservative.finish());
        }
        Ok(file.finish()?)
    }

    /// The text of the XDMF file, for an HDF5 file beside it called `hdf5_name`.
    pub fn xdmf(&self, hdf5_name: &str, precision: Precision) -> String {
        let (time, num, bytes) = (
            self.time,
            self.state.bodies.len(),
            precision.stored_bits() / 8,
        );
        let file = hdf5_name
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        let mut items = String::new();
        for (dataset, name, _, columns) in self.arrays() {
            let width = columns.len();
            let kind = if width == 1 { "Scalar" } else { "Vector" };
            let (tag, properties) = match dataset {
                "pos" => ("Geometry", r#"GeometryType="XYZ""#.to_string()),
                _ => (
                    "Attribute",
                    format!(r#"Name="{name}" AttributeType="{kind}" Center="Node""#),
                ),
            };
            items += &format!(
                r#"      <{tag} {properties}>
        <DataItem Dimensions="{num} {width}" NumberType="Float" Precision="{bytes}" Format="HDF">{file}:/particle/{dataset}</DataItem>
      </{tag}>
"#
            );
        }
        format!(
            r#"<?xml version="1.0" ?>
<Xdmf Version="3.0">
  <Domain>
    <Grid Name="N-body" GridType="Uniform">
      <Time Value="{time}"/>
      <Topology TopologyType="Polyvertex" NumberOfElements="{num}" NodesPerElement="1"/>
{items}    </Grid>
  </Domain>
</Xdmf>
"#
        )
    }
}

/// The layout keeps each number as an array of one.
fn double(value: f64) -> AttrValue {
    AttrValue::F64Array(vec![value])
}

fn write_ledger(parent: &mut GroupBuilder, ledger: &Ledger, error: Totals) {
    parent.set_attr("fp_h", AttrValue::U64Array(vec![8]));
    let now = vec![
        ("E_tot", ledger.current.energy),
        ("E_kin", Some(ledger.kinetic)),
        ("E_pot", ledger.binding()),
    ];
    for (name, totals, energies) in [
        ("current", ledger.current, now),
        (
            "initial",
            ledger.initial,
            vec![("inv_E_tot", ledger.initial.energy.map(f64::recip))],
        ),
        ("latest error", error, vec![("E_tot", error.energy)]),
        (
            "worst error",
            ledger.worst,
            vec![("E_tot", ledger.worst.energy)],
        ),
    ] {
        let mut group = parent.create_group(name);
        let energies = energies
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        for (name, value) in energies.chain(MOMENTA.into_iter().zip(totals.momenta)) {
            group.set_attr(name, double(value));
        }
        parent.add_group(group.finish());
    }
}

/// The numbers of these names in a group of the books.
fn read_entries<const N: usize>(file: &File, group: &str, names: [&str; N]) -> [Option<f64>; N] {
    let group = file.group(&format!("conservative/{group}"));
    let attributes = group.and_then(|group| group.attrs()).unwrap_or_default();
    names.map(|name| attributes.get(name).and_then(hdf5::number))
}

fn read_totals(file: &File, group: &str, energy: &str) -> Option<Totals> {
    let momenta = read_entries(file, group, MOMENTA).into_iter().flatten();
    Some(Totals {
        energy: read_entries(file, group, [energy])[0],
        momenta: Vec::from_iter(momenta).try_into().ok()?,
    })
}

fn read_ledger(file: &File) -> Option<Ledger> {
    let mut initial = read_totals(file, "initial", "inv_E_tot")?;
    initial.energy = initial.energy.map(f64::recip);
    Some(Ledger {
        kinetic: read_entries(file, "current", ["E_kin"])[0]?,
        current: read_totals(file, "current", "E_tot")?,
        initial,
        worst: read_totals(file, "worst error", "E_tot")?,
    })
}
