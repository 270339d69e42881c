//! The output formats of mcp-census.
//!
//! Most modules convert a result to a [`Document`], which renders to a terminal, Markdown or HTML.
//!
//! ```
//! use census_reports::Document;
//! use census_reports::document::Block;
//!
//! let document = Document { blocks: vec![Block::Heading("Totals".to_owned())] };
//! assert_eq!(document.to_markdown(), "## Totals\n");
//! ```

#![deny(missing_docs)]
#![warn(unreachable_pub)]

pub mod access;
mod detection;
pub mod diff;
pub mod document;
pub mod drift;
pub mod export;
pub mod html;
pub mod inventory;
mod json_writer;
pub mod matches;
mod numbers;
pub mod pins;
pub mod report;
pub mod rules;
pub mod sarif;
pub mod scores;
pub mod tables;
pub mod vet;

pub use document::Document;
