//! llama.cpp's RPC backend, which lends one machine's memory and compute to another.
//!
//! It has no authentication, and it aborts the process when a peer is lost.

use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::Duration;

use lariat_core::{Error, Result};
use llama_cpp_sys_4 as sys;

use super::{MemoryReserve, Offload, log, shim, system};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

impl Offload {
    /// The devices of these workers, and with `use_gpus` this machine's after them.
    pub fn remote(workers: &[String], use_gpus: bool, reserve: MemoryReserve) -> Result<Self> {
        system::init();
        let mut devices = Vec::new();
        for worker in workers {
            let unreachable = |cause: &dyn std::fmt::Display| {
                Error::model(format!("the RPC worker at {worker} cannot be reached: {cause}"))
            };
            let address = ipv4(worker).map_err(|error| unreachable(&error))?;
            // llama.cpp would abort with no word of which worker it was.
            TcpStream::connect_timeout(&address, CONNECT_TIMEOUT)
                .map_err(|error| unreachable(&error))?;
            let endpoint =
                shim::c_string(address.to_string()).map_err(|cause| unreachable(&cause))?;
            // SAFETY: the string outlives the call, indexes stay below the count, and a registry
            // and its devices live as long as the process.
            unsafe {
                let registry = sys::ggml_backend_rpc_add_server(endpoint.as_ptr());
                if registry.is_null() {
                    return Err(unreachable(&"it offers no device"));
                }
                devices.extend(
                    (0..sys::ggml_backend_reg_dev_count(registry))
                        .map(|index| sys::ggml_backend_reg_dev_get(registry, index)),
                );
            }
        }
        devices.extend(system::gpu_devices().into_iter().filter(|_| use_gpus));
        // SAFETY: it takes no arguments.
        if devices.len() > unsafe { sys::llama_max_devices() } {
            return Err(Error::invalid(
                "rpc",
                format!("{} devices are more than llama.cpp can use", devices.len()),
            ));
        }
        Ok(Self::to(Some(devices), Some(reserve)))
    }
}

/// Offers this machine's GPUs, or else its CPU, to one client after another. It returns only on failure.
pub fn serve_rpc(address: &str, threads: usize) -> Error {
    if let Err(error) = crate::cpu::check() {
        return error;
    }
    system::init();
    // Binding first gives the reason when the port cannot be had.
    let bound =
        ipv4(address).and_then(TcpListener::bind).and_then(|listener| listener.local_addr());
    let endpoint = match bound
        .map_err(|error| error.to_string())
        .and_then(|bound| shim::c_string(bound.to_string()))
    {
        Ok(endpoint) => endpoint,
        Err(cause) => {
            return Error::invalid("address", format!("cannot listen on {address}: {cause}"));
        }
    };
    let mut devices = system::gpu_devices();
    // SAFETY: the CPU device always exists, and the endpoint and the list outlive the call.
    let ((), cause) = log::explained(|| unsafe {
        if devices.is_empty() {
            devices.push(sys::ggml_backend_dev_by_type(sys::GGML_BACKEND_DEVICE_TYPE_CPU));
        }
        sys::ggml_backend_rpc_start_server(
            endpoint.as_ptr(),
            std::ptr::null(),
            threads,
            devices.len(),
            devices.as_mut_ptr(),
        );
    });
    Error::inference(cause)
}

/// llama.cpp's transport supports IPv4 only.
fn ipv4(address: &str) -> std::io::Result<SocketAddr> {
    address
        .to_socket_addrs()?
        .find(SocketAddr::is_ipv4)
        .ok_or_else(|| std::io::Error::other("it has no IPv4 address"))
}
