//! A backend gets only what it declares. The rest is refused by name, on its behalf.

use lariat_core::{
    Chat, Embed, EmbedOptions, Job, Options, Rerank, RerankOptions, Speak, SpeechOptions,
    Transcribe, TranscribeOptions,
};

use super::rig::*;
use crate::{
    CacheType, Engine, EngineConfig, Error, ModelConfig, Runtime, Sampling, Task, TextOptions,
    models, providers,
};

#[track_caller]
fn refused<T>(task: Task<T>) -> String {
    match end(task).err() {
        Some(Error::Unsupported { feature, .. }) => feature,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_toy_backend_runs_and_what_it_does_not_declare_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.toy");
    std::fs::write(&path, "TOY!one two three").unwrap();
    assert_eq!(end(models::inspect(&path)).unwrap().bytes, 17);

    for isolation in BOTH {
        let load = |model| Engine::load_with(model, EngineConfig::new().isolation(isolation));
        let engine = end(load(ModelConfig::from(&path))).unwrap();
        let info = engine.model().unwrap();
        assert_eq!((info.runtime, info.backend.as_str()), (Runtime::Other, "toy"));
        let complete = |options| engine.complete("count:", &options);
        let options = TextOptions::new;
        assert_eq!(end(complete(options().max_tokens(2))).unwrap().text, "one two ");

        assert_eq!(refused(complete(options().stop("two"))), "stop");
        assert_eq!(refused(complete(options().sampling(Sampling::new().seed(1)))), "seed");
        assert_eq!(refused(engine.tokenize("one")), "tokenizing");
        assert_eq!(refused(load(ModelConfig::from(&path).threads(1))), "threads");
        assert_eq!(
            refused(load(ModelConfig::from(&path).cache_type(CacheType::F16))),
            "cache_type"
        );
    }
}

#[test]
fn every_declared_name_is_that_of_an_option() {
    fn job<O: Options + Default>(request: impl FnOnce(O) -> Job) -> (Job, Vec<&'static str>) {
        (request(O::default()), O::names())
    }
    let (text, texts) = (String::new, Vec::new);
    let jobs = [
        job(|options: TextOptions| Chat { messages: Vec::new(), options }.into()),
        job(|options: SpeechOptions| {
            Speak { text: text(), options, streamed: false, offset: None }.into()
        }),
        job(|options: TranscribeOptions| Transcribe { audio: "".into(), options }.into()),
        job(|options: EmbedOptions| Embed { texts: texts(), options }.into()),
        job(|options: RerankOptions| Rerank { query: text(), documents: texts(), options }.into()),
    ];
    for provider in providers::ALL {
        let options = jobs.iter().map(|(job, names)| (provider.options(job), names.clone()));
        for (declared, names) in
            options.chain([(Some(provider.settings().into()), ModelConfig::names())])
        {
            for name in declared.into_iter().flatten() {
                assert!(names.contains(&name), "{} declares {name}", provider.name());
            }
        }
    }
}
