//! The instructions that destroy registers, and which of them count as calls.

use crate::function::{Block, Function, Inst};
use crate::reg_set::RegSet;
use crate::reg_tables::RegTables;
use crate::registers::Units;

/// How many distinct clobber sets are remembered, to spare translating them again.
const REMEMBERED: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clobber {
    pub(crate) inst: Inst,
    pub(crate) block: Block,
    pub(crate) regs: RegSet,
    /// It destroys at least half of the registers that are not callee-saved.
    pub(crate) is_call: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Clobbers {
    /// In the order of their instructions.
    pub(crate) list: Vec<Clobber>,
    /// The registers that no call destroys.
    pub(crate) preserved: RegSet,
    pub(crate) units: Units,
    translated: Vec<(Units, Clobber)>,
    /// The register file that `translated` is for.
    translated_for: u64,
}

impl Clobbers {
    pub(crate) fn compute(&mut self, function: &Function, regs: &RegTables) {
        self.list.clear();
        if std::mem::replace(&mut self.translated_for, regs.identity) != regs.identity {
            self.translated.clear();
        }
        self.preserved = regs.all;
        self.units = Units::default();
        let mut previous: Option<(&Units, Clobber)> = None;
        for &(inst, block, ref units) in &function.clobbers {
            let clobber = match previous {
                Some((same, clobber)) if same == units => clobber,
                _ => self.add_kind(*units, regs),
            };
            previous = Some((units, clobber));
            self.list.push(Clobber { inst, block, ..clobber });
        }
    }

    fn add_kind(&mut self, units: Units, regs: &RegTables) -> Clobber {
        let known = self.translated.iter().find(|(known, _)| *known == units);
        let clobber = known.map(|&(_, clobber)| clobber).unwrap_or_else(|| {
            let destroyed = regs.touching(units);
            let is_call = 2 * destroyed.len() >= regs.all.without(regs.callee_saved).len();
            let clobber = Clobber { inst: 0, block: 0, regs: destroyed, is_call };
            self.translated.truncate(REMEMBERED - 1);
            self.translated.push((units, clobber));
            clobber
        });
        if clobber.is_call {
            self.preserved = self.preserved.without(clobber.regs);
        }
        self.units = self.units | units;
        clobber
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &Clobber> {
        self.list.iter().filter(|clobber| clobber.is_call)
    }
}
