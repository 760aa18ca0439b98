//! The addresses of symbols, as a C compiler finds them in position-independent code.

use farrier_ir::{Attribute, Convention, Symbol, SymbolKind};
use farrier_regalloc::{Operand, VReg};

use super::Lower;
use crate::abi::ReturnInfo;
use crate::code::RelocTarget;
use crate::isa::Lowering;
use crate::platform::{Addressing, TlsCall};
use crate::system::System;
use crate::vcode::{CallSite, Callee, Op};

impl<I: Lowering> Lower<'_, I> {
    /// Puts a symbol's address into a register.
    pub(super) fn symbol_address(&mut self, to: VReg, symbol: Symbol) {
        let declaration = self.declarations.declaration(symbol);
        let system = self.isa.system();
        let is_local = match system {
            // Nothing comes before an executable in the search for a symbol.
            System::Linux => {
                declaration.is_near() || (self.is_for_executable && declaration.linkage.is_final())
            }
            System::Bare => declaration.is_near() || !declaration.may_be_absent(),
            System::Windows | System::Apple => {
                declaration.is_near() || declaration.linkage.is_final()
            }
        };
        let addressing = match declaration.kind {
            SymbolKind::ThreadLocal if system == System::Windows => Addressing::TlsIndex,
            SymbolKind::ThreadLocal if system == System::Apple => {
                return self.thread_local_call(to, symbol, TlsCall::Descriptor);
            }
            SymbolKind::ThreadLocal
                if self.is_for_executable
                    || declaration.has(Attribute::InitialExec)
                    || system == System::Bare =>
            {
                Addressing::InitialExec
            }
            SymbolKind::ThreadLocal if is_local && self.isa.c_rules().has_local_dynamic => {
                Addressing::LocalDynamic
            }
            SymbolKind::ThreadLocal => {
                return self.thread_local_call(to, symbol, TlsCall::GeneralDynamic);
            }
            _ if is_local => Addressing::PcRelative,
            _ => Addressing::Got,
        };
        self.emit(I::symbol_address(symbol, addressing), &[Operand::write(to)]);
        if addressing == Addressing::LocalDynamic {
            let base = self.thread_local_base.map(|base| base.0);
            let base = base.unwrap_or_else(|| self.temp(self.isa.pointer()));
            self.thread_local_base = Some((base, symbol));
            self.add_operand(Operand::read(base));
        }
    }

    /// How a direct call reaches a function.
    #[inline]
    pub(super) fn direct(&mut self, function: Symbol) -> Callee<VReg> {
        let (declaration, reloc_target) =
            (self.declarations.declaration(function), RelocTarget::Symbol(function));
        // A DLL's library need not have a thunk.
        if self.isa.system() == System::Windows && declaration.has(Attribute::DllImport) {
            let address = self.temp(self.isa.pointer());
            self.symbol_address(address, function);
            return Callee::Indirect(address);
        }
        // A linker may drop a group, and with it the definition that an export's calls would reach.
        let is_interposable = declaration.has(Attribute::Interposable) && !self.is_for_executable;
        let is_near = declaration.is_near()
            || (declaration.linkage.is_final()
                && !is_interposable
                && self.declarations.group(function).is_none());
        if is_near { Callee::Near(reloc_target) } else { Callee::Far(reloc_target) }
    }

    /// One call at the top of a block serves all its local-dynamic addresses.
    #[cold]
    pub(super) fn define_thread_local_base(&mut self) {
        if let Some((base, symbol)) = self.thread_local_base.take() {
            self.thread_local_call(base, symbol, TlsCall::LocalDynamic);
        }
    }

    fn thread_local_call(&mut self, to: VReg, symbol: Symbol, call: TlsCall) {
        let result = self.isa.convention(Convention::C).results.integers[0];
        self.buffers.gathered.push(Operand::write(to).fixed(result));
        if let Some(got_pointer) = self.isa.c_rules().got_pointer {
            let got = self.temp(self.isa.pointer());
            self.buffers.gathered.push(Operand::write(got).fixed(got_pointer));
        }
        self.code.calls.push(CallSite {
            tls: Some(call),
            ..CallSite::new(Callee::Far(RelocTarget::Symbol(symbol)), ReturnInfo::PLAIN_C)
        });
        self.emit_gathered(Op::Call(self.code.calls.len() as u32 - 1));
        self.code.needs.makes_calls = true;
    }
}
