//! A server whose certificate is from a private authority.

use std::net::TcpStream;
use std::process::Stdio;

use chatpost_testkit::eventually;
use chatpost_tests::{Home, finish, free_address};

use crate::home;

/// Writes `ca.pem`, and a `server.pem` and `server.key` for 127.0.0.1.
pub(crate) fn make_certificates(home: &Home) {
    for subject in [
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let mut openssl = std::process::Command::new("openssl");
        openssl.args("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256".split(' '));
        let made = openssl.args(subject.split(' ')).current_dir(home.path("")).output().unwrap();
        assert!(made.status.success(), "{made:?}");
    }
}

#[tokio::test]
async fn requests_and_sockets_trust_it_only_if_ssl_cert_file_names_it() {
    let (home, address) = (home(), free_address());
    make_certificates(&home);
    let mut openssl = tokio::process::Command::new("openssl");
    openssl.args(
        format!("s_server -www -cert server.pem -key server.key -accept {address}").split(' '),
    );
    let openssl = openssl.current_dir(home.path("")).stdout(Stdio::null()).stderr(Stdio::null());
    let _server = openssl.kill_on_drop(true).spawn().unwrap();
    eventually(|| TcpStream::connect(address).is_ok()).await;

    let (matrix, nostr) = (
        format!("channel = 'matrix'\ntoken = 'x'\napi_url = 'https://{address}'"),
        format!("channel = 'nostr'\ntoken = '{}'\nrelays = ['wss://{address}']", "1".repeat(64)),
    );
    // The server answers each with a page of its own, once TLS is set up.
    for (account, past_tls) in [(matrix, "status 200"), (nostr, "HTTP version")] {
        home.configure(format!("[accounts.bot]\n{account}"));
        for (file, told) in
            [("", "UnknownIssuer"), ("gone.pem", "cannot read SSL_CERT_FILE"), ("ca.pem", past_tls)]
        {
            let mut doctor = home.command(&["doctor"]);
            let ran = finish(doctor.env("SSL_CERT_FILE", file).spawn().unwrap()).await;
            assert!(format!("{ran:?}").contains(told), "{ran:?}");
        }
    }
}
