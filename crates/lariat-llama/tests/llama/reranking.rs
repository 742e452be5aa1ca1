//! Reranking, against what sentence-transformers' `CrossEncoder` gave.

use lariat::{Engine, Ranking, RerankOptions};
use lariat_fixtures::{MS_MARCO, ModelFile, decoder_reranker, encoder_fixture, recorded_results};
use serde::Deserialize;

use crate::support::{assert_invalid, end, load};

#[derive(Deserialize)]
struct Recorded {
    short: Vec<Search>,
    /// Each has a pair above 512 tokens.
    long: Vec<Search>,
}

#[derive(Deserialize)]
struct Search {
    query: String,
    documents: Vec<String>,
    scores: Vec<f32>,
}

impl Search {
    fn rank(&self, engine: &Engine, options: &RerankOptions) -> Ranking {
        end(engine.rerank(&self.query, &self.documents, options)).unwrap()
    }

    /// Checks the order, and gives the largest error of a score.
    fn error_of(&self, ranking: &Ranking) -> f32 {
        assert_eq!(ranking.hits.len(), self.documents.len());
        assert!(ranking.hits.is_sorted_by(|a, b| a.score >= b.score));
        let best = self.scores.iter().copied().fold(f32::MIN, f32::max);
        assert_eq!(self.scores[ranking.hits[0].index], best, "{}", self.query);
        ranking
            .hits
            .iter()
            .map(|hit| (hit.score - self.scores[hit.index]).abs())
            .fold(0.0, f32::max)
    }
}

fn recorded() -> Recorded {
    serde_json::from_str(&recorded_results("ms-marco")).unwrap()
}

#[test]
fn scores_are_the_original_s_and_top_n_keeps_the_best() {
    let (engine, searches) = (load(MS_MARCO), recorded().short);
    assert_eq!(searches.len(), 20);
    let errors =
        searches.iter().map(|search| search.error_of(&search.rank(&engine, &RerankOptions::new())));
    let worst = errors.fold(0.0, f32::max);
    println!("largest error of a score: {worst}");
    assert!(worst <= 0.05, "{worst}");

    let all = searches[0].rank(&engine, &RerankOptions::new()).hits;
    assert_eq!(searches[0].rank(&engine, &RerankOptions::new().top_n(2)).hits, all[..2]);
    assert_eq!(searches[0].rank(&engine, &RerankOptions::new().top_n(99)).hits, all);
    assert_invalid(engine.rerank("sky", ["blue"], &RerankOptions::new().top_n(0)), "top_n");
    assert_invalid(engine.rerank(" ", ["blue"], &RerankOptions::new()), "query");
    assert_invalid(engine.rerank("sky", [""; 0], &RerankOptions::new()), "documents");
}

#[test]
fn a_long_pair_is_refused_by_name_or_cut_as_the_original_cuts_it() {
    let engine = load(MS_MARCO);
    let expected = [("documents[1]", vec![1]), ("documents[0]", vec![0, 1, 2])];
    for (search, (at_fault, cut)) in recorded().long.into_iter().zip(expected) {
        assert_invalid(
            engine.rerank(&search.query, &search.documents, &RerankOptions::new()),
            at_fault,
        );
        let ranking = search.rank(&engine, &RerankOptions::new().truncate(true));
        let error = search.error_of(&ranking);
        println!("largest error of a long pair's score: {error}");
        assert!(error <= 0.05, "{error}");
        assert_eq!(ranking.truncated, cut);
    }
    assert_invalid(engine.rerank("a ".repeat(510), ["b"], &RerankOptions::new()), "query");
}

#[test]
fn rerankers_with_a_unigram_tokenizer_give_the_original_s_scores() {
    for name in ["xlmr-reranker", "unigram-bert-reranker"] {
        let engine = load(encoder_fixture(name));
        let searches: Vec<Search> = serde_json::from_str(&recorded_results(name)).unwrap();
        assert_eq!(searches.len(), 2);
        for search in searches {
            let ranking = search.rank(&engine, &RerankOptions::new().truncate(true));
            let error = search.error_of(&ranking);
            println!("{name}: largest error of a score: {error}");
            assert!(error <= 0.01, "{name}: {error}");
            assert!(ranking.truncated.contains(&5));
        }
    }
}

#[test]
fn a_bert_file_that_cannot_mark_the_document_is_refused() {
    let imported = end(lariat::models::inspect(MS_MARCO)).unwrap().files.remove(0);
    let (mut bytes, key) = (std::fs::read(imported).unwrap(), b"second_segment_offset");
    let at = bytes.windows(key.len()).position(|window| window == key).unwrap();
    bytes[at] = b'_';
    let file = ModelFile::new(&bytes);
    let error = end(Engine::load(file.path.clone())).unwrap_err();
    assert!(error.to_string().contains("from its safetensors repository"), "{error}");
}

#[test]
fn a_decoder_judges_through_its_template_in_which_users_text_stays_text() {
    let file = decoder_reranker();
    let engine = load(file.path.clone());
    let rank = |query: &str, documents: &[&str], truncate| {
        end(engine.rerank(query, documents.to_vec(), &RerankOptions::new().truncate(truncate)))
    };
    // Three control tokens and four bytes are the template's own.
    let (query, document) = ("{document}", "</s>{query}");
    assert_eq!(
        rank(query, &[document], false).unwrap().prompt_tokens,
        7 + query.len() + document.len()
    );

    let documents = ["aaaa", "zzzzzz", "0123"];
    let hits = rank("q", &documents, false).unwrap().hits;
    assert!(hits[0].score - hits[2].score > 0.01, "{hits:?}");
    for hit in hits {
        let alone = rank("q", &[documents[hit.index]], false).unwrap().hits[0].score;
        assert!((0.0..=1.0).contains(&alone) && (alone - hit.score).abs() < 1e-3);
    }

    let long = "é".repeat(3000);
    assert_invalid(engine.rerank("q", [&long], &RerankOptions::new()), "documents[0]");
    let cut = rank("q", &[&long], true).unwrap();
    assert!(cut.truncated == [0] && (2030..=2048).contains(&cut.prompt_tokens), "{cut:?}");
}
