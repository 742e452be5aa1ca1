//! The kinds of job, one to a module, and the enums in which they cross to a worker.

mod adapters;
mod decide;
mod embed;
mod generate;
mod rerank;
mod saved_cache;
mod speak;
mod tokenize;
mod transcribe;

pub use adapters::*;
pub use decide::*;
pub use embed::*;
pub use generate::*;
pub use rerank::*;
pub use saved_cache::*;
use serde::{Deserialize, Serialize};
pub use speak::*;
pub use tokenize::*;
pub use transcribe::*;

use crate::{Feature, Request, Result};

/// A [`Request`] that is listed here, and so can be sent to a worker.
pub trait Sendable: Request + Into<Job> {
    /// The result, unless it is that of another kind of job.
    fn output(output: Output) -> Option<Self::Output>;
}

/// Writes [`Job`] and [`Output`]. Each line names the requests that end in one variant of `Output`.
macro_rules! jobs {
    ($($first:ident $(, $more:ident)* => $output:ident;)*) => {
        /// What work ends with.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[allow(missing_docs)]
        pub enum Output {
            /// The end of work that is no job, such as a load.
            Done,
            $($output(<$first as Request>::Output),)*
        }

        jobs!(@requests $($first $output $($more $output)*)*);
    };
    (@requests $($request:ident $output:ident)*) => {
        /// Work for a loaded model.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[allow(missing_docs)]
        pub enum Job {
            $($request($request),)*
        }

        /// These are the [`Request`]'s own.
        #[allow(missing_docs)]
        impl Job {
            pub fn name(&self) -> &'static str {
                match self { $(Self::$request(_) => $request::NAME,)* }
            }

            pub fn has_effect(&self) -> bool {
                match self { $(Self::$request(_) => $request::HAS_EFFECT,)* }
            }

            pub fn validate(&self) -> Result<()> {
                match self { $(Self::$request(request) => Request::validate(request),)* }
            }

            pub fn features(&self) -> Vec<Feature> {
                match self { $(Self::$request(request) => request.features(),)* }
            }

            pub fn options(&self) -> Vec<&'static str> {
                match self { $(Self::$request(request) => request.options(),)* }
            }
        }

        $(impl From<$request> for Job {
            fn from(request: $request) -> Self {
                Self::$request(request)
            }
        }

        impl Sendable for $request {
            fn output(output: Output) -> Option<Self::Output> {
                if let Output::$output(output) = output { Some(output) } else { None }
            }
        })*
    };
}

jobs! {
    Chat, Complete => Reply;
    SaveCache, RestoreCache => Cached;
    SetAdapters => Adapters;
    Tokenize => Tokens;
    Detokenize => Text;
    Speak => Speech;
    Transcribe => Transcript;
    Embed => Embeddings;
    Rerank => Ranking;
    Decide => Decisions;
}
