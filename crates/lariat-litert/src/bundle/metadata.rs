//! The parts of a bundle's `LlmMetadata` protobuf that Lariat needs.

use lariat_core::Sampling;
use prost::Message;

#[derive(Message)]
struct LlmMetadata {
    #[prost(message, optional, tag = "1")]
    start_token: Option<TokenUnion>,
    #[prost(message, optional, tag = "3")]
    prompt_templates: Option<()>,
    #[prost(message, optional, tag = "4")]
    sampler: Option<SamplerParameters>,
    #[prost(int32, tag = "5")]
    max_num_tokens: i32,
    #[prost(message, optional, tag = "6")]
    model_type: Option<ModelType>,
    #[prost(string, tag = "7")]
    jinja_template: String,
    #[prost(message, repeated, tag = "8")]
    channels: Vec<Channel>,
}

#[derive(Message)]
struct TokenUnion {
    #[prost(message, optional, tag = "1")]
    ids: Option<TokenIds>,
    #[prost(string, tag = "2")]
    text: String,
}

#[derive(Message)]
struct TokenIds {
    #[prost(int32, repeated, tag = "1")]
    ids: Vec<i32>,
}

#[derive(Message)]
struct SamplerParameters {
    #[prost(int32, tag = "1")]
    kind: i32,
    #[prost(int32, tag = "2")]
    top_k: i32,
    #[prost(float, tag = "3")]
    top_p: f32,
    #[prost(float, tag = "4")]
    temperature: f32,
}

#[derive(Message)]
struct Channel {
    #[prost(string, tag = "2")]
    start: String,
}

/// The model types whose tool calls the runtime can read. At most one is present.
#[derive(Message)]
struct ModelType {
    #[prost(message, optional, tag = "2")]
    gemma3n: Option<()>,
    #[prost(message, optional, tag = "3")]
    function_gemma: Option<()>,
    #[prost(message, optional, tag = "4")]
    gemma3: Option<()>,
    #[prost(message, optional, tag = "5")]
    qwen3: Option<()>,
    #[prost(message, optional, tag = "7")]
    qwen2p5: Option<()>,
    #[prost(message, optional, tag = "8")]
    gemma4: Option<()>,
    #[prost(message, optional, tag = "11")]
    lfm2: Option<()>,
    #[prost(message, optional, tag = "12")]
    minicpm5: Option<()>,
}

impl ModelType {
    fn tool_family(self) -> Option<&'static str> {
        let families = [
            (self.gemma3n, "gemma3n"),
            (self.function_gemma, "function_gemma"),
            (self.gemma3, "gemma3"),
            (self.qwen3, "qwen3"),
            (self.qwen2p5, "qwen2p5"),
            (self.gemma4, "gemma4"),
            (self.lfm2, "lfm2"),
            (self.minicpm5, "minicpm5"),
        ];
        families.into_iter().find_map(|(present, name)| present.map(|()| name))
    }
}

pub struct Metadata {
    /// What the runtime puts before every conversation.
    pub start_token: Option<StartToken>,
    pub recommended_sampling: Sampling,
    pub context: Option<u32>,
    pub tool_family: Option<&'static str>,
    /// Empty in older bundles, which have a prefix and a suffix for each role instead.
    pub template: String,
    pub can_chat: bool,
    /// The text with which the model starts to think, if it does.
    pub thought_opener: Option<String>,
}

pub enum StartToken {
    Id(u32),
    Text(String),
}

impl Metadata {
    pub fn parse(section: &[u8]) -> Option<Self> {
        let root = LlmMetadata::decode(section).ok()?;
        let TokenUnion { ids, text } = root.start_token.unwrap_or_default();
        let start_token = match ids.unwrap_or_default().ids.first() {
            // A negative id is how a bundle says that it has none.
            Some(&id) => u32::try_from(id).ok().map(StartToken::Id),
            None => (!text.is_empty()).then_some(StartToken::Text(text)),
        };
        Some(Self {
            start_token,
            recommended_sampling: sampling(&root.sampler.unwrap_or_default()),
            context: u32::try_from(root.max_num_tokens).ok().filter(|&tokens| tokens > 0),
            tool_family: root.model_type.and_then(ModelType::tool_family),
            can_chat: !root.jinja_template.is_empty() || root.prompt_templates.is_some(),
            template: root.jinja_template,
            thought_opener: root.channels.into_iter().next().map(|channel| channel.start),
        })
    }

    pub fn architecture(&self) -> &'static str {
        self.tool_family.unwrap_or("generic")
    }
}

/// A zero is how the file leaves a value unset.
fn sampling(sampler: &SamplerParameters) -> Sampling {
    const GREEDY: i32 = 3;
    let mut sampling = Sampling::new();
    sampling.top_k = u32::try_from(sampler.top_k).ok().filter(|&top_k| top_k != 0);
    sampling.top_p = Some(sampler.top_p).filter(|&top_p| top_p != 0.0);
    sampling.temperature = match sampler.kind {
        GREEDY => Some(0.0),
        _ => Some(sampler.temperature).filter(|&temperature| temperature != 0.0),
    };
    if sampling.validate().is_ok() { sampling } else { Sampling::new() }
}

#[test]
fn a_bundle_recommends_its_sampling() {
    let sampler = [
        &[0x22, 14, 0x08, 2, 0x10, 64, 0x1D][..],
        &0.5_f32.to_le_bytes(),
        &[0x25],
        &1.5_f32.to_le_bytes(),
    ];
    let recommended = Metadata::parse(&sampler.concat()).unwrap().recommended_sampling;
    assert_eq!(recommended, Sampling::new().top_k(64).top_p(0.5).temperature(1.5));
}
