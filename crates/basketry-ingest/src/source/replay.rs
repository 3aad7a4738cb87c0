//! Keeps the bytes that were read from a pipe, so that it can be read from its start again.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::SpooledTempFile;

use crate::limits;

#[derive(Clone, Default)]
pub struct Recording(Arc<Mutex<RecordingState>>);

#[derive(Default)]
struct RecordingState {
    pipe: Option<Box<dyn Read + Send>>,
    bytes: Option<SpooledTempFile>,
    byte_count: u64,
    max_byte_count: u64,
    /// True once a byte was read but not recorded.
    has_gap: bool,
}

impl Recording {
    fn lock(&self) -> MutexGuard<'_, RecordingState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Later reads are recorded until there are this many bytes in all.
    pub fn set_limit(&self, max_byte_count: u64) {
        self.lock().max_byte_count = max_byte_count;
    }

    pub fn is_complete(&self) -> bool {
        !self.lock().has_gap
    }

    /// Returns a reader of the recorded bytes, then of the rest of the pipe. Only the first call uses `open`.
    pub fn replay(&self, open: impl FnOnce() -> io::Result<Box<dyn Read + Send>>) -> io::Result<Box<dyn Read + Send>> {
        let mut state = self.lock();
        if state.pipe.is_none() {
            state.pipe = Some(open()?);
        }
        Ok(Box::new(ReplayReader { recording: self.clone(), offset: 0 }))
    }
}

struct ReplayReader {
    recording: Recording,
    offset: u64,
}

impl Read for ReplayReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let state = &mut *self.recording.lock();
        let bytes = state.bytes.get_or_insert_with(|| SpooledTempFile::new(limits::MAX_REPLAY_BYTES));
        let byte_count = if self.offset < state.byte_count {
            bytes.seek(SeekFrom::Start(self.offset))?;
            bytes.read(buffer)?
        } else {
            let byte_count = state.pipe.as_mut().expect("replay opened it").read(buffer)?;
            state.has_gap |= byte_count > 0 && state.byte_count + byte_count as u64 > state.max_byte_count;
            if !state.has_gap {
                bytes.write_all(&buffer[..byte_count])?;
                state.byte_count += byte_count as u64;
            }
            byte_count
        };
        self.offset += byte_count as u64;
        Ok(byte_count)
    }
}
