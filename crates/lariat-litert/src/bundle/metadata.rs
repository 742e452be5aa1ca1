//! The parts of a bundle's `LlmMetadata` protobuf that Lariat needs. The numbers are its tags.

use lariat_core::Sampling;

use super::protobuf::Message;

/// The model types whose tool calls the runtime can read.
const TOOL_FAMILIES: [(u64, &str); 8] = [
    (2, "gemma3n"),
    (3, "function_gemma"),
    (4, "gemma3"),
    (5, "qwen3"),
    (7, "qwen2p5"),
    (8, "gemma4"),
    (11, "lfm2"),
    (12, "minicpm5"),
];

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
        let root = Message::new(section)?;
        let (start, family, template) = (root.message(1)?, root.message(6)?, root.text(7)?);
        let start_token = match (start.message(1)?, start.text(2)?) {
            // A negative id is how a bundle says that it has none.
            (ids, _) if ids.has(1) => u32::try_from(ids.number(1)).ok().map(StartToken::Id),
            (_, text) => (!text.is_empty()).then(|| StartToken::Text(text.into())),
        };
        let thought_opener = match root.repeated(8).next() {
            Some(channel) => Some(Message::new(channel)?.text(2)?.to_owned()),
            None => None,
        };
        Some(Self {
            start_token,
            recommended_sampling: sampling(root.message(4)?),
            context: u32::try_from(root.number(5)).ok().filter(|&tokens| tokens > 0),
            tool_family: TOOL_FAMILIES.iter().find(|(tag, _)| family.has(*tag)).map(|it| it.1),
            template: template.into(),
            can_chat: !template.is_empty() || root.has(3),
            thought_opener,
        })
    }

    pub fn architecture(&self) -> &'static str {
        self.tool_family.unwrap_or("generic")
    }
}

/// A zero is how the file leaves a value unset.
fn sampling(sampler: Message) -> Sampling {
    const GREEDY: u64 = 3;
    let mut sampling = Sampling::new();
    sampling.top_k = u32::try_from(sampler.number(2)).ok().filter(|&top_k| top_k != 0);
    sampling.top_p = Some(sampler.float(3)).filter(|&top_p| top_p != 0.0);
    sampling.temperature = match sampler.number(1) {
        GREEDY => Some(0.0),
        _ => Some(sampler.float(4)).filter(|&temperature| temperature != 0.0),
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
