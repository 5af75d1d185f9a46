//! Opens output paths without putting what is already there at risk.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, Ordering},
};

/// The file that the path leads to, which need not exist yet. `None` for what can only be appended
/// to: a pipe, a device, or a descriptor that is already open, such as a redirected `/dev/stdout`.
pub(super) fn regular_file(path: &Path) -> io::Result<Option<PathBuf>> {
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

pub(super) fn append_to(path: &Path) -> io::Result<File> {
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
    let (draft, file) = create_beside(target)?;
    let replaces = permissions.is_some();
    if let Some(permissions) = permissions {
        // Some file systems have none.
        let _ = file.set_permissions(permissions);
    }
    // A full disk may show only when the data is synced. That is slow, so it is done only where
    // there is something to lose.
    let written = write(&file).and_then(|()| if replaces { file.sync_data() } else { Ok(()) });
    drop(file);
    let result = written.and_then(|()| fs::rename(&draft, target));
    if result.is_err() {
        let _ = fs::remove_file(&draft);
    }
    result
}

fn create_beside(target: &Path) -> io::Result<(PathBuf, File)> {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    // Asking for the process id panics on wasm.
    let process = if cfg!(target_family = "wasm") {
        0
    } else {
        std::process::id()
    };
    loop {
        let nth = NEXT.fetch_add(1, Ordering::Relaxed);
        let draft = target.with_file_name(format!(".gpu-scope-{process}-{nth}.tmp"));
        match File::create_new(&draft) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            result => return result.map(|file| (draft, file)),
        }
    }
}

pub(super) fn naming(path: &Path, error: &io::Error) -> io::Error {
    let message = format!("cannot write {}: {error}", path.display());
    io::Error::new(error.kind(), message)
}
