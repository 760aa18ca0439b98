//! farrier's x86-64 and x86-32 back ends and encoder.
