//! Atomic writes: an output is written to a temporary path in its directory, synced and renamed.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use basketry_core::{Error, Result, ResultExt, check_cancelled, ensure, update_temporary_paths};
use tempfile::{Builder, TempDir, TempPath};

/// The temporary name for NAME is `.NAME.`, this many random characters, and the suffix.
const RANDOM_LENGTH: usize = 6;
const SUFFIX: &str = ".basketry-tmp";

/// Returns true if `path` is `directory` or a descendant of it.
pub fn is_within_directory(path: &Path, directory: &Path) -> bool {
    matches!((resolve_path(path), directory.canonicalize()), (Ok(path), Ok(directory)) if path.starts_with(&directory))
}

/// A temporary file that [`Self::commit`] renames to its target. Dropping it earlier removes it.
pub struct StagedFile {
    file: File,
    temporary_path: TempPath,
    target: PathBuf,
    _registration: Registration,
}

impl StagedFile {
    pub fn create(path: &Path) -> Result<Self> {
        Self::create_beside(path, path)
    }

    /// Creates the file's directory if necessary. The temporary file is outside that directory, because Spark, pyarrow
    /// and polars would read or reject it.
    pub fn create_part(path: &Path) -> Result<Self> {
        let absolute_path = std::path::absolute(path)?;
        let directory = absolute_path.parent().unwrap_or(&absolute_path);
        let created = fs::create_dir(directory).or_else(|error| if directory.is_dir() { Ok(()) } else { Err(error) });
        created.with_prefix(|| describe_unwritable(directory))?;
        let sibling = directory.canonicalize()?.with_added_extension(path.file_name().unwrap_or_default());
        let staged = Self::create_beside(path, &sibling).ok();
        staged.filter(|staged| is_same_file_system(&staged.temporary_path, directory)).ok_or_else(|| {
            let hint = "a part is staged beside its directory, so give --out a directory within a writable one";
            io::Error::other(format!("cannot write {}; {hint}", path.display())).into()
        })
    }

    fn create_beside(path: &Path, sibling: &Path) -> Result<Self> {
        ensure!(!path.is_dir(), "{} is a directory; give --out the name of a file", path.display());
        ensure!(
            path.metadata().ok().is_none_or(|metadata| metadata.is_file()),
            "{} is not a plain file; to write to a pipe or a device, print with --format",
            path.display()
        );
        // Unlike tempfile's own files, this one gets the default mode.
        let (temporary, _, _registration) =
            create_temporary(sibling, |builder, directory| builder.make_in(directory, |path| File::create_new(path)))?;
        let (file, temporary_path) = temporary.into_parts();
        let _ = file.try_lock();
        copy_permissions(path, &temporary_path)?;
        Ok(Self { file, temporary_path, target: resolve_path(path)?, _registration })
    }

    /// Returns a new handle to the temporary file.
    pub fn clone_file(&self) -> io::Result<File> {
        self.file.try_clone()
    }

    pub fn commit(self) -> Result<()> {
        self.file.sync_all()?;
        check_cancelled();
        update_temporary_paths(|_| self.temporary_path.persist(&self.target)).map_err(|error| Error::from(error.error))
    }
}

/// A temporary directory that replaces its target on [`Self::commit`].
pub struct StagedDirectory {
    temporary: TempDir,
    target: PathBuf,
    _lock: Option<File>,
    _registration: Registration,
}

