//! Hands a module's bodies over after the module passes, so that their memory is reused.

use std::mem::take;
use std::sync::Mutex;

use farrier_ir::{
    BuilderBuffers, Data, Declarations, Function, Module, ModuleSource, SourceError, Symbol,
};

use super::lock;

/// A module whose bodies are each built once, and freed by the thread that takes them.
pub(super) struct Draining<'a> {
    declarations: &'a Declarations,
    data: &'a [(Symbol, Data)],
    /// With their weights.
    bodies: Vec<(Symbol, usize, Mutex<&'a mut Function>)>,
}

impl<'a> Draining<'a> {
    /// `data` is the module's, which cannot be borrowed beside its bodies.
    pub(super) fn new(module: &'a mut Module, data: &'a [(Symbol, Data)]) -> Self {
        let (declarations, bodies) = module.functions_mut();
        let bodies = bodies.map(|(symbol, body)| (symbol, body.value_count(), Mutex::new(body)));
        Self { declarations, data, bodies: bodies.collect() }
    }
}

impl ModuleSource for Draining<'_> {
    fn declarations(&self) -> &Declarations {
        self.declarations
    }

    fn data(&self) -> &[(Symbol, Data)] {
        self.data
    }

    fn function_count(&self) -> usize {
        self.bodies.len()
    }

    fn function_symbol(&self, index: usize) -> Symbol {
        self.bodies[index].0
    }

    fn function_weight(&self, index: usize) -> usize {
        self.bodies[index].1
    }

    fn build_function(
        &self,
        index: usize,
        function: &mut Function,
        _: &mut BuilderBuffers,
    ) -> Result<(), SourceError> {
        // A copy keeps the room that the thread's own function has.
        function.clone_from(&take(*lock(&self.bodies[index].2)));
        Ok(())
    }
}
