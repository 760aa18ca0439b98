//! A function's language-specific data area (LSDA), as the personalities of GCC's kind read it.
//!
//! It has a header, the call sites, a chain of actions for each list of clauses, the types from last
//! to first, and then the lists of filters. An action is a selector and the distance to the next.

use std::ops::Range;

use farrier_ir::{Clause, Symbol};
use farrier_machine::{CheckedCall, Exceptions};
use gimli::leb128::write::Leb128;
use gimli::{DW_EH_PE_indirect, DW_EH_PE_omit, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DW_EH_PE_uleb128};
use rustc_hash::FxHashMap;

use super::{Reference, Table};

/// Appends the area for a function whose instructions take this many bytes.
pub(super) fn add(table: &mut Table, exceptions: &Exceptions, code_bytes: u32, is_arm: bool) {
    let mut area = Area::new(exceptions, is_arm);
    // C++ terminates at a call that no site covers, so the gaps get theirs too.
    let mut covered = 0;
    for &CheckedCall { start, end, landing, clauses, .. } in &exceptions.calls {
        area.add_site(covered..start, 0, 0);
        let action = area.action(clauses);
        area.add_site(start..end, landing, action);
        covered = end;
    }
    area.add_site(covered..code_bytes, 0, 0);
    area.write(table);
}

struct Area<'a> {
    exceptions: &'a Exceptions,
    /// ARM's filters list references to types, where others list selectors.
    is_arm: bool,
    selectors: FxHashMap<Symbol, u32>,
    /// The greatest selector in use.
    type_count: u32,
    sites: Vec<u8>,
    actions: Vec<u8>,
    /// By list of clauses.
    first_actions: FxHashMap<u32, u32>,
    filters: Table,
}

impl<'a> Area<'a> {
    fn new(exceptions: &'a Exceptions, is_arm: bool) -> Self {
        let selectors = exceptions.types.iter().copied().zip(1..).collect();
        let (type_count, sites, actions, first_actions, filters) = Default::default();
        Self { exceptions, is_arm, selectors, type_count, sites, actions, first_actions, filters }
    }

    fn add_site(&mut self, code: Range<u32>, landing: u32, action: u32) {
        if !code.is_empty() {
            let fields = [code.start, code.end - code.start, landing, action];
            fields.into_iter().for_each(|field| push_unsigned(&mut self.sites, field));
        }
    }

    /// One more than the offset of the first action for a list of clauses; 0 for a clean-up alone.
    fn action(&mut self, list: u32) -> u32 {
        if let Some(&action) = self.first_actions.get(&list) {
            return action;
        }
        let (clauses, mut selectors) = (&self.exceptions.clauses[list as usize], Vec::new());
        let last = clauses.iter().position(Clause::takes_all);
        for clause in &clauses[..last.map_or(clauses.len(), |last| last + 1)] {
            selectors.extend(self.selector(clause));
        }
        let action = if selectors.is_empty() { 0 } else { self.actions.len() as u32 + 1 };
        // The clean-up goes last, since Rust's personality reads only the first action.
        if action != 0 && last.is_none() && clauses.contains(&Clause::Cleanup) {
            selectors.push(0);
        }
        for (position, &selector) in selectors.iter().enumerate() {
            self.actions.extend(Leb128::signed(selector).bytes());
            self.actions.push((position + 1 < selectors.len()).into());
        }
        self.first_actions.insert(list, action);
        action
    }

    fn selector(&mut self, clause: &Clause) -> Option<i64> {
        Some(match clause {
            Clause::Catch(ty) => self.use_type(self.selectors[ty]).into(),
            Clause::CatchAll => self.use_type(self.selectors.len() as u32 + 1).into(),
            Clause::Filter(types) => -1 - i64::from(self.add_filter(types)),
            Clause::Cleanup => return None,
        })
    }

    fn use_type(&mut self, selector: u32) -> u32 {
        self.type_count = self.type_count.max(selector);
        selector
    }

    /// Gives its position: in words on ARM, else in bytes.
    fn add_filter(&mut self, types: &[Symbol]) -> u32 {
        let start = self.filters.size();
        if self.is_arm {
            types.iter().for_each(|&ty| self.filters.push_reference(Reference::Type(ty)));
            self.filters.push_words([0]);
            return start / 4;
        }
        for ty in types {
            let selector = self.use_type(self.selectors[ty]);
            push_unsigned(&mut self.filters.bytes, selector);
        }
        self.filters.bytes.push(0);
        start
    }

    fn write(self, table: &mut Table) {
        let mut body = vec![DW_EH_PE_uleb128.0];
        push_unsigned(&mut body, self.sites.len() as u32);
        body.extend(self.sites.iter().chain(&self.actions));
        // Landing pads count from the start of the code.
        table.bytes.push(DW_EH_PE_omit.0);
        if self.actions.is_empty() {
            table.bytes.push(DW_EH_PE_omit.0);
        } else {
            table.bytes.push(DW_EH_PE_indirect.0 | DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);
            // This distance to the end of the types is padded, so that they are aligned.
            push_unsigned(&mut table.bytes, body.len() as u32 + 4 * self.type_count);
            while !(table.bytes.len() + body.len()).is_multiple_of(4) {
                table.bytes.last_mut().into_iter().for_each(|last| *last |= 0x80);
                table.bytes.push(0);
            }
        }
        table.bytes.extend(body);
        for position in (0..self.type_count as usize).rev() {
            match self.exceptions.types.get(position) {
                Some(&ty) => table.push_reference(Reference::Type(ty)),
                None => table.push_words([0]),
            }
        }
        table.append(self.filters);
        table.pad_to_word();
    }
}

fn push_unsigned(bytes: &mut Vec<u8>, number: u32) {
    bytes.extend(Leb128::unsigned(number.into()).bytes());
}
