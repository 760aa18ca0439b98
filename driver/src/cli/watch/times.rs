//! The report of `--time-passes`.

use std::fmt::{self, Display};
use std::time::Duration;

use farrier_machine::{Stage, StageOutput};
use indexmap::IndexMap;

#[derive(Default)]
struct Row {
    time: Duration,
    runs: u64,
    changes: u64,
    /// How many instructions it added, less those it removed.
    growth: i64,
}

#[derive(Default)]
pub(super) struct Times {
    /// By [`Stage::within`] and name.
    rows: IndexMap<(Option<&'static str>, &'static str), Row>,
    /// The instructions that the last stage left in its function, and in its module.
    function_size: i64,
    module_size: i64,
}

impl Times {
    pub(super) fn start_module(&mut self) {
        self.module_size = 0;
    }

    pub(super) fn add(&mut self, stage: &Stage<'_>) {
        let size = |function| farrier_explain::inst_count(function) as i64;
        let growth = match stage.output {
            StageOutput::Module(module) => {
                module.functions().map(|(_, function)| size(function)).sum::<i64>()
                    - self.module_size
            }
            StageOutput::Function(function) => {
                let before = std::mem::replace(&mut self.function_size, size(function));
                match stage.name {
                    Stage::BUILD => self.function_size,
                    Stage::TAKE => return,
                    _ => self.function_size - before,
                }
            }
            StageOutput::Code(code, _) => {
                let count =
                    |&(name, time)| self.rows.entry((None, name)).or_default().add(time, true, 0);
                return code.times.iter().for_each(count);
            }
            _ => 0,
        };
        self.module_size += growth;
        let row = self.rows.entry((stage.within, stage.name)).or_default();
        row.add(stage.time, stage.has_changed, growth);
    }

    /// The names of stages are identifiers, and need no escaping. `serde_json` would add `PartialEq`
    /// impls for integers, which break type inference in the crates that depend on this one.
    pub(super) fn json(&self) -> String {
        let stages = self.rows.iter().map(|((within, name), row)| {
            let within = within.map_or("null".into(), |within| format!("\"{within}\""));
            let (ms, Row { runs, changes, growth, .. }) = (milliseconds(row.time), row);
            let counts = format!(r#""runs":{runs},"changed":{changes},"instructions":{growth}"#);
            format!(r#"{{"name":"{name}","within":{within},"ms":{ms},{counts}}}"#)
        });
        let (stages, total) = (Vec::from_iter(stages).join(","), self.total());
        format!(r#"{{"stages":[{stages}],"total_ms":{total}}}"#)
    }

    fn total(&self) -> f64 {
        milliseconds(self.rows.values().map(|row| row.time).sum())
    }
}

impl Row {
    fn add(&mut self, time: Duration, has_changed: bool, growth: i64) {
        self.time += time;
        self.runs += 1;
        self.changes += u64::from(has_changed);
        self.growth += growth;
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

impl Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.total();
        writeln!(f, "{:24}        ms   share     runs  changed  instructions", "stage")?;
        for (&(within, name), Row { time, runs, changes, growth }) in &self.rows {
            let name = farrier_explain::title(within, name);
            let (time, share) = (milliseconds(*time), 100.0 * milliseconds(*time) / total);
            let growth = if *growth == 0 { String::new() } else { format!("{growth:+14}") };
            writeln!(f, "{name:24}{time:10.2}{share:7.1}%{runs:9}{changes:9}{growth}")?;
        }
        writeln!(f, "{:24}{total:10.2}", "total")
    }
}
