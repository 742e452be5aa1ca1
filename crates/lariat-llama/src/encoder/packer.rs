//! Packs the sequences of many requests into short passes, and takes the requests in turn.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use lariat_core::{
    Backend, CancelToken, Error, Event, Host, Job, Output, Progress, RequestId, Result, Stage,
};

use crate::ffi::{Encoder, Token};

/// How long one request may tokenize before the next has its turn.
const TOKENIZING_SLICE: Duration = Duration::from_millis(10);

/// What a model does with the items of a job: texts, documents or questions.
pub trait Reader {
    type Work;

    /// Takes on a job, and counts its items.
    fn start(&self, job: &Job) -> Result<(Self::Work, usize)>;
    /// The tokens of an item. It is called for each in order, before the model reads any.
    fn tokens(
        &self,
        work: &mut Self::Work,
        item: usize,
        cancel: &CancelToken,
    ) -> Result<Vec<Token>>;
    /// Takes the model's result for an item. It is called for each in order.
    fn accept(&self, work: &mut Self::Work, item: usize, result: Vec<f32>);
    /// The answer, given how many tokens were read.
    fn finish(&self, work: Self::Work, tokens: usize) -> Output;
}

struct PendingJob<W> {
    work: W,
    cancel: CancelToken,
    items: usize,
    /// The sequences of the items after those that are done.
    waiting: VecDeque<Vec<Token>>,
    done: usize,
    tokens: usize,
    /// The lowest goes next.
    place: u64,
}

impl<W> PendingJob<W> {
    fn tokenized(&self) -> usize {
        self.done + self.waiting.len()
    }
}

pub struct Packer<R: Reader> {
    requests: HashMap<RequestId, PendingJob<R::Work>>,
    /// Grows by two each step. A request that has run takes the odd number above it, and a new
    /// one takes the number itself, which puts it ahead.
    clock: u64,
    /// The most requests in one pass.
    parallel: usize,
    reader: R,
    encoder: Encoder,
}

impl<R: Reader> Packer<R> {
    pub fn new(encoder: Encoder, reader: R, parallel: usize) -> Self {
        Self { requests: HashMap::new(), clock: 0, parallel, reader, encoder }
    }

    /// Tokenizes for one time slice, and says whether all items are done. The model runs only then, so
    /// that a bad item at its end costs no model time.
    fn tokenize(&mut self, id: RequestId) -> Result<bool> {
        let Some(request) = self.requests.get_mut(&id) else { return Ok(false) };
        let began = Instant::now();
        while request.tokenized() < request.items {
            request.cancel.check()?;
            if began.elapsed() > TOKENIZING_SLICE {
                request.place = self.clock + 1;
                return Ok(false);
            }
            let item = request.tokenized();
            let tokens = self.reader.tokens(&mut request.work, item, &request.cancel)?;
            request.tokens += tokens.len();
            request.waiting.push_back(tokens);
        }
        Ok(true)
    }

    /// The requests of the next pass, each with how many of its sequences go in.
    fn fill(&mut self, in_turn: &[RequestId], host: &dyn Host) -> Vec<(RequestId, usize)> {
        let (mut pass, mut tokens, mut sequences) = (Vec::new(), 0, 0);
        let pack = self.encoder.settings().pack;
        for &id in in_turn.iter().take(self.parallel) {
            let Some(request) = self.requests.get(&id) else { continue };
            if request.tokenized() < request.items {
                // A cancel of an entered request waits for this step, so it is entered only now,
                // when there is work to do on it.
                if !host.enter(id) {
                    continue;
                }
                match self.tokenize(id) {
                    Ok(true) => {}
                    Ok(false) => continue,
                    Err(error) => {
                        self.fail(id, error, host);
                        continue;
                    }
                }
            }
            let lengths = self.requests[&id].waiting.iter().map(Vec::len);
            let (mut count, mut total) = (0, tokens);
            for length in lengths.take(Encoder::SEQUENCES - sequences) {
                // A sequence longer than a pack goes alone.
                if total > 0 && total + length > pack {
                    break;
                }
                (count, total) = (count + 1, total + length);
            }
            if count > 0 && host.enter(id) {
                (tokens, sequences) = (total, sequences + count);
                pass.push((id, count));
            }
        }
        pass
    }

    fn run(&mut self, pass: &[(RequestId, usize)], host: &dyn Host) -> Result<Vec<Vec<f32>>> {
        let requests = pass.iter().map(|(id, count)| (&self.requests[id], *count));
        let cancels: Vec<_> = requests.clone().map(|(request, _)| &request.cancel).collect();
        let sequences = requests.flat_map(|(request, count)| request.waiting.range(..count));
        self.encoder.encode(&sequences.map(Vec::as_slice).collect::<Vec<_>>(), &|| {
            host.heartbeat();
            cancels.iter().all(|cancel| cancel.is_cancelled())
        })
    }

    fn deliver(&mut self, id: RequestId, results: Vec<Vec<f32>>, host: &dyn Host) -> Result<()> {
        let Some(request) = self.requests.get_mut(&id) else { return Ok(()) };
        request.cancel.check()?;
        for result in results {
            if !result.iter().all(|value| value.is_finite()) {
                let item = request.done;
                return Err(Error::inference(format!("item {item} came out as NaN or infinity")));
            }
            self.reader.accept(&mut request.work, request.done, result);
            request.waiting.pop_front();
            request.done += 1;
        }
        request.place = self.clock + 1;
        if request.done < request.items {
            let (done, items) = (request.done as u64, Some(request.items as u64));
            host.emit(id, Event::Progress(Progress::new(Stage::Encode, "", done, items)));
        } else if let Some(PendingJob { work, tokens, .. }) = self.requests.remove(&id) {
            host.finish(id, Ok(self.reader.finish(work, tokens)));
        }
        Ok(())
    }

    fn fail(&mut self, id: RequestId, error: Error, host: &dyn Host) {
        self.requests.remove(&id);
        host.finish(id, Err(error));
    }
}

impl<R: Reader> Backend for Packer<R> {
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>> {
        let (work, items) = self.reader.start(job)?;
        let (cancel, waiting, place) = (cancel.clone(), VecDeque::new(), self.clock);
        self.requests
            .insert(id, PendingJob { work, cancel, items, waiting, done: 0, tokens: 0, place });
        Ok(None)
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        self.clock += 2;
        let mut in_turn = runnable.to_vec();
        in_turn.sort_by_key(|id| self.requests.get(id).map_or(u64::MAX, |request| request.place));
        let pass = self.fill(&in_turn, host);
        if pass.is_empty() {
            return;
        }
        let mut results = self.run(&pass, host).map(Vec::into_iter);
        for (id, count) in pass {
            let own = results.as_mut().map(|results| results.take(count).collect());
            let delivered = own.map_err(|error| error.clone());
            if let Err(error) = delivered.and_then(|own| self.deliver(id, own, host)) {
                self.fail(id, error, host);
            }
        }
    }

    fn remove(&mut self, id: RequestId) {
        self.requests.remove(&id);
    }

    fn rest(&mut self) {
        self.encoder.rest();
    }
}
