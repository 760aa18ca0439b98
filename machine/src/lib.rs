//! The half of a farrier back end that no instruction set owns.
