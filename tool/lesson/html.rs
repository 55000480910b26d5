//! A page as HTML that carries its own style and pictures.

use std::{fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use pulldown_cmark::{Event, Tag, TagEnd, html::push_html};

use super::{Page, name_of};
use crate::page;

/// Where a workbook keeps its book as HTML, and the way back from there.
pub const SITE: &str = ".warpbook/book";
const TO_ROOT: &str = "../../";

const STYLE: [&str; 2] = [
    include_str!("page.css"),
    include_str!("../../book/theme/warpbook.css"),
];

/// Whether the book's other pages lie beside a page.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    /// They do not, so a link to one is only its words.
    Alone,
    /// They do, each under its own name with the ending `.html`.
    InBook,
}

/// The whole HTML file of a page of the workbook in `root`.
pub fn document(page: &Page, root: &Path, setting: Setting) -> String {
    let mut events = Vec::from_iter(page::parse(&page.markdown));
    let headings = name_headings(&mut events);
    let up = "../".repeat(name_of(&page.file).unwrap_or_default().matches('/').count());
    let mut in_dropped_link = false;
    events.retain_mut(|event| match event {
        Event::Start(Tag::Link { dest_url, .. }) if !dest_url.contains(':') => {
            let is_page = dest_url.starts_with('#') || page.linked(dest_url).is_some();
            *dest_url = match is_page {
                true => dest_url.replacen(".md", ".html", 1).into(),
                false => format!("{up}{TO_ROOT}{}", page::resolve(&page.file, dest_url)).into(),
            };
            in_dropped_link = setting == Setting::Alone;
            !in_dropped_link
        }
        Event::End(TagEnd::Link) => !std::mem::take(&mut in_dropped_link),
        Event::Start(Tag::Image { dest_url, .. }) => {
            if let Some(data) = embedded(&root.join(page::resolve(&page.file, dest_url))) {
                *dest_url = data.into();
            }
            true
        }
        _ => true,
    });

    let mut html = String::from(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>",
    );
    let title = headings.first().map_or("Warpbook", String::as_str);
    push_html(&mut html, [Event::Text(title.into())].into_iter());
    html += &format!("</title>\n<style>\n{}</style>\n", STYLE.concat());
    if setting == Setting::InBook {
        html += &format!("<nav><a href=\"{up}SUMMARY.html\">Contents</a></nav>\n");
    }
    html += "<main>\n";
    push_html(&mut html, events.into_iter());
    html + "</main>\n</html>\n"
}

/// Gives each heading the `id` that mdBook would, since links name those. Returns their words.
fn name_headings(events: &mut [Event]) -> Vec<String> {
    let mut headings = Vec::new();
    for at in 0..events.len() {
        if let [Event::Start(Tag::Heading { id, .. }), rest @ ..] = &mut events[at..] {
            let inner =
                (rest.iter()).take_while(|it| !matches!(it, Event::End(TagEnd::Heading(_))));
            let words = String::from_iter(inner.filter_map(|event| match event {
                Event::Text(words) | Event::Code(words) => Some(&**words),
                _ => None,
            }));
            let mut name = words.to_lowercase().replace(' ', "-");
            name.retain(|c| c.is_alphanumeric() || "-_".contains(c));
            id.get_or_insert(name.into());
            headings.push(words);
        }
    }
    headings
}

/// A picture's file as an address that holds it.
fn embedded(path: &Path) -> Option<String> {
    let kind = match &*path.extension()?.to_str()?.to_lowercase() {
        "svg" => "svg+xml".to_owned(),
        "jpg" => "jpeg".to_owned(),
        other => other.to_owned(),
    };
    let data = BASE64_STANDARD.encode(path.is_file().then(|| fs::read(path))?.ok()?);
    Some(format!("data:image/{kind};base64,{data}"))
}
