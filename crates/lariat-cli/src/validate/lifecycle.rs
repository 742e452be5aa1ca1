//! The `lifecycle` pack.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use clap::Args;
use lariat::{Error, ErrorKind, Health, Limits, ModelConfig, Reply, Task, TextOptions};

use super::common::Workload;
use super::report::{Problem, Report, Verdict, expect_error, judge};
use super::subject::Subject;
use super::text::{Text, ask};
use crate::failure::Result;
use crate::model_args::{ModelArgs, STARTER};
use crate::output::print_line;
use crate::process;

/// How long a program or its worker may take to be gone.
const EXIT_BOUND: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Lifecycle {
    /// Be the program that `natural_exit` watches
    #[arg(long, hide = true)]
    pub abandon: bool,
    #[command(flatten)]
    model: ModelArgs,
}

impl Lifecycle {
    pub fn run(&self, report: &mut Report) -> Result {
        let subject = Subject::new(&self.model, STARTER)?;
        report.require("reload", || {
            subject.load().and_then(|_| serves(&subject))?;
            subject.load().and_then(|detail| serves(&subject).and(Ok(detail)))
        });
        report.check("missing_model_recovery", || missing_model_recovery(&subject));
        report.check("forced_timeout", || forced_timeout(&subject));
        report.check("worker_killed", || worker_killed(&subject));
        report.check("concurrent_close", || concurrent_close(&subject));
        report.check("natural_exit", natural_exit);
        Ok(())
    }

    /// Returns from `main` with the model loaded, a request running, and nothing closed or dropped.
    pub fn leave_work_running(&self) -> Result {
        let Subject { engine, model, driver, .. } = Subject::new(&self.model, STARTER)?;
        driver.wait(engine.set_model(model))?;
        let mut task = ask(&engine, &TextOptions::new()).blocking();
        task.next();
        print_line(engine.worker_pid().unwrap_or_default())?;
        std::mem::forget((task, engine));
        Ok(())
    }
}

fn serves(subject: &Subject) -> Verdict {
    Text.judge(&subject.outcome(Text.request(&subject.engine))?)
}

fn long_requests(subject: &Subject, count: usize) -> Vec<Task<Reply>> {
    (0..count).map(|_| ask(&subject.engine, &TextOptions::new())).collect()
}

fn missing_model_recovery(subject: &Subject) -> Verdict {
    let missing = ModelConfig::from(std::env::temp_dir().join("lariat-validate-missing.gguf"));
    let fresh = subject.sibling(subject.config.clone());
    expect_error(fresh.outcome(fresh.engine.set_model(missing.clone())), ErrorKind::Model)?;
    fresh.load().and_then(|_| serves(&fresh))?;
    expect_error(fresh.outcome(fresh.engine.set_model(missing)), ErrorKind::Model)?;
    serves(&fresh).and_then(|_| fresh.close())?;
    Ok("a good model loads after a missing one, and survives another".into())
}

fn forced_timeout(subject: &Subject) -> Verdict {
    let hurried =
        subject.sibling(subject.config.clone().limits(Limits::new().load_timeout(Duration::ZERO)));
    let load = || hurried.outcome(hurried.engine.set_model(hurried.model.clone()));
    expect_error(load(), ErrorKind::TimedOut)?;
    if subject.in_process() {
        judge(hurried.engine.worker_pid().is_none(), "the child was not reaped")?;
        hurried.close()?;
        subject.load().and_then(|_| serves(subject))?;
        return Ok("the child was reaped, close succeeded, and a new load works".into());
    }
    expect_error(load(), ErrorKind::CleanupUnverified)?;
    for _ in 0..2 {
        expect_error(hurried.outcome(hurried.engine.close()), ErrorKind::CleanupUnverified)?;
    }
    Ok("set_model and every close report CleanupUnverified".into())
}

fn worker_killed(subject: &Subject) -> Verdict {
    let Some(pid) = subject.engine.worker_pid() else {
        return Err(Problem::Skip("a thread cannot be killed; use --isolation process".into()));
    };
    // Frozen first, so that even the fastest model cannot finish before the kill.
    process::freeze(pid)?;
    let pending = long_requests(subject, 3);
    // The supervisor takes requests in order, so once this is refused it has the others.
    let _ = subject.outcome(subject.engine.chat([]));
    process::kill(pid)?;
    for task in pending {
        expect_error(subject.outcome(task), ErrorKind::WorkerLost)?;
    }
    serves(subject).and(Ok("3 pending requests ended WorkerLost, and the next one reloaded".into()))
}

fn concurrent_close(subject: &Subject) -> Verdict {
    let (pid, pending) = (subject.engine.worker_pid(), long_requests(subject, 3));
    std::thread::scope(|scope| {
        let closers: Vec<_> = (0..4).map(|_| scope.spawn(|| subject.close())).collect();
        closers.into_iter().try_for_each(|closer| {
            closer.join().unwrap_or_else(|_| judge(false, "a close panicked")).map(drop)
        })
    })?;
    for task in pending {
        match subject.outcome(task) {
            Ok(_) | Err(Error::Closed | Error::Cancelled) => {}
            Err(other) => return Err(other.into()),
        }
    }
    judge(
        subject.engine.health() == Health::Closed && !pid.is_some_and(process::runs),
        "the worker is still there",
    )?;
    subject
        .close()
        .and(Ok("4 callers and a retry shared one result, and every request ended".into()))
}

fn natural_exit() -> Verdict {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).arg("--abandon");
    let mut program =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    // It prints its worker's id just before it returns from `main`.
    let printed = program
        .stdout
        .take()
        .into_iter()
        .flat_map(|stdout| std::io::BufReader::new(stdout).bytes());
    let line: String = printed
        .map_while(|byte| byte.ok().map(char::from))
        .take_while(char::is_ascii_digit)
        .collect();

    let began = Instant::now();
    let worker_runs = || line.parse().is_ok_and(|pid| pid != 0 && process::runs(pid));
    while began.elapsed() < EXIT_BOUND {
        match program.try_wait()? {
            Some(status) if !worker_runs() => {
                let detail = format!(
                    "with a request running, {status} and no worker left after {:.1?}",
                    began.elapsed()
                );
                return judge(status.success(), detail);
            }
            _ => std::thread::sleep(Duration::from_millis(5)),
        }
    }
    program.kill().and_then(|()| program.wait())?;
    Err(Problem::Fail(format!("the program or its worker was still there after {EXIT_BOUND:?}")))
}
