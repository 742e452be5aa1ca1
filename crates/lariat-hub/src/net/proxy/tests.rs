//! The choice of proxy, with the installed curl as the oracle.

use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::mpsc::channel;
use std::{env, thread};

use super::*;

/// Stands for the address of a proxy of that variable's own.
const PROXY: &str = "proxy";

type Variables<'a> = &'a [(&'static str, &'a str)];

fn our_choice(variables: Variables, url: &str) -> Option<&'static str> {
    let variables: BTreeMap<_, _> = variables.iter().copied().collect();
    let proxies = Proxies::read(|name| variables.get(name).map(|value| value.to_string()));
    proxies.variable_for(&url.parse().unwrap())
}

/// Every route, the direct one included, ends at a listener here that notes the call and hangs up.
fn curls_choice(variables: Variables, url: &str) -> Option<&'static str> {
    let (called, calls) = channel();
    let listen = |name: Option<&'static str>| {
        let (listener, called) = (TcpListener::bind("127.0.0.1:0").unwrap(), called.clone());
        let address = listener.local_addr().unwrap().to_string();
        thread::spawn(move || listener.accept().map(|_connection| called.send(name)));
        address
    };
    let mut curl = Command::new("curl");
    curl.args(["--disable", "--connect-to", &format!("::{}", listen(None)), url]);
    curl.env_clear().env("PATH", env::var_os("PATH").unwrap()).stderr(Stdio::null());
    for &(name, value) in variables {
        curl.env(name, if value == PROXY { listen(Some(name)) } else { value.to_owned() });
    }
    curl.status().expect("this test needs curl");
    calls.try_recv().expect("curl connected to nothing")
}

#[test]
fn each_mix_of_variables_picks_the_proxy_that_curl_does() {
    let names = ["http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
    for mix in 0..1 << names.len() {
        // The others are set to nothing, which must count as unset.
        let value = |index: usize| if mix >> index & 1 == 1 { PROXY } else { "" };
        let variables: Vec<_> = (0..names.len()).map(|at| (names[at], value(at))).collect();
        for url in ["http://hub.example/", "https://hub.example/"] {
            let expected = curls_choice(&variables, url);
            assert_eq!(our_choice(&variables, url), expected, "{url} with {variables:?}");
        }
    }
}

#[test]
fn no_proxy_exempts_the_hosts_that_curl_does() {
    for (list, host, is_exempt) in [
        ("localhost, .example", "hub.example", true),
        ("localhost ,\t.example , other", "hub.example", true),
        (",,hub.example,", "hub.example:8443", true),
        ("hub.example", "cdn.hub.example", true),
        (".hub.example", "hub.example", true),
        ("HUB.Example", "hub.EXAMPLE", true),
        ("hub.example.", "hub.example", true),
        ("hub.example", "hub.example.", true),
        ("*", "hub.example", true),
        ("hub.example", "github.example", false),
        ("hub", "hub.example", false),
        ("hub.", "hub.example", false),
        ("cdn.hub.example", "hub.example", false),
        ("hub.example:8443", "hub.example:8443", false),
        (".", "hub.example", false),
        ("192.0.2.7", "192.0.2.7", true),
        ("other, 192.0.2.0/24", "192.0.2.7", true),
        ("192.0.2.0/30", "192.0.2.7", false),
        ("192.0.2.7/33", "192.0.2.7", false),
        ("2.7", "192.0.2.7", false),
        ("2001:db8::7", "[2001:db8::7]", true),
        ("2001:db8::8", "[2001:db8::7]", false),
    ] {
        for name in ["no_proxy", "NO_PROXY"] {
            let (variables, url) =
                ([("all_proxy", PROXY), (name, list)], format!("https://{host}"));
            let expected = (!is_exempt).then_some("all_proxy");
            assert_eq!(curls_choice(&variables, &url), expected, "curl: {host} in {list}");
            assert_eq!(our_choice(&variables, &url), expected, "{host} in {list}");
        }
    }
    let both = [("all_proxy", PROXY), ("no_proxy", "other"), ("NO_PROXY", "example")];
    let url = "https://hub.example";
    assert_eq!(our_choice(&both, url), curls_choice(&both, url));
}

/// curl lacks these, or has them in some versions only.
#[test]
fn loopback_wildcards_and_upper_case_http_proxy_go_beyond_curl() {
    for (list, host) in [
        ("", "localhost"),
        ("", "127.0.0.2"),
        ("", "[::1]"),
        ("*.example", "hub.example"),
        ("192.0.*", "192.0.2.7"),
        ("other example", "hub.example"),
        ("2001:db8::/32", "[2001:db8::7]"),
    ] {
        let variables = [("all_proxy", PROXY), ("no_proxy", list)];
        assert_eq!(our_choice(&variables, &format!("http://{host}")), None, "{host} in {list}");
    }
    let upper = ("HTTP_PROXY", PROXY);
    assert_eq!(our_choice(&[upper], "http://hub.example"), Some("HTTP_PROXY"));
    assert_eq!(our_choice(&[upper], "https://hub.example"), None);
    assert_eq!(our_choice(&[upper, ("REQUEST_METHOD", "GET")], "http://hub.example"), None);
}
