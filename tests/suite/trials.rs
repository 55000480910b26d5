//! What every built-in program chapter is put through: its solutions, its stubs, and changed
//! solutions that its goals must stop or let through.

use std::{collections::BTreeSet, fs};

use rayon::prelude::*;
use warpbook_course::{Kind, Row, Stage, Verdict, present};

use crate::support::{assert_passes, check_as};

/// Each old text of a solution, with what takes its place everywhere. An empty one stands for the
/// whole file.
pub type Edits = &'static [(&'static str, &'static str)];

/// A stage, the figures of the goals that it must miss with `; ` between them, and edits that keep
/// its answer right.
pub type Lazy = (&'static str, &'static str, Edits);

pub struct Trials {
    pub chapter: &'static str,
    pub lazy: &'static [Lazy],
    /// Other ways to use a stage's idea.
    pub honest: &'static [(&'static str, Edits)],
}

impl Trials {
    pub fn stages(&self) -> Vec<Stage> {
        let mut chapters = warpbook::catalogue().iter();
        let chapter = chapters.find(|it| it.name == self.chapter);
        chapter.unwrap().exercises()
    }

    /// Judges that stage's solution after these edits.
    pub fn check(&self, name: &str, edits: Edits) -> Row {
        let mut stages = self.stages().into_iter();
        let stage = stages.find(|it| it.name == name).unwrap();
        let mut text = stage.solution().unwrap().source().text;
        for (old, new) in edits {
            assert!(text.contains(old), "{name} has no `{old}`");
            text = match *old {
                "" => String::from(*new),
                _ => text.replace(old, new),
            };
        }
        check_as(&stage, &text)
    }

    /// Demands a finding of this kind.
    #[track_caller]
    pub fn assert_rejects(&self, name: &str, edits: Edits, kind: Kind) {
        let row = self.check(name, edits);
        let is_found = row.findings.iter().any(|it| it.kind == kind);
        assert!(is_found, "{name}: {}", present::feedback(&row));
    }

    pub fn assert_misses(&self, &(name, figures, edits): &Lazy) {
        let row = self.check(name, edits);
        let misses = |figure| row.goals.iter().any(|it| it.figure == figure && !it.met);
        assert!(
            figures.split("; ").all(misses) && row.is_right() && row.verdict == Verdict::Fail,
            "{name} should miss `{figures}`: {:?}\n{}",
            row.goals,
            present::feedback(&row)
        );
    }

    pub fn assert_lazy_ones_miss(&self) {
        self.lazy.par_iter().for_each(|it| self.assert_misses(it));
    }

    pub fn assert_honest_ones_pass(&self) {
        let honest = self.honest.par_iter();
        honest.for_each(|&(name, edits)| assert_passes(&self.check(name, edits)));
    }

    /// Every stage and every figure has a lazy solution, and every bound is in its lesson.
    pub fn assert_goals_are_stated_and_tried(&self) {
        let tried = BTreeSet::from_iter(self.lazy.iter().flat_map(|it| it.1.split("; ")));
        for stage in self.stages() {
            let name = stage.name.as_str();
            assert!(self.lazy.iter().any(|it| it.0 == name), "{name}");

            let lesson = stage.solution().unwrap().path.replace(".cu", ".md");
            let lesson = fs::read_to_string(format!("book/src/{lesson}")).unwrap();
            let (_, goals) = lesson.split_once("**Technique goal").unwrap();
            let goals = goals.split("```").next().unwrap().to_lowercase();
            let goals = goals.replace('\n', " ");
            for technique in &stage.techniques {
                let (figure, bound) = (technique.figure.as_str(), technique.bound.to_string());
                assert!(tried.contains(figure), "nothing misses `{figure}`");
                // A lesson says "none" in words.
                let is_stated = bound == "at most 0" || goals.contains(&bound);
                assert!(is_stated, "{name} lacks `{bound} {figure}`");
            }
        }
    }

    pub fn assert_solutions_pass_and_stubs_fail(&self) {
        self.stages().into_par_iter().for_each(|stage| {
            assert_passes(&self.check(&stage.name, &[]));
            let stub = stage.solution().unwrap().stub();
            assert_eq!(check_as(&stage, &stub).verdict, Verdict::Todo);

            // A declaration that does nothing makes it a student's work, which is run.
            let row = check_as(&stage, &(stub + "static_assert(true);"));
            let is_built = row.findings.iter().all(|it| it.kind != Kind::Compile);
            assert!(
                // The stub of `dice` has no `main`.
                row.verdict == Verdict::Fail && (is_built || stage.name == "dice"),
                "{}: {}",
                stage.name,
                present::feedback(&row)
            );
        });
    }
}
