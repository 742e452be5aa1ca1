//! The chat page, built into the binary.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Trusted Types with no policy make the browser refuse every way of turning a string into HTML.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                      require-trusted-types-for 'script'; trusted-types 'none'";
const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Pairs each file under `page/` with its path and its type.
macro_rules! files {
    ($($kind:expr => [$($name:literal),* $(,)?],)*) => {
        &[$($((concat!("/page/", $name), $kind, include_str!(concat!("../../page/", $name))),)*)*]
    };
}

const INDEX: (&str, &str, &str) =
    ("/", "text/html; charset=utf-8", include_str!("../../page/index.html"));
const FILES: &[(&str, &str, &str)] = files! {
    "image/svg+xml" => ["icon.svg"],
    "text/css; charset=utf-8" => ["style.css"],
    SCRIPT => [
        "api.js", "app.js", "chats.js", "clicks.js", "database.js", "dom.js", "key.js",
        "markdown.js", "models.js", "problems.js", "prompt.js", "replies.js", "saving.js",
        "state.js",
        "sound/capture.js", "sound/dictation.js", "sound/microphone.js", "sound/owner.js",
        "sound/playback.js", "sound/reading.js", "sound/voice.js",
        "views/composer.js", "views/header.js", "views/list.js", "views/log.js",
        "views/settings.js", "views/status.js", "views/turn.js",
        "vendor/markdown-it.mjs",
    ],
};

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().chain([&INDEX]).fold(Router::new(), |router, &(path, kind, content)| {
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get((headers, content)))
    })
}
