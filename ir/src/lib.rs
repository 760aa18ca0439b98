//! An SSA intermediate representation with a builder, text form, verifier and interpreter.
