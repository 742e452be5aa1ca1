/* Lariat's C ABI. docs/c.md describes the JSON of its requests and events.
 *
 * Any function may be called from any thread. Strings are UTF-8, and arguments are copied before a
 * call returns. Every handle and pointer is checked for null, and every handle for being live. */

#ifndef LARIAT_H
#define LARIAT_H

/* Written by cbindgen. Edit the Rust source instead. */

#include <stddef.h>
#include <stdint.h>

// How a call or a task ended. A later version may add failures.
enum LariatStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // It worked.
  LARIAT_STATUS_OK = 0,
  // The request is wrong. The message names the field.
  LARIAT_STATUS_INVALID_INPUT = 1,
  // This model, runtime, build or CPU cannot do it.
  LARIAT_STATUS_UNSUPPORTED = 2,
  // The input leaves no room for output in the context.
  LARIAT_STATUS_CONTEXT_EXCEEDED = 3,
  // The model is missing or damaged.
  LARIAT_STATUS_MODEL = 4,
  // A download failed, or could not be stored.
  LARIAT_STATUS_DOWNLOAD = 5,
  // The runtime failed on this request.
  LARIAT_STATUS_INFERENCE = 6,
  // A limit cut short a result that is only right when whole.
  LARIAT_STATUS_TRUNCATED = 7,
  // The queue is full.
  LARIAT_STATUS_BUSY = 8,
  // The task was cancelled, and its native work has stopped.
  LARIAT_STATUS_CANCELLED = 9,
  // A timeout passed, or native code stopped making progress.
  LARIAT_STATUS_TIMED_OUT = 10,
  // The engine is closed.
  LARIAT_STATUS_CLOSED = 11,
  // The worker died. The next request starts a new one.
  LARIAT_STATUS_WORKER_LOST = 12,
  // Native code never let go of the model.
  LARIAT_STATUS_CLEANUP_UNVERIFIED = 13,
  // The model would not fit in memory. The message gives the bytes needed and free.
  LARIAT_STATUS_OUT_OF_MEMORY = 14,
  // A null pointer, a handle that is not live, or a call out of turn. Nothing was done.
  LARIAT_STATUS_MISUSE = 100,
  // A bug in Lariat.
  LARIAT_STATUS_INTERNAL = 101,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum LariatStatus LariatStatus;
#else
typedef int32_t LariatStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The events that can be handled without reading JSON.
enum LariatEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : int32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Nothing happened in the time given.
  LARIAT_EVENT_KIND_NONE = 0,
  // The task has ended well. `json` has its result.
  LARIAT_EVENT_KIND_DONE = 1,
  // The task has ended with `status`, and `text` says why.
  LARIAT_EVENT_KIND_FAILED = 2,
  // `text` is the next piece of a reply.
  LARIAT_EVENT_KIND_TEXT = 3,
  // `samples` are the next stretch of speech.
  LARIAT_EVENT_KIND_AUDIO = 4,
  // Any other event, such as progress, reasoning or a segment. Read `json`, or pass it over.
  LARIAT_EVENT_KIND_OTHER = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum LariatEventKind LariatEventKind;
#else
typedef int32_t LariatEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The handle of an engine, which holds one model. It is never 0, and never used again.
typedef uint64_t LariatEngine;

// The handle of a chat that keeps its own history. It is never 0, and never used again.
typedef uint64_t LariatSession;

// An image, a sound file's content or raw samples, which a request names by its index.
typedef struct LariatBuffer {
  // Its first byte.
  const void *data;
  // Its length in bytes.
  size_t length;
} LariatBuffer;

// The handle of one request. It is never 0, and never used again.
typedef uint64_t LariatTask;

// What `lariat_poll` gives. Its pointers last until the task is next polled, or is freed.
typedef struct LariatEvent {
  // What happened.
  LariatEventKind kind;
  // Why the task failed, or else `LARIAT_STATUS_OK`.
  LariatStatus status;
  // The event as an object of one key, such as `{"text":"Hi"}`. Never null, and empty for no event.
  const char *json;
  // Never null, and ended by a NUL. A model can also write a NUL of its own.
  const char *text;
  // The bytes of `text`, without the NUL that ends it.
  size_t text_length;
  // Mono samples, with full scale at -1 and 1. Null when there are none.
  const float *samples;
  // How many `samples` there are.
  size_t sample_count;
  // Their rate, in Hz.
  uint32_t sample_rate;
} LariatEvent;

// Told that a task may have an event.
typedef void (*LariatWake)(void *context);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.1.0".
const char *lariat_version(void);

// Why this thread's last failed call failed. Never null. It lasts until the thread's next failure.
const char *lariat_last_error(void);

