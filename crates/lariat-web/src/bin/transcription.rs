//! The module of Whisper.

fn main() {
    lariat_web::run(|| lariat::serve_if_worker(&[&lariat_whisper::Whisper]));
}
