//! Every expansion against the interpreter, on targets that lack nearly everything.

mod harness;
mod inputs;
mod operations;
mod programs;
mod quality;
