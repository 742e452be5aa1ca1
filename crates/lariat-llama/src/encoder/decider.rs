//! Questions to answers, through the scores that a Laya model gives at each option's mask.

use std::collections::HashMap;

use lariat_core::{
    Answer, CancelToken, Decide, DecisionRequest, Decisions, Error, Job, Output, Question, Result,
    undeclared,
};

use super::excerpt::Excerpt;
use super::laya::{Layout, TYPES};
use super::packer::Reader;
use super::python_json::text_of;
use crate::Header;
use crate::ffi::Token;

/// `laya` refuses to go beyond these, because a fitted 0.1 would report a toss-up as certain.
const TEMPERATURES: (f64, f64) = (0.5, 5.0);

pub struct Decider {
    layout: Layout,
    name: String,
    /// By question type, as `choice`, and by type and number of options, as `choice.3_5`.
    temperatures: HashMap<String, f64>,
}

pub struct Work {
    request: DecisionRequest,
    state: Option<Excerpt>,
    /// For each question, its type and the places of its options.
    marks: Vec<(usize, Vec<usize>)>,
    decisions: Decisions,
}

impl Decider {
    pub fn new(header: &Header, layout: Layout, name: String, width: usize) -> Result<Self> {
        if width != TYPES.len() {
            return Err(Error::model("the decision model has no head"));
        }
        let prefix = format!("{}.decision.temperature.", header.architecture());
        let temperatures = header.metadata.iter().filter_map(|(key, value)| {
            let temperature = value.as_f64()?.clamp(TEMPERATURES.0, TEMPERATURES.1);
            Some((key.strip_prefix(&prefix)?.to_owned(), temperature))
        });
        Ok(Self { layout, name, temperatures: temperatures.collect() })
    }

    fn temperature(&self, kind: &str, options: usize) -> f64 {
        let size = match options {
            ..=2 => "2",
            3..=5 => "3_5",
            6..=10 => "6_10",
            _ => "11",
        };
        let fitted = self.temperatures.get(&format!("{kind}.{size}"));
        fitted.or(self.temperatures.get(kind)).copied().unwrap_or(1.0)
    }
}

impl Reader for Decider {
    type Work = Work;

    fn start(&self, job: &Job) -> Result<(Work, usize)> {
        let Job::Decide(Decide(request)) = job else { return Err(undeclared(job)) };
        let decisions = Decisions::default();
        let work = Work { request: request.clone(), state: None, marks: Vec::new(), decisions };
        Ok((work, request.questions.len()))
    }

    fn tokens(&self, work: &mut Work, item: usize, cancel: &CancelToken) -> Result<Vec<Token>> {
        let state = match &mut work.state {
            Some(state) => state,
            unread => unread.insert(self.layout.state(&work.request.state, cancel)?),
        };
        let asked @ (id, _) = &work.request.questions[item];
        let prompt = self.layout.prompt(asked, state, cancel)?;
        let usage = &mut work.decisions.usage;
        usage.truncated_questions.extend(prompt.state_was_cut.then(|| id.clone()));
        usage.shortened_questions.extend(prompt.question_was_cut.then(|| id.clone()));
        work.marks.push((prompt.kind, prompt.marks));
        Ok(prompt.tokens)
    }

    fn accept(&self, work: &mut Work, item: usize, scores: Vec<f32>) {
        let ((id, question), (kind, marks)) = (&work.request.questions[item], &work.marks[item]);
        let temperature = self.temperature(TYPES[*kind], marks.len());
        let logit = |mark| f64::from(scores[mark * TYPES.len() + kind]) / temperature;
        let probabilities = softmax(marks.iter().map(logit).collect());
        let answer = match question {
            Question::Choice { options, .. } => {
                let labels = options.iter().map(|(label, _)| label.clone());
                Answer::of_choice(labels.collect(), probabilities)
            }
            Question::Score { levels, .. } => {
                let legend = levels.iter().map(|level| text_of(level).into_owned());
                Answer::of_score(legend.collect(), probabilities)
            }
            // Its options are false, then true.
            _ => Answer::of_noul(probabilities[1]),
        };
        work.decisions.answers.push((id.clone(), answer));
    }

    fn finish(&self, Work { mut decisions, .. }: Work, tokens: usize) -> Output {
        decisions.model.clone_from(&self.name);
        decisions.usage.input_tokens = tokens;
        Output::Decisions(decisions)
    }
}

fn softmax(logits: Vec<f64>) -> Vec<f64> {
    let highest = logits.iter().copied().fold(f64::MIN, f64::max);
    let weights = logits.iter().map(|logit| (logit - highest).exp());
    let total: f64 = weights.clone().sum();
    weights.map(|weight| weight / total).collect()
}
