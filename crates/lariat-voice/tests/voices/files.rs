//! A voice's files, as users have them.

use std::fs;
use std::path::PathBuf;

use lariat::{Engine, ErrorKind, models};
use lariat_fixtures::{KOKORO, PIPER, model_file};
use lariat_testing::{assert_invalid, end, load, refusal};
use rten_onnx::onnx::{DataType, GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::seeded;

/// A changed copy of the Piper voice.
struct Copy {
    model: PathBuf,
    settings: PathBuf,
    folder: TempDir,
}

impl Copy {
    fn new(
        change_graph: impl FnOnce(&mut GraphProto),
        change_settings: impl FnOnce(&mut Value),
    ) -> Self {
        let (original, folder) = (model_file(PIPER), tempfile::tempdir().unwrap());
        let (model, settings) =
            (folder.path().join("my voice.onnx"), folder.path().join("my voice.onnx.json"));
        let mut file = ModelProto::parse_file(fs::File::open(&original).unwrap()).unwrap();
        change_graph(file.graph.as_mut().unwrap());
        fs::write(&model, file.write_buf().unwrap()).unwrap();
        let mut json =
            serde_json::from_slice(&fs::read(original.with_added_extension("json")).unwrap())
                .unwrap();
        change_settings(&mut json);
        // As Notepad saves it.
        fs::write(&settings, format!("\u{FEFF}{json:#}").replace('\n', "\r\n")).unwrap();
        Self { model, settings, folder }
    }

    fn refusal(&self) -> String {
        refusal(Engine::load(self.model.clone()), ErrorKind::Model)
    }
}

fn fill(graph: &mut GraphProto, name: &str, value: f32) {
    let tensor =
        graph.initializer.iter().find(|tensor| tensor.name.as_deref() == Some(name)).unwrap();
    tensor.raw_data.as_ref().unwrap().borrow_mut().as_chunks_mut().0.fill(value.to_le_bytes());
}

#[test]
fn a_folder_stands_for_its_only_voice_and_inspect_reads_its_card() {
    let copy = Copy::new(|_| {}, |_| {});
    fs::write(
        copy.folder.path().join("MODEL_CARD"),
        "## Dataset\r\n\r\n* License: public domain\r\n",
    )
    .unwrap();
    let facts = end(models::inspect(copy.folder.path())).unwrap().metadata;
    assert_eq!(
        (&facts["general.license"], &facts["general.voices"]),
        (&json!("public domain"), &json!(["ljspeech"]))
    );
    let speak = |engine: Engine| end(engine.synthesize("Hello.", &seeded())).unwrap();
    assert!(speak(load(copy.folder.path())) == speak(load(PIPER)));
    assert_eq!(end(models::inspect(KOKORO)).unwrap().metadata["general.license"], "apache-2.0");
    assert!(
        end(models::list()).unwrap().iter().any(|model| model.source == PIPER && model.complete)
    );
}

#[test]
fn missing_or_damaged_files_are_refused_by_their_cause() {
    let copy = Copy::new(|_| {}, |settings| settings["num_speakers"] = json!(2));
    assert!(copy.refusal().contains("another voice's"));
    fs::write(&copy.settings, "{\"audio\": {").unwrap();
    assert!(copy.refusal().contains("my voice.onnx.json: EOF"));
    fs::remove_file(&copy.settings).unwrap();
    assert!(copy.refusal().contains("needs its settings in"));
    let bytes = fs::read(&copy.model).unwrap();
    for length in [3, 1_000, bytes.len() / 2, bytes.len() - 20] {
        fs::write(&copy.model, &bytes[..length]).unwrap();
        assert!(copy.refusal().contains("damaged"), "{length}: {}", copy.refusal());
    }
    let other = Copy::new(|graph| graph.input.truncate(1), |_| {});
    assert!(other.refusal().contains("not a Piper voice or Kokoro"));
    let narrow = Copy::new(|graph| graph.initializer[0].data_type = Some(DataType::INT8), |_| {});
    assert!(refusal(Engine::load(narrow.model.clone()), ErrorKind::Unsupported).contains("32-bit"));
}

#[test]
fn broken_weights_are_an_error_and_never_audio() {
    for (tensor, value, cause) in
        [("dec.conv_pre.bias", f32::NAN, "not finite"), ("dp.flows.0.m", -40.0, "frames")]
    {
        let copy = Copy::new(|graph| fill(graph, tensor, value), |_| {});
        let mut task = load(copy.model.clone()).speak("Hello.", &seeded()).blocking();
        assert!(!task.any(|event| matches!(event, lariat::Event::Audio(_))));
        let error = task.wait().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

/// A voice with several speakers adds each one's vector to the decoder's first layer, as this does.
fn add_speakers(graph: &mut GraphProto) {
    let node = |operator: &str, input: [&str; 2], output: &str| NodeProto {
        op_type: Some(operator.into()),
        input: input.map(String::from).into(),
        output: vec![output.into()],
        ..NodeProto::default()
    };
    let first = graph
        .node
        .iter()
        .position(|node| node.input.contains(&"dec.conv_pre.weight".into()))
        .unwrap();
    let sum = std::mem::replace(&mut graph.node[first].output[0], "first".into());
    graph.node.splice(
        first + 1..first + 1,
        [node("Gather", ["vectors", "speaker"], "own"), node("Add", ["first", "own"], &sum)],
    );
    graph.input.push(ValueInfoProto { name: Some("speaker".into()), ..Default::default() });
    graph.initializer.push(TensorProto {
        name: Some("vectors".into()),
        dims: vec![2, 256, 1],
        data_type: Some(DataType::FLOAT),
        float_data: [[0.0; 256], [0.1; 256]].concat(),
        ..TensorProto::default()
    });
}

#[test]
fn a_speaker_is_chosen_by_name_or_number() {
    let copy = Copy::new(add_speakers, |settings| {
        (settings["num_speakers"], settings["speaker_id_map"]) =
            (json!(2), json!({ "zed": 0, "amy": 1 }));
    });
    let engine = load(copy.model.clone());
    assert_eq!(engine.model().unwrap().voices, ["zed", "amy"]);
    let speak = |voice| end(engine.synthesize("Hello.", &seeded().voice(voice))).unwrap();
    assert!(speak("zed") == end(load(PIPER).synthesize("Hello.", &seeded())).unwrap());
    assert!(speak("amy") != speak("zed") && speak("amy") == speak("1"));
    assert_invalid(engine.speak("Hello.", &seeded().voice("2")), "voice");
}
