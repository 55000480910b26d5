//! Markdown as text for a terminal.

use std::mem;

use comfy_table::{ContentArrangement, Table, TableComponent, presets};
use pulldown_cmark::{Event, Tag, TagEnd};
use warpbook_course::present::{STRONG, WIDTH, printable};

use super::Page;
use crate::{page, text};

/// Begins each line of code or of a table. Those are never wrapped.
const INDENT: &str = "    ";

/// A line for each paragraph, for the caller to wrap.
pub fn plain(markdown: &str) -> String {
    Writer::write(markdown, WIDTH).text.trim_end().to_owned()
}

/// The whole page at this width, and then how to reach what a terminal does not show.
pub fn page(page: &Page, width: usize) -> String {
    let written = Writer::write(&page.markdown, width);
    let mut text = format!("{}\n\n{STRONG}More{STRONG:#}\n\n", written.text.trim_end());
    let name = printable(super::name_of(&page.file).unwrap_or_default());
    text += &format!("- `warpbook lesson {name} --browser` shows all of this page.\n");
    if written.has_folds {
        text += "- `warpbook hint` gives your stage's hints, one at a time.\n";
    }
    let mut linked = Vec::new();
    for other in written.links.iter().filter_map(|it| page.linked(it)) {
        if !linked.contains(&other) {
            linked.push(other);
        }
    }
    if !linked.is_empty() {
        let names = printable(&linked.join(", "));
        text += &format!("- `warpbook lesson PAGE` shows a page that this refers to: {names}\n");
    }
    text.lines().map(|line| wrapped(line, width)).collect()
}

fn wrapped(line: &str, width: usize) -> String {
    let lines = match line.strip_prefix("- ") {
        Some(item) => "- ".to_owned() + &text::wrap(item, width.saturating_sub(2)).join("\n  "),
        None if line.starts_with(INDENT) => line.trim_end().to_owned(),
        None => text::wrap(line, width).join("\n"),
    };
    lines + "\n"
}

#[derive(Default)]
struct Writer {
    text: String,
    links: Vec<String>,
    has_folds: bool,
    /// How many folds are open. What is in one is left out, so that it spoils nothing.
    folds: usize,
    in_code: bool,
    in_formula: bool,
    /// For each open list, the number of its next item if it has numbers.
    lists: Vec<Option<u64>>,
    /// The open table's rows, and where in `text` its open cell begins.
    rows: Vec<Vec<String>>,
    cell: usize,
}

