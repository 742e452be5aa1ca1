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

use std::borrow::Cow;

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

use crate::{Feature, Part, Request, Result, conversation};

/// A job with more text than this is a large one.
const LARGE_BYTES: usize = 64 << 10;
/// What a template spends on a message besides its text, in bytes of text that cost as much.
const MESSAGE_BYTES: usize = 128;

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
    CountTokens => Count;
    Tokenize => Tokens;
    Detokenize => Text;
    Speak => Speech;
    Transcribe => Transcript;
    Embed => Embeddings;
    Rerank => Ranking;
    Decide => Decisions;
}

impl Job {
    /// The job as it is run for one of several replies. Each has its own seed, or all would be the same.
    pub fn choice(&self, index: usize) -> Cow<'_, Self> {
        let mut job = Cow::Borrowed(self);
        if index > 0
            && let Self::Chat(Chat { options, .. }) | Self::Complete(Complete { options, .. }) =
                job.to_mut()
        {
            options.sampling = options.sampling.of_choice(index);
        }
        job
    }

    /// Whether preparing it can take long, or much memory. A small file can hold a huge image.
    pub fn is_large(&self) -> bool {
        let has_media = match self {
            Self::Chat(Chat { messages, .. })
            | Self::CountTokens(CountTokens(Chat { messages, .. }))
            | Self::SaveCache(SaveCache { messages, .. }) => {
                let mut parts = messages.iter().flat_map(|message| &message.content);
                parts.any(|part| !matches!(part, Part::Text(_)))
            }
            _ => false,
        };
        has_media || self.has_much_text()
    }

    /// Whether its text is long enough to drive native code deep into its stack.
    pub fn has_much_text(&self) -> bool {
        let bytes = match self {
            Self::Chat(Chat { messages, options })
            | Self::CountTokens(CountTokens(Chat { messages, options }))
            | Self::SaveCache(SaveCache { messages, options, .. }) => {
                let text: usize = messages.iter().map(conversation::text_bytes).sum();
                text + MESSAGE_BYTES * messages.len() + options.bytes()
            }
            Self::Complete(Complete { prompt, options }) => prompt.len() + options.bytes(),
            Self::Tokenize(Tokenize(text)) => text.len(),
            _ => 0,
        };
        bytes > LARGE_BYTES
    }
}
