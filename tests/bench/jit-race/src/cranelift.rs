//! A round of Cranelift. It frees memory only by the module, so each round has its own.

use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AbiParam, InstBuilder, types::I64};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Linkage, Module, default_libcall_names};

use crate::{ARGUMENT, Hash};

pub struct Compiler {
    isa: OwnedTargetIsa,
    context: Context,
    buffers: FunctionBuilderContext,
}

impl Compiler {
    pub fn new() -> Self {
        let mut flags = settings::builder();
        flags.set("opt_level", "speed").unwrap();
        flags.set("unwind_info", "false").unwrap();
        let isa = cranelift_native::builder().unwrap().finish(settings::Flags::new(flags)).unwrap();
        Self { isa, context: Context::new(), buffers: FunctionBuilderContext::new() }
    }

    pub fn round(&mut self, seed: i64) -> i64 {
        let mut module =
            JITModule::new(JITBuilder::with_isa(self.isa.clone(), default_libcall_names()));
        module.clear_context(&mut self.context);
        let signature = &mut self.context.func.signature;
        signature.params.push(AbiParam::new(I64));
        signature.returns.push(AbiParam::new(I64));
        let id = module.declare_function("hash", Linkage::Export, signature).unwrap();

        let mut b = FunctionBuilder::new(&mut self.context.func, &mut self.buffers);
        let [entry, test, body, done] = [(); 4].map(|()| b.create_block());
        let [argument, n, x] = [entry, test, test].map(|block| b.append_block_param(block, I64));
        b.switch_to_block(entry);
        let [zero, one, factor, seed] = [0, 1, 31, seed].map(|value| b.ins().iconst(I64, value));
        b.ins().jump(test, &[argument.into(), zero.into()]);
        b.switch_to_block(test);
        let goes_on = b.ins().icmp(IntCC::SignedGreaterThan, n, zero);
        b.ins().brif(goes_on, body, &[], done, &[]);
        b.switch_to_block(body);
        let (scaled, mixed) = (b.ins().imul(x, factor), b.ins().bxor(n, seed));
        let next = [b.ins().isub(n, one).into(), b.ins().iadd(scaled, mixed).into()];
        b.ins().jump(test, &next);
        b.switch_to_block(done);
        b.ins().return_(&[x]);
        b.seal_all_blocks();
        b.finalize(self.isa.frontend_config());

        module.define_function(id, &mut self.context).unwrap();
        module.finalize_definitions().unwrap();
        // SAFETY: this is its signature, and nothing calls it once the memory is freed.
        unsafe {
            let hash: Hash = std::mem::transmute(module.get_finalized_function(id));
            let result = hash(ARGUMENT);
            module.free_memory();
            result
        }
    }
}
