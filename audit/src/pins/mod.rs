//! Approved baselines. A pin stores digests, never descriptions or schemas.

mod approve;
mod check;
mod file;
mod findings;
mod pin;

pub use approve::{Approval, ApprovalError, ApproveOptions};
pub use check::{Difference, PinCheck};
pub use file::Pins;
pub use findings::BlockingFinding;
pub use pin::{Pin, PinFormat};
