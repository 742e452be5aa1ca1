//! Downloads through proxies on loopback. `net/proxy/tests.rs` compares their choice with curl's.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use lariat_core::ErrorKind::{Download, InvalidInput};
use lariat_core::Result;
use lariat_hub::{Proxies, Resolved};

use crate::fixture::*;

/// Loopback is never proxied. This spelling is a name to Lariat, and the system resolves it to
/// 127.0.0.1 with no DNS, so that a request that wrongly goes direct still ends at the mock.
const HOST: &str = "127.1";

/// Speaks HTTP's CONNECT and SOCKS5, and joins every client to the mock.
struct Proxy {
    address: String,
    /// Each client's protocol, the host that it asked for, and any credentials.
    calls: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    fn start(f: &Fixture) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let calls = Arc::<Mutex<Vec<String>>>::default();
        let (log, mock) = (calls.clone(), f.mock.url.replace("http://", ""));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (log, mock) = (log.clone(), mock.clone());
                thread::spawn(move || serve(client, &log, &mock));
            }
        });
        Self { address, calls }
    }

    /// The distinct calls since this was last asked.
    fn take_calls(&self) -> Vec<String> {
        let mut calls = std::mem::take(&mut *self.calls.lock().unwrap());
        calls.dedup();
        calls
    }
}

fn serve(mut client: TcpStream, log: &Mutex<Vec<String>>, mock: &str) -> io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let (call, granted): (_, &[u8]) = match reader.fill_buf()?.first() {
        Some(5) => (read_socks(&mut reader, &mut client)?, &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]),
        _ => (read_connect(&mut reader), b"HTTP/1.1 200 OK\r\n\r\n"),
    };
    log.lock().unwrap().push(call);
    client.write_all(granted)?;
    // The mock speaks no TLS, and would wait for the end of a line.
    if reader.fill_buf()?.first() != Some(&b'G') {
        return client.write_all(b"not TLS");
    }
    let mut server = TcpStream::connect(mock)?;
    let mut to_server = server.try_clone()?;
    thread::spawn(move || io::copy(&mut reader, &mut to_server));
    io::copy(&mut server, &mut client)?;
    client.shutdown(Shutdown::Both)
}

fn read_connect(reader: &mut impl BufRead) -> String {
    let head: Vec<_> =
        reader.lines().map_while(io::Result::ok).take_while(|line| !line.is_empty()).collect();
    let login = head.iter().find_map(|line| line.strip_prefix("Proxy-Authorization: Basic"));
    format!("{}{}", head[0].split(':').next().unwrap(), login.unwrap_or_default())
}

fn read_socks(reader: &mut impl Read, client: &mut TcpStream) -> io::Result<String> {
    let mut take = |count: u8| {
        let mut bytes = vec![0; count.into()];
        reader.read_exact(&mut bytes).unwrap();
        bytes
    };
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let mut login = String::new();
    let method_count = take(2)[1];
    if take(method_count).contains(&2) {
        client.write_all(&[5, 2])?;
        let length = take(2)[1];
        let (user, length) = (text(take(length)), take(1)[0]);
        login = format!(" {user}:{}", text(take(length)));
        if login.contains("wrong") {
            client.write_all(&[1, 1])?;
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        client.write_all(&[1, 0])?;
    } else {
        client.write_all(&[5, 0])?;
    }
    let host = if take(4)[3] == 3 {
        let length = take(1)[0];
        text(take(length))
    } else {
        Ipv4Addr::from(<[u8; 4]>::try_from(take(4)).unwrap()).to_string()
    };
    let _port = take(2);
    Ok(format!("SOCKS {host}{login}"))
}

fn pull(f: &Fixture, scheme: &str, variables: &[(&str, &str)]) -> Result<Resolved> {
    let store = f.store_with(|settings| {
        settings.endpoint = f.mock.url.replace("http://127.0.0.1", &format!("{scheme}://{HOST}"));
        settings.proxies = Proxies::read(|wanted| {
            variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.to_string())
        });
    });
    store.resolve(REPO, true, quiet())
}

#[test]
fn a_model_arrives_through_each_kind_of_proxy() {
    for (start, end, call) in [
        ("", "", "CONNECT 127.1"),
        ("", "/", "CONNECT 127.1"),
        ("http://user:p%40ss@", "/", "CONNECT 127.1 dXNlcjpwQHNz"),
        ("socks5://", "", "SOCKS 127.0.0.1"),
        ("socks5h://", "", "SOCKS 127.1"),
        ("SOCKS5H://user:p%40ss@", "/", "SOCKS 127.1 user:p@ss"),
    ] {
        let f = Fixture::new();
        let proxy = Proxy::start(&f);
        let url = format!("{start}{}{end}", proxy.address);
        let file = &paths(pull(&f, "http", &[("all_proxy", &url)]))[0];
        assert!(std::fs::read(file).unwrap() == weights(0));
        assert_eq!(proxy.calls.lock().unwrap().len(), f.mock.state().requests.len());
        assert_eq!(proxy.take_calls(), [call]);
    }
}

#[test]
fn a_scheme_takes_its_own_proxy_before_all_proxy_unless_the_host_is_exempt() {
    let f = Fixture::new();
    let proxy = Proxy::start(&f);
    let socks = format!("socks5://{}", proxy.address);
    let mut variables = vec![("all_proxy", socks.as_str()), ("http_proxy", &proxy.address)];
    pull(&f, "http", &variables).unwrap();
    assert_eq!(proxy.take_calls(), ["CONNECT 127.1"]);
    assert_fails(pull(&f, "https", &variables), Download, "through the proxy in all_proxy");
    assert_eq!(proxy.take_calls(), ["SOCKS 127.0.0.1"]);

    variables.push(("no_proxy", "localhost, 127.1"));
    pull(&f, "http", &variables).unwrap();
    assert!(proxy.take_calls().is_empty());
}

#[test]
fn a_proxy_that_cannot_be_used_is_named_and_never_gone_around() {
    let f = Fixture::new();
    let address = Proxy::start(&f).address;
    for (value, kind, cause) in [
        (format!("ftp://user:SECRET@{address}"), InvalidInput, "invalid all_proxy"),
        (format!("http://user:SECRET@{address}x"), InvalidInput, "invalid all_proxy"),
        ("not a SECRET url".into(), InvalidInput, "invalid all_proxy"),
        (format!("socks5://wrong:SECRET@{address}"), Download, "all_proxy: password auth"),
    ] {
        assert_fails(pull(&f, "http", &[("all_proxy", &value)]), kind, cause);
    }
    assert!(f.mock.state().requests.is_empty());
    pull(&f, "http", &[("https_proxy", "not a url")]).unwrap();
}
