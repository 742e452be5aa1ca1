// Calls into llama.cpp that can throw. Each logs the exception as an error, and returns a failure.
//
// The prototypes are those of llama.h, mtmd.h and mtmd-helper.h, with opaque pointers as void.
// caught.rs has the same list, which the compiler checks against the bindings.

#include <cstddef>
#include <cstdint>
#include <exception>

struct llama_batch {
    int32_t n_tokens;
    void *token, *embd, *pos, *n_seq_id, *seq_id, *logits;
};

using log_callback = void (*)(int level, const char *text, void *data);
extern "C" void llama_log_get(log_callback *callback, void **data);

static void log_error(const char *text) {
    constexpr int GGML_LOG_LEVEL_ERROR = 4;
    log_callback callback = nullptr;
    void *data = nullptr;
    llama_log_get(&callback, &data);
    if (callback) {
        callback(GGML_LOG_LEVEL_ERROR, text, data);
    }
}

#define CAUGHT(result, name, failure, parameters, arguments) \
    extern "C" result name parameters;                       \
    extern "C" result lariat_##name parameters {             \
        try {                                                \
            return name arguments;                           \
        } catch (const std::exception &error) {              \
            log_error(error.what());                         \
        } catch (...) {                                      \
            log_error("an unknown C++ exception");           \
        }                                                    \
        return failure;                                      \
    }

CAUGHT(int32_t, llama_tokenize, INT32_MIN,
       (const void *vocab, const char *text, int32_t length, int32_t *tokens, int32_t room, bool add, bool parse),
       (vocab, text, length, tokens, room, add, parse))
CAUGHT(int32_t, llama_token_to_piece, 0,
       (const void *vocab, int32_t token, char *piece, int32_t room, int32_t strip, bool special),
       (vocab, token, piece, room, strip, special))
CAUGHT(int32_t, llama_decode, -3, (void *context, llama_batch batch), (context, batch))
CAUGHT(void, llama_sampler_apply, void(), (void *sampler, void *candidates), (sampler, candidates))
CAUGHT(void *, mtmd_bitmap_init, nullptr,
       (uint32_t width, uint32_t height, const unsigned char *pixels), (width, height, pixels))
CAUGHT(void *, mtmd_bitmap_init_from_audio, nullptr, (size_t count, const float *samples), (count, samples))
CAUGHT(int32_t, mtmd_helper_decode_image_chunk, -1,
       (void *projector, void *context, const void *chunk, float *rows, int32_t position, int32_t sequence,
        int32_t batch, int32_t *next, void (*callback)(), void *data),
       (projector, context, chunk, rows, position, sequence, batch, next, callback, data))
CAUGHT(void *, mtmd_helper_gen_audio_init, nullptr, (void *context, void *projector), (context, projector))
CAUGHT(int32_t, mtmd_helper_gen_audio_set_input, -1, (void *helper, const void *input), (helper, input))
CAUGHT(int32_t, mtmd_helper_gen_audio_step_prompt, -1, (void *helper, int32_t batch), (helper, batch))
CAUGHT(int32_t, mtmd_helper_gen_audio_step_gen, -1,
       (void *helper, int32_t code, const float *state, const float **next, bool *ended),
       (helper, code, state, next, ended))
CAUGHT(int32_t, mtmd_helper_gen_audio_flush, -1, (void *helper), (helper))
CAUGHT(int32_t, mtmd_helper_gen_audio_get_output, -1,
       (void *helper, int32_t *rate, const char **data, size_t *bytes, int64_t *samples),
       (helper, rate, data, bytes, samples))

// A GPU works after the call that gave it the work has returned, so this is where it fails.
extern "C" void llama_synchronize(void *context);
extern "C" bool lariat_synchronize(void *context) {
    try {
        llama_synchronize(context);
        return true;
    } catch (const std::exception &error) {
        log_error(error.what());
    } catch (...) {
        log_error("an unknown C++ exception");
    }
    return false;
}
