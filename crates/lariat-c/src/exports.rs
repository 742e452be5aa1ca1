//! The exported functions. Their comments become those of the header.
#![allow(unsafe_code)]
#![allow(clippy::missing_safety_doc, reason = "the header's opening says it once for all")]

use std::ffi::{c_char, c_void};
use std::sync::Arc;
use std::time::Duration;

use lariat::Engine;
use lariat_wire::{Session, Target};
use pollster::block_on;

use crate::event::LariatEvent;
use crate::handles::Handles;
use crate::pointers::{items, items_mut, output, text};
use crate::running::Running;
use crate::status::{self, LariatStatus, Result, guarded};
use crate::wake::Callback;

/// The handle of an engine, which holds one model. It is never 0, and never used again.
pub type LariatEngine = u64;

/// The handle of one request. It is never 0, and never used again.
pub type LariatTask = u64;

/// The handle of a chat that keeps its own history. It is never 0, and never used again.
pub type LariatSession = u64;

/// Told that a task may have an event.
pub type LariatWake = Option<unsafe extern "C" fn(context: *mut c_void)>;

/// An image, a sound file's content or raw samples, which a request names by its index.
#[repr(C)]
pub struct LariatBuffer {
    /// Its first byte.
    pub data: *const c_void,
    /// Its length in bytes.
    pub length: usize,
}

static ENGINES: Handles<Engine> = Handles::new("an open engine");
static SESSIONS: Handles<Session> = Handles::new("a live session");
static TASKS: Handles<Arc<Running>> = Handles::new("a live task");

/// # Safety
/// There are `count` buffers, each as long as it says, and they last for `'a`. Any may be null.
unsafe fn slices<'a>(buffers: *const LariatBuffer, count: usize) -> Result<Vec<&'a [u8]>> {
    // SAFETY: the caller has promised both.
    unsafe {
        items("buffers", buffers, count)?
            .iter()
            .map(|it| items("a buffer", it.data.cast(), it.length))
            .collect()
    }
}

fn target_of(handle: u64) -> Result<Target> {
    let session = SESSIONS.get(handle).map(|session| Target::Session(session.into()));
    let task = || TASKS.get(handle).map(|task| Target::Task(task.controls.clone()));
    session.or_else(|_| task()).or_else(|_| ENGINES.get(handle).map(Target::Engine))
}

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn lariat_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Why this thread's last failed call failed. Never null. It lasts until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn lariat_last_error() -> *const c_char {
    status::last_message()
}

/// The same failure as the JSON of a `failed` event, which has its fields. It can be empty for
/// MISUSE and INTERNAL, and is never null.
#[unsafe(no_mangle)]
pub extern "C" fn lariat_last_error_json() -> *const c_char {
    status::last_json()
}

/// Makes an engine with no model. `config` is a JSON object, and "{}" gives the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lariat_engine_new(
    config: *const c_char,
    engine: *mut LariatEngine,
) -> LariatStatus {
    guarded(|| {
        // SAFETY: the caller passes a place to write to and a C string, or nulls.
        let (engine, config) = unsafe { (output("engine", engine)?, text("config", config)?) };
        *engine = ENGINES.add(Engine::new(lariat_wire::engine_config(config)?));
        Ok(())
    })
}

/// Cancels the engine's work and frees its model, waiting until that is verified or given up.
/// The handle is gone whatever the status. Its tasks end, and must still be freed.
#[unsafe(no_mangle)]
pub extern "C" fn lariat_engine_close(engine: LariatEngine) -> LariatStatus {
    guarded(|| Ok(ENGINES.remove(engine)?.close().blocking().wait()?))
}

/// Like `lariat_engine_close`, but never waits, as a finalizer must not. The engine closes once its
/// sessions have been freed too. To wait without blocking, first run the method "close".
#[unsafe(no_mangle)]
pub extern "C" fn lariat_engine_free(engine: LariatEngine) -> LariatStatus {
    guarded(|| ENGINES.remove(engine).map(drop))
}

