//! A query and documents to scores.

use std::mem;
use std::sync::Arc;

use lariat_core::{
    CancelToken, Error, Hit, Job, Output, Ranking, Rerank, RerankOptions, Result, undeclared,
};

use super::excerpt::{self, Excerpt, Keep};
use super::packer::Reader;
use crate::Header;
use crate::ffi::{FrameTokens, Token};
use crate::tokenizer::Tokenizer;

/// Tokens to spare when cut text goes back into a template, where its edges can merge otherwise.
const TEMPLATE_SLACK: usize = 8;

pub struct Reranker {
    tokenizer: Arc<Tokenizer>,
    layout: Layout,
    limit: usize,
    /// What `limit` leaves for the tokens of the query and the document.
    room: usize,
}

/// What goes before the query, between it and the document, and after that.
enum Layout {
    /// A cross-encoder's. BERT marks a document's tokens as its second segment, which llama.cpp
    /// cannot do, so import gives each token a twin for that, `second_segment` ids further on.
    Tokens { around: [Vec<Token>; 3], second_segment: Token },
    /// The prompt of a decoder that was tuned to judge.
    Template([String; 3]),
}

pub struct Work {
    query: String,
    query_tokens: Option<Excerpt>,
    documents: Vec<String>,
    options: RerankOptions,
    ranking: Ranking,
}

impl Reranker {
    pub fn new(
        header: &Header,
        tokenizer: Arc<Tokenizer>,
        frame: FrameTokens,
        limit: usize,
        labels: usize,
    ) -> Result<Self> {
        let layout = match header.text("tokenizer.chat_template.rerank") {
            // Of its labels, the first is "yes".
            Some(template) => Layout::template(template)?,
            None if labels == 1 => Layout::pair(header, frame)?,
            None => {
                let reason =
                    format!("this model sorts text into {labels} classes, and gives no one score");
                return Err(Error::unsupported("reranking", reason));
            }
        };
        let framing = match &layout {
            Layout::Tokens { around, .. } => around.concat().len(),
            Layout::Template(around) => tokenizer.encode(&around.concat())?.len() + TEMPLATE_SLACK,
        };
        Ok(Self { tokenizer, layout, limit, room: excerpt::room(limit, framing)? })
    }

    fn text(&self, tokens: &[Token]) -> Result<String> {
        let text =
            self.tokenizer.decode(&tokens.iter().map(|&id| id as u32).collect::<Vec<_>>())?;
        // The cut may fall inside a character.
        Ok(text.trim_end_matches(char::REPLACEMENT_CHARACTER).to_owned())
    }
}

impl Layout {
    fn pair(header: &Header, frame: FrameTokens) -> Result<Self> {
        let closing = Vec::from_iter(frame.closing.or(frame.separator));
        // llama.cpp's converter asks for RoBERTa's two separators, but ModernBERT has one.
        let reopening = frame.reopening.filter(|_| header.architecture() != "modern-bert");
        let between = [&closing, reopening.as_slice()].concat();
        let offset = header.architecture_key("second_segment_offset").and_then(|id| id.as_u64());
        let has_segments = header.number("tokenizer.ggml.token_type_count") > Some(1.0);
        if offset.is_none() && has_segments && header.architecture() == "bert" {
            let reason = "llama.cpp's converter leaves parts of a BERT cross-encoder out, so its \
                          scores mean nothing; load the model from its safetensors repository";
            return Err(Error::unsupported("this GGUF file", reason));
        }
        let second_segment = offset.and_then(|id| id.try_into().ok()).unwrap_or(0);
        let around = [Vec::from_iter(frame.opening), between, closing];
        Ok(Self::Tokens { around, second_segment })
    }

    fn template(template: &str) -> Result<Self> {
        let split = || {
            let (before, rest) = template.split_once("{query}")?;
            let (between, after) = rest.split_once("{document}")?;
            Some(Self::Template([before, between, after].map(str::to_owned)))
        };
        split().ok_or_else(|| Error::model("the rerank template lacks {query}, then {document}"))
    }
}

/// Shares `room` as Transformers' `longest_first` does: the shorter text keeps up to half.
fn share(room: usize, query: usize, document: usize) -> (usize, usize) {
    let shorter = query.min(document).min(room / 2);
    if query > document { (room - shorter, shorter) } else { (shorter, room - shorter) }
}

impl Reader for Reranker {
    type Work = Work;

    fn start(&self, job: &Job) -> Result<(Work, usize)> {
        let Job::Rerank(Rerank { query, documents, options }) = job else {
            return Err(undeclared(job));
        };
        let work = Work {
            query: query.clone(),
            query_tokens: None,
            documents: documents.clone(),
            options: options.clone(),
            ranking: Ranking::default(),
        };
        Ok((work, documents.len()))
    }

    fn tokens(&self, work: &mut Work, item: usize, cancel: &CancelToken) -> Result<Vec<Token>> {
        let read =
            |text: &str| Excerpt::read(&self.tokenizer, text, self.room, Keep::Start, cancel);
        let query = match &mut work.query_tokens {
            Some(query) => &*query,
            unread => unread.insert(read(&work.query)?),
        };
        let document_text = mem::take(&mut work.documents[item]);
        let document = read(&document_text)?;
        let (for_query, for_document) = share(self.room, query.len(), document.len());
        let field = || format!("documents[{item}]");
        if query.exceeds(for_query) || document.exceeds(for_document) {
            if !work.options.truncate {
                let (field, texts) = match query.exceeds(self.room) {
                    true => ("query".to_owned(), vec![query]),
                    false => (field(), vec![query, &document]),
                };
                return Err(excerpt::too_long(field, &texts, self.limit - self.room, self.limit));
            }
            work.ranking.truncated.push(item);
        }

        match &self.layout {
            Layout::Tokens { around: [before, between, after], second_segment } => {
                let first = [before, query.take(for_query), between].concat();
                let second = document.take(for_document).iter().chain(after);
                let second = second.map(|token| token.saturating_add(*second_segment));
                Ok(first.into_iter().chain(second).collect())
            }
            Layout::Template([before, between, after]) => {
                let fitted = |text: &str, tokens: &Excerpt, count| {
                    let cut = tokens.exceeds(count).then(|| self.text(tokens.take(count)));
                    Ok(self.tokenizer.controls.escape(cut.transpose()?.as_deref().unwrap_or(text)))
                };
                let query: Result<_> = fitted(&work.query, query, for_query);
                let (query, document) = (query?, fitted(&document_text, &document, for_document)?);
                let prompt = format!("{before}{query}{between}{document}{after}");
                let tokens = self.tokenizer.encode_escaped(&prompt, cancel)?;
                if tokens.len() > self.limit {
                    let reason = "its control tokens, read as text, take it above the limit";
                    return Err(Error::invalid(
                        field(),
                        format!("{reason} of {} tokens", self.limit),
                    ));
                }
                Ok(tokens)
            }
        }
    }

    fn accept(&self, work: &mut Work, item: usize, scores: Vec<f32>) {
        work.ranking.hits.extend(scores.first().map(|&score| Hit::new(item, score)));
    }

    fn finish(&self, Work { mut ranking, options, .. }: Work, tokens: usize) -> Output {
        ranking.hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        ranking.hits.truncate(options.top_n.unwrap_or(usize::MAX));
        ranking.prompt_tokens = tokens;
        ranking.has_logits = matches!(self.layout, Layout::Tokens { .. });
        Output::Ranking(ranking)
    }
}
