//! WebAssembly to farrier's IR, and the runtime that the result needs.