/// Makes an empty chat session. `config` is a JSON object, and "{}" gives the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lariat_session_new(
    engine: LariatEngine,
    config: *const c_char,
    session: *mut LariatSession,
) -> LariatStatus {
    guarded(|| {
        // SAFETY: the caller passes a place to write to and a C string, or nulls.
        let (session, config) = unsafe { (output("session", session)?, text("config", config)?) };
        *session = SESSIONS.add(Session::new(&ENGINES.get(engine)?, config)?);
        Ok(())
    })
}

/// Frees the session. A turn that is running goes on.
#[unsafe(no_mangle)]
pub extern "C" fn lariat_session_free(session: LariatSession) -> LariatStatus {
    guarded(|| SESSIONS.remove(session).map(drop))
}

/// Starts `method`, such as "set_model" or "chat", with the JSON object `request`, and returns at
/// once. `buffers` may be null if `buffer_count` is 0. After a failure `*task` is 0.
/// In place of an engine it takes a session, or a task, for one of their methods.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lariat_start(
    engine: LariatEngine,
    method: *const c_char,
    request: *const c_char,
    buffers: *const LariatBuffer,
    buffer_count: usize,
    task: *mut LariatTask,
) -> LariatStatus {
    guarded(|| {
        // SAFETY: the caller passes a place to write to, two C strings and as many buffers as it
        // says, each as long as it says, or nulls. None of them is kept beyond this call.
        let (task, method, request, buffers) = unsafe {
            (
                output("task", task)?,
                text("method", method)?,
                text("request", request)?,
                slices(buffers, buffer_count)?,
            )
        };
        let started = target_of(engine)?.start(method, request, buffers)?;
        *task = TASKS.add(Running::new(started).into());
        Ok(())
    })
}

/// Like `lariat_start`, for a method that needs no engine, such as "pull" or "list".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lariat_manage(
    method: *const c_char,
    request: *const c_char,
    task: *mut LariatTask,
) -> LariatStatus {
    guarded(|| {
        // SAFETY: the caller passes a place to write to and two C strings, or nulls.
        let (task, method, request) =
            unsafe { (output("task", task)?, text("method", method)?, text("request", request)?) };
        *task = TASKS.add(Running::new(lariat_wire::manage(method, request)?).into());
        Ok(())
    })
}

/// Starts a spoken conversation on three engines that have their models. Give it the microphone's
/// samples with `lariat_push_audio`, and play those of `lariat_pull_audio`. After a failure `*task` is 0.
/// `chat` can be a session, whose history, options and tools the conversation then uses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lariat_talk(
    recognizer: LariatEngine,
    chat: LariatEngine,
    voice: LariatEngine,
    request: *const c_char,
    buffers: *const LariatBuffer,
    buffer_count: usize,
    task: *mut LariatTask,
) -> LariatStatus {
    guarded(|| {
        // SAFETY: the caller passes a place to write to, a C string and buffers as for `lariat_start`.
        let (task, request, buffers) = unsafe {
            (output("task", task)?, text("request", request)?, slices(buffers, buffer_count)?)
        };
        let (recognizer, chat, voice) =
            (ENGINES.get(recognizer)?, target_of(chat)?, ENGINES.get(voice)?);
        let started = lariat_wire::talk(recognizer, &chat, voice, request, buffers)?;
        *task = TASKS.add(Running::new(started).into());
        Ok(())
    })
}

/// Gives the task's next event, waiting up to `wait_ms` for one: not at all if that is 0, and for
/// as long as it takes if it is negative. The last event is DONE or FAILED, exactly once. It is
/// misuse to poll after that, or from two threads at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lariat_poll(
    task: LariatTask,
    wait_ms: i32,
    event: *mut LariatEvent,
) -> LariatStatus {
    guarded(|| {
        // SAFETY: the caller passes a place to write to, or null.
        let event = unsafe { output("event", event) }?;
        let patience = u64::try_from(wait_ms).map_or(Duration::MAX, Duration::from_millis);
        *event = TASKS.get(task)?.poll(patience)?;
        Ok(())
    })
}

