//! A backend that does what its prompt says, however badly.
//!
//! It keeps a journal in a folder, which works across processes. A call that is "stuck" returns
//! once the folder holds a file named `release`, or is gone.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use lariat_core::{
    Backend, CancelToken, Complete, Error, Event, Feature, FileSummary, Host, Job, LoadSpec,
    Loaded, ModelConfig, ModelInfo, Monitor, Output, Preparation, Preparer, Progress, Provider,
    Reply, RequestId, Result, Signature, Stage,
};

const TICK: Duration = Duration::from_millis(1);

// A copy of this program must become a worker before the test harness starts.
#[ctor::ctor]
fn become_worker() {
    crate::init_worker();
}

/// The source is `FOLDER/NAME`, where the name says how the model behaves.
pub fn fetch(_: &crate::Storage, model: &ModelConfig, monitor: Monitor) -> Result<LoadSpec> {
    let path = PathBuf::from(&model.source);
    match path.file_name().and_then(|name| name.to_str()) {
        Some("missing") => return Err(Error::model("no such model")),
        Some("slow-fetch") => until_cancelled(Stage::Download, monitor)?,
        _ => {}
    }
    let mut settings = ModelConfig::default();
    (settings.threads, settings.parallel) = (model.threads, model.parallel);
    let provider = Scripted.name().into();
    Ok(LoadSpec { provider, weights: vec![path], settings, ..LoadSpec::default() })
}

pub struct Scripted;

impl Provider for Scripted {
    fn name(&self) -> &'static str {
        "scripted"
    }

    fn signature(&self) -> Signature {
        Signature::ModelType("scripted")
    }

    fn settings(&self) -> &'static [&'static str] {
        &["threads", "parallel"]
    }

    fn options(&self, job: &Job) -> Option<Vec<&'static str>> {
        matches!(job, Job::Complete(_)).then(Vec::new)
    }

    fn describe(&self, _: &[PathBuf]) -> Result<FileSummary> {
        Err(Error::model("a scripted model has no files"))
    }

    fn load(&self, spec: &LoadSpec, monitor: Monitor) -> Result<Loaded> {
        load(spec, monitor)
    }
}

fn load(spec: &LoadSpec, monitor: Monitor) -> Result<Loaded> {
    let folder = spec.weights[0].parent().unwrap().to_owned();
    let name = spec.weights[0].file_name().unwrap().to_str().unwrap().to_owned();
    note(&folder, &format!("load {name} {:?}", spec.settings.threads));
    match name.as_str() {
        "damaged" => return Err(Error::model("damaged")),
        "slow-load" => until_cancelled(Stage::Load, monitor)?,
        "stuck-load" => stick(&folder, || sleep(TICK)),
        "long-load" => sleep(Duration::from_millis(600)),
        _ => {}
    }
    let mut info = ModelInfo::default();
    info.name.clone_from(&name);
    info.capabilities.set(Feature::Completion, None);
    info.capabilities.set(Feature::Chat, Some("it only follows scripts"));
    let parallel = spec.settings.parallel.unwrap_or(4);
    let backend = Box::new(ScriptedBackend { folder, name, parallel, scripts: BTreeMap::new() });
    Ok(Loaded { info, backend })
}

fn until_cancelled(stage: Stage, monitor: Monitor) -> Result<()> {
    (monitor.report)(Progress::new(stage, "", 1, None));
    loop {
        monitor.cancel.check()?;
        sleep(TICK);
    }
}

fn note(folder: &Path, line: &str) {
    if let Ok(mut journal) =
        std::fs::File::options().create(true).append(true).open(folder.join("journal"))
    {
        journal.write_all(format!("{line}\n").as_bytes()).unwrap();
    }
}

fn stick(folder: &Path, meanwhile: impl Fn()) {
    while folder.exists() && !folder.join("release").exists() {
        meanwhile();
    }
}

struct ScriptedBackend {
    folder: PathBuf,
    name: String,
    parallel: usize,
    scripts: BTreeMap<RequestId, Script>,
}

struct Script {
    text: String,
    steps: usize,
    cancel: CancelToken,
}

/// A prompt's first word says how it is prepared. Its second is the script, and the rest is padding.
struct ScriptedPreparer(PathBuf);

impl Preparer for ScriptedPreparer {
    fn takes(&self, job: &Job) -> bool {
        matches!(job, Job::Complete(Complete { prompt, .. }) if prompt.contains(' '))
    }

