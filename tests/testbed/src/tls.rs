//! A temporary certificate authority for HTTPS on loopback.

use std::net::IpAddr;

use axum_server::tls_rustls::RustlsConfig;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

pub struct CertificateAuthority {
    issuer: CertifiedIssuer<'static, KeyPair>,
}

impl CertificateAuthority {
    pub fn generate() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "census-testbed authority");
        let key = KeyPair::generate().expect("a key can be generated");
        Self { issuer: CertifiedIssuer::self_signed(params, key).expect("the authority can sign itself") }
    }

    /// The certificate that a client must trust.
    pub fn pem(&self) -> String {
        self.issuer.pem()
    }

    pub(crate) async fn issue_certificate(&self, address: IpAddr) -> anyhow::Result<RustlsConfig> {
        let key = KeyPair::generate()?;
        let certificate = CertificateParams::new([address.to_string()])?.signed_by(&key, &self.issuer)?;
        Ok(RustlsConfig::from_der(vec![certificate.der().to_vec()], key.serialize_der()).await?)
    }
}
