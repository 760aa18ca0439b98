//! Stands in for `regalloc2`: takes its `Function` and `MachineEnv`, and fills its `Output`.
//!
//! Registers that are not preferred are taken to be callee-saved. `fixed_stack_slots` are not
//! supported, and the output has no `debug_locations` or `stats`.

mod input;
mod order;
mod output;

use regalloc2::{Function as ForeignFunction, MachineEnv, Output, PRegSet, RegClass};

use crate::allocation::Allocation;
use crate::allocator::{Allocator, Options};
use crate::error::Error;
use crate::registers::{ClassInfo, RegisterFile, Units};
use input::Input;

const CLASSES: [RegClass; 3] = [RegClass::Int, RegClass::Float, RegClass::Vector];

/// All that a register file is made from.
#[derive(Debug, PartialEq)]
struct Description {
    preferred: [PRegSet; 3],
    others: [PRegSet; 3],
    /// In spill slots, which stand in for bytes.
    sizes: [u32; 3],
}

/// The allocator behind `regalloc2`'s interface. Keep one per thread, as one would its `Ctx`.
#[derive(Debug, Default)]
pub struct Adapter {
    allocator: Allocator,
    allocation: Allocation,
    input: Input,
    writer: output::Writer,
    registers: Option<(Description, RegisterFile)>,
}

impl Adapter {
    /// Does the work of `regalloc2::run_with_ctx`, and replaces the contents of `out`.
    ///
    /// # Errors
    /// If the function breaks `regalloc2`'s rules for edges, or an instruction is impossible.
    pub fn run(
        &mut self,
        function: &impl ForeignFunction,
        environment: &MachineEnv,
        options: &Options,
        out: &mut Output,
    ) -> Result<(), Error> {
        if !environment.fixed_stack_slots.is_empty() {
            return Err(Error::Function { reason: "is for a machine with fixed stack slots" });
        }
        self.input.translate(function)?;
        let description = self.describe(function, environment);
        self.registers.take_if(|(known, _)| *known != description);
        let (_, registers) = self.registers.get_or_insert_with(|| {
            let registers = description.build();
            (description, registers)
        });
        self.allocator
            .allocate(&self.input.function, registers, options, &mut self.allocation)
            .map_err(|error| self.input.in_foreign_terms(function, error))?;
        self.writer.write(function, &self.input, registers, &self.allocation, out)
    }

    /// Only the sizes of classes in use are asked for: Cranelift panics on the others.
    fn describe(&self, function: &impl ForeignFunction, environment: &MachineEnv) -> Description {
        let known = self.registers.as_ref().map_or([1; 3], |(known, _)| known.sizes);
        let size = |class: RegClass| match self.input.function.has_class.0[class as usize] {
            true => function.spillslot_size(class).next_power_of_two() as u32,
            false => known[class as usize],
        };
        Description {
            preferred: environment.preferred_regs_by_class,
            others: environment.non_preferred_regs_by_class,
            sizes: CLASSES.map(size),
        }
    }
}

impl Description {
    fn build(&self) -> RegisterFile {
        let class = |class: usize| {
            let registers = self.preferred[class].into_iter().chain(self.others[class]);
            let registers = registers.map(|reg| (reg.hw_enc() as u8, 1 << reg.hw_enc())).collect();
            ClassInfo { bank: class as u8, slot_bytes: self.sizes[class], registers }
        };
        let callee_saved =
            self.others.into_iter().fold(Units::default(), |all, set| all | units(set));
        let mut registers =
            RegisterFile::new((0..CLASSES.len()).map(class).collect(), callee_saved);
        // Subset `n` is the limit 2^n.
        for power in 0..=6 {
            registers.add_subset(u64::MAX >> (64 - (1 << power)));
        }
        registers
    }
}

/// Each class has its own bank, and each register one unit.
fn units(set: PRegSet) -> Units {
    let mut units = Units::default();
    set.into_iter().for_each(|reg| units.0[reg.class() as usize] |= 1 << reg.hw_enc());
    units
}