    fn prepare(
        &self,
        job: &Job,
        choices: &[usize],
        cancel: &CancelToken,
    ) -> Result<Vec<Preparation>> {
        let Job::Complete(Complete { prompt, options }) = job else { unreachable!() };
        let words: Vec<_> = prompt.split_whitespace().collect();
        note(&self.0, &format!("prepare {} {}", words[0], words[1]));
        match words[0] {
            "stuck" => stick(&self.0, || sleep(TICK)),
            "slow" => {
                while self.0.exists() && !self.0.join("release").exists() && !cancel.is_cancelled()
                {
                    sleep(TICK);
                }
                sleep(20 * TICK);
                note(&self.0, "stopped");
            }
            "panic" => panic!("scripted panic while preparing"),
            _ => {}
        }
        cancel.check()?;
        let script = Job::from(Complete { prompt: words[1].into(), options: options.clone() });
        Ok(choices.iter().map(|_| Box::new(script.clone()) as _).collect())
    }
}

impl Backend for ScriptedBackend {
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>> {
        let Job::Complete(Complete { prompt, .. }) = job else {
            panic!("{job:?} is outside the capabilities")
        };
        if prompt == "mute" {
            note(&self.folder, "admit mute");
        }
        self.scripts.insert(id, Script { text: prompt.clone(), steps: 0, cancel: cancel.clone() });
        Ok(None)
    }

    fn preparer(&self) -> Option<Arc<dyn Preparer>> {
        (self.name == "preparing").then(|| Arc::new(ScriptedPreparer(self.folder.clone())) as _)
    }

    fn admit_prepared(
        &mut self,
        id: RequestId,
        prepared: Preparation,
        cancel: &CancelToken,
    ) -> Result<Option<Output>> {
        self.admit(id, &prepared.downcast::<Job>().unwrap(), cancel)
    }

    fn sends_heartbeats(&self) -> bool {
        self.name == "beating"
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        for &id in runnable.iter().take(self.parallel).filter(|&&id| host.enter(id)) {
            if self.act(id, host) {
                self.scripts.remove(&id);
                let mut reply = Reply::default();
                reply.text.clone_from(&self.name);
                host.finish(id, Ok(Output::Reply(reply.into())));
            }
        }
    }

    fn remove(&mut self, id: RequestId) {
        self.scripts.remove(&id);
    }
}

impl ScriptedBackend {
    /// One step of a script. True when it is complete.
    fn act(&mut self, id: RequestId, host: &dyn Host) -> bool {
        let script = self.scripts.get_mut(&id).unwrap();
        if script.steps == 0 {
            note(&self.folder, &format!("start {}", script.text));
        }
        // Like a prefill, it has no output. It ends only in a worker that has replaced the first.
        if script.text == "mute" {
            script.steps += 1;
            sleep(TICK);
            let journal = std::fs::read_to_string(self.folder.join("journal")).unwrap_or_default();
            return journal.matches("load").count() > 1;
        }
        host.emit(id, Event::Text(script.steps.to_string()));
        script.steps += 1;
        match script.text.as_str() {
            "endless" => sleep(TICK),
            // One long native call that heeds the cancel, after a while.
            "prefill" => {
                stick(&self.folder, || {
                    host.heartbeat();
                    sleep(TICK);
                    if script.cancel.is_cancelled() {
                        std::fs::write(self.folder.join("release"), "").unwrap();
                    }
                });
                sleep(20 * TICK);
                note(&self.folder, "stopped");
                return !script.cancel.is_cancelled();
            }
            "stuck" => {
                stick(&self.folder, || sleep(100 * TICK));
                return true;
            }
            "spin" => {
                stick(&self.folder, std::hint::spin_loop);
                return true;
            }
            "panic" => panic!("scripted panic"),
            "abort" => {
                println!("scripted last words");
                std::process::abort()
            }
            count => return script.steps >= count.parse().unwrap(),
        }
        false
    }
}

impl Drop for ScriptedBackend {
    fn drop(&mut self) {
        match self.name.as_str() {
            "stuck-free" => stick(&self.folder, || sleep(TICK)),
            "panic-free" => panic!("scripted panic while freeing"),
            _ => {}
        }
        note(&self.folder, &format!("free {}", self.name));
    }
}
