//! What runs work on each kind of device. It knows no particular pass or format.

pub(crate) mod clock;
pub(crate) mod cpu;
pub(crate) mod cuda;
pub(crate) mod reference;
