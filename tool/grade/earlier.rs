//! An earlier stage's solution earns nothing at a later stage.
//!
//! It is often right there too. So it would get the technique credit, or where the stage has no goal
//! all the points.

use super::{
    code::Code,
    handin::Contents,
    marks::{Class, Mark, Work},
};
use crate::exercise::{self, Exercise};

const NOTHING: &str = "an earlier stage, so it earns nothing here";

/// What a stage's kernel is compared with.
struct Background {
    stub: Code,
    /// The earlier stages of its chapter, with their solutions.
    earlier: Vec<(String, Code)>,
}

impl Background {
    fn of(exercise: &Exercise, all: &[Exercise]) -> Self {
        let own = Code::of(exercise.solution.text);
        let earlier = all.iter().take_while(|it| it.name != exercise.name);
        let earlier = earlier.filter(|it| it.chapter.name == exercise.chapter.name);
        let earlier = earlier.map(|it| (it.name.clone(), Code::of(it.solution.text)));
        Self {
            stub: Code::of(&exercise.solution.stub()),
            // A stage whose lesson is in the host code may want the same kernel again.
            earlier: earlier.filter(|it| !it.1.is_same(&own)).collect(),
        }
    }

    fn of_each(class: &Class) -> Vec<Self> {
        let (all, items) = (exercise::all(), class.scheme.items.iter());
        items.map(|it| Self::of(&it.exercise, &all)).collect()
    }

    /// The nearest stage whose solution, the book's or the student's, has every statement of `code`
    /// that the stub lacks.
    fn only_repeats(&self, code: &Code, contents: &Contents) -> Option<&str> {
        let new = &code.statements() - &self.stub.statements();
        let has_all = |earlier: &Code| new.is_subset(&earlier.statements());
        let found = self.earlier.iter().rfind(|(stage, solution)| {
            has_all(solution) || own(contents, stage).is_some_and(|it| has_all(&it))
        });
        found.map(|it| it.0.as_str())
    }

    /// The earlier stage for which the student has handed in this same code.
    fn also_for(&self, code: &Code, contents: &Contents) -> Option<&str> {
        let mut stages = self.earlier.iter().map(|it| it.0.as_str());
        stages.find(|stage| own(contents, stage).is_some_and(|it| it.is_same(code)))
    }
}

fn own(contents: &Contents, stage: &str) -> Option<Code> {
    contents.picks.get(stage)?.work().map(Code::of)
}

/// Before the checks: fails each file that is an earlier solution, names and comments aside.
pub fn refuse_copies(class: &mut Class) {
    let backgrounds = Background::of_each(class);
    for work in class.works.iter_mut().filter(|it| it.mark.is_none()) {
        let code = Code::of(&work.row.source.text);
        let mut earlier = backgrounds[work.item].earlier.iter();
        if let Some((stage, _)) = earlier.find(|it| it.1.is_same(&code)) {
            work.mark = Some(Mark::Fail);
            work.row.reason = Some(format!("this is the solution of {stage}, {NOTHING}"));
        }
    }
}

/// After the checks: takes the technique credit from a file that only repeats an earlier solution,
/// be it the book's or the student's own.
///
/// A file that meets a stage's goals keeps its pass, since the student may just have been ahead at
/// the earlier stage. With no goal to tell, a person must.
pub fn discount_repeats(class: &mut Class) {
    let backgrounds = Background::of_each(class);
    for student in &mut class.students {
        let contents = &student.submission.contents;
        for place in &mut student.works {
            let Work { item, mark, row } = &class.works[*place];
            let (background, code) = (&backgrounds[*item], Code::of(&row.source.text));
            let stage = &class.scheme.items[*item].exercise.stage;
            let verdict = match mark {
                Some(Mark::Technique) => background.only_repeats(&code, contents).map(|it| {
                    let what = format!("this only repeats a solution of {it}");
                    (Mark::Fail, format!("{what}, {NOTHING}"))
                }),
                Some(Mark::Pass) if stage.techniques.is_empty() => {
                    background.also_for(&code, contents).map(|it| {
                        let doubt = "and no goal tells which stage it solves";
                        (
                            Mark::Review,
                            format!("this is the file for {it} too, {doubt}"),
                        )
                    })
                }
                _ => None,
            };
            if let Some((mark, reason)) = verdict {
                // Classmates with the same text may have handed in other things before it.
                let (item, mark, mut row) = (*item, Some(mark), row.clone());
                row.reason = Some(reason);
                *place = class.works.len();
                class.works.push(Work { item, mark, row });
            }
        }
    }
}
