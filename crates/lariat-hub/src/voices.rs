//! Tells ONNX voices from other ONNX files by name, and finds the files that belong with one.

use crate::select::Names;

/// Kokoro's own name for its full-precision model.
const KOKORO: &str = "onnx/model.onnx";

pub(crate) fn is_onnx(name: &str) -> bool {
    name.ends_with(".onnx")
}

fn is_style(name: &str) -> bool {
    name.starts_with("voices/") && name.ends_with(".bin")
}

fn has_settings(model: &str, names: &Names) -> bool {
    names.contains(format!("{model}.json").as_str())
}

/// The Piper voices and Kokoro models among `names`, which are the files of `place`.
pub(crate) fn all<'a>(names: &Names<'a>, place: &str) -> Vec<&'a str> {
    let own_name = place.rsplit(['/', '\\']).next().unwrap_or(place).to_lowercase();
    let is_kokoro = own_name.contains("kokoro") || names.iter().any(|name| is_style(name));
    names
        .iter()
        .copied()
        .filter(|name| is_onnx(name) && (is_kokoro || has_settings(name, names)))
        .collect()
}

/// The one that a bare repository or folder stands for, if that is clear.
pub(crate) fn preferred<'a>(voices: &[&'a str]) -> Option<&'a str> {
    if let [only] = voices {
        Some(only)
    } else {
        voices.iter().copied().find(|name| *name == KOKORO)
    }
}

/// A Piper voice's settings and card, or Kokoro's voices and card.
pub(crate) fn companions(model: &str, names: &Names) -> Vec<String> {
    let folder = &model[..model.rfind('/').map_or(0, |at| at + 1)];
    let piper = [format!("{model}.json"), format!("{folder}MODEL_CARD")];
    let is_piper = is_onnx(model) && has_settings(model, names);
    let belongs = |name: &&&str| match is_piper {
        true => piper.iter().any(|own| own == **name),
        false => is_onnx(model) && (is_style(name) || **name == "README.md"),
    };
    names.iter().filter(belongs).map(|name| name.to_string()).collect()
}

#[test]
fn a_voice_brings_its_own_files_and_other_onnx_is_no_model() {
    use crate::select::select;
    use crate::source::Part;

    let chosen = |names: &'static str, part: Part, place| {
        select(&names.split(' ').collect(), &part, place)
            .map(|files| files.names().join(" "))
            .map_err(|error| error.to_string())
    };
    let piper = "README.md a/MODEL_CARD a/x.onnx a/x.onnx.json a/sample.mp3 b/y.onnx b/y.onnx.json";
    assert_eq!(
        chosen(piper, Part::File("a/x.onnx".into()), "").unwrap(),
        "a/x.onnx a/MODEL_CARD a/x.onnx.json"
    );
    assert!(chosen(piper, Part::Default, "").unwrap_err().ends_with("it has a/x.onnx, b/y.onnx"));
    let kokoro = "README.md onnx/model.onnx onnx/model_q4.onnx voices/af.bin";
    assert_eq!(
        chosen(kokoro, Part::Default, "").unwrap(),
        "onnx/model.onnx README.md voices/af.bin"
    );
    assert!(chosen("onnx/model.onnx", Part::Default, "hf://a/Kokoro-82M").is_ok());
    assert!(chosen("onnx/model.onnx", Part::Default, "hf://a/MiniLM").is_err());
}
