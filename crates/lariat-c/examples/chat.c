// Streams a reply, and then cancels a long one.
//
//   cc chat.c -I PREFIX/include -L PREFIX/lib -Wl,-rpath,PREFIX/lib -llariat_c -o chat && ./chat

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "lariat.h"

// Build real requests with a JSON library, so that users' text stays text.
static const char MODEL[] = "{\"model\": {\"source\": \"hf://HuggingFaceTB/SmolLM2-135M-Instruct\"}}";
static const char QUESTION[] =
    "{\"messages\": [{\"role\": \"user\", \"content\": \"What is the capital of France?\"}],"
    " \"options\": {\"max_tokens\": 32, \"sampling\": {\"temperature\": 0}}}";
static const char STORY[] = "{\"messages\": [{\"role\": \"user\", \"content\": \"Tell me a long story.\"}]}";

static void check(LariatStatus status) {
  if (status != LARIAT_STATUS_OK) {
    fprintf(stderr, "error %" PRId32 ": %s\n", (int32_t)status, lariat_last_error());
    exit(EXIT_FAILURE);
  }
}

// Runs one request and prints its text. With `interrupt`, it cancels at the first piece.
static LariatStatus run(LariatEngine engine, const char *method, const char *request, int interrupt) {
  LariatTask task;
  LariatEvent event;
  check(lariat_start(engine, method, request, NULL, 0, &task));
  do {
    check(lariat_poll(task, -1, &event));
    if (event.kind == LARIAT_EVENT_KIND_TEXT) {
      fwrite(event.text, 1, event.text_length, stdout);
      fflush(stdout);
      if (interrupt) check(lariat_cancel(task));
    }
  } while (event.kind != LARIAT_EVENT_KIND_DONE && event.kind != LARIAT_EVENT_KIND_FAILED);

  if (event.kind == LARIAT_EVENT_KIND_FAILED) printf(" [%s]", event.text);
  check(lariat_task_free(task));
  return event.status;
}

int main(void) {
  LariatEngine engine;
  check(lariat_engine_new("{}", &engine));
  int worked = run(engine, "set_model", MODEL, 0) == LARIAT_STATUS_OK &&
               run(engine, "chat", QUESTION, 0) == LARIAT_STATUS_OK && putchar('\n') != EOF &&
               run(engine, "chat", STORY, 1) == LARIAT_STATUS_CANCELLED;
  putchar('\n');
  check(lariat_engine_close(engine));
  return worked ? EXIT_SUCCESS : EXIT_FAILURE;
}
