//! Parquet export and SQL queries over a corpus. This is the only crate that depends on polars.
//!
//! ```no_run
//! # #[cfg(feature = "tables")]
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use census_analysis::{Evaluator, VerdictSource};
//!
//! let corpus = census_data::Corpus::open("snapshot".as_ref())?;
//! let sources = VerdictSource::load_all(&["v4"])?;
//! let result = census_tables::run_query(&corpus, &Evaluator::new(&sources), "SELECT count(*) FROM tools")?;
//! println!("{:?}", result.rows);
//! # Ok(())
//! # }
//! # #[cfg(not(feature = "tables"))]
//! # fn main() {}
//! ```
#![cfg(feature = "tables")]
#![deny(missing_docs)]
#![warn(unreachable_pub)]

mod frames;
mod parquet;
mod sql;
mod sql_limits;

pub use parquet::ParquetFormat;
pub use sql::{QueryError, run_query};
