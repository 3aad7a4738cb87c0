//! The sources of an input: files, pipes and Arrow streams.

mod archive;
pub mod arrow_stream;
pub mod directory;
pub mod expansion;
mod replay;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Chain, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use basketry_core::{Error, ProgressCounter, Result, ResultExt, ensure};

use crate::limits;
use archive::Member;
use arrow_stream::ArrowSource;
use directory::ListedFile;
use expansion::ExpansionGuard;
use replay::Recording;

/// Enough for every format's signature, and for the encoding in a SAS header.
const PREFIX_BYTES: u64 = 72;

/// One file, a file in a zip archive, standard input (`-`), or Arrow data.
#[derive(Clone, Default)]
pub struct InputSource {
    pub arrow: Option<ArrowSource>,
    member: Option<Member>,
    pub path: PathBuf,
    /// The Hive partitions (`name=value` directories) that contain the file.
    pub partitions: Vec<(String, String)>,
    /// Read when the file was listed. `None` for a pipe or an Arrow stream.
    version: Option<FileVersion>,
    recording: Recording,
}

/// The metadata that changes when a file is written to or replaced.
#[derive(Clone, PartialEq)]
struct FileVersion {
    byte_count: u64,
    modified: Option<SystemTime>,
    #[cfg(unix)]
    inode: u64,
}

impl FileVersion {
    fn read(path: &Path) -> Option<Self> {
        let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        Some(Self {
            byte_count: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: std::os::unix::fs::MetadataExt::ino(&metadata),
        })
    }
}

impl InputSource {
    fn from_file((path, partitions): ListedFile) -> Self {
        Self { version: FileVersion::read(&path), path, partitions, ..Self::default() }
    }

    pub fn from_arrow(source: ArrowSource) -> Self {
        let name = if let ArrowSource::Stream(_) = source { "Arrow stream" } else { "table" };
        Self { arrow: Some(source), path: name.into(), ..Self::default() }
    }

    /// Returns the sources of `paths`, with each directory or zip archive replaced by its files in name order.
    pub fn list(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut sources = Vec::new();
        for path in paths {
            if path != Path::new("-") && path.is_dir() {
                sources.extend(directory::list_files(path)?.into_iter().map(Self::from_file));
            } else {
                let source = Self::from_file((path.clone(), Vec::new()));
                let members = source.byte_count().map(|_| archive::list_members(path).in_source(path.display()));
                match members.transpose()?.flatten() {
                    Some(members) => {
                        sources.extend(members.into_iter().map(|it| Self { member: Some(it), ..source.clone() }))
                    }
                    None => sources.push(source),
                }
            }
        }
        Ok(sources)
    }

    /// Fails if the file has changed since it was listed, as the rows that were read may then be incomplete.
    pub fn check_unchanged(&self) -> Result<()> {
        let is_unchanged = self.version.is_none() || self.version == FileVersion::read(&self.path);
        let message = "the file was truncated, modified or replaced during the read; run again once it is complete";
        is_unchanged.then_some(()).ok_or(message).in_source(self.name())
    }

    pub fn enable_replay(&self) {
        self.set_replay_limit(limits::MAX_REPLAY_BYTES as u64);
    }

    /// Records a pipe up to this many bytes, and an Arrow stream unless it is 0.
    pub fn set_replay_limit(&self, max_byte_count: u64) {
        match &self.arrow {
            Some(ArrowSource::Stream(stream)) => stream.set_retaining(max_byte_count > 0),
            _ => self.recording.set_limit(max_byte_count),
        }
    }

    /// Returns its path within its zip archive.
    pub fn get_member_name(&self) -> Option<&str> {
        self.member.as_ref().map(|member| member.name.as_str())
    }

    pub fn is_replayable(&self) -> bool {
        self.recording.is_complete()
    }

    fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    /// Returns true for `.dat`, the FIMI repository's extension for space-separated transactions.
    pub fn is_dat(&self) -> bool {
        let name = self.name().to_lowercase();
        [".dat", ".dat.gz", ".dat.zst"].iter().any(|extension| name.ends_with(extension))
    }

    pub fn name(&self) -> String {
        match self.get_member_name() {
            Some(member) => format!("{}/{member}", self.path.display()),
            None if self.is_stdin() => "standard input".into(),
            None => self.path.display().to_string(),
        }
    }

    /// Returns the size on disk of a regular file.
    pub fn byte_count(&self) -> Option<u64> {
        self.version.as_ref().filter(|_| !self.is_stdin() && self.member.is_none()).map(|version| version.byte_count)
    }

