//! A fast optimising code generator for x86, ARM and RISC-V, in 32 and 64 bits.
