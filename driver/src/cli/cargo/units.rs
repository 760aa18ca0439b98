//! Turns a crate's codegen units from bitcode into objects, where they stand.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::archive::Archive;
use super::fallback;
use super::flags::Flags;
use super::incremental::Cache;
use crate::cli::stand_in::{self, hand_over};
use crate::cli::{Failure, Output, Session};
use crate::pipeline::Registry;

pub(super) const UNIT_SUFFIX: &str = ".rcgu.o";
const BITCODE_MAGIC: [u8; 4] = *b"BC\xc0\xde";

/// Less bitcode than this does not repay starting threads.
const BYTES_FOR_THREADS: usize = 100_000;

/// The name of a unit's file, and its bitcode.
type Unit<'a> = (&'a [u8], &'a [u8]);

/// Its methods give the lines that tell what went to LLVM.
pub(super) struct Units<'a> {
    flags: &'a Flags,
    registry: &'a Registry,
}

impl<'a> Units<'a> {
    pub(super) fn new(flags: &'a Flags, registry: &'a Registry) -> Self {
        Self { flags, registry }
    }

    pub(super) fn compile_files<'p>(
        &self,
        paths: impl Iterator<Item = &'p PathBuf>,
    ) -> Result<String, Failure> {
        let mut files = Vec::new();
        for path in paths {
            let bitcode = read_if_bitcode(path).map_err(Failure::with(path))?;
            files.extend(bitcode.map(|bitcode| (path, bitcode)));
        }
        let name = |path: &'p Path| path.file_name().unwrap_or_default().as_bytes();
        let units = Vec::from_iter(files.iter().map(|(path, bitcode)| (name(path), &bitcode[..])));
        let (objects, notes) = self.compile(&units)?;
        for ((path, _), object) in files.iter().zip(objects) {
            Output::Path(path.into()).write(false, |out| out.write_all(&object))?;
        }
        Ok(notes)
    }

    pub(super) fn compile_archive(&self, path: &Path) -> Result<String, Failure> {
        let bytes = fs::read(path).map_err(Failure::with(path))?;
        let mut archive =
            Archive::read(&bytes).ok_or_else(|| Failure::about(path, "malformed archive"))?;
        let chosen = Vec::from_iter(archive.members.iter_mut().filter(|member| {
            member.name.ends_with(UNIT_SUFFIX.as_bytes())
                && member.contents.starts_with(&BITCODE_MAGIC)
        }));
        if chosen.is_empty() {
            return Ok(String::new());
        }
        let units = Vec::from_iter(chosen.iter().map(|member| (member.name, member.contents)));
        let (objects, notes) = self.compile(&units)?;
        chosen.into_iter().zip(&objects).for_each(|(member, object)| member.contents = object);
        Output::Path(path.into()).write(false, |out| archive.write(out)).map(|()| notes)
    }

    fn compile(&self, units: &[Unit<'_>]) -> Result<(Vec<Vec<u8>>, String), Failure> {
        let mut settings = stand_in::settings(self.flags.level());
        let bytes: usize = units.iter().map(|unit| unit.1.len()).sum();
        settings.jobs = (bytes < BYTES_FOR_THREADS).then_some(1);
        let mut session = Session::new(&settings, self.registry)?;
        // rustc counts on the linker to drop what a program does not use.
        (session.function_sections, session.data_sections) = (true, true);
        let cache = Cache::open(self.flags);
        let compile = |&(name, bitcode): &Unit<'_>| {
            let (object, note) =
                match stand_in::object(self.flags.crate_name().as_ref(), bitcode, &session) {
                    Ok(object) => (object, String::new()),
                    Err(why) => hand_over(why)
                        .and_then(|note| Ok((fallback::compile(self.flags, bitcode)?, note)))?,
                };
            cache.replace(name, bitcode, &object).map(|()| (object, note))
        };
        let results: Vec<Result<_, Failure>> = match session.compiler.pool() {
            Some(pool) => pool.install(|| units.par_iter().map(compile).collect()),
            None => units.iter().map(compile).collect(),
        };
        session.end_parallel_work();
        results.into_iter().collect()
    }
}

/// A unit that rustc has kept from an earlier build is an object already.
fn read_if_bitcode(path: &Path) -> std::io::Result<Option<Vec<u8>>> {
    let (mut file, mut bytes) = (File::open(path)?, vec![0; BITCODE_MAGIC.len()]);
    file.read_exact(&mut bytes)?;
    (bytes == BITCODE_MAGIC).then(|| file.read_to_end(&mut bytes).map(|_| bytes)).transpose()
}
