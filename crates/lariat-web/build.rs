//! Gives emscripten the settings of the modules.

fn main() {
    println!("cargo::rerun-if-changed=library.js");
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("emscripten") {
        return;
    }
    for argument in [
        concat!("--js-library=", env!("CARGO_MANIFEST_DIR"), "/library.js"),
        // From -O2 on, Binaryen would run for minutes. `scripts/cross web` runs its quick passes.
        "-O1",
        // rustc would export the C ABIs of all dependencies, and so keep their code.
        "-sEXPORTED_FUNCTIONS=_main",
        "-sMODULARIZE",
        "-sEXPORT_ES6",
        "-sENVIRONMENT=worker",
        "-sFILESYSTEM=0",
        "-sALLOW_MEMORY_GROWTH",
        "-sINITIAL_MEMORY=48MB",
        "-sMAXIMUM_MEMORY=4GB",
        "-sSTACK_SIZE=1MB",
        "-sDEFAULT_PTHREAD_STACK_SIZE=2MB",
        // A thread can start on demand, since the Worker's own never blocks.
        "-sPTHREAD_POOL_SIZE_STRICT=0",
        "-sEXPORTED_RUNTIME_METHODS=ENV",
        "-sINCOMING_MODULE_JS_API=arguments,instantiateWasm,mainScriptUrlOrBlob,noExitRuntime,preRun,printErr",
    ] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}
