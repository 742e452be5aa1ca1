//! `lariat rpc-worker`: lends this machine to a model that runs elsewhere.

use std::net::Ipv4Addr;

use clap::Args;

use crate::failure::Result;
use crate::output::note;

#[derive(Args)]
pub struct RpcWorker {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: Ipv4Addr,
    /// The port to listen on
    #[arg(long, default_value = "50052", value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
    /// CPU threads [default: the physical cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

impl RpcWorker {
    pub fn run(self) -> Result {
        let address = format!("{}:{}", self.host, self.port);
        let who = if self.host.is_loopback() {
            "Any program on this machine"
        } else {
            "Anyone on the network"
        };
        note(format!(
            "warning: RPC has no authentication or encryption. {who} can take over this process through {address}."
        ));
        Err(lariat::serve_rpc(&address, self.threads).into())
    }
}
