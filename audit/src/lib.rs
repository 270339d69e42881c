//! Vetting, pins, inventory and access rules for one operator's own MCP servers.
//!
//! ```
//! use census_audit::inventory::{Ecosystem, Package};
//!
//! let package = Package::parse(Ecosystem::Pypi, "Notes_Server==1.2").unwrap();
//! assert_eq!(package.to_string(), "pypi:notes-server@1.2");
//! ```
//!
//! [`vet::Vetter::vet`] shows how to vet a server.

#![deny(missing_docs)]
#![warn(unreachable_pub)]

pub mod access;
mod command_line;
pub mod definitions;
mod glob;
mod identity;
pub mod inventory;
mod json_or_toml;
mod package;
pub mod pins;
mod program;
mod redact;
mod scan_verdict;
mod secrets;
pub mod targets;
pub mod vet;

pub use identity::{ConfigEntry, Identity};
pub use scan_verdict::ScanVerdict;
