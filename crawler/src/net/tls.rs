//! Trust roots, loaded once and shared by every connection pool.

use std::io;
use std::path::Path;
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;

use crate::Error;

/// Trusts the system's authorities and those in `ca_file`.
pub(crate) fn build_config(ca_file: Option<&Path>) -> Result<ClientConfig, Error> {
    // The loader skips files that it cannot open, and a missing root would be recorded as a server's TLS failure.
    io::pipe().map_err(|error| Error::ResourcesExhausted(error.to_string()))?;
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let extra_roots = ca_file.map(read_roots).transpose()?.unwrap_or_default();
    let verifier = Verifier::new_with_extra_roots(extra_roots, provider.clone())?;
    Ok(ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        // rustls puts every custom verifier under `dangerous`. This one fully verifies chains and names.
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

fn read_roots(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let create_error = |message: String| Error::Setting(format!("--ca-file {}: {message}", path.display()));
    let roots: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(|error| create_error(error.to_string()))?;
    if roots.is_empty() {
        return Err(create_error("contains no PEM certificate".to_owned()));
    }
    Ok(roots)
}
