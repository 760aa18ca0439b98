//! Compares encodings with what the GNU assembler makes of the same instructions as text.

use std::fmt::Write as _;
use std::fs;
use std::io::{ErrorKind, Write as _};
use std::process::Command;

/// The most differences that a failure shows.
const MAX_SHOWN: usize = 30;

/// Instructions of four bytes each, as text and as our encoder has them.
#[derive(Default)]
pub(crate) struct Sheet(Vec<(String, u32)>);

impl Sheet {
    pub(crate) fn add(&mut self, text: String, word: u32) {
        self.0.push((text, word));
    }

    /// Assembles the text, after the directives of `preamble`, with the tools for `triple`.
    pub(crate) fn check(self, triple: &str, preamble: &str) {
        assert!(!self.0.is_empty());
        let folder = tempfile::tempdir().unwrap();
        let lines = self.0.iter().map(|(text, _)| text.as_str());
        let source = [preamble].into_iter().chain(lines).collect::<Vec<_>>().join("\n");
        fs::write(folder.path().join("in.s"), source + "\n").unwrap();
        for (tool, args) in [("as", "in.s -o out.o"), ("objcopy", "-O binary -j .text out.o out")] {
            let mut command = Command::new(format!("{triple}-{tool}"));
            match command.args(args.split(' ')).current_dir(&folder).output() {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    let notice = format!("skipped: install binutils-{triple}\n");
                    assert!(std::env::var_os("FARRIER_REQUIRE_TOOLS").is_none(), "{notice}");
                    // Not `eprintln!`, which the test runner hides.
                    return std::io::stderr().write_all(notice.as_bytes()).unwrap();
                }
                output => {
                    let output = output.unwrap();
                    let errors = String::from_utf8_lossy(&output.stderr);
                    let errors: Vec<_> =
                        errors.lines().filter(|line| !line.contains("Warning")).collect();
                    let shown = &errors[..errors.len().min(MAX_SHOWN)];
                    assert!(output.status.success(), "{}", shown.join("\n"));
                }
            }
        }
        self.compare(&fs::read(folder.path().join("out")).unwrap());
    }

    fn compare(&self, bytes: &[u8]) {
        assert_eq!(bytes.len(), 4 * self.0.len(), "each line is one instruction");
        let expected = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        let wrong = self.0.iter().zip(expected).filter(|((_, ours), theirs)| ours != theirs);
        let mut report = String::new();
        for ((text, ours), theirs) in wrong.take(MAX_SHOWN) {
            writeln!(report, "{text}: {ours:08x}, but the assembler gives {theirs:08x}").unwrap();
        }
        assert!(report.is_empty(), "{report}");
    }
}
