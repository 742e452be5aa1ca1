//! The module of Piper and Kokoro voices.

fn main() {
    lariat_web::run(|| lariat::serve_if_worker(&[&lariat_voice::Rten]));
}
