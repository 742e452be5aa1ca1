//! Asks an installed `espeak-ng` for phonemes. It is under the GPL, so it is run and never linked.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use lariat_core::{CancelToken, Error, Result};

use crate::notation::TIE;

/// Names the program. Empty, it turns espeak-ng off.
const PROGRAM_VARIABLE: &str = "LARIAT_ESPEAK";
/// A call takes about 15 ms.
const PATIENCE: Duration = Duration::from_secs(10);
const CANCEL_POLL: Duration = Duration::from_millis(2);

/// The phonemes of each clause of `text`, with ties, or `None` if espeak-ng is not installed.
/// A line break ends a clause.
pub fn clauses(voice: &str, text: &str, cancel: &CancelToken) -> Result<Option<Vec<String>>> {
    // A voice's name comes from a model's files, and espeak-ng would open one that is a path.
    if voice.is_empty() || !voice.chars().all(|c| c.is_ascii_alphanumeric() || "-_+".contains(c)) {
        return Err(Error::invalid(
            "language",
            format!("{voice:?} is no name of an espeak-ng voice"),
        ));
    }
    let program = env::var_os(PROGRAM_VARIABLE).unwrap_or("espeak-ng".into());
    if program.is_empty() {
        return Ok(None);
    }
    let failed = |why: &dyn std::fmt::Display| {
        Error::unsupported("language", format!("espeak-ng could not read {voice:?}: {why}"))
    };
    let mut command = Command::new(program);
    command.args(["-q", "-b", "1", "--ipa", &format!("--tie={TIE}"), "-v", voice]);
    let started =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = match started {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        started => started.map_err(|error| failed(&error))?,
    };
    // Brackets would start phoneme input, and control characters a command.
    let text =
        text.replace(|c: char| "[]".contains(c) || (c.is_control() && c != '\n'), " ") + "\n";
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (send, answer) = mpsc::channel();
    let converse = move || {
        let (Some(mut input), Some(output), Some(errors)) = pipes else { return };
        // A passage fits in the pipe. If the program has quit, its status says why.
        let _ = input.write_all(text.as_bytes());
        drop(input);
        let _ = send.send((read(output), read(errors)));
    };
    let (talker, began) = (thread::Builder::new().spawn(converse), Instant::now());
    let answer = loop {
        match answer.recv_timeout(CANCEL_POLL) {
            Err(RecvTimeoutError::Timeout)
                if !cancel.is_cancelled() && began.elapsed() < PATIENCE => {}
            answer => break answer.inspect_err(|_| drop(child.kill())),
        }
    };
    let status = child.wait().map_err(|error| failed(&error))?;
    cancel.check().and(talker.map_err(|error| failed(&error)))?;
    let (output, errors) = answer.map_err(|_| failed(&format!("no answer in {PATIENCE:?}")))?;
    if !status.success() {
        return Err(failed(&errors.trim()));
    }
    Ok(Some(output.lines().map(without_switches).filter(|line| !line.is_empty()).collect()))
}

fn read(mut pipe: impl Read) -> String {
    let mut bytes = Vec::new();
    let _ = pipe.read_to_end(&mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A loan word is marked with its language, as in `(en)wiːkˈɛnd(fr)`.
fn without_switches(line: &str) -> String {
    line.split(['(', ')']).step_by(2).collect::<String>().trim().to_owned()
}
