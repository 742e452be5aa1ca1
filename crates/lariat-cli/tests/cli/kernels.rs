//! `--kernels` and `LARIAT_KERNELS`, and what `doctor` and `bench` say of them.

use lariat_fixtures::SMOLLM2;
use serde_json::{Value, json};

use crate::support::{lariat, run};

fn reported_by_bench(kernels: &str, limit: &str) -> Value {
    let args = ["bench", "--json", "--threads=1", "--rounds=1", "--tokens=2", "--prompt-tokens=8"];
    let mut command = lariat(&[&args[..], &["-m", SMOLLM2, "--kernels", kernels]].concat());
    run(command.env("LARIAT_KERNELS", limit), "").json()["model"]["kernels"].clone()
}

#[test]
fn the_kernels_that_run_are_those_asked_for_and_reported() {
    let doctor = |limit| run(lariat(&["doctor", "--json"]).env("LARIAT_KERNELS", limit), "").json();
    let best = doctor("auto")["kernels"].clone();
    assert_eq!(best.is_string(), cfg!(target_arch = "x86_64"));
    assert_eq!(reported_by_bench("auto", ""), best);
    assert_eq!(reported_by_bench("stock", ""), Value::Null);
    assert_eq!(doctor("avx2")["kernels"], json!(best.is_string().then_some("avx2")));
    assert!(
        doctor("stock")["kernels"].is_null() && doctor("stock")["stock_kernels_reason"].is_string()
    );
}

#[test]
fn a_name_of_no_kernels_is_refused() {
    for (flag, limit, cause) in
        [("fast", "", "is not auto or stock"), ("auto", "sse", "LARIAT_KERNELS")]
    {
        let mut command = lariat(&["run", "hi", "-m", SMOLLM2, "--kernels", flag]);
        let output = command.env("LARIAT_KERNELS", limit).output().unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause)
        );
    }
}
