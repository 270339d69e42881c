//! A publisher's Ed25519 keys, in the forms that OpenSSL and Node use.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;
use std::str::FromStr;

use census_data::{AtomicFile, Error, Result, read_text};
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes};
use ed25519_dalek::{SecretKey, SigningKey, VerifyingKey};

use super::FeedError;

/// An Ed25519 signing key, stored as PKCS#8 PEM.
pub struct PrivateKey(pub(super) SigningKey);

/// An Ed25519 verification key, formatted as hex SPKI DER.
#[derive(Debug)]
pub struct PublicKey(pub(super) VerifyingKey);

impl PrivateKey {
    /// Reads the key at `path`.
    ///
    /// # Errors
    ///
    /// Fails if the file is unreadable or is not an unencrypted Ed25519 key in PKCS#8 PEM.
    pub fn read(path: &Path) -> Result<Self> {
        let key = SigningKey::from_pkcs8_pem(read_text(path)?.trim());
        key.map(Self).map_err(|_| Error::invalid_input(path, "is not an unencrypted Ed25519 private key in PKCS#8 PEM"))
    }

    /// Generates a key and writes it to a new file at `path` that only its owner can read.
    ///
    /// # Errors
    ///
    /// Fails if `path` exists or cannot be written.
    pub fn create(path: &Path) -> Result<Self> {
        let mut secret_key = SecretKey::default();
        getrandom::fill(&mut secret_key).map_err(|source| Error::io(path)(io::Error::other(source)))?;
        // With the public key inside it would be PKCS#8 version 2, which many releases of OpenSSL cannot read.
        let pem = KeypairBytes { secret_key, public_key: None }.to_pkcs8_pem(LineEnding::LF).expect("any key encodes");
        let mut file = AtomicFile::create_owner_only(path)?;
        file.write_all(pem.as_bytes()).map_err(Error::io(path))?;
        file.commit_new()?;
        Ok(Self(SigningKey::from_bytes(&secret_key)))
    }

    /// Returns the corresponding public key.
    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }
}

impl FromStr for PublicKey {
    type Err = FeedError;

    fn from_str(text: &str) -> Result<Self, FeedError> {
        let der = hex::decode(text.trim()).map_err(|_| FeedError::BadKey)?;
        VerifyingKey::from_public_key_der(&der).map(Self).map_err(|_| FeedError::BadKey)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0.to_public_key_der().expect("any key encodes").as_bytes()))
    }
}
