//! The page of a whole program.

use std::{collections::BTreeSet, path::Path};

use anyhow::Result;
use warpbook_course::{Source, present};
use warpbook_device::{Properties, Site};
use warpbook_runtime::{Exam, Finding, Invocation, Program, Report};

use super::{
    Arguments,
    page::{self, Page, Place},
};
use crate::run::{in_scratch, progress::Meter};

/// Builds the program and runs it on the simulator. Its input and output are ours.
pub fn page(arguments: &Arguments) -> Result<Page> {
    let recipe = arguments.build.recipe(&arguments.subject)?;
    let mut invocation = Invocation::default();
    invocation.name = arguments.subject[0].with_extension("").into();
    invocation.arguments = arguments.arguments.clone();
    let (report, exam) = in_scratch(|scratch| {
        let spinner = present::spinner().with_message("building for the simulator");
        let built = Program::build(&recipe, &Properties::simulator(), scratch)?;
        drop(spinner);
        let mut meter = Meter::default();
        match built {
            Ok(program) => program.record(&invocation, &mut |news| meter.show(news)),
            Err(findings) => Ok((Report::of_rejection(findings), Exam::default())),
        }
    })?;

    let mut page = Page::new(&recipe.files[0].name, &exam.recording);
    page.findings = report.findings.iter().map(finding).collect();
    page.timeline = serde_json::to_value(&exam.chart)?;
    page.notes = report.notes;
    if let Some(status @ 1..) = report.exit_code {
        (page.notes).push(format!("The program ended with status {status}."));
    }
    if (report.findings.iter()).any(|it| it.message.ends_with("has no `main`")) {
        let advice = "For a stage's kernel file, use `warpbook show STAGE --kernel FILE`.";
        page.notes.push(advice.to_owned());
    }

    let traced = exam.recording.launches.iter().flat_map(|it| it.sites());
    let sites = traced.chain(exam.chart.iter().flat_map(|it| it.sites()));
    let places = page.findings.iter().flat_map(|it| &it.places);
    let mut named = BTreeSet::from_iter(sites.chain(places.map(|it| &it.site)).map(|it| &it.file));
    for file in &recipe.files {
        named.remove(&file.name);
        page.files.push((file.name.clone(), file.text.clone()));
    }
    let headers = (named.into_iter()).filter_map(|it| Source::read(Path::new(it), it).ok());
    page.files.extend(headers.map(|it| (it.file, it.text)));
    Ok(page)
}

fn finding(found: &Finding) -> page::Finding {
    let place = |file: &String, line, label: &str| Place {
        site: Site {
            file: file.clone(),
            line,
        },
        label: label.to_owned(),
    };
    let others = found
        .places()
        .map(|it| place(&it.file, it.line, &it.message));
    page::Finding {
        kind: found.kind.to_string(),
        message: found.message.clone(),
        cure: found.cure.clone(),
        places: [place(&found.file, found.line, "")]
            .into_iter()
            .chain(others)
            .collect(),
        input: None,
    }
}
