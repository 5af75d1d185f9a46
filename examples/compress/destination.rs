//! A file that gets written whole or not at all.

use std::{
    fs::{self, File},
    io::{self, Seek},
    path::{self, Path, PathBuf},
};

pub struct Destination {
    /// Has no name, so that not even a killed process leaves it behind.
    pub draft: File,
    target: Target,
}

enum Target {
    Regular(PathBuf),
    /// A device or a pipe, which a rename would replace.
    Special(File),
}

impl Destination {
    /// Fails now if `path` cannot be written later. What is there stays as it is.
    pub fn prepare(path: &Path) -> io::Result<Self> {
        match File::options().write(true).open(path) {
            Ok(file) if !file.metadata()?.is_file() => {
                return Ok(Self {
                    draft: tempfile::tempfile()?,
                    target: Target::Special(file),
                });
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        if path.to_string_lossy().ends_with(path::is_separator) {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let path = real_path(path)?;
        Ok(Self {
            draft: tempfile::tempfile_in(directory_of(&path))?,
            target: Target::Regular(path),
        })
    }

    pub fn commit(mut self) -> io::Result<()> {
        self.draft.rewind()?;
        match self.target {
            Target::Special(mut file) => io::copy(&mut self.draft, &mut file).map(drop),
            Target::Regular(path) => {
                // Unlike a plain temporary file, this one gets the usual permissions.
                let mut whole = tempfile::Builder::new()
                    .make_in(directory_of(&path), |name| File::create_new(name))?;
                if let Ok(replaced) = fs::metadata(&path) {
                    whole.as_file().set_permissions(replaced.permissions())?;
                }
                io::copy(&mut self.draft, whole.as_file_mut())?;
                whole.persist(path)?;
                Ok(())
            }
        }
    }
}

/// The absolute path with links followed, also of a file that does not exist yet.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|error| {
        let path = path::absolute(path)?;
        let name = path.file_name().ok_or(error)?;
        Ok(fs::canonicalize(directory_of(&path))?.join(name))
    })
}

fn directory_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}
