//! Saving a session to a file, and restoring it.

use std::path::{Path, PathBuf};

use lariat_core::{Error, ErrorKind, Message, RestoreCache, Result, SaveCache, long_path};
use tempfile::NamedTempFile;

use super::ChatSession;
use super::stored::StoredChat;
use crate::paths::absolute;
use crate::task::Composite;
use crate::{Engine, Task};

/// What came of restoring a saved chat. The history is always whole.
#[derive(Debug, Clone, PartialEq, serde::Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Restored {
    /// The name of the model that the chat was saved with.
    pub model: String,
    /// Tokens of KV cache that were restored, which the next turn need not read again.
    pub cached_tokens: usize,
    /// Why the file's cache could not be used, if it has one and could not.
    pub cache_skipped: Option<String>,
}

impl ChatSession {
    /// Writes the finished turns, their images and sounds, and what the model still has of them in
    /// its KV cache. The file is replaced whole or not at all. Returns the tokens of cache saved.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("saved.chat");
    /// use lariat::{ChatSession, TextOptions};
    ///
    /// let chat = ChatSession::new(&engine).options(TextOptions::new().max_tokens(8));
    /// chat.send("My cat is called Miso.").await?;
    /// chat.save(&path).await?;
    ///
    /// let later = ChatSession::new(&engine);
    /// later.restore(&path).await?;
    /// assert_eq!(later.history(), chat.history());
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Task<usize> {
        let path = match absolute(path.as_ref().to_owned()) {
            Ok(path) => path,
            Err(error) => return Task::failed(error),
        };
        let mut history = self.history.lock();
        let model = self.engine.model().map(|model| model.name.clone()).unwrap_or_default();
        let (whole, trimmed) = (history.settled().messages.clone(), history.trimmed);
        let (messages, options) = (history.visible(false), self.with_tools(&self.options));
        drop(history);

        let (composite, engine, target) = (Composite::new(), self.engine.clone(), path.clone());
        let begun = composite.adopt(Engine::spawn_blocking(move |_| {
            let messages = whole.into_iter().map(TryFrom::try_from).collect::<Result<_>>()?;
            write_history(&StoredChat { model, messages, trimmed }, &target)
        }));
        composite.clone().task(async move {
            let (temporary, history_bytes) = composite.follow(begun, |_| {}).await?;
            let cache =
                engine.run(SaveCache { messages, options, file: temporary.path().to_owned() });
            let tokens =
                unless_stopped(composite.follow(cache, |_| {}).await)?.unwrap_or_else(|error| {
                    tracing::info!("the chat is saved without its cache: {error}");
                    0
                });
            let commit = Engine::spawn_blocking(move |monitor| {
                let file = temporary.as_file();
                let trimmed = if tokens == 0 { file.set_len(history_bytes) } else { Ok(()) };
                trimmed.and_then(|()| file.sync_all()).map_err(|error| unwritable(&path, error))?;
                monitor.cancel.check()?;
                temporary
                    .persist(long_path(&path))
                    .map(|_| tokens)
                    .map_err(|error| unwritable(&path, error.error))
            });
            composite.follow(commit, |_| {}).await
        })
    }

    /// Replaces the history with that of a saved chat, and restores its KV cache if that fits this
    /// model and build. Options and tools are not saved. After a failure the history is unchanged.
    pub fn restore(&self, path: impl AsRef<Path>) -> Task<Restored> {
        let (composite, session, path) =
            (Composite::new(), self.clone(), absolute(path.as_ref().to_owned()));
        let read = composite.adopt(Engine::spawn_blocking(move |_| {
            path.and_then(|path: PathBuf| Ok((StoredChat::read(&path)?, path)))
        }));
        composite.clone().task(async move {
            let ((chat, cache_offset), file) = composite.follow(read, |_| {}).await?;
            let cache_salt = session.options.cache_salt.clone();
            let cache = match cache_offset {
                Some(offset) => unless_stopped(
                    composite
                        .follow(
                            session.engine.run(RestoreCache { file, offset, cache_salt }),
                            |_| {},
                        )
                        .await,
                )?,
                None => Ok(0),
            };
            let messages = chat.messages.into_iter().map(Message::from).collect();
            session.history.lock().replace(messages, chat.trimmed)?;
            Ok(Restored {
                model: chat.model,
                cached_tokens: *cache.as_ref().unwrap_or(&0),
                cache_skipped: cache.err().map(|error| error.to_string()),
            })
        })
    }
}

fn write_history(chat: &StoredChat, path: &Path) -> Result<(NamedTempFile, u64)> {
    let long = long_path(path);
    let temporary = NamedTempFile::with_prefix_in(".lariat-", long.parent().unwrap_or(&long));
    temporary
        .and_then(|temporary| chat.write(temporary.as_file()).map(|bytes| (temporary, bytes)))
        .map_err(|error| unwritable(path, error))
}

fn unwritable(path: &Path, error: std::io::Error) -> Error {
    Error::invalid("path", format!("{} cannot be written: {}", path.display(), error.kind()))
}

/// The cache only saves time, so a failure to move it is not the task's. A cancel or a timeout is.
fn unless_stopped(cache: Result<usize>) -> Result<Result<usize>> {
    match cache {
        Err(error) if matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::TimedOut) => {
            Err(error)
        }
        other => Ok(other),
    }
}
