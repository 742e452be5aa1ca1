//! Drafts and builds for other hardware, which publishers put beside a model. The names follow theirs.

use lariat_core::ErrorKind::Model;

use crate::fixture::*;

/// The first name must be chosen over the others, in a repository and in a folder.
#[track_caller]
fn assert_first_is_chosen(names: &[&str], suffix: &str) {
    let f = Fixture::with_files(names);
    for base in [REPO, &f.folder(names)] {
        assert_eq!(texts(f.resolve(&format!("{base}{suffix}"))), names[..1]);
    }
}

#[test]
fn a_model_is_chosen_over_a_draft_with_a_better_type_or_a_shorter_name() {
    for draft in [
        "mtp-gemma-4-12B-it-Q4_K_M.gguf",
        "mtp-gemma-Q8_0.gguf",
        "eagle3-gemma-Q4_K_M.gguf",
        "dflash-gemma-Q4_K_M.gguf",
        "dspark-gemma-Q4_K_M.gguf",
        "DFlash_gemma.Q8_0.gguf",
        "MTP/gemma-4-12B-it-Q4_K_M.gguf",
        "MTP/gemma-4-12B-it-Q8_0-MTP.gguf",
        "dspark/dspark-gemma-Q8_0.gguf",
        "gemma-4-12B-it-DFlash-Q4_K_M.gguf",
        "gemma-4-12B-it-assistant-Q8_0.gguf",
        "gemma-draft-Q4_K_M.gguf",
    ] {
        for suffix in ["", ":Q8_0"] {
            assert_first_is_chosen(&["gemma-4-12B-it-qat-unquantized-Q8_0.gguf", draft], suffix);
        }
    }
}

#[test]
fn a_model_that_includes_its_draft_layers_is_a_model() {
    let names =
        ["Qwen3.5-0.8B-MTP-Q4_K_M.gguf", "Qwen3.5-0.8B-Q8_0-MTP.gguf", "mtp-Qwen3.5-Q4_K_M.gguf"];
    assert_first_is_chosen(&names, "");
    assert_first_is_chosen(&["smtp-helper-Q4_K_M.gguf", "helper-Q8_0.gguf"], "");
}

#[test]
fn the_general_bundle_is_chosen_over_those_for_other_hardware() {
    for other in [
        "Gemma3-1B-IT_q4_ekv1280_mt6989.litertlm",
        "Gemma3-1B-IT_q4_ekv1280_sm8750.litertlm",
        "Gemma3-1B-IT_q8_ekv1280_Google_Tensor_G5.litertlm",
        "g_qualcomm_qcs8275.litertlm",
        "g.mediatek.mt6993.litertlm",
        "g_intel_LNL.litertlm",
        "g-int4-Web.litertlm",
        "g-gpu.litertlm",
    ] {
        assert_first_is_chosen(&["gemma3-1b-it-int4.litertlm", other], "");
    }
    assert_first_is_chosen(&["Qwen2.5_q8_ekv4096.litertlm", "Qwen2.5_f32_ekv4096.litertlm"], "");
}

#[test]
fn a_draft_or_a_build_for_one_chip_is_fetched_only_by_name() {
    for (name, tag) in [("MTP/m-Q8_0-MTP.gguf", "Q8_0"), ("m_q4_sm8750.litertlm", "Q4")] {
        let f = Fixture::with_files(&[name]);
        assert_fails(f.resolve(REPO), Model, &format!("only by name; it has {name}"));
        f.mock.put("config.json", "{}");
        f.mock.put("model.safetensors", "weights");
        f.checkpoint(REPO);
        f.remove(REPO).unwrap();

        f.mock.put(MODEL, "weights");
        assert_fails(f.resolve(&format!("{REPO}:{tag}")), Model, "it has Q4_K_M");
        let by_name = format!("{REPO}/{name}");
        assert_eq!(texts(f.resolve(&by_name)), [name]);
        assert_eq!(f.listed(), [(by_name.clone(), true)]);
        f.remove(&by_name).unwrap();
        assert_eq!(f.listed(), []);
    }
}