impl StagedDirectory {
    pub fn create(path: &Path) -> Result<Self> {
        let (temporary, target, _registration) = create_temporary(path, |builder, parent| builder.tempdir_in(parent))?;
        let _lock = File::open(temporary.path()).ok().filter(|directory| directory.try_lock().is_ok());
        // The target's permissions are copied on commit, since they may forbid writing.
        #[cfg(unix)]
        if target.exists() {
            fs::set_permissions(temporary.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        }
        Ok(Self { temporary, target, _lock, _registration })
    }

    /// Returns the temporary directory.
    pub fn path(&self) -> &Path {
        self.temporary.path()
    }

    /// Creates a file with the permissions of the file that it will replace.
    pub fn create_file(&self, name: &str) -> io::Result<File> {
        let path = self.temporary.path().join(name);
        let file = File::create(&path)?;
        copy_permissions(&self.target.join(name), &path).map(|()| file)
    }

    /// The previous directory moves to the temporary path, and is removed on drop.
    pub fn commit(self) -> io::Result<()> {
        copy_permissions(&self.target, self.temporary.path())?;
        update_temporary_paths(|_| exchange_directories(self.temporary.path(), &self.target))
    }
}

fn exchange_directories(source: &Path, target: &Path) -> io::Result<()> {
    // Renaming first avoids a race with another process that creates the target.
    match fs::rename(source, target) {
        Err(_) if target.is_dir() => {}
        result => return result,
    }
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, source, CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    let backup = source.with_extension("old");
    fs::rename(target, &backup)?;
    fs::rename(source, target).inspect_err(|_| drop(fs::rename(&backup, target)))?;
    fs::rename(&backup, source)
}

/// Creates a hidden file or directory beside `path`. Also returns `path` with its symbolic links resolved.
fn create_temporary<T: AsRef<Path>>(
    path: &Path,
    create: impl FnOnce(&Builder, &Path) -> io::Result<T>,
) -> Result<(T, PathBuf, Registration)> {
    let result = resolve_path(path).and_then(|target| {
        let (directory, name) = target.parent().zip(target.file_name()).ok_or(io::ErrorKind::InvalidFilename)?;
        let prefix = OsString::from_iter([".".as_ref(), name, ".".as_ref()]);
        remove_stale_paths(directory, &prefix);
        update_temporary_paths(|paths| {
            let temporary = create(Builder::new().prefix(&prefix).rand_bytes(RANDOM_LENGTH).suffix(SUFFIX), directory);
            // The error's own message would name the temporary path.
            let temporary = temporary.map_err(|error| error.kind())?;
            paths.push(temporary.as_ref().to_owned());
            let registration = Registration(temporary.as_ref().to_owned());
            Ok((temporary, target.clone(), registration))
        })
    });
    result.with_prefix(|| describe_unwritable(path))
}

fn describe_unwritable(path: &Path) -> String {
    format!("cannot write {}; check that its directory exists and is writable", path.display())
}

/// A process locks a temporary path before writing to it, so an unlocked, non-empty one belongs to a killed process.
fn remove_stale_paths(directory: &Path, prefix: &OsStr) {
    let is_temporary = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let rest = name.as_encoded_bytes().strip_prefix(prefix.as_encoded_bytes());
        rest.and_then(|rest| rest.strip_suffix(SUFFIX.as_bytes())).is_some_and(|random| random.len() == RANDOM_LENGTH)
    };
    for path in fs::read_dir(directory).into_iter().flatten().flatten().filter(is_temporary).map(|entry| entry.path()) {
        let has_content = match fs::read_dir(&path) {
            Ok(mut entries) => entries.next().is_some(),
            Err(_) => path.metadata().is_ok_and(|metadata| metadata.len() > 0),
        };
        if has_content && File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
            remove_temporary_path(&path);
        }
    }
}

/// Removes a file or a directory. It retries once, since another thread may add a file to the directory meanwhile.
pub fn remove_temporary_path(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).or_else(|_| fs::remove_dir_all(path));
}

/// A rename cannot cross file systems.
fn is_same_file_system(first: &Path, second: &Path) -> bool {
    let get_device = |path: &Path| {
        cfg_select! {
            unix => path.metadata().ok().map(|metadata| std::os::unix::fs::MetadataExt::dev(&metadata)),
            _ => path.components().next().is_some(),
        }
    };
    get_device(first) == get_device(second)
}

/// Resolves symbolic links, also for a file that does not exist yet.
fn resolve_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|error| {
        let path = std::path::absolute(path)?;
        let (directory, name) = path.parent().zip(path.file_name()).ok_or(error)?;
        Ok(directory.canonicalize()?.join(name))
    })
}

/// Keeps a private output private when it is replaced.
fn copy_permissions(old_path: &Path, new_path: &Path) -> io::Result<()> {
    let Ok(old) = old_path.metadata() else { return Ok(()) };
    // The mode's group bits apply to the old group. Only root can also preserve another user as the owner.
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, chown};
        let _ = chown(new_path, Some(old.uid()), Some(old.gid())).or_else(|_| chown(new_path, None, Some(old.gid())));
    }
    fs::set_permissions(new_path, old.permissions())
}

/// A path's entry among the context's temporary paths. Dropping it waits for a signal handler that holds the lock, so
/// that the process ends by the signal and not by the error that follows from the path's removal.
struct Registration(PathBuf);

impl Drop for Registration {
    fn drop(&mut self) {
        update_temporary_paths(|paths| paths.retain(|path| *path != self.0));
    }
}
