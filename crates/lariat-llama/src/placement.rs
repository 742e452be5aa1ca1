//! Chooses where a model runs, and reads back where it did.

use std::collections::BTreeMap;

use lariat_core::{Device, Error, LoadSpec, Result};

use crate::estimate;
use crate::ffi::{self, MemoryReserve, Offload};

/// Descriptions of the GPUs that this build can use. A GPU build that finds none logs why.
pub fn gpus() -> Vec<String> {
    if crate::cpu::check().is_err() {
        return Vec::new();
    }
    if let Some(reason) = ffi::why_no_gpu() {
        tracing::warn!("this build finds no GPU: {reason}");
    }
    ffi::gpus()
}

/// Whether the load of `spec` is meant for this machine's GPUs, and no RPC worker.
pub fn is_for_local_gpus(spec: &LoadSpec) -> bool {
    let wants_gpus = matches!(spec.settings.device, Device::Auto | Device::Gpu);
    wants_gpus && spec.settings.rpc.is_empty() && !ffi::gpus().is_empty()
}

/// The same load on the CPU, if it was free to use either and the host has the memory for it.
pub fn cpu_fallback(spec: &LoadSpec) -> Option<LoadSpec> {
    if spec.settings.device != Device::Auto || !is_for_local_gpus(spec) {
        return None;
    }
    let mut on_cpu = spec.clone();
    on_cpu.settings.device = Device::Cpu;
    // The worker did not check the host's memory for a model that was meant for a GPU.
    let limit = spec.memory.filter(|_| !spec.settings.overcommit);
    let fits = |free| estimate::memory_needed(&on_cpu, free).is_ok_and(|needed| needed <= free);
    limit.is_none_or(|memory| fits(memory.free)).then_some(on_cpu)
}

pub fn choose(spec: &LoadSpec, reserve: MemoryReserve) -> Result<Offload> {
    let use_gpus = match spec.settings.device {
        Device::Cpu => false,
        Device::Auto | Device::Gpu if ffi::is_gpu_lost() => {
            return Err(Error::model("the GPU was lost, and only a new process can use it again"));
        }
        Device::Auto | Device::Gpu if !ffi::gpus().is_empty() => true,
        Device::Auto => {
            if let Some(reason) = ffi::why_no_gpu() {
                tracing::warn!("the model runs on the CPU, as this build finds no GPU: {reason}");
            }
            false
        }
        Device::Gpu => {
            let reason = ffi::why_no_gpu().map(|reason| format!(": {reason}")).unwrap_or_default();
            return Err(Error::unsupported(
                "device gpu",
                format!("this build finds no GPU{reason}"),
            ));
        }
        other => {
            return Err(Error::unsupported(
                format!("device {other:?}").to_lowercase(),
                "llama.cpp runs on the CPU or a GPU",
            ));
        }
    };
    match spec.settings.rpc.as_slice() {
        [] => Ok(if use_gpus { Offload::gpus(reserve) } else { Offload::none() }),
        #[cfg(feature = "rpc")]
        workers => Offload::remote(workers, use_gpus, reserve),
        #[cfg(not(feature = "rpc"))]
        _ => Err(no_rpc()),
    }
}

/// Serves as an RPC worker. It returns only on failure.
#[cfg(not(feature = "rpc"))]
pub fn serve_rpc(_address: &str, _threads: usize) -> Error {
    no_rpc()
}

#[cfg(not(feature = "rpc"))]
fn no_rpc() -> Error {
    Error::unsupported("rpc", "this build leaves out the `rpc` cargo feature")
}

/// The bytes of weights on each device, from a load's log: llama.cpp has no call that tells.
pub fn weights_by_device(log: &[String]) -> BTreeMap<String, u64> {
    let mut weights = BTreeMap::new();
    for (before, after) in log.iter().filter_map(|line| line.split_once(" model buffer size = ")) {
        let buffer = before.rsplit(' ').next().unwrap_or_default();
        let is_host =
            ["CPU", "AMX"].iter().any(|kind| buffer.starts_with(kind)) || buffer.ends_with("_Host");
        let mebibytes: f64 = after.trim().trim_end_matches(" MiB").parse().unwrap_or_default();
        let device = if is_host { "CPU" } else { buffer.trim_end_matches("_Mapped") };
        *weights.entry(device.to_owned()).or_default() += (mebibytes * f64::from(1 << 20)) as u64;
    }
    weights
}

/// The kind of device that a model with these weights runs on.
pub fn device_of(weights: &BTreeMap<String, u64>) -> Device {
    match weights.keys().filter(|name| *name != "CPU").map(|name| name.starts_with("RPC")).max() {
        None => Device::Cpu,
        Some(false) => Device::Gpu,
        Some(true) => Device::Rpc,
    }
}

#[test]
fn host_buffers_count_as_the_cpu() {
    let log = ["CPU_Mapped", "CUDA_Host", "CUDA0"]
        .map(|buffer| format!("load_tensors: {buffer:>12} model buffer size =     2.00 MiB"));
    let weights = weights_by_device(&log);
    assert_eq!(weights, BTreeMap::from([("CPU".into(), 4 << 20), ("CUDA0".into(), 2 << 20)]));
    assert_eq!(
        (device_of(&weights), device_of(&weights_by_device(&log[..2]))),
        (Device::Gpu, Device::Cpu)
    );
}
