//! `--picture`: the arrays that a stage leaves on the simulator, side by side in shades of grey.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use gif::{Encoder, Frame};
use warpbook_device::{POISON, Properties};
use warpbook_runtime::{Exam, Program};

use super::{
    PATIENCE,
    answer::answers,
    harness::{self, Place},
    recipe, scratch,
};
use crate::{
    Settings, Task,
    program::{case::Case, element::Element},
    task::measured_case,
    write_atomically,
};

/// The palette runs from black, 0, to this. Two colours follow it.
const WHITE: u8 = 253;
/// Red, for an element that is unset or no finite number.
const UNSET: u8 = 254;
/// Blue, for the gaps between the arrays.
const GROUND: u8 = 255;
const GAP: usize = 4;
/// No side of a GIF can be longer.
const LONGEST: usize = u16::MAX as usize;

/// A picture that is known to be possible, before any time is spent on it.
pub(crate) struct Picture {
    task: Task,
    case: Case,
    seed: u64,
    /// Each array's place, and the column at which it starts, and its own columns.
    panels: Vec<(usize, usize, usize)>,
    width: usize,
    height: usize,
}

impl Picture {
    pub fn new(mut tasks: Vec<Task>, settings: &Settings) -> Result<Self> {
        tasks.retain(|it| it.stage.solution().is_some());
        let Ok([task]) = <[Task; 1]>::try_from(tasks) else {
            bail!("--picture needs exactly one --stage, to say whose result to draw");
        };
        let case = measured_case(&task.stage, settings, &Properties::simulator());
        let case = Case::of(&*case.context("a picture is made on the simulator")?)?.clone();
        ensure!(
            !case.problem.picture.is_empty(),
            "the result of `{}` is no picture; choose another stage",
            task.stage.name
        );
        let (layouts, mut panels, mut left, mut height) = (case.layouts(), Vec::new(), 0, 0);
        for &place in &case.problem.picture {
            let columns = layouts[place].columns.unwrap_or(1).max(1);
            panels.push((place, left, columns));
            height = layouts[place].length.div_ceil(columns).max(height);
            left += columns + GAP;
        }
        let width = left - GAP;
        ensure!(
            [width, height].iter().all(|it| (1..=LONGEST).contains(it)),
            "the picture would be {width} wide and {height} high, and a side must be 1 to {LONGEST}"
        );
        Ok(Self {
            task,
            case,
            seed: settings.seed,
            panels,
            width,
            height,
        })
    }

    /// Runs the stage and draws what it leaves, right or wrong. It says whether the stage ran to
    /// its end, without which there is nothing to draw.
    pub fn write(&self, path: &Path) -> Result<bool> {
        let Some(arrays) = self.run()? else {
            return Ok(false);
        };
        let mut pixels = vec![GROUND; self.width * self.height];
        for &(place, left, columns) in &self.panels {
            let shades = shades(self.case.problem.arrays[place].element, &arrays[place]);
            for (row, shades) in pixels.chunks_mut(self.width).zip(shades.chunks(columns)) {
                row[left..][..shades.len()].copy_from_slice(shades);
            }
        }

        let greys = (0..=WHITE).flat_map(|it| [(u32::from(it) * 255 / u32::from(WHITE)) as u8; 3]);
        let palette = Vec::from_iter(greys.chain([220, 40, 40, 58, 134, 200]));
        let (width, height) = (self.width as u16, self.height as u16);
        let mut encoder = Encoder::new(Vec::new(), width, height, &palette)?;
        encoder.write_frame(&Frame::from_indexed_pixels(width, height, pixels, None))?;
        write_atomically(path, &encoder.into_inner()?).map(|()| true)
    }

    /// The arrays after the function, if it compiles and returns.
    fn run(&self) -> Result<Option<Vec<Vec<u8>>>> {
        let folder = scratch()?;
        let recipe = recipe(&self.case.problem, &self.task, Place::Simulator);
        let Ok(program) = Program::build(&recipe, &Properties::simulator(), folder.path())? else {
            return Ok(None);
        };
        let answers = answers(std::slice::from_ref(&self.case), self.seed)?;
        let mut exam = Exam::default();
        (exam.arrays, exam.patience) = (answers[0].given.clone(), Some(PATIENCE));
        let invocation = harness::student_invocation(&self.case, Path::new(""), "answer");
        program.examine(&invocation, &mut exam)?;
        Ok(exam.returned)
    }
}

/// Each element's colour. The lowest is black, and the highest is white.
fn shades(element: Element, bytes: &[u8]) -> Vec<u8> {
    let values = Vec::from_iter(bytes.chunks(element.bytes()).map(|bytes| {
        // A single byte of 255 is too common a value to be taken for unset.
        let is_unset = bytes.len() > 1 && bytes.iter().all(|&it| it == POISON);
        element
            .first(bytes)
            .filter(|it| it.is_finite() && !is_unset)
    }));
    let known = || values.iter().flatten().copied();
    let lowest = known().fold(f64::INFINITY, f64::min);
    let span = known().fold(lowest, f64::max) - lowest;
    // If all are equal this is a NaN, which the cast makes black.
    let shade = |value: f64| ((value - lowest) / span * f64::from(WHITE)).round() as u8;
    Vec::from_iter(values.iter().map(|it| it.map_or(UNSET, shade)))
}

#[test]
fn shades_run_from_the_lowest_to_the_highest_and_mark_what_is_no_number() {
    let of = |values: &[f32]| shades(Element::F32, bytemuck::cast_slice(values));
    assert_eq!(of(&[3.0, -1.0, f32::NAN, 0.0]), [WHITE, 0, UNSET, 63]);
    assert_eq!(of(&[5.0, 5.0]), [0, 0]);
    assert_eq!(shades(Element::U8, &[255, 0]), [WHITE, 0]);
}
