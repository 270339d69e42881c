//! The matching primitives that rules are built from.

mod bits;
pub(crate) mod case_folding;
pub(crate) mod excerpt;
pub(crate) mod features;
mod groups;
pub(crate) mod guard;
pub(crate) mod identifiers;
pub(crate) mod prefilter;
pub(crate) mod regex;
pub(crate) mod wildcard;
