//! A round of farrier.

use farrier::Jit;
use farrier::ir::{
    Builder, BuilderBuffers, Convention, Function, InstBuilder, IntCond, Linkage, Module,
    Operations, Signature, Type,
};

use crate::{ARGUMENT, Hash};

pub struct Compiler {
    jit: Jit,
    buffers: BuilderBuffers,
}

impl Compiler {
    pub fn new() -> Self {
        Self {
            jit: Jit::native().expect("a supported machine"),
            buffers: BuilderBuffers::default(),
        }
    }

    pub fn round(&mut self, seed: i64) -> i64 {
        let mut module = Module::new(self.jit.target().pointer());
        let signature = Signature::new(Convention::C, [Type::I64], [Type::I64]);
        let mut function = Function::new(&signature);
        let symbol =
            module.declarations.declare_function("hash", Linkage::Export, signature).unwrap();

        let mut b = Builder::new(&mut function, &module.declarations, &mut self.buffers);
        let (test, body, done) = (b.add_block(), b.add_block(), b.add_block());
        let (n, x) = (b.add_param(test, Type::I64), b.add_param(test, Type::I64));
        let [zero, one, factor, seed] = [0, 1, 31, seed].map(|value| b.iconst(Type::I64, value));
        b.jump(test, &[b.param(0), zero]);
        b.switch_to(test);
        let goes_on = b.icmp(IntCond::Sgt, n, zero);
        b.branch(goes_on, (body, &[]), (done, &[]));
        b.switch_to(body);
        let (scaled, mixed) = (b.imul(x, factor), b.xor(n, seed));
        let next = [b.isub(n, one), b.iadd(scaled, mixed)];
        b.jump(test, &next);
        b.switch_to(done);
        b.ret(&[x]);
        b.finish();

        module.define_function(symbol, function).unwrap();
        let unit = self.jit.add(&module).unwrap();
        // SAFETY: this is its signature, and the unit outlives the call.
        let hash: Hash = unsafe { std::mem::transmute(unit.address(symbol).unwrap()) };
        hash(ARGUMENT)
    }
}
