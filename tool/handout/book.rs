//! The book of a handout: only its chapters, perhaps no solutions, and the installed commands.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use warpbook_course::{Source, WorkbookSettings};

use super::{Files, is_handed_out};
use crate::page::{PAGES, replace_includes, resolve};

pub const SUMMARY: &str = "book/src/SUMMARY.md";
const SOLUTION_FOLD: &str = "<details class=\"solution\">";

/// Adds the book and the host code that it includes to `files`, which holds the kernels already.
pub fn add(files: &mut Files, sources: &Files, settings: &WorkbookSettings) {
    let text_of = |path: &str| Some(Source::decode(path, sources.get(path)?).text);
    // A command's output may list a solution, and a course may be a copy of the example.
    let is_withheld = |path: &str| {
        let lists_one = (path.starts_with("book/src/output/") || path.ends_with(".show.html"))
            && text_of(path).is_some_and(|text| text.contains("BEGIN SOLUTION"));
        !settings.solutions && (lists_one || path.starts_with("book/src/instructors/example/"))
    };
    let is_wanted =
        |path: &str| (path.strip_prefix(PAGES)).is_none_or(|it| is_handed_out(it, settings));
    for (path, bytes) in sources.iter().filter(|(path, _)| path.starts_with("book/")) {
        let path = path.clone();
        if !is_wanted(&path) || is_withheld(&path) {
            continue;
        }
        if !path.ends_with(".md") {
            files.insert(path, bytes.clone());
            continue;
        }
        let mut page = for_a_handout(&Source::decode("", bytes).text);
        if !settings.solutions {
            page = without_solutions(&page);
        }
        if path == SUMMARY {
            page = pruned_summary(&page, |target| is_wanted(&resolve(&path, target)));
        }
        page = unlinked(&page, |target| is_wanted(&resolve(&path, target)));
        page = replace_includes(&page, |target, _| {
            let file = resolve(&path, target);
            // Host code and pictures come along even from a chapter that does not.
            if !file.starts_with("solutions/")
                && !is_withheld(&file)
                && let Some(text) = text_of(&file)
            {
                files.entry(file.clone()).or_insert(text.into());
            }
            (!files.contains_key(&file)).then(|| "(This file is not in your workbook.)".to_owned())
        });
        files.insert(path, with_installed_commands(page).into());
    }
}

/// The page without what stands between `<!-- clone -->` and `<!-- /clone -->`, and with what a
/// `<!-- handout` comment hides from the repository's book. Each mark has a line of its own.
fn for_a_handout(page: &str) -> String {
    let (mut kept, mut in_clone, mut in_handout) = (String::new(), false, false);
    for line in page.split_inclusive('\n') {
        match line.trim_end() {
            "<!-- clone -->" => in_clone = true,
            "<!-- /clone -->" => in_clone = false,
            "<!-- handout" => in_handout = true,
            "-->" if in_handout => in_handout = false,
            _ if in_clone => {}
            _ => kept += line,
        }
    }
    kept
}

/// The page without its solution folds, and without a heading that only stood over one.
pub fn without_solutions(page: &str) -> String {
    let (mut kept, mut depth) = (String::new(), 0);
    for line in page.split_inclusive('\n') {
        if depth == 0 && !line.starts_with(SOLUTION_FOLD) {
            kept += line;
            continue;
        }
        depth += line.matches("<details").count();
        depth = depth.saturating_sub(line.matches("</details>").count());
        if let Some(before) = kept.trim_end().strip_suffix("## Solution") {
            kept.truncate(before.len());
        }
    }
    kept
}

/// The table of contents without the pages that are not there, nor the parts that this empties.
fn pruned_summary(summary: &str, is_there: impl Fn(&str) -> bool) -> String {
    let stays = |line: &&str| {
        line.split_once("](")
            .is_none_or(|(_, target)| is_there(target))
    };
    let parts = summary
        .split("\n# ")
        .enumerate()
        .filter_map(|(index, part)| {
            let part: String = part.split_inclusive('\n').filter(stays).collect();
            (index == 0 || part.contains("](")).then_some(part)
        });
    parts.collect::<Vec<_>>().join("\n# ")
}

/// The page with plain words in place of each link to a page that is not there.
fn unlinked(page: &str, is_there: impl Fn(&str) -> bool) -> String {
    let mut cuts: Vec<Range<usize>> = Vec::new();
    let (mut dead, mut words_end) = (false, 0);
    for (event, range) in Parser::new(page).into_offset_iter() {
        match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                if !is_there(&dest_url) =>
            {
                dead = true;
                words_end = range.start + page[range.clone()].find('[').map_or(0, |at| at + 1);
                cuts.push(range.start..words_end);
            }
            Event::End(TagEnd::Link | TagEnd::Image) if dead => {
                dead = false;
                cuts.push(words_end..range.end);
            }
            _ => words_end = range.end,
        }
    }
    let mut page = page.to_owned();
    for cut in cuts.into_iter().rev() {
        page.replace_range(cut, "");
    }
    page
}

/// A handout has no Cargo.toml, so its commands are the installed ones.
fn with_installed_commands(mut page: String) -> String {
    let chapters = || warpbook::catalogue().iter().map(|chapter| chapter.name);
    for name in chapters().chain(["warpbook"]) {
        let run = format!("cargo run --release --bin {name}");
        page = page.replace(&format!("{run} -- "), &format!("{name} "));
        page = page.replace(&run, name);
    }
    page = page.replace("$ cargo build --release\n", "");
    for name in chapters() {
        let built = format!("target/release/{name}");
        page = page
            .replace(&format!("./{built}"), name)
            .replace(&built, name);
    }
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_solution_fold_goes_with_its_heading_and_all_that_it_holds() {
        let page = "a\n## Solution\n\n<details class=\"solution\"><summary>S</summary>\n\
                    <details>b</details>\nc\n</details>\n## Result\n";
        assert_eq!(without_solutions(page), "a\n## Result\n");
    }

    #[test]
    fn a_link_to_a_missing_page_keeps_its_words() {
        let page = "See [the *`x`* page](gone.md#a), ![it](gone.gif) and [this](here.md).";
        let unlinked = unlinked(page, |target| target.starts_with("here"));
        assert_eq!(unlinked, "See the *`x`* page, it and [this](here.md).");
    }
}
