//! The supervisor's module, which is also that of GGUF models.

use lariat_browser::Channel;

fn main() {
    lariat_web::run(|| {
        lariat::init_worker();
        if let Err(error) = lariat_web::serve(Channel::to_parent(), Channel::to_parent()) {
            eprintln!("the supervisor failed: {error}");
        }
    });
}