    /// Calls `read` with the source's decompressed bytes.
    pub fn read_stream<T>(
        &self,
        progress: &ProgressCounter,
        expansion: &ExpansionGuard,
        read: impl FnOnce(Stream) -> Result<T>,
    ) -> Result<T> {
        if let Some(Member { mut archive, index, .. }) = self.member.clone() {
            let file = archive.by_index(index).with_prefix(|| "extract it first")?;
            expansion.add_stored_bytes(file.compressed_size());
            return read(
                Stream::new(expansion.limit_reader(file, limits::MAX_COMPRESSION_RATIO))?.decompress(expansion)?,
            );
        }
        let open = || -> io::Result<Box<dyn Read + Send>> {
            Ok(if self.is_stdin() { Box::new(io::stdin()) } else { Box::new(File::open(&self.path)?) })
        };
        let is_plain_file = self.byte_count().is_some();
        let reader = if is_plain_file { open()? } else { self.recording.replay(open)? };
        read(
            Stream { is_plain_file, ..Stream::new(ProgressReader { reader, progress, expansion })? }
                .decompress(expansion)?,
        )
    }
}

/// Describes an error from reading a `Stream`.
pub fn describe_read_error(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::FileTooLarge => Error::invalid_input(error),
        _ if error.raw_os_error().is_some() => error.into(),
        _ => describe_corruption(error),
    }
}

pub fn describe_corruption(error: impl std::fmt::Display) -> Error {
    Error::invalid_input(format!("the file is damaged or truncated ({error}); export or copy it again"))
}

/// A byte stream whose prefix, which identifies the format, can be inspected before it is read.
pub struct Stream<'a> {
    reader: Chain<Cursor<Vec<u8>>, Box<dyn Read + Send + 'a>>,
    /// True if opening the source's path gives the same bytes.
    pub is_plain_file: bool,
}

impl<'a> Stream<'a> {
    fn new(reader: impl Read + Send + 'a) -> Result<Self> {
        let mut reader: Box<dyn Read + Send + 'a> = Box::new(reader);
        let mut prefix = Vec::new();
        reader.by_ref().take(PREFIX_BYTES).read_to_end(&mut prefix).map_err(describe_read_error)?;
        Ok(Self { reader: Cursor::new(prefix).chain(reader), is_plain_file: false })
    }

    fn decompress(self, expansion: &'a ExpansionGuard) -> Result<Self> {
        let decompressed = match self.prefix() {
            [0x1F, 0x8B, ..] => Self::new(flate2::read::MultiGzDecoder::new(self.reader))?,
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
                Self::new(zstd::Decoder::new(self.reader).map_err(describe_corruption)?)?
            }
            _ => return Ok(self),
        };
        let is_parquet = decompressed.prefix().starts_with(b"PAR1");
        let max_ratio = if is_parquet { limits::MAX_BINARY_COMPRESSION_RATIO } else { limits::MAX_COMPRESSION_RATIO };
        Self::new(expansion.limit_reader(decompressed.reader, max_ratio))
    }

    pub fn prefix(&self) -> &[u8] {
        self.reader.get_ref().0.get_ref()
    }

    /// Skips the first `byte_count` bytes of `prefix`.
    pub fn skip_prefix(mut self, byte_count: usize) -> Self {
        self.reader.get_mut().0.set_position(byte_count as u64);
        self
    }

    pub fn into_reader(self) -> impl Read + Send + 'a {
        self.reader
    }

    /// Reads all bytes, for the formats that need random access.
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let limit = limits::MAX_IN_MEMORY_BYTES;
        let byte_count = self.reader.take(limit).read_to_end(&mut bytes).map_err(describe_read_error)? as u64;
        ensure!(byte_count < limit, "it exceeds the limit of {} GB in memory; save it as CSV or Parquet", limit >> 30);
        Ok(bytes)
    }

    /// Copies every byte to an unnamed temporary file.
    pub fn into_temporary_file(self) -> Result<File> {
        let describe_write_error = |error: io::Error| {
            let message = format!(
                "cannot copy it to the temporary directory {} ({error}); free space there, \
                 set TMPDIR to another directory, or pass the path of an uncompressed file",
                std::env::temp_dir().display()
            );
            io::Error::new(error.kind(), message)
        };
        let mut file = tempfile::tempfile().map_err(describe_write_error)?;
        let mut reader = BufReader::with_capacity(1 << 18, self.reader);
        while let bytes @ [_, ..] = reader.fill_buf().map_err(describe_read_error)? {
            file.write_all(bytes).map_err(describe_write_error)?;
            let byte_count = bytes.len();
            reader.consume(byte_count);
        }
        Ok(file)
    }
}

struct ProgressReader<'a> {
    reader: Box<dyn Read + Send>,
    progress: &'a ProgressCounter,
    expansion: &'a ExpansionGuard,
}

impl Read for ProgressReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&byte_count| {
            self.progress.advance(byte_count);
            self.expansion.add_stored_bytes(byte_count as u64);
        })
    }
}
