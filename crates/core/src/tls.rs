//! The one TLS set-up.

use std::sync::Arc;

use rustls::{ClientConfig, RootCertStore};

/// The provider is named, because rustls panics if it has to choose among an application's two.
pub(crate) fn client_trusting(roots: RootCertStore) -> Result<ClientConfig, rustls::Error> {
    #[allow(
        deprecated,
        reason = "reqwest 0.12 uses ring, and a second provider would be built for nothing"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// For platforms. It trusts the bundled roots, and those in the file that `SSL_CERT_FILE` names.
#[cfg(feature = "http")]
pub(crate) fn web_client() -> Result<ClientConfig, String> {
    use rustls::pki_types::CertificateDer;
    use rustls::pki_types::pem::PemObject;

    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
    if let Some(file) = std::env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty()) {
        let own =
            CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        roots.add_parsable_certificates(
            own.map_err(|it| format!("cannot read SSL_CERT_FILE: {it}"))?,
        );
    }
    client_trusting(roots).map_err(|error| error.to_string())
}
