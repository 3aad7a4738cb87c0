//! Runs a library call without the GIL, while the calling thread handles Ctrl-C and shows progress.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use basketry::{CancellationToken, Context, Error, ProgressEvent, Result};
use basketry_cli::process::format_flag;
use pyo3::prelude::*;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// `show_progress` receives the phase and the fraction of its loop that is done, if that is known.
///
/// Each call has its own threads, so a forked process inherits none that it would wait for.
pub fn run_interruptibly<T: Send>(
    py: Python,
    thread_count: Option<usize>,
    show_progress: Option<&Bound<PyAny>>,
    operation: impl FnOnce(&Context) -> Result<T> + Send,
) -> PyResult<T> {
    let (token, state) = (CancellationToken::default(), Arc::new(Mutex::new(("Working", None))));
    let observed_state = state.clone();
    let observer = move |event| {
        let mut state = observed_state.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            ProgressEvent::Phase(phase) => *state = (phase, None),
            ProgressEvent::Steps { completed_count, total_count } => {
                state.1 = (completed_count < total_count).then(|| completed_count as f64 / total_count as f64);
            }
            _ => {}
        }
    };
    let builder =
        Context::builder().thread_count(thread_count).progress_observer(observer).cancellation_token(token.clone());
    let context = builder.build().map_err(|error| convert_error(py, error))?;
    let (sender, receiver) = mpsc::channel::<()>();
    let (receiver, mut interruption) = (Mutex::new(receiver), Ok(()));
    let result = std::thread::scope(|scope| {
        // The sender is dropped when the operation returns or panics.
        let worker = scope.spawn(move || (operation(&context), sender).0);
        let wait = || receiver.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(POLL_INTERVAL);
        while py.detach(wait) == Err(RecvTimeoutError::Timeout) {
            let progress = *state.lock().unwrap_or_else(PoisonError::into_inner);
            let poll = || {
                py.check_signals().and_then(|()| show_progress.map_or(Ok(()), |show| show.call1(progress).map(drop)))
            };
            if interruption.is_ok() {
                interruption = poll().inspect_err(|_| token.cancel());
            }
        }
        py.detach(|| worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    interruption?;
    result.map_err(|error| convert_error(py, error))
}

/// The package defines the exception classes, and respells flags as its arguments.
pub fn convert_error(py: Python, error: Error) -> PyErr {
    let (class, message, candidates) = match &error {
        Error::InvalidParameter { parameter: "", message, .. } => ("InvalidParameterError", message.clone(), &[][..]),
        Error::InvalidParameter { parameter, value, message } => {
            ("InvalidParameterError", format!("{}: {message}", format_flag(parameter, value)), &[][..])
        }
        Error::Ambiguous { location, message, candidates } => {
            ("AmbiguousInputError", format!("{location}{message}"), &candidates[..])
        }
        Error::EmptyInput { .. } => ("EmptyInputError", error.to_string(), &[][..]),
        Error::LimitExceeded { .. } => ("LimitExceededError", error.to_string(), &[][..]),
        Error::Io { .. } => ("FileError", error.to_string(), &[][..]),
        _ => ("InvalidInputError", error.to_string(), &[][..]),
    };
    let arguments = (class, message, serde_json::to_string(candidates).unwrap_or_default());
    py.import("basketry._errors")
        .and_then(|module| module.call_method1("create_error", arguments))
        .map_or_else(|error| error, PyErr::from_value)
}
