//! farrier's RV64 and RV32 back ends and encoder.
