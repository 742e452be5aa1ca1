//! Steps the backend by hand, so that a test decides who runs, who is paused and when a cancel lands.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use lariat_core::{
    Backend, CancelToken, Chat, Event, Format, Host, Job, LoadSpec, Logprob, Message, ModelConfig,
    Monitor, Output, RequestId, RestoreCache, Result, SaveCache, TextOptions, Usage,
};

/// llama.cpp's flash attention sums a short pass in 16 bits and a long one in 32, which moves a log
/// probability by up to 0.15 in these models. A wrong cell or state moves one by 2 and more.
const ROUNDING: f32 = 0.25;

/// Unlike the models' own, it writes a finished reply as it was generated.
pub const PLAIN_TEMPLATE: &str = "{% for m in messages %}{{ m.role }}:{{ m.content }}\n{% endfor %}\
                                  {% if add_generation_prompt %}assistant:{% endif %}";

pub fn spec(model: &Path, settings: ModelConfig) -> LoadSpec {
    LoadSpec { weights: vec![model.into()], settings: settings.threads(1), ..LoadSpec::default() }
}

/// Words from a short list, so that a reply repeats itself and drafts are made.
pub fn words(seed: u64, bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let list = ["river ", "house ", "market ", "garden ", "winter ", "bridge ", "at ", "the "];
    let text = std::iter::repeat_with(|| list[random.usize(..list.len())]).flat_map(str::chars);
    text.take(bytes - 1).chain(['x']).collect()
}

/// Options that make the model say `reply`, and report its own distribution for each token.
pub fn saying(reply: &str) -> TextOptions {
    TextOptions::new().format(Format::Regex(reply.into())).max_tokens(reply.len()).logprobs(20)
}

pub fn chat(messages: &[Message], options: &TextOptions) -> Job {
    Chat { messages: messages.into(), options: options.clone() }.into()
}

#[derive(Default)]
pub struct Request {
    cancel: CancelToken,
    pub logprobs: Vec<Logprob>,
    pub outcome: Option<Result<Output>>,
}

#[derive(Default)]
struct Recorder {
    requests: Mutex<BTreeMap<RequestId, Request>>,
    /// Requests to cancel, after this many more graph nodes.
    doomed: Mutex<(Vec<CancelToken>, usize)>,
}

pub struct Rig {
    backend: Box<dyn Backend>,
    host: Recorder,
    submitted: u64,
}

impl Rig {
    pub fn load(spec: &LoadSpec) -> Self {
        let monitor = Monitor { cancel: &CancelToken::default(), report: &|_| {} };
        let backend = lariat_llama::load(spec, monitor).unwrap().backend;
        Self { backend, host: Recorder::default(), submitted: 0 }
    }

    pub fn submit(&mut self, job: &Job) -> RequestId {
        self.submitted += 1;
        let (id, mut request) = (RequestId(self.submitted), Request::default());
        request.outcome = self.backend.admit(id, job, &request.cancel).transpose();
        self.host.requests.get_mut().unwrap().insert(id, request);
        id
    }

    pub fn unfinished(&self) -> Vec<RequestId> {
        let requests = self.host.requests.lock().unwrap();
        requests
            .iter()
            .filter(|(_, request)| request.outcome.is_none())
            .map(|(id, _)| *id)
            .collect()
    }

    /// Cancels these requests in the middle of a pass, once `nodes` more of its nodes have run.
    pub fn cancel_after(&mut self, ids: &[RequestId], nodes: usize) {
        let requests = self.host.requests.get_mut().unwrap();
        let cancels = ids.iter().map(|id| requests[id].cancel.clone()).collect();
        *self.host.doomed.get_mut().unwrap() = (cancels, nodes);
    }

    pub fn step(&mut self, runnable: &[RequestId]) {
        self.backend.step(runnable, &self.host);
        for (id, request) in self.host.requests.get_mut().unwrap() {
            if let (None, Err(cancelled)) = (&request.outcome, request.cancel.check()) {
                self.backend.remove(*id);
                request.outcome = Some(Err(cancelled));
            }
        }
    }

    /// Runs everything to its end, and returns one request.
    pub fn finish(&mut self, id: RequestId) -> Request {
        while !self.unfinished().is_empty() {
            self.step(&self.unfinished());
        }
        self.host.requests.get_mut().unwrap().remove(&id).unwrap()
    }

    pub fn run(&mut self, job: &Job) -> Request {
        let id = self.submit(job);
        self.finish(id)
    }

    /// Saves a chat's cache to a new file, and returns the tokens saved.
    pub fn save(&mut self, messages: &[Message], options: &TextOptions, file: &Path) -> usize {
        std::fs::write(file, []).unwrap();
        let (messages, options) = (messages.into(), options.clone());
        self.run(&SaveCache { messages, options, file: file.into() }.into()).moved()
    }

    pub fn restore(&mut self, file: &Path) -> usize {
        self.run(&RestoreCache { file: file.into(), offset: 0, cache_salt: None }.into()).moved()
    }

    /// Checks each distribution that `warm` got against a run with an empty cache and no drafts.
    #[track_caller]
    pub fn assert_as_cold(&mut self, job: &Job, warm: &Request, context: &str) {
        let Job::Chat(Chat { messages, options }) = job else { panic!("only chats are compared") };
        let cold = self.run(&chat(messages, &options.clone().reproducible(true)));
        assert_eq!(cold.usage().cached_tokens, 0);
        let is_whole = warm.outcome.as_ref().unwrap().is_ok();
        assert!(!is_whole || warm.logprobs.len() == cold.logprobs.len(), "{context}");
        for (index, (warm, cold)) in warm.logprobs.iter().zip(&cold.logprobs).enumerate() {
            let gap = |warm: &Logprob, cold: &Logprob| (warm.logprob - cold.logprob).abs();
            let by_rank = warm.top.iter().zip(&cold.top).map(|(warm, cold)| gap(warm, cold));
            let by_token = (warm.top.iter()).filter_map(|warm| {
                Some(gap(warm, cold.top.iter().find(|t| t.token == warm.token)?))
            });
            let worst = by_rank.chain(by_token).fold(gap(warm, cold), f32::max);
            assert!(worst < ROUNDING, "{context}: token {index} is {worst} from a cold run's");
        }
    }
}

impl Request {
    #[track_caller]
    pub fn usage(&self) -> Usage {
        match &self.outcome {
            Some(Ok(Output::Reply(generated))) => generated.reply.usage,
            other => panic!("expected a reply, got {other:?}"),
        }
    }

    #[track_caller]
    fn moved(&self) -> usize {
        match &self.outcome {
            Some(Ok(Output::Cached(tokens))) => *tokens,
            other => panic!("expected a count of tokens, got {other:?}"),
        }
    }
}

impl Host for Recorder {
    fn enter(&self, id: RequestId) -> bool {
        !self.requests.lock().unwrap()[&id].cancel.is_cancelled()
    }

    fn emit(&self, id: RequestId, event: Event) {
        if let Event::Logprob(logprob) = event {
            self.requests.lock().unwrap().get_mut(&id).unwrap().logprobs.push(logprob);
        }
    }

    fn finish(&self, id: RequestId, outcome: Result<Output>) {
        let mut requests = self.requests.lock().unwrap();
        assert!(requests.get_mut(&id).unwrap().outcome.replace(outcome).is_none());
    }

    fn heartbeat(&self) {
        let (cancels, nodes) = &mut *self.doomed.lock().unwrap();
        *nodes = nodes.saturating_sub(1);
        if *nodes == 0 {
            cancels.drain(..).for_each(|cancel| cancel.cancel());
        }
    }
}