// The same failure as the JSON of a `failed` event, which has its fields. It can be empty for
// MISUSE and INTERNAL, and is never null.
const char *lariat_last_error_json(void);

// Makes an engine with no model. `config` is a JSON object, and "{}" gives the defaults.
LariatStatus lariat_engine_new(const char *config, LariatEngine *engine);

// Cancels the engine's work and frees its model, waiting until that is verified or given up.
// The handle is gone whatever the status. Its tasks end, and must still be freed.
LariatStatus lariat_engine_close(LariatEngine engine);

// Like `lariat_engine_close`, but never waits, as a finalizer must not. The engine closes once its
// sessions have been freed too. To wait without blocking, first run the method "close".
LariatStatus lariat_engine_free(LariatEngine engine);

// Makes an empty chat session. `config` is a JSON object, and "{}" gives the defaults.
LariatStatus lariat_session_new(LariatEngine engine, const char *config, LariatSession *session);

// Frees the session. A turn that is running goes on.
LariatStatus lariat_session_free(LariatSession session);

// Starts `method`, such as "set_model" or "chat", with the JSON object `request`, and returns at
// once. `buffers` may be null if `buffer_count` is 0. After a failure `*task` is 0.
// In place of an engine it takes a session, or a task, for one of their methods.
LariatStatus lariat_start(LariatEngine engine,
                          const char *method,
                          const char *request,
                          const struct LariatBuffer *buffers,
                          size_t buffer_count,
                          LariatTask *task);

// Like `lariat_start`, for a method that needs no engine, such as "pull" or "list".
LariatStatus lariat_manage(const char *method, const char *request, LariatTask *task);

// Starts a spoken conversation on three engines that have their models. Give it the microphone's
// samples with `lariat_push_audio`, and play those of `lariat_pull_audio`. After a failure `*task` is 0.
// `chat` can be a session, whose history, options and tools the conversation then uses.
LariatStatus lariat_talk(LariatEngine recognizer,
                         LariatEngine chat,
                         LariatEngine voice,
                         const char *request,
                         const struct LariatBuffer *buffers,
                         size_t buffer_count,
                         LariatTask *task);

// Gives the task's next event, waiting up to `wait_ms` for one: not at all if that is 0, and for
// as long as it takes if it is negative. The last event is DONE or FAILED, exactly once. It is
// misuse to poll after that, or from two threads at once.
LariatStatus lariat_poll(LariatTask task, int32_t wait_ms, struct LariatEvent *event);

// After each later poll that gives no event, has `wake(context)` called once there may be one.
// The call comes on a thread of Lariat's that all tasks share, so keep it short. It may call Lariat.
// A null `wake` ends that. Once this or `lariat_task_free` returns, the old one is not called again.
LariatStatus lariat_task_watch(LariatTask task, LariatWake wake, void *context);

// Stops the task, also while another thread polls it. Its next event is its last, and comes once
// the native work has stopped. A task that has ended, or is already cancelled, is left as it is.
LariatStatus lariat_cancel(LariatTask task);

// Gives mono samples to a "transcribe_live" task or a conversation. It waits while 30 seconds of
// them are queued. If the task has ended it is CANCELLED, and the task's last event tells why.
LariatStatus lariat_push_audio(LariatTask task, const float *samples, size_t sample_count);

// Ends the audio of a "transcribe_live" task, which then settles its last words and ends.
// A conversation ends once its last reply has been pulled.
LariatStatus lariat_end_audio(LariatTask task);

// Fills `samples` with what a conversation plays next, and then with silence. It never waits.
// `*speech_count` is how many are speech. What is pulled counts as heard, so call it at the
// speakers' own pace, between replies too.
LariatStatus lariat_pull_audio(LariatTask task, float *samples, size_t sample_count, size_t *speech_count);

// Calls `method` of a task, such as "interrupt" or "tool_result", with the JSON object `request`.
// If the task has ended it is CANCELLED, and the task's last event tells why.
LariatStatus lariat_control(LariatTask task, const char *method, const char *request);

// Gives the next piece of its text, in whole characters of UTF-8, to a "speak_live" task.
// If the task has ended it is CANCELLED, and the task's last event tells why.
LariatStatus lariat_push_text(LariatTask task, const char *piece);

// Ends the text of a "speak_live" task, which then speaks the rest and ends.
LariatStatus lariat_end_text(LariatTask task);

// Frees the task, and cancels it if it is running. While another thread polls it this is misuse:
// cancel it, and free it once that poll has returned.
LariatStatus lariat_task_free(LariatTask task);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LARIAT_H */
