//! How a call ends: with a status and a message, and never with a panic.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lariat::{Error, ErrorKind};
use lariat_wire::{NO_INPUT, failure_json};

/// How a call or a task ended. A later version may add failures.
#[repr(i32)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LariatStatus {
    /// It worked.
    Ok = 0,
    /// The request is wrong. The message names the field.
    InvalidInput = 1,
    /// This model, runtime, build or CPU cannot do it.
    Unsupported = 2,
    /// The input leaves no room for output in the context.
    ContextExceeded = 3,
    /// The model is missing or damaged.
    Model = 4,
    /// A download failed, or could not be stored.
    Download = 5,
    /// The runtime failed on this request.
    Inference = 6,
    /// A limit cut short a result that is only right when whole.
    Truncated = 7,
    /// The queue is full.
    Busy = 8,
    /// The task was cancelled, and its native work has stopped.
    Cancelled = 9,
    /// A timeout passed, or native code stopped making progress.
    TimedOut = 10,
    /// The engine is closed.
    Closed = 11,
    /// The worker died. The next request starts a new one.
    WorkerLost = 12,
    /// Native code never let go of the model.
    CleanupUnverified = 13,
    /// The model would not fit in memory. The message gives the bytes needed and free.
    OutOfMemory = 14,
    /// A null pointer, a handle that is not live, or a call out of turn. Nothing was done.
    Misuse = 100,
    /// A bug in Lariat.
    Internal = 101,
}

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    pub status: LariatStatus,
    pub message: String,
    /// As a `failed` event. Misuse and bugs have none.
    json: String,
}

thread_local! {
    static LAST_MESSAGE: RefCell<CString> = RefCell::default();
    static LAST_JSON: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
pub fn guarded(body: impl FnOnce() -> Result) -> LariatStatus {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Failure::internal(format!("Lariat panicked: {text}")))
    });
    let Err(Failure { status, message, json }) = outcome else { return LariatStatus::Ok };
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    // A host may call from a thread's own destructors, when there is nowhere left to keep it.
    let _ = LAST_MESSAGE.try_with(|last| last.replace(message));
    let _ = LAST_JSON.try_with(|last| last.replace(CString::new(json).unwrap_or_default()));
    status
}

pub fn last_json() -> *const c_char {
    LAST_JSON.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub fn last_message() -> *const c_char {
    LAST_MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

impl Failure {
    pub fn invalid(field: impl ToString, reason: impl ToString) -> Self {
        Error::invalid(field, reason).into()
    }

    pub fn misuse(message: impl Display) -> Self {
        Self { status: LariatStatus::Misuse, message: message.to_string(), json: String::new() }
    }

    pub fn internal(message: impl Display) -> Self {
        Self { status: LariatStatus::Internal, ..Self::misuse(message) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match &error {
            // In C, input for a task that takes none is a call out of turn.
            Error::InvalidInput { field, reason, .. } if field == NO_INPUT => {
                Self { json: failure_json(&error), ..Self::misuse(reason) }
            }
            _ => Self {
                status: error.kind().into(),
                message: error.to_string(),
                json: failure_json(&error),
            },
        }
    }
}

impl From<ErrorKind> for LariatStatus {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::InvalidInput => Self::InvalidInput,
            ErrorKind::Unsupported => Self::Unsupported,
            ErrorKind::ContextExceeded => Self::ContextExceeded,
            ErrorKind::Model => Self::Model,
            ErrorKind::Download => Self::Download,
            ErrorKind::Inference => Self::Inference,
            ErrorKind::Truncated => Self::Truncated,
            ErrorKind::Busy => Self::Busy,
            ErrorKind::Cancelled => Self::Cancelled,
            ErrorKind::TimedOut => Self::TimedOut,
            ErrorKind::Closed => Self::Closed,
            ErrorKind::WorkerLost => Self::WorkerLost,
            ErrorKind::CleanupUnverified => Self::CleanupUnverified,
            ErrorKind::OutOfMemory => Self::OutOfMemory,
            _ => Self::Internal,
        }
    }
}

#[test]
fn a_panic_becomes_a_status_and_a_message() {
    assert_eq!(guarded(|| panic!("a\0b")), LariatStatus::Internal);
    assert_eq!(LAST_MESSAGE.take().as_c_str(), c"Lariat panicked: a\\0b");
    assert_eq!(guarded(|| std::panic::panic_any(7)), LariatStatus::Internal);
}
