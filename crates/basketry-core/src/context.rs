//! The threads, the progress observer and the cancellation token of the operations that a caller runs.
//!
//! Each running operation has a thread pool to itself, since ordered batches block workers. A pool's threads reach
//! their operation through a thread-local, so inner loops need no extra parameter. Cancellation unwinds the stack, as
//! in Salsa: no caller can mistake it for a shorter result, and destructors remove unfinished outputs.

use std::cell::OnceCell;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::reorder_buffer::lock;
use crate::{Error, ProgressEvent, Result, ResultExt, ensure_parameter};

const MAX_THREAD_COUNT: usize = 1024;
const STACK_BYTES: usize = 8 << 20;

type Observer = dyn Fn(ProgressEvent) + Send + Sync;

thread_local!(static CURRENT: OnceCell<Arc<OperationState>> = const { OnceCell::new() });

/// Cancels the operations of a [`Context`], from any thread. Clones share one state.
#[derive(Clone, Debug, Default)]
pub struct CancellationToken(Arc<AtomicBool>);

impl CancellationToken {
    /// Makes the running operations, and all later ones, return [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }
}

/// Configures a [`Context`].
#[derive(Clone, Default)]
pub struct ContextBuilder {
    thread_count: Option<usize>,
    observer: Option<Arc<Observer>>,
    token: CancellationToken,
}

impl ContextBuilder {
    /// Sets the number of threads of each operation. The default is one for each core.
    pub fn thread_count(self, thread_count: impl Into<Option<usize>>) -> Self {
        Self { thread_count: thread_count.into(), ..self }
    }

    /// Sets a function that any of the operation's threads calls as the work advances.
    pub fn progress_observer(self, observer: impl Fn(ProgressEvent) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Sets the token that cancels the operations. Cancelling needs `panic = "unwind"`, which is Rust's default.
    pub fn cancellation_token(self, token: CancellationToken) -> Self {
        Self { token, ..self }
    }

    /// Fails if the thread count is out of range.
    pub fn build(self) -> Result<Context> {
        let count = self.thread_count.unwrap_or(1);
        ensure_parameter!(
            (1..=MAX_THREAD_COUNT).contains(&count),
            "threads",
            count,
            "expected 1 to {MAX_THREAD_COUNT}"
        );
        Ok(Context { settings: self, ..Context::default() })
    }
}

/// Runs operations. Several threads may use one at once. Dropping it ends its threads.
#[derive(Default)]
pub struct Context {
    settings: ContextBuilder,
    idle_pools: Mutex<Vec<ThreadPool>>,
    temporary_paths: Arc<Mutex<Vec<PathBuf>>>,
}

pub(crate) struct OperationState {
    pub observer: Option<Arc<Observer>>,
    /// Whether a loop reports its steps. A loop within or beside that one does not.
    pub is_reporting_steps: AtomicBool,
    token: CancellationToken,
    temporary_paths: Arc<Mutex<Vec<PathBuf>>>,
}

struct Cancelled;

impl Context {
    /// Returns a builder with the default settings.
    pub fn builder() -> ContextBuilder {
        ContextBuilder::default()
    }

    /// Returns the files and directories of unfinished outputs. No output is created or committed while the guard lives.
    ///
    /// A program that is about to end on a signal removes these, and keeps the guard until it ends.
    pub fn lock_temporary_paths(&self) -> MutexGuard<'_, Vec<PathBuf>> {
        lock(&self.temporary_paths)
    }

    /// Runs an operation on a pool that no other is using. An operation within another shares its pool.
    #[doc(hidden)]
    pub fn run<T: Send>(&self, operation: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        if with_current_operation(|state| Arc::ptr_eq(&state.temporary_paths, &self.temporary_paths)) == Some(true) {
            return operation();
        }
        let idle_pool = lock(&self.idle_pools).pop();
        let pool = idle_pool.map_or_else(|| self.create_pool(), Ok)?;
        let result = panic::catch_unwind(AssertUnwindSafe(|| {
            pool.install(|| {
                check_cancelled();
                operation()
            })
        }));
        lock(&self.idle_pools).push(pool);
        result.unwrap_or_else(|payload| {
            if payload.is::<Cancelled>() { Err(Error::Cancelled) } else { panic::resume_unwind(payload) }
        })
    }

    fn create_pool(&self) -> Result<ThreadPool> {
        let ContextBuilder { thread_count, observer, token } = self.settings.clone();
        let temporary_paths = self.temporary_paths.clone();
        let state = Arc::new(OperationState { observer, is_reporting_steps: false.into(), token, temporary_paths });
        let builder = ThreadPoolBuilder::new().num_threads(thread_count.unwrap_or(0)).stack_size(STACK_BYTES);
        let builder = builder.start_handler(move |_| CURRENT.with(|current| drop(current.set(state.clone()))));
        builder.build().with_prefix(|| "cannot start the threads")
    }
}

/// Returns `None` on a thread that is not a [`Context`]'s.
pub(crate) fn with_current_operation<T>(read: impl FnOnce(&Arc<OperationState>) -> T) -> Option<T> {
    CURRENT.with(|current| current.get().map(read))
}

/// Unwinds to [`Context::run`] if the operation is cancelled. Long loops call it every few milliseconds.
///
/// Do not call it while holding a lock, unless every user of that lock tolerates poisoning.
#[inline]
pub fn check_cancelled() {
    if with_current_operation(|state| state.token.0.load(Relaxed)) == Some(true) {
        // Unlike `panic!`, this does not call the panic hook.
        panic::resume_unwind(Box::new(Cancelled));
    }
}

/// Calls `update` on the paths of [`Context::lock_temporary_paths`], with the lock held.
pub fn update_temporary_paths<T>(update: impl FnOnce(&mut Vec<PathBuf>) -> T) -> T {
    let paths = with_current_operation(|state| state.temporary_paths.clone()).unwrap_or_default();
    update(&mut lock(&paths))
}
