//! One function after every stage, as a web page that needs no other file.

mod changes;
mod graph;
mod ranges;

use std::fmt::{self, Display, Write};
use std::time::Duration;

use changes::{Blocks, Changes};
use farrier_machine::{Code, Listing, Observer, Stage, StageOutput};

use crate::ir::Snapshot;
use crate::machine::{self, Row};

struct Section {
    title: String,
    summary: &'static str,
    /// Beside the title in the list of stages.
    badge: String,
    facts: String,
    /// None if the stage changed nothing.
    body: Option<String>,
}

/// Watches a compilation, and then displays as the page.
pub struct Explanation<'a> {
    function: &'a str,
    target: &'a str,
    describe: &'a dyn Fn(&str) -> &'static str,
    previous: Option<Blocks>,
    sections: Vec<Section>,
}

impl<'a> Explanation<'a> {
    /// For the function and target of these names. `describe` says in one line what a pass does.
    pub fn new(
        function: &'a str,
        target: &'a str,
        describe: &'a dyn Fn(&str) -> &'static str,
    ) -> Self {
        Self { function, target, describe, previous: None, sections: Vec::new() }
    }

    /// Adds the last section: the disassembly, or why there is none.
    pub fn add_assembly(&mut self, text: &str) {
        let lines = text.lines().map(|text| line("", &text.replace('\t', "  ")).to_string());
        self.sections.push(Section {
            title: "machine code".into(),
            summary: "The bytes of the object file, through objdump.",
            badge: String::new(),
            facts: String::new(),
            body: Some(format!("<div class=code>{}</div>", lines.collect::<String>())),
        });
    }

    fn summary(&self, stage: &str) -> &'static str {
        match stage {
            Stage::BUILD => "The IR as the front end gave it.",
            Stage::LEGALISE => "Rewrites what the target lacks.",
            _ => (self.describe)(stage),
        }
    }

    fn add_ir(&mut self, stage: &Stage<'_>, snapshot: &Snapshot<'_>) {
        let mut blocks = snapshot.blocks();
        blocks.iter_mut().flat_map(|(_, lines)| lines).for_each(drop_folders);
        let changes = Changes::between(self.previous.as_ref().unwrap_or(&blocks), &blocks);
        let (insts, graph) =
            (crate::stage::inst_count(snapshot.function), graph::draw(snapshot.function));
        let order = if changes.is_reordered { ", in a new order" } else { "" };
        let is_news = self.previous.is_none() || changes.is_any();
        let (within, name) = match (stage.within, stage.name) {
            (_, Stage::TAKE) if !is_news => return,
            // This is what the module pass has done so far.
            (Some(host), Stage::TAKE) => (None, host),
            names => names,
        };
        self.sections.push(Section {
            title: crate::stage::title(within, name),
            summary: self.summary(name),
            badge: if self.previous.is_some() { changes.badge() } else { String::new() },
            facts: format!(
                "{insts} instructions · {} blocks{order} · {}",
                blocks.len(),
                time(stage.time)
            ),
            body: is_news.then(|| {
                format!("<div class=code>{}</div><figure>{graph}</figure>", changes.lines)
            }),
        });
        self.previous = Some(blocks);
    }

    fn add_allocation(&mut self, stage: &Stage<'_>, code: &Code, listing: &Listing<'_>) {
        use farrier_regalloc::Edit::{Load, Move, Store};
        let rows = machine::rows(listing);
        let class = |row: &Row| match row {
            Row::Edit(Store { .. }) => "spill",
            Row::Edit(Load { .. }) => "reload",
            Row::Edit(Move { .. }) => "move",
            Row::Edit(_) | Row::Edge(_) => "quiet",
            Row::Block(_) => "label",
            Row::Inst(_) => "",
        };
        let count = |wanted| rows.iter().filter(|row| class(row) == wanted).count();
        let (spills, reloads, moves) = (count("spill"), count("reload"), count("move"));
        let lines = rows
            .iter()
            .map(|row| line(class(row), &row.text(listing, stage.declarations)).to_string());
        let (heads, chart) = ranges::draw(listing, &rows);
        self.sections.push(Section {
            title: "registers".into(),
            summary: "Machine instructions, and where each value lives: a column for each \
                      register and spill slot, a colour for each value.",
            badge: if spills == 0 { String::new() } else { format!("{spills} spills") },
            facts: format!(
                "{spills} spills · {reloads} reloads · {moves} moves · frame of {} bytes · \
                 {} bytes of code · {}",
                code.frame_bytes,
                code.bytes.len(),
                time(stage.time)
            ),
            body: Some(format!(
                "<div class=allocation><div class=heads>{heads}</div>{chart}\
                 <div class=code>{}</div></div>",
                lines.collect::<String>()
            )),
        });
    }
}

impl Observer for Explanation<'_> {
    fn after(&mut self, stage: &Stage<'_>) {
        if stage.function.is_some_and(|(_, it)| it != self.function) {
            return;
        }
        if let StageOutput::Code(code, generator) = stage.output {
            self.add_allocation(stage, code, &generator.listing());
        } else if let Some(snapshot) = Snapshot::of(stage, Some(self.function)) {
            self.add_ir(stage, &snapshot);
        }
    }
}

impl Display for Explanation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, target) = (escaped(self.function), escaped(self.target));
        let (style, script) = (include_str!("page.css"), include_str!("page.js"));
        writeln!(f, "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>")?;
        writeln!(f, "<meta name=viewport content=\"width=device-width, initial-scale=1\">")?;
        writeln!(f, "<title>{name} · farrier</title>\n<style>\n{style}</style>")?;
        writeln!(f, "<nav><h1>{name}</h1><p>{target}</p>")?;
        for (number, Section { title, badge, body, .. }) in self.sections.iter().enumerate() {
            let title = escaped(title);
            match body {
                Some(_) => writeln!(f, "<a href=#stage{number}>{title}<small>{badge}</small></a>")?,
                None => writeln!(f, "<span>{title}<small>no change</small></span>")?,
            }
        }
        writeln!(f, "<p>← and → step through the stages. Click a value to follow it.</p></nav>")?;
        writeln!(f, "<main>")?;
        for (number, Section { title, summary, facts, body, .. }) in
            self.sections.iter().enumerate()
        {
            let Some(body) = body else { continue };
            let (title, summary) = (escaped(title), escaped(summary));
            writeln!(f, "<section id=stage{number}><header><h2>{title}</h2><p>{summary}</p>")?;
            writeln!(f, "<p class=facts>{facts}</p></header><article>{body}</article></section>")?;
        }
        writeln!(f, "</main>\n<script>\n{script}</script>\n</html>")
    }
}

/// Leaves only the file's name in a line's source location, `at "FILE":LINE:COLUMN`.
fn drop_folders(line: &mut String) {
    const START: &str = " at \"";
    if let Some(end) = line.rfind("\":")
        && let Some(start) = line[..end].rfind(START).map(|at| at + START.len())
        && let Some(slash) = line[start..end].rfind('/')
    {
        line.drain(start..=start + slash);
    }
}

fn time(time: Duration) -> String {
    format!("{:.0} µs", time.as_secs_f64() * 1e6)
}

/// One line of a listing. The page's script finds the values in it.
fn line(class: &str, text: &str) -> impl Display {
    fmt::from_fn(move |f| match class {
        "" => write!(f, "<p>{}</p>", escaped(text)),
        _ => write!(f, "<p class={class}>{}</p>", escaped(text)),
    })
}

/// Text between tags.
fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|character| match character {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            _ => f.write_char(character),
        })
    })
}
