//! Analyses and optimisation passes over farrier's IR.
