//! farrier's AArch64 and ARM32 back ends and encoders.
