//! The entry points of the optional `tables` feature, which fail with a clear error in a build without it.

use anyhow::Result;
use census_analysis::table::TableFormat;
#[cfg(feature = "tables")]
pub use census_tables::run_query;

#[cfg(not(feature = "tables"))]
const MISSING_FEATURE: &str =
    "this build has no SQL or Parquet; build it with the feature `tables`, which is on by default";

pub fn get_parquet_format() -> Result<&'static dyn TableFormat> {
    #[cfg(feature = "tables")]
    return Ok(&census_tables::ParquetFormat);
    #[cfg(not(feature = "tables"))]
    anyhow::bail!(MISSING_FEATURE)
}

#[cfg(not(feature = "tables"))]
pub fn run_query(
    _: &census_data::Corpus,
    _: &census_analysis::Evaluator,
    _: &str,
) -> Result<census_analysis::table::QueryResult> {
    anyhow::bail!(MISSING_FEATURE)
}
