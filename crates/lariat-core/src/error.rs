//! The one error type, whose variants are the outcomes a caller can act on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Memory;

/// The result of any Lariat call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a task failed. Match on the variant or on [`Error::kind`], never on the text.
///
/// ```
/// # use lariat_core as lariat;
/// match lariat::TextOptions::new().max_tokens(0).validate() {
///     Err(lariat::Error::InvalidInput { field, .. }) => assert_eq!(field, "max_tokens"),
///     other => panic!("{other:?}"),
/// }
/// ```
#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Error {
    /// The caller's input is wrong.
    #[error("invalid {field}: {reason}")]
    #[non_exhaustive]
    InvalidInput {
        /// The option or field at fault, such as `temperature` or `messages[2].role`.
        field: String,
        /// What is wrong with it.
        reason: String,
    },
    /// This model, runtime or build cannot do what was asked.
    #[error("{feature} is not supported: {reason}")]
    #[non_exhaustive]
    Unsupported {
        /// What was asked for.
        feature: String,
        /// Why it cannot be done.
        reason: String,
    },
    /// The input leaves no room for output in the context.
    #[error("the prompt has {tokens} tokens, which leaves no room in a context of {context}")]
    #[non_exhaustive]
    ContextExceeded {
        /// Tokens in the input.
        tokens: usize,
        /// Tokens that the context holds.
        context: usize,
    },
    /// The model is missing, damaged or could not be loaded.
    #[error("{message}")]
    #[non_exhaustive]
    Model {
        /// The cause.
        message: String,
    },
    /// A download failed, or its result could not be stored.
    #[error("{message}")]
    #[non_exhaustive]
    Download {
        /// The cause.
        message: String,
    },
    /// The runtime failed on this request. The engine is still usable.
    #[error("inference failed: {message}")]
    #[non_exhaustive]
    Inference {
        /// The cause.
        message: String,
    },
    /// A limit cut short a result that is only right when whole.
    #[error("the result is incomplete: {reason}")]
    #[non_exhaustive]
    Truncated {
        /// The limit that was reached.
        reason: String,
        /// The text made before that.
        partial: String,
    },
    /// The queue is full. Try again later.
    #[error("the engine is busy: {limit} requests are already pending")]
    #[non_exhaustive]
    Busy {
        /// How many requests may be pending.
        limit: usize,
    },
    /// The task was cancelled, and its native work has stopped.
    #[error("cancelled")]
    Cancelled,
    /// A deadline passed, or native code stopped making progress.
    #[error("timed out: {reason}")]
    #[non_exhaustive]
    TimedOut {
        /// What was being waited for.
        reason: String,
    },
    /// The engine is closed.
    #[error("the engine is closed")]
    Closed,
    /// The worker died. The next request starts a new one.
    #[error("the worker was lost: {reason}")]
    #[non_exhaustive]
    WorkerLost {
        /// How it ended.
        reason: String,
        /// The signal that ended a worker process.
        signal: Option<i32>,
        /// The last lines that a worker process printed.
        log_tail: String,
    },
    /// There is no proof that native code let go of the model. This engine stays unusable.
    #[error("cleanup could not be verified: {reason}")]
    #[non_exhaustive]
    CleanupUnverified {
        /// What did not stop.
        reason: String,
    },
    /// The model would not fit in memory, so it was not loaded.
    #[error(
        "the model needs about {} MiB of memory, and {} MiB of {} are free; free some, choose a \
         smaller context or model, or allow overcommit",
        needed.div_ceil(1 << 20),
        free >> 20,
        total >> 20
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// The bytes of its weights, cache and buffers.
        needed: u64,
        /// The bytes that the process could still take.
        free: u64,
        /// The machine's bytes, or the limit that is set for the process.
        total: u64,
    },
}

/// An [`Error`] without its details. Each kind is described at the variant of the same name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ErrorKind {
    InvalidInput,
    Unsupported,
    ContextExceeded,
    Model,
    Download,
    Inference,
    Truncated,
    Busy,
    Cancelled,
    TimedOut,
    Closed,
    WorkerLost,
    CleanupUnverified,
    OutOfMemory,
}

impl Error {
    /// Which kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::InvalidInput { .. } => ErrorKind::InvalidInput,
            Self::Unsupported { .. } => ErrorKind::Unsupported,
            Self::ContextExceeded { .. } => ErrorKind::ContextExceeded,
            Self::Model { .. } => ErrorKind::Model,
            Self::Download { .. } => ErrorKind::Download,
            Self::Inference { .. } => ErrorKind::Inference,
            Self::Truncated { .. } => ErrorKind::Truncated,
            Self::Busy { .. } => ErrorKind::Busy,
            Self::Cancelled => ErrorKind::Cancelled,
            Self::TimedOut { .. } => ErrorKind::TimedOut,
            Self::Closed => ErrorKind::Closed,
            Self::WorkerLost { .. } => ErrorKind::WorkerLost,
            Self::CleanupUnverified { .. } => ErrorKind::CleanupUnverified,
            Self::OutOfMemory { .. } => ErrorKind::OutOfMemory,
        }
    }
}

// Non-exhaustive variants cannot be written outside this crate, so Lariat's other crates use these.
#[doc(hidden)]
impl Error {
    pub fn invalid(field: impl ToString, reason: impl ToString) -> Self {
        Self::InvalidInput { field: field.to_string(), reason: reason.to_string() }
    }

    /// The same error, blamed on `field` if it is about input.
    pub fn in_field(self, field: impl ToString) -> Self {
        match self {
            Self::InvalidInput { reason, .. } => Self::invalid(field, reason),
            other => other,
        }
    }

    pub fn unsupported(feature: impl ToString, reason: impl ToString) -> Self {
        Self::Unsupported { feature: feature.to_string(), reason: reason.to_string() }
    }

    pub fn context_exceeded(tokens: usize, context: usize) -> Self {
        Self::ContextExceeded { tokens, context }
    }

    pub fn model(message: impl ToString) -> Self {
        Self::Model { message: message.to_string() }
    }

    pub fn download(message: impl ToString) -> Self {
        Self::Download { message: message.to_string() }
    }

    pub fn inference(message: impl ToString) -> Self {
        Self::Inference { message: message.to_string() }
    }

    pub fn truncated(reason: impl ToString, partial: String) -> Self {
        Self::Truncated { reason: reason.to_string(), partial }
    }

    pub fn busy(limit: usize) -> Self {
        Self::Busy { limit }
    }

    pub fn timed_out(reason: impl ToString) -> Self {
        Self::TimedOut { reason: reason.to_string() }
    }

    pub fn worker_lost(reason: impl ToString, signal: Option<i32>, log_tail: String) -> Self {
        Self::WorkerLost { reason: reason.to_string(), signal, log_tail }
    }

    pub fn out_of_memory(needed: u64, Memory { free, total }: Memory) -> Self {
        Self::OutOfMemory { needed, free, total }
    }

    pub fn cleanup_unverified(reason: impl ToString) -> Self {
        Self::CleanupUnverified { reason: reason.to_string() }
    }
}
