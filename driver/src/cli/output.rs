//! Where results go. A file appears whole or not at all; a device or a pipe is never replaced.

use std::fmt::Display;
use std::fs::{self, OpenOptions, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Failure;
use super::interrupt::Shield;

#[derive(Clone, Debug)]
pub(super) enum Output {
    Standard,
    Path(PathBuf),
}

impl Output {
    pub(super) fn new(path: &Path) -> Self {
        if path == Path::new("-") { Self::Standard } else { Self::Path(path.into()) }
    }

    /// The file that writing would replace, under a name that no other file has.
    pub(super) fn file(&self) -> Option<PathBuf> {
        let Self::Path(path) = self else { return None };
        let path = regular_file(path)?;
        let resolved = || Some(folder_of(&path).canonicalize().ok()?.join(path.file_name()?));
        resolved().or(Some(path))
    }

    pub(super) fn print(&self, text: impl Display) -> Result<(), Failure> {
        self.write(false, |out| {
            let mut out = BufWriter::with_capacity(1 << 16, out);
            write!(out, "{text}").and_then(|()| out.flush())
        })
    }

    pub(super) fn write(
        &self,
        is_executable: bool,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let (name, result) = match self {
            Self::Standard => {
                let mut out = io::stdout().lock();
                (Path::new("standard output"), write(&mut out).and_then(|()| out.flush()))
            }
            Self::Path(path) => (&**path, write_path(path, is_executable, write)),
        };
        result.map_err(|cause| match cause.kind() {
            io::ErrorKind::BrokenPipe | io::ErrorKind::Interrupted => String::new().into(),
            _ => format!("cannot write {}: {cause}", name.display()).into(),
        })
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// The regular file, there or not, that `path` leads to. None for anything else, and for a file
/// that is named by its descriptor, as `/dev/stdout` does.
fn regular_file(path: &Path) -> Option<PathBuf> {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(entry) = path.symlink_metadata() else { return Some(path) };
        if !entry.is_symlink() {
            return entry.is_file().then_some(path);
        }
        let folder = folder_of(&path).canonicalize().ok()?;
        if folder.starts_with("/proc") {
            break;
        }
        path = folder.join(fs::read_link(&path).ok()?);
    }
    None
}

fn write_path(
    path: &Path,
    is_executable: bool,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let Some(path) = regular_file(path) else {
        return write(&mut OpenOptions::new().append(true).open(path)?);
    };
    let folder = folder_of(&path);
    let _shield = Shield::raise().ok_or(io::ErrorKind::Interrupted)?;
    let mode = Permissions::from_mode(if is_executable { 0o777 } else { 0o666 });
    let draft = tempfile::Builder::new().prefix(".farrier").permissions(mode).tempfile_in(folder);
    // The error would name the draft, which the user never asked for.
    let mut draft = draft.map_err(|error| io::Error::from(error.kind()))?;
    write(draft.as_file_mut())?;
    draft.persist(&path).map(drop).map_err(|failure| failure.error)
}
