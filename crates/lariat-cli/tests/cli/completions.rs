//! `lariat completions`.

use std::process::Command;

use crate::support::{finish, lariat, run};

#[test]
fn bash_completes_commands_and_flags() {
    let script = run(&mut lariat(&["completions", "bash"]), "").ok();
    let complete = |words: &str| {
        let mut bash = Command::new("bash");
        let ask = format!(
            "{script}\nCOMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n\
             _lariat lariat \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD - 1]}}\"\n\
             echo \"${{COMPREPLY[@]}}\""
        );
        let piped = std::process::Stdio::piped;
        run(bash.stdin(piped()).stdout(piped()), ask).ok()
    };
    assert_eq!(complete("lariat transc"), "transcribe\n");
    assert_eq!(complete("lariat run --tempe"), "--temperature\n");
    finish(lariat(&["completions", "tcsh"]).spawn().unwrap()).fails(2, "possible values");
}
