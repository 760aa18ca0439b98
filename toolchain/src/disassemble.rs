//! Listings of objects, by the target's `objdump`.

use farrier_output::{Result, System};

use crate::process::{Scratch, failure};
use crate::toolchain::Toolchain;

impl Toolchain {
    /// The instructions of an object, with their bytes and relocations.
    pub fn disassemble(&self, object: &[u8]) -> Result<String> {
        self.listing(object, "--disassemble")
    }

    /// The same for one function of the object.
    pub fn disassemble_function(&self, object: &[u8], name: &str) -> Result<String> {
        match self.target.system() {
            System::Apple => self.listing(object, &format!("--disassemble-symbols=_{name}")),
            _ => self.listing(object, &format!("--disassemble={name}")),
        }
    }

    fn listing(&self, object: &[u8], what: &str) -> Result<String> {
        let mut command = self.objdump()?;
        let folder = Scratch::new()?;
        command.current_dir(folder.path()).args([what, "--reloc", "--wide"]);
        if matches!(self.target.name(), "x86_64" | "i686") {
            let is_gnu = self.target.system() != System::Apple;
            command.args(["-M", "intel"]).args(is_gnu.then_some("--insn-width=10"));
        }
        command.arg(folder.write("module.o", object)?);
        let silent = failure(&command, "it printed no listing");
        let listing = Self::output(command)?;
        let listing = String::from_utf8_lossy(&listing);
        let header = listing.split_once("file format ").and_then(|(_, it)| it.split_once('\n'));
        let body = header.ok_or(silent)?.1.trim_start();
        let heading =
            body.starts_with("Disassembly of section").then(|| body.split_once('\n')).flatten();
        Ok(heading.map_or(body, |(_, rest)| rest).trim_start().to_owned())
    }
}