/// After each later poll that gives no event, has `wake(context)` called once there may be one.
/// The call comes on a thread of Lariat's that all tasks share, so keep it short. It may call Lariat.
/// A null `wake` ends that. Once this or `lariat_task_free` returns, the old one is not called again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lariat_task_watch(
    task: LariatTask,
    wake: LariatWake,
    context: *mut c_void,
) -> LariatStatus {
    let address = context.expose_provenance();
    // SAFETY: the caller passes a function that may be called with its context from any thread.
    let call = move |wake: unsafe extern "C" fn(_)| unsafe {
        wake(std::ptr::with_exposed_provenance_mut(address))
    };
    guarded(|| TASKS.get(task)?.watch(wake.map(|wake| Arc::new(move || call(wake)) as Callback)))
}

/// Stops the task, also while another thread polls it. Its next event is its last, and comes once
/// the native work has stopped. A task that has ended, or is already cancelled, is left as it is.
#[unsafe(no_mangle)]
pub extern "C" fn lariat_cancel(task: LariatTask) -> LariatStatus {
    guarded(|| TASKS.get(task).map(|task| task.controls.cancel()))
}

/// Gives mono samples to a "transcribe_live" task or a conversation. It waits while 30 seconds of
/// them are queued. If the task has ended it is CANCELLED, and the task's last event tells why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lariat_push_audio(
    task: LariatTask,
    samples: *const f32,
    sample_count: usize,
) -> LariatStatus {
    guarded(|| {
        // SAFETY: the caller passes as many samples as it says, or null.
        let samples = unsafe { items("samples", samples, sample_count) }?;
        Ok(block_on(TASKS.get(task)?.controls.input().push_audio(samples))?)
    })
}

/// Ends the audio of a "transcribe_live" task, which then settles its last words and ends.
/// A conversation ends once its last reply has been pulled.
#[unsafe(no_mangle)]
pub extern "C" fn lariat_end_audio(task: LariatTask) -> LariatStatus {
    guarded(|| Ok(block_on(TASKS.get(task)?.controls.input().end_audio())?))
}

/// Fills `samples` with what a conversation plays next, and then with silence. It never waits.
/// `*speech_count` is how many are speech. What is pulled counts as heard, so call it at the
/// speakers' own pace, between replies too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lariat_pull_audio(
    task: LariatTask,
    samples: *mut f32,
    sample_count: usize,
    speech_count: *mut usize,
) -> LariatStatus {
    guarded(|| {
        // SAFETY: the caller passes a place to write to and room for as many samples as it says,
        // or nulls.
        let (speech_count, samples) = unsafe {
            (output("speech_count", speech_count)?, items_mut("samples", samples, sample_count)?)
        };
        *speech_count = TASKS.get(task)?.controls.input().voice()?.pull(samples);
        Ok(())
    })
}

/// Calls `method` of a task, such as "interrupt" or "tool_result", with the JSON object `request`.
/// If the task has ended it is CANCELLED, and the task's last event tells why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lariat_control(
    task: LariatTask,
    method: *const c_char,
    request: *const c_char,
) -> LariatStatus {
    guarded(|| {
        // SAFETY: the caller passes two C strings, or nulls.
        let (method, request) = unsafe { (text("method", method)?, text("request", request)?) };
        Ok(lariat_wire::control(TASKS.get(task)?.controls.clone(), method, request)?)
    })
}

/// Gives the next piece of its text, in whole characters of UTF-8, to a "speak_live" task.
/// If the task has ended it is CANCELLED, and the task's last event tells why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lariat_push_text(task: LariatTask, piece: *const c_char) -> LariatStatus {
    guarded(|| {
        // SAFETY: the caller passes a C string, or null.
        let piece = unsafe { text("piece", piece) }?;
        Ok(block_on(TASKS.get(task)?.controls.input().push_text(piece))?)
    })
}

/// Ends the text of a "speak_live" task, which then speaks the rest and ends.
#[unsafe(no_mangle)]
pub extern "C" fn lariat_end_text(task: LariatTask) -> LariatStatus {
    guarded(|| Ok(block_on(TASKS.get(task)?.controls.input().end_text())?))
}

/// Frees the task, and cancels it if it is running. While another thread polls it this is misuse:
/// cancel it, and free it once that poll has returned.
#[unsafe(no_mangle)]
pub extern "C" fn lariat_task_free(task: LariatTask) -> LariatStatus {
    guarded(|| TASKS.get(task)?.release().and_then(|()| TASKS.remove(task).map(drop)))
}
