//! The settings of a session and of one response: what `session.update` and `response.create` set.

use std::time::Duration;

use lariat::{
    Listener, SpeechOptions, TextOptions, Tool, ToolChoice, TranscribeOptions,
    VoiceDetectorOptions, VoiceSessionOptions,
};
use serde_json::{Value, json};

use super::SAMPLE_RATE;
use crate::error::Result;
use crate::wire::{Fields, tools};

/// The longest silence or padding that can be asked for.
const LONGEST_WAIT_MS: u64 = 60_000;

#[derive(Clone)]
pub struct Settings {
    pub reply: ReplySettings,
    /// Every turn is written down for the model. This is set if the client is to be told the words.
    pub transcription: Option<Transcription>,
    pub turn_detection: Option<TurnDetection>,
}

/// Those that one response can have otherwise.
#[derive(Clone, PartialEq)]
pub struct ReplySettings {
    pub instructions: String,
    pub is_spoken: bool,
    pub text: TextOptions,
    /// The voice as the client named it, and the options that it stands for.
    pub voice: String,
    pub speech: SpeechOptions,
}

#[derive(Clone)]
pub struct Transcription {
    pub model: Option<String>,
    pub options: TranscribeOptions,
}

#[derive(Clone)]
pub struct TurnDetection {
    pub detector: VoiceDetectorOptions,
    pub prefix: Duration,
    pub creates_response: bool,
    pub interrupts_response: bool,
}

impl Settings {
    pub fn new(has_voice: bool) -> Self {
        let reply = ReplySettings {
            instructions: String::new(),
            is_spoken: has_voice,
            // Thinking would be seconds of silence.
            text: TextOptions::new().trim(true).reasoning(false),
            voice: "default".into(),
            speech: SpeechOptions::new(),
        };
        Self { reply, transcription: None, turn_detection: Some(TurnDetection::new()) }
    }

    /// A field that is absent keeps its value.
    pub fn update(&mut self, mut session: Fields) -> Result {
        session.only("type", &[json!("realtime")], "only realtime sessions are served")?;
        // Clients send back the session that they were given.
        session.accept(&["id", "object", "expires_at", "tracing"]);
        session.only("include", &[json!([])], "the recogniser's logprobs are not reported")?;
        match session.value("truncation") {
            None => {}
            Some(mode) if mode == "auto" || mode == "disabled" => {
                self.reply.text.trim = mode == "auto"
            }
            Some(_) => return Err(session.unsupported("truncation", "it must be auto or disabled")),
        }
        let mut audio = session.object("audio")?;
        self.reply.update(&mut session, audio.as_mut())?;
        if let Some(mut input) = audio.as_mut().map_or(Ok(None), |audio| audio.object("input"))? {
            self.update_input(&mut input)?;
            input.finish()?;
        }
        audio.map_or(Ok(()), Fields::finish).and(session.finish())
    }

    fn update_input(&mut self, input: &mut Fields) -> Result {
        check_format(input)?;
        input.only("noise_reduction", &[], "the server has no noise filter")?;
        if input.has("transcription") {
            self.transcription = input.object("transcription")?.map(transcription).transpose()?;
        }
        if input.has("turn_detection") {
            let given = input.object("turn_detection")?;
            self.turn_detection = given.map(TurnDetection::read).transpose()?;
        }
        Ok(())
    }

    pub fn to_json(&self, id: &str, model: &str) -> Value {
        let ReplySettings { instructions, text, speech, .. } = &self.reply;
        let tool = |Tool { name, description, parameters, .. }: &Tool| json!({ "type": "function", "name": name, "description": description, "parameters": parameters });
        let tool_choice = match &text.tool_choice {
            ToolChoice::Named(name) => json!({ "type": "function", "name": name }),
            mode => json!(mode),
        };
        let transcription = self.transcription.as_ref().map(|Transcription { model, options }| {
            json!({ "model": model, "language": options.language, "prompt": options.prompt })
        });
        let mut session = self.reply.to_json();
        session["audio"]["output"]["speed"] = speech.speed.unwrap_or(1.0).into();
        session["audio"]["input"] = json!({
            "format": format(),
            "transcription": transcription,
            "noise_reduction": null,
            "turn_detection": self.turn_detection.as_ref().map(TurnDetection::to_json),
        });
        let rest = [
            ("type", json!("realtime")),
            ("object", json!("realtime.session")),
            ("id", json!(id)),
            ("model", json!(model)),
            ("instructions", json!(instructions)),
            ("tools", text.tools.iter().map(tool).collect()),
            ("tool_choice", tool_choice),
            ("truncation", json!(if text.trim { "auto" } else { "disabled" })),
        ];
        rest.into_iter().for_each(|(name, value)| session[name] = value);
        session
    }
}

