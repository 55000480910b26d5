//! One student's marks as the `results.json` of a Gradescope autograder.

use anyhow::Result;
use serde_json::json;
use warpbook_course::present::printable;

use super::{
    feedback,
    marks::{Class, Mark, Student},
};

const REVIEW: &str = "Warpbook could not judge every stage, so this score is not final. Upload the \
                      file that `warpbook pack` writes. If `review` stays, tell your instructor.\n";

/// A test for each stage. Every text is declared as plain, since it quotes the student's code.
pub fn results(class: &Class, student: &Student) -> Result<String> {
    let cells = || class.cells(student).filter(|it| it.mark != Mark::Skipped);
    let tests = cells().map(|cell| {
        let file = cell
            .pick
            .map(|it| format!("Your file: {}\n\n", printable(&it.shown)));
        json!({
            "name": format!("{}: {}", cell.item.exercise.name, cell.mark),
            "score": cell.points,
            "max_score": cell.item.weight,
            "status": if cell.mark == Mark::Pass { "passed" } else { "failed" },
            "output": (file.unwrap_or_default() + &feedback::remarks(&cell)).trim_end(),
            "visibility": "visible",
        })
    });
    let (total, out_of) = (class.total(student), class.out_of());
    let review = if class.needs_review(student) {
        REVIEW
    } else {
        ""
    };
    let results = json!({
        "score": total,
        "output": format!("{review}{total} of {out_of} points, checked on Warpbook's simulator."),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "stdout_visibility": "hidden",
        "tests": Vec::from_iter(tests),
    });
    Ok(serde_json::to_string_pretty(&results)? + "\n")
}
