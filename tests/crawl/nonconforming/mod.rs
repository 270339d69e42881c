//! Nonconforming behavior that has been reported for real servers.

mod handshake;
mod listing;
mod registry_metadata;
mod transport;
mod unterminated_bodies;