impl ReplySettings {
    /// Takes its own fields from a session or a response, and from the `audio` of that.
    pub fn update(&mut self, fields: &mut Fields, audio: Option<&mut Fields>) -> Result {
        if let Some(instructions) = fields.take("instructions")? {
            self.instructions = instructions;
        }
        match fields.take::<Vec<String>>("output_modalities")?.as_deref() {
            None => {}
            Some([only]) if only == "audio" || only == "text" => self.is_spoken = only == "audio",
            Some(_) => {
                return Err(
                    fields.invalid("output_modalities", r#"it must be ["audio"] or ["text"]"#)
                );
            }
        }
        match fields.value("max_output_tokens") {
            None => {}
            Some(most) if most == "inf" => self.text.max_tokens = None,
            Some(most) => {
                let wrong =
                    || fields.invalid("max_output_tokens", "it must be above 0, or \"inf\"");
                let most = most.as_u64().filter(|&most| most > 0).ok_or_else(wrong)?;
                self.text.max_tokens = Some(most as usize);
            }
        }
        self.update_tools(fields)?;
        fields.only("prompt", &[], "the server stores no prompts; use instructions")?;
        if let Some(mut reasoning) = fields.object("reasoning")? {
            if let Some(effort) = reasoning.take::<String>("effort")? {
                self.text.reasoning_budget =
                    crate::wire::options::budget_of(&reasoning.path("effort"), &effort)?;
                self.text.reasoning = Some(effort != "none");
            }
            reasoning.finish()?;
        }
        let Some(mut output) = audio.map_or(Ok(None), |audio| audio.object("output"))? else {
            return Ok(());
        };
        check_format(&mut output)?;
        if let Some(speed) = output.take::<f32>("speed")? {
            // Clients send a speed of 1 by default, and a model with no other must take it.
            self.speech.speed = Some(speed).filter(|&speed| speed != 1.0);
        }
        if let Some(voice) = output.take("voice")? {
            self.voice = voice;
        }
        output.finish()
    }

    fn update_tools(&mut self, fields: &mut Fields) -> Result {
        if fields.has("tools") {
            self.text.tools = fields.list("tools", |tool| {
                tool.only("type", &[json!("function")], "it must be \"function\"")?;
                tools::function(tool)
            })?;
        }
        if let Some(allowed) = fields.take("parallel_tool_calls")? {
            self.text.parallel_tool_calls = Some(allowed);
        }
        self.text.tool_choice = match fields.value("tool_choice") {
            None => return Ok(()),
            Some(Value::String(mode)) => tools::mode(fields, &mode)?,
            Some(named) => {
                let mut choice = Fields::at(fields.path("tool_choice"), named)?;
                choice.only("type", &[json!("function")], "it must be \"function\"")?;
                let name = choice.require("name")?;
                choice.finish().map(|()| ToolChoice::Named(name))?
            }
        };
        Ok(())
    }

    /// The fields that a session and a response both show.
    pub fn to_json(&self) -> Value {
        json!({
            "output_modalities": [if self.is_spoken { "audio" } else { "text" }],
            "max_output_tokens": self.text.max_tokens.map_or(json!("inf"), Value::from),
            "audio": { "output": { "format": format(), "voice": self.voice } },
        })
    }
}

impl TurnDetection {
    fn new() -> Self {
        Self {
            detector: VoiceSessionOptions::new().detector(),
            prefix: Listener::PREFIX,
            creates_response: true,
            interrupts_response: true,
        }
    }

    fn read(mut fields: Fields) -> Result<Self> {
        let mut detection = Self::new();
        let kind: String = fields.require("type")?;
        match kind.as_str() {
            "server_vad" => {
                let Self { detector, prefix, .. } = &mut detection;
                detector.threshold = fields.take("threshold")?.unwrap_or(detector.threshold);
                detector
                    .validate()
                    .map_err(|_| fields.invalid("threshold", "it must be above 0 and below 1"))?;
                *prefix = wait(&mut fields, "prefix_padding_ms")?.unwrap_or(*prefix);
                detector.min_silence =
                    wait(&mut fields, "silence_duration_ms")?.unwrap_or(detector.min_silence);
            }
            // It is the default of agent frameworks. The session reports the server_vad that it gets.
            "semantic_vad" => {
                let silence = match fields.take::<String>("eagerness")?.as_deref() {
                    Some("high") => 500,
                    None | Some("auto" | "medium") => 800,
                    Some("low") => 1500,
                    _ => return Err(fields.invalid("eagerness", "it is not a known level")),
                };
                detection.detector.min_silence = Duration::from_millis(silence);
            }
            _ => return Err(fields.invalid("type", "it must be server_vad or semantic_vad")),
        }
        fields.only("idle_timeout_ms", &[], "the server never speaks unasked")?;
        detection.creates_response = fields.take("create_response")?.unwrap_or(true);
        detection.interrupts_response = fields.take("interrupt_response")?.unwrap_or(true);
        fields.finish().map(|()| detection)
    }

    fn to_json(&self) -> Value {
        json!({
            "type": "server_vad",
            "threshold": (f64::from(self.detector.threshold) * 1e6).round() / 1e6,
            "prefix_padding_ms": self.prefix.as_millis(),
            "silence_duration_ms": self.detector.min_silence.as_millis(),
            "idle_timeout_ms": null,
            "create_response": self.creates_response,
            "interrupt_response": self.interrupts_response,
        })
    }
}

fn wait(fields: &mut Fields, name: &str) -> Result<Option<Duration>> {
    match fields.take::<u64>(name)? {
        Some(ms) if ms > LONGEST_WAIT_MS => {
            Err(fields.invalid(name, format!("it is above {LONGEST_WAIT_MS}")))
        }
        ms => Ok(ms.map(Duration::from_millis)),
    }
}

fn transcription(mut fields: Fields) -> Result<Transcription> {
    let mut options = TranscribeOptions::new();
    let mut given = |name| {
        Ok::<_, crate::error::ApiError>(
            fields.take::<String>(name)?.filter(|text| !text.is_empty()),
        )
    };
    (options.language, options.prompt) = (given("language")?, given("prompt")?);
    let model = given("model")?;
    fields.finish().map(|()| Transcription { model, options })
}

fn format() -> Value {
    json!({ "type": "audio/pcm", "rate": SAMPLE_RATE })
}

fn check_format(audio: &mut Fields) -> Result {
    let Some(mut format) = audio.object("format")? else { return Ok(()) };
    let reason = format!("the audio is audio/pcm at {SAMPLE_RATE} Hz");
    format.only("type", &[json!("audio/pcm")], &reason)?;
    format.only("rate", &[json!(SAMPLE_RATE)], &reason)?;
    format.finish()
}
