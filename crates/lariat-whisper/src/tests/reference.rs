//! Compares the network with candle's stock Whisper, and the rest with what the checkpoint ships.

use std::path::PathBuf;

use candle_core::{DType, Device, IndexOp, Result, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::whisper::{audio, model::Whisper};
use lariat_fixtures::Talk;
use lariat_kernels::Level;

use super::support::{folder, unwatched};
use crate::checkpoint::{Config, read_json, weight_files};
use crate::listener::Listener;
use crate::mel::FRAMES;
use crate::vocabulary::Vocabulary;

/// The largest difference, as a share of the largest expected value.
fn gap(got: &Tensor, expected: &Tensor) -> Result<f32> {
    let largest = |tensor: &Tensor| tensor.abs()?.max_all()?.to_scalar::<f32>();
    Ok(largest(&(got - expected)?)? / largest(expected)?)
}

#[test]
fn the_spectrogram_the_encoder_and_the_cached_decoder_match_stock_whisper() -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let mut settings = [None, Level::available().pop()].into_iter();
    settings
        .try_for_each(|kernels| pool.install(|| compare(weight_files(folder()).unwrap(), kernels)))
}

fn compare(files: Vec<PathBuf>, kernels: Option<Level>) -> Result<()> {
    let config = Config::read(folder()).unwrap();
    let ours = unwatched(|monitor| Listener::load(&files, &config, kernels, monitor)).unwrap();
    let weights =
        VarBuilder::from_buffered_safetensors(std::fs::read(&files[0])?, DType::F32, &Device::Cpu)?;
    let mut stock = Whisper::load(&weights, read_json(&folder().join("config.json")).unwrap())?;

    let samples = Talk::new(1).pcm.samples;
    let spectrogram = ours.mel.spectrogram(&samples, FRAMES / 2, &|| Ok(()))?;
    let settings: serde_json::Value =
        read_json(&folder().join("preprocessor_config.json")).unwrap();
    let filters: Vec<Vec<f32>> = serde_json::from_value(settings["mel_filters"].clone()).unwrap();
    // Its frames start at their sample instead of being centred on it. And it folds the negative
    // frequencies in, which doubles the power.
    let shifted: Vec<f32> = [0.0; 200].iter().chain(&samples).map(|x| x * 0.5_f32.sqrt()).collect();
    let expected = audio::pcm_to_mel(&stock.config, &shifted, &filters.concat());
    let expected = Tensor::new(expected, &Device::Cpu)?.reshape((config.num_mel_bins, ()))?;
    let off = gap(&spectrogram, &expected.narrow(1, 0, FRAMES)?.t()?)?;
    assert!(off < 1e-2, "the spectrogram is off by {off}");

    let encoded = ours.encoder.encode(&spectrogram, &|| Ok(()))?;
    let expected = stock.encoder.forward(&spectrogram.t()?.unsqueeze(0)?, true)?.squeeze(0)?;
    // It has the tanh approximation of GELU, and computes the positions instead of reading them.
    let off = (&encoded - &expected)?.abs()?.mean_all()?.to_scalar::<f32>()?;
    assert!(off < 1e-2, "the encoder is off by {off}");

    let vocabulary = &ours.vocabulary;
    let opening =
        [vocabulary.start, vocabulary.languages[0].0, vocabulary.transcribe, vocabulary.first_time];
    let tokens: Vec<_> =
        opening.into_iter().chain(vocabulary.encode("The president will visit")).collect();
    let ids = Tensor::from_iter(tokens.iter().map(|&token| token as u32), &Device::Cpu)?;
    let states = stock.decoder.forward(&ids.unsqueeze(0)?, &encoded.unsqueeze(0)?, true)?;
    let expected = stock.decoder.final_linear(&states)?;
    let heard = ours.decoder.hear(&encoded, &|| Ok(()))?;
    // Some are read in one step, and the rest one by one.
    let mut tree = ours.decoder.begin(&heard);
    let mut readings = tree.read_run(None, &tokens[..6], &|| Ok(()))?;
    for (index, &token) in tokens.iter().enumerate().skip(6) {
        readings.extend(tree.read_run(Some(readings[index - 1].node), &[token], &|| Ok(()))?);
    }
    for (index, logits) in ours.decoder.logits(&readings).into_iter().enumerate() {
        let logits = Tensor::new(logits, &Device::Cpu)?;
        let off = gap(&logits, &expected.i((0, index))?)?;
        assert!(off < 1e-2, "the logits after token {index} are off by {off}");
    }
    Ok(())
}

#[test]
fn text_gets_the_tokens_that_transformers_gives_and_never_a_special_one() {
    let vocabulary = Vocabulary::read(folder(), &Config::read(folder()).unwrap()).unwrap();
    let text = "Lariat's GGUF, we'll ship v2.10 (naïve) 你好 🙂";
    assert_eq!(
        vocabulary.encode(text).collect::<Vec<_>>(),
        [
            441, 41115, 311, 460, 32298, 37, 11, 321, 603, 5374, 371, 17, 13, 3279, 522, 629,
            15487, 303, 8, 10930, 2131, 7385, 247, 224
        ]
    );
    let markup = " <|endoftext|> <|0.00|>";
    assert_eq!(vocabulary.decode(&vocabulary.encode(markup).collect::<Vec<_>>()), markup);
    assert_eq!(vocabulary.languages.len(), 99);
}
