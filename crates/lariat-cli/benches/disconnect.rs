//! How soon the CPU is idle after a client leaves during a long prefill, and what an idle server
//! costs. Arguments go to `lariat serve`.

mod server;

use std::process::{ExitCode, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use server::support::{self, Result, median, report, worst};
use server::{Server, is_running, ms_until_idle_after, of_threads};

const CHAT: &str = "POST /v1/chat/completions";
const PROMPT_TOKENS: usize = 4000;
const TRIALS: u64 = 10;
const BUDGET_MS: f64 = 250.0;

fn main() -> Result<ExitCode> {
    support::main(|args| {
        let args = ["--keep-loaded"].into_iter().chain(args.iter().map(String::as_str));
        let server = Server::start(&args.collect::<Vec<_>>(), Stdio::inherit())?;
        let processes = server.processes()?;
        check_prompt_length(&server)?;
        for stream in [true, false] {
            let times = (0..TRIALS).map(|trial| ms_until_idle(&server, &processes, stream, trial));
            let times = times.collect::<Result<Vec<_>>>()?;
            let (kind, median, worst) =
                (if stream { "streaming" } else { "plain" }, median(&times), worst(&times));
            report(
                worst <= BUDGET_MS,
                format!("{kind}: idle {median:.0} ms after a disconnect, {worst:.0} ms at worst"),
            );
        }
        report(server.workers()? == processes[1..], "no worker had to be killed".into());

        let (before, began) = (cpu_time(&processes), Instant::now());
        sleep(Duration::from_secs(5));
        let share = 100.0 * (cpu_time(&processes) - before).div_duration_f64(began.elapsed());
        report(share < 0.5, format!("the idle server and its worker use {share:.3}% of a core"));
        Ok(())
    })
}

/// Each `start` spoils the cached prefix of the others.
fn request(start: &str, words: usize, stream: bool) -> String {
    let content = format!("{start}{}", " word".repeat(words));
    json!({ "messages": [{ "role": "user", "content": content }], "max_tokens": 1, "stream": stream }).to_string()
}

fn check_prompt_length(server: &Server) -> Result {
    let tokens = |words| -> Result<u64> {
        let reply = server.ask(CHAT, &request("Warm", words, false))?.1;
        Ok(serde_json::from_str::<Value>(&reply)?["usage"]["prompt_tokens"]
            .as_u64()
            .ok_or(reply)?)
    };
    if tokens(10)? - tokens(0)? != 10 {
        return Err("this model does not read the filler word as one token".into());
    }
    Ok(())
}

/// Later trials leave later, to meet different parts of the prefill.
fn ms_until_idle(server: &Server, processes: &[u32], stream: bool, trial: u64) -> Result<f64> {
    let client =
        server.send(CHAT, &request(&format!("{stream} {trial}"), PROMPT_TOKENS, stream), 0)?;
    sleep(Duration::from_millis(300 + trial * 270));
    if !is_running(processes) {
        return Err("the prefill was over before the client left".into());
    }
    Ok(ms_until_idle_after(client, processes))
}

fn cpu_time(processes: &[u32]) -> Duration {
    let threads = processes.iter().flat_map(|&pid| of_threads(pid, "schedstat"));
    Duration::from_nanos(
        threads.filter_map(|times| times.split(' ').next()?.parse::<u64>().ok()).sum(),
    )
}