impl Writer {
    fn write(markdown: &str, width: usize) -> Self {
        let mut writer = Self::default();
        for (event, range) in page::parse(markdown).into_offset_iter() {
            match event {
                Event::Start(Tag::HtmlBlock) => writer.html(&markdown[range]),
                Event::InlineHtml(tag) if writer.folds == 0 => writer.inline_html(&tag),
                _ if writer.folds > 0 || writer.in_formula => {}
                Event::Start(tag) => writer.start(tag),
                Event::End(tag) => writer.end(tag, width),
                Event::Text(code) if writer.in_code => writer.indented(&printable(&code)),
                Event::Text(words) => writer.text += &printable(&words),
                Event::Code(code) => writer.text += &format!("`{}`", printable(&code)),
                Event::SoftBreak => writer.text += " ",
                Event::HardBreak => writer.text += "\n",
                _ => {}
            }
        }
        writer
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } => self.text += &STRONG.to_string(),
            Tag::CodeBlock(_) => {
                self.end_line();
                self.in_code = true;
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                self.end_line();
                self.text += if self.lists.len() > 1 { "  " } else { "" };
                match self.lists.last_mut() {
                    Some(Some(number)) => {
                        self.text += &format!("{}. ", mem::replace(number, *number + 1));
                    }
                    _ => self.text += "- ",
                }
            }
            Tag::Link { dest_url, .. } => self.links.push(dest_url.into_string()),
            Tag::Image { .. } => self.text += "[Picture: ",
            Tag::TableHead | Tag::TableRow => self.rows.push(Vec::new()),
            Tag::TableCell => self.cell = self.text.len(),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd, width: usize) {
        match tag {
            TagEnd::Heading(_) => self.text += &format!("{STRONG:#}\n\n"),
            TagEnd::Paragraph => self.end_block(),
            TagEnd::CodeBlock => {
                self.in_code = false;
                self.end_block();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if self.lists.is_empty() {
                    self.end_block();
                }
            }
            TagEnd::Image => self.text += "]",
            TagEnd::TableCell => {
                let cell = self.text.split_off(self.cell);
                if let Some(row) = self.rows.last_mut() {
                    row.push(cell);
                }
            }
            TagEnd::Table => {
                let rows = mem::take(&mut self.rows);
                self.indented(&table(rows, width.saturating_sub(INDENT.len())));
                self.end_block();
            }
            _ => {}
        }
    }

    /// A fold gives its title, a picture its description, and the rest its words.
    fn html(&mut self, block: &str) {
        let (was_folded, opened) = (self.folds > 0, block.matches("<details").count());
        self.folds = (self.folds + opened).saturating_sub(block.matches("</details>").count());
        if was_folded || block.starts_with("<!--") {
            return;
        }
        let part = |open, close| between(block, open, close).unwrap_or_default();
        let paragraph = if opened > 0 {
            self.has_folds = true;
            let title = part("<summary>", "</summary>");
            format!("[Folded: {title}]")
        } else if block.contains("<svg") {
            let picture = part("aria-label=\"", "\"");
            let caption = part("<figcaption>", "</figcaption>");
            format!("[Picture: {picture}] {caption}")
        } else {
            words(block)
        };
        self.text += paragraph.trim_end();
        self.end_block();
    }

    /// A formula gives its `alttext`, if it has one, in the place of its symbols.
    fn inline_html(&mut self, tag: &str) {
        match tag {
            "<sup>" => self.text += "^",
            "<sub>" => self.text += "_",
            "<code>" | "</code>" => self.text += "`",
            "</math>" => self.in_formula = false,
            _ => {
                if let Some(formula) = between(tag, "alttext=\"", "\"") {
                    self.text += &formula;
                    self.in_formula = true;
                }
            }
        }
    }

    fn indented(&mut self, lines: &str) {
        for line in lines.lines() {
            self.text.extend([INDENT, line, "\n"]);
        }
    }

    fn end_line(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }
}

/// The words in `html` between two marks.
fn between(html: &str, open: &str, close: &str) -> Option<String> {
    Some(words(html.split_once(open)?.1.split_once(close)?.0))
}

/// HTML without its tags. After the empty element, Markdown takes all of it for one paragraph.
fn words(html: &str) -> String {
    plain(&format!("<span></span>{}", html.replace('\n', " ")))
}

fn table(rows: Vec<Vec<String>>, width: usize) -> String {
    let (mut table, mut rows) = (Table::new(), rows.into_iter());
    table
        .load_preset(presets::NOTHING)
        .set_style(TableComponent::HeaderLines, '─')
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_width(width as u16)
        .set_header(rows.next().unwrap_or_default())
        .add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_keep_their_numbers_and_tables_their_columns() {
        assert_eq!(plain("3. a\n   - b\n4. c\n\nd"), "3. a\n  - b\n4. c\n\nd");
        assert_eq!(
            plain("| a | bb |\n| - | - |\n| `cc` | d |"),
            "    a     bb\n    ──────────\n    `cc`  d"
        );
    }

    #[test]
    fn a_formula_gives_its_text() {
        let formula = "<math alttext=\"a / b\"><mfrac><mi>a</mi><mi>b</mi></mfrac></math> is";
        assert_eq!(plain(formula), "a / b is");
    }

    #[test]
    fn a_picture_gives_its_words_and_a_fold_only_its_title() {
        let page = "<figure>\n<svg aria-label=\"Rows\"><text>x</text></svg>\n\
                    <figcaption>All <code>a &lt; b</code>.</figcaption>\n</figure>\n\n\
                    <details><summary>Hint 1</summary>\n\nSecret.\n\n</details>\n\nEnd&#27;";
        assert_eq!(
            plain(page),
            "[Picture: Rows] All `a < b`.\n\n[Folded: Hint 1]\n\nEnd\u{FFFD}"
        );
    }
}
