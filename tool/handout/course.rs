//! What a handout gets of a course: its released stages, and its pages without their solutions.

use anyhow::Result;
use warpbook_course::{Source, WorkbookSettings};

use super::{
    Files,
    book::{SUMMARY, without_solutions},
    is_handed_out,
};
use crate::{course::Course, page::PAGES};

/// The part of the book's contents before which a course's pages go.
const FIRST_CHAPTER: &str = "\n# Basics\n";

/// All that students may have, by its paths in the course folder. Stubs stand for the solutions.
pub fn public_files(course: &Course, settings: &WorkbookSettings) -> Result<Files> {
    let mut files = Files::new();
    for program in course
        .chapters
        .iter()
        .filter(|it| settings.includes(it.chapter.name))
    {
        let stages = program.chapter.exercises().into_iter().map(|it| it.name);
        let released = stages.filter(|it| settings.includes_stage(program.chapter.name, it));
        files.extend(program.for_students(&course.files, &Vec::from_iter(released))?);
    }
    for (path, &bytes) in &course.files {
        if path != SUMMARY
            && path
                .strip_prefix(PAGES)
                .is_some_and(|it| is_handed_out(it, settings))
        {
            let page = path
                .ends_with(".md")
                .then(|| without_solutions(&Source::decode(path, bytes).text));
            files.insert(
                path.clone(),
                page.map_or_else(|| bytes.into(), String::into_bytes),
            );
        }
    }
    Ok(files)
}

/// The book's contents, with a part for the course's loose pages and one for each of its chapters.
pub fn summary(built_in: &str, course: &Course, public: &Files) -> String {
    // Where a chapter has taken the place of a built-in one, that one's pages are gone.
    let is_kept = |line: &&str| {
        line.split_once("](")
            .is_none_or(|(_, it)| !course.owns(&format!("{PAGES}{it}")))
    };
    let built_in: String = built_in.split_inclusive('\n').filter(is_kept).collect();

    let pages = public
        .iter()
        .filter_map(|(path, bytes)| Some((path.strip_prefix(PAGES)?, bytes)));
    let pages = pages
        .filter(|(path, _)| path.ends_with(".md") && !built_in.contains(&format!("]({path})")));
    let mut pages = Vec::from_iter(pages);
    pages.sort_by_key(|(path, _)| !path.ends_with("index.md"));

    let part = |title: &str, chapter: Option<&str>| {
        let chapter_of =
            |path: &str| Some(path.split_once('/')?.0.to_owned()).filter(|it| course.has(it));
        let own = pages
            .iter()
            .filter(|(path, _)| chapter_of(path).as_deref() == chapter);
        let lines = own.map(|(path, bytes)| {
            let page = Source::decode(*path, bytes).text;
            let heading = page
                .lines()
                .find_map(|it| it.strip_prefix("# "))
                .unwrap_or(path);
            let target = path.replace(' ', "%20");
            format!(
                "- [{}]({target})\n",
                heading.replace('[', "\\[").replace(']', "\\]")
            )
        });
        format!("\n# {title}\n\n{}", String::from_iter(lines))
    };
    let names = course.chapters.iter().map(|it| it.chapter.name);
    let chapters = names.map(|name| part(&(name[..1].to_uppercase() + &name[1..]), Some(name)));
    let parts = part("This course", None) + &String::from_iter(chapters);
    let (before, after) = built_in.split_at(built_in.find(FIRST_CHAPTER).unwrap_or(built_in.len()));
    [before, &parts, after].concat()
}
