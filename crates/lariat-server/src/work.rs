//! The tasks of one request, as a stream that ends at the first failure.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::stream::{self, BoxStream, SelectAll};
use futures_util::{Stream, StreamExt, TryStreamExt};
use lariat::{Engine, Error, Event, Stage, Task};

use crate::error::{ApiError, FieldNames, Result};
use crate::model::{Model, Permits};
use crate::record::Record;

pub enum Step<T> {
    Event(Event),
    Done(T),
}

/// Yields each step with the index of its task. Dropping it cancels what is left.
pub struct Work<T> {
    steps: SelectAll<BoxStream<'static, (usize, lariat::Result<Step<T>>)>>,
    unfinished: usize,
    failure: Option<&'static str>,
    names: FieldNames,
    record: Record,
    // Last, so that the tasks are cancelled before their permits go to others.
    permits: Permits,
}

impl<T: Send + 'static> Work<T> {
    /// Starts `count` tasks once the model is loaded.
    pub async fn start(
        model: &Arc<Model>,
        names: FieldNames,
        count: usize,
        mut task: impl FnMut(&Engine, usize) -> Task<T>,
    ) -> Result<Self> {
        let tasks = |engine: &Engine| (0..count).map(|index| task(engine, index)).collect();
        Self::start_all(model, names, count, tasks).await
    }

    /// Like [`start`](Self::start), for `count` tasks that are made together.
    pub async fn start_all(
        model: &Arc<Model>,
        names: FieldNames,
        count: usize,
        tasks: impl FnOnce(&Engine) -> Vec<Task<T>>,
    ) -> Result<Self> {
        let (permits, engine) = model.enter(count).await?;
        let steps = (tasks(&engine).into_iter().enumerate())
            .map(|(index, task)| steps_of(index, task.timeout(model.request_timeout)));
        let record = Record::current();
        Ok(Self {
            steps: steps.collect(),
            unfinished: count,
            failure: None,
            names,
            record,
            permits,
        })
    }

    /// The results, in the order of the tasks.
    pub async fn results(mut self) -> Result<Vec<T>> {
        let mut results = Vec::new();
        while let Some((index, step)) = self.try_next().await? {
            if let Step::Done(result) = step {
                results.push((index, result));
            }
        }
        results.sort_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// Runs one task to its end.
    pub async fn run(
        model: &Arc<Model>,
        names: FieldNames,
        task: impl FnMut(&Engine, usize) -> Task<T>,
    ) -> Result<T> {
        let mut results = Self::start(model, names, 1, task).await?.results().await?;
        Ok(results.pop().ok_or(Error::Closed)?)
    }
}

fn steps_of<T: Send + 'static>(
    index: usize,
    task: Task<T>,
) -> BoxStream<'static, (usize, lariat::Result<Step<T>>)> {
    let next = move |task: Option<Task<T>>| async move {
        let mut task = task?;
        loop {
            match Task::next(&mut task).await {
                // Progress of a reload is skipped. It would start the response before the request is accepted.
                Some(Event::Progress(progress)) if progress.stage == Stage::Load => {}
                Some(event) => return Some(((index, Ok(Step::Event(event))), Some(task))),
                None => return Some(((index, task.await.map(Step::Done)), None)),
            }
        }
    };
    stream::unfold(Some(task), next).boxed()
}

impl<T> Stream for Work<T> {
    type Item = Result<(usize, Step<T>)>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        Poll::Ready(ready!(self.steps.poll_next_unpin(context)).map(|(index, step)| {
            let step = step.map_err(|error| self.fail(&error))?;
            self.unfinished -= usize::from(matches!(step, Step::Done(_)));
            Ok((index, step))
        }))
    }
}

impl<T> Work<T> {
    fn fail(&mut self, error: &Error) -> ApiError {
        self.steps.clear();
        let failure = self.permits.model.log_failure(error, &self.names);
        self.failure = Some(failure.code);
        self.record.note_unfinished(Some(&failure));
        failure
    }
}

impl<T> Drop for Work<T> {
    fn drop(&mut self) {
        let outcome =
            self.failure.unwrap_or(if self.unfinished == 0 { "ok" } else { "disconnected" });
        if self.unfinished > 0 {
            self.record.note_unfinished(None);
        }
        let model = &self.permits.model;
        model.metrics.requests.with_label_values(&[model.name.as_str(), outcome]).inc();
    }
}

/// Waits for the first item, so that a failure before it can still be an HTTP status.
pub async fn begun<S, T>(mut items: S) -> Result<impl Stream<Item = Result<T>>>
where
    S: Stream<Item = Result<T>> + Unpin,
{
    let first = items.try_next().await?;
    Ok(stream::iter(first.map(Ok)).chain(items))
}
