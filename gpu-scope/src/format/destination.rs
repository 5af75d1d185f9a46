//! Opens output paths without putting what is already there at risk.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

/// The file that the path leads to, which need not exist yet. `None` for what can only be appended
/// to: a pipe, a device, or a descriptor that is already open, such as a redirected `/dev/stdout`.
pub(crate) fn regular_file(path: &Path) -> io::Result<Option<PathBuf>> {
    if fs::symlink_metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        return Ok(Some(path.to_owned()));
    }
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => return Ok(None),
        // This includes a loop of links, so the walk below ends.
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let mut path = path.to_owned();
    loop {
        let folder = path.parent().unwrap_or(Path::new(""));
        let real = folder.canonicalize().unwrap_or_default();
        if real.starts_with("/proc") || real.starts_with("/dev/fd") {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(Some(path)),
        }
    }
}

pub(crate) fn append_to(path: &Path) -> io::Result<File> {
    File::options().append(true).open(path)
}

/// Lets `write` fill a file that takes the path's place only if all goes well.
pub(crate) fn replace(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let result = regular_file(path).and_then(|target| match target {
        Some(target) => replace_file(&target, write),
        None => write(&append_to(path)?),
    });
    result.map_err(|error| naming(path, &error))
}

fn replace_file(target: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let permissions = fs::metadata(target).ok().map(|old| old.permissions());
    if permissions.as_ref().is_some_and(fs::Permissions::readonly) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let folder = target.parent().unwrap_or(Path::new(""));
    // `File::create_new` gives the draft the usual permissions, not a temporary file's 0600.
    let draft = tempfile::Builder::new()
        .prefix(".gpu-scope-")
        .make_in(folder, |path| File::create_new(path))?;
    if let Some(permissions) = permissions.clone() {
        // Some file systems have no permissions.
        let _ = draft.as_file().set_permissions(permissions);
    }
    write(draft.as_file())?;
    // A full disk may show only when the data is synced. Syncing is slow, so it is done only where
    // there is an old file to lose.
    if permissions.is_some() {
        draft.as_file().sync_data()?;
    }
    draft.persist(target)?;
    Ok(())
}

pub(crate) fn naming(path: &Path, error: &io::Error) -> io::Error {
    let message = format!("cannot write {}: {error}", path.display());
    io::Error::new(error.kind(), message)
}
