//! Follows each use backward, along every edge, to its value's definition.
//!
//! A claim says that a value is in a location at the start of a block. It is passed up to the end of
//! a dominator if nothing on the way can write the location, and otherwise to each predecessor. So
//! a long lifetime costs no more than a short one. One value is followed at a time, and only that
//! value's claims are remembered.

use std::collections::{BTreeMap, BinaryHeap};

use smallvec::SmallVec;

use super::barriers::Barriers;
use super::history::{Contents, History, Origin, Read};
use super::{CheckError, Site, Subject};
use crate::allocation::Location;
use crate::dominators::Ancestors;
use crate::function::{Block, Edge};
use crate::operand::VReg;
use crate::registers::Class;

#[derive(Clone, Copy)]
struct Claim {
    location: Location,
    block: Block,
    /// The index of the read or write that the claim serves.
    serves: u32,
}

/// The block of a parameter, its position there, and the locations claimed for it on arrival.
#[derive(Clone, Default)]
struct Param {
    block: Block,
    position: u32,
    claimed: SmallVec<[Location; 2]>,
}

/// A claim has failed at `site`.
struct Failure {
    serves: u32,
    site: Site,
}

pub(super) struct Tracer<'a> {
    subject: Subject<'a>,
    history: &'a History<'a>,
    barriers: Barriers,
    ancestors: Ancestors,
    incoming: Vec<SmallVec<[(Edge, Block); 2]>>,
    /// By value, its index in `params`. Entry 0 stands for every other value.
    param_entries: Vec<u32>,
    params: Vec<Param>,
    /// For each block, the value last followed to its start, and the locations claimed there.
    claimed: Vec<(VReg, SmallVec<[Location; 2]>)>,
    /// The value in hand, and its claims.
    value: VReg,
    claims: Vec<Claim>,
    /// By value, the claims that wait for its turn, and the values that have any.
    waiting: Vec<Vec<Claim>>,
    queue: BinaryHeap<VReg>,
    /// In a function that returns twice: the value that each slot was found to hold, by offset.
    owners: BTreeMap<u32, VReg>,
    /// Whether the claims serve writes. These may put back what their slot has held, whatever that
    /// is: a conservative lifetime can cover paths that never pass the definition.
    stops_at_slots: bool,
    /// The number of claims followed.
    pub(super) steps: usize,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(subject: Subject<'a>, history: &'a History<'a>) -> Self {
        let function = subject.function;
        let (blocks, values) = (function.block_count() as usize, function.value_count() as usize);
        let mut incoming = vec![SmallVec::new(); blocks];
        let (mut param_entries, mut params) = (vec![0; values], vec![Param::default()]);
        for block in 0..function.block_count() {
            for edge in function.edges(block) {
                incoming[function.edge_target(edge) as usize].push((edge, block));
            }
            for (position, param) in (0..).zip(function.params(block)) {
                param_entries[param.index()] = params.len() as u32;
                params.push(Param { block, position, claimed: SmallVec::new() });
            }
        }
        Self {
            subject,
            history,
            barriers: Barriers::new(blocks, &subject.dominators.back_edges),
            ancestors: subject.dominators.ancestors(),
            incoming,
            param_entries,
            params,
            claimed: vec![(VReg::NONE, SmallVec::new()); blocks],
            value: VReg::NONE,
            claims: Vec::new(),
            waiting: vec![Vec::new(); values],
            queue: BinaryHeap::new(),
            owners: BTreeMap::new(),
            stops_at_slots: false,
            steps: 0,
        }
    }

    /// Proves that every use finds its value.
    pub(super) fn prove_reads(&mut self) -> Result<(), CheckError> {
        let reads = &self.history.reads;
        let expect = |(serves, read): (u32, &Read)| {
            self.expect(read.value, read.contents, read.block, serves)
        };
        let proof = (0..).zip(reads).try_for_each(expect).and_then(|()| self.follow_all());
        proof.map_err(|Failure { serves, site }| {
            let Read { inst, value, location, .. } = reads[serves as usize];
            CheckError::WrongValue { inst, value, location, lost: site }
        })
    }

    /// Proves that a slot in which some use finds its value is written with no other. So it still
    /// holds that value when a call returns for the second time.
    pub(super) fn prove_private_slots(&mut self) -> Result<(), CheckError> {
        let (function, registers) = (self.subject.function, self.subject.registers);
        let bytes = |class: Class| registers.class(class).slot_bytes;
        let shared = |site| CheckError::SharedSlot { site };
        let writes = &self.history.writes;
        self.stops_at_slots = true;
        // Proving a write can reveal the owner of a further slot.
        let mut known = 0;
        while std::mem::replace(&mut known, self.owners.len()) != known {
            for (serves, write) in (0..).zip(writes) {
                let Location::Slot(offset) = write.location else { continue };
                let end = offset.saturating_add(bytes(write.class));
                let Some((&start, &owner)) = self.owners.range(..end).next_back() else { continue };
                if start + bytes(function.class(owner)) <= offset {
                    continue;
                }
                if start != offset || function.class(owner) != write.class {
                    return Err(shared(write.site));
                }
                let proof = match write.site {
                    Site::Inst(_) => self.expect(owner, write.contents, write.block, serves),
                    Site::Edge(edge) => {
                        self.expect_on_edge(owner, write.contents, (edge, write.block), serves)
                    }
                };
                proof.map_err(|_| shared(write.site))?;
            }
            self.follow_all().map_err(|failure| shared(writes[failure.serves as usize].site))?;
        }
        Ok(())
    }

    /// Arguments are mostly older than their parameters, so the newest value goes first.
    fn follow_all(&mut self) -> Result<(), Failure> {
        while let Some(value) = self.queue.pop() {
            self.value = value;
            self.claims.extend(std::mem::take(&mut self.waiting[value.index()]));
            while let Some(claim) = self.claims.pop() {
                self.follow(claim)?;
            }
        }
        self.value = VReg::NONE;
        Ok(())
    }

    fn follow(&mut self, Claim { location, block, serves }: Claim) -> Result<(), Failure> {
        self.steps += 1;
        if block == 0 {
            return Err(Failure { serves, site: Site::Inst(0) });
        }
        if !self.note_claim(block, location) {
            return Ok(());
        }
        if let Location::Slot(offset) = location {
            self.note_owner(offset, self.value, block, serves)?;
            if self.stops_at_slots {
                return Ok(());
            }
        }
        let (value, class) = (self.value, self.subject.function.class(self.value));
        if let Some(dominator) = self.dominator_that_decides(block, location, class) {
            let contents = self.history.after_block(dominator, location, class);
            return self.expect(value, contents, dominator, serves);
        }
        for index in 0..self.incoming[block as usize].len() {
            let (edge, source) = self.incoming[block as usize][index];
            let contents = self.history.after_edge(edge, location, class);
            self.expect_on_edge(value, contents, (edge, source), serves)?;
        }
        Ok(())
    }

    /// The highest dominator from whose end no path to `block` writes the location, or passes the
    /// block of which the value in hand is a parameter.
    ///
    /// Once such a path has left the dominator for the last time, it stays in later blocks. So it
    /// is enough to look at the writes that are nearest to `block` in the layout.
    fn dominator_that_decides(
        &self,
        block: Block,
        location: Location,
        class: Class,
    ) -> Option<Block> {
        let mut limit = self.param(self.value).block;
        if self.subject.dominators.parent(block) < limit {
            return None;
        }
        let [before, after] = self.history.nearest_writes(block, location, class);
        if let Some(write) = before {
            limit = limit.max(write.block + u32::from(matches!(write.site, Site::Edge(_))));
        }
        if let Some(write) = after {
            limit = limit.max(self.barriers.barrier(block, write.block));
        }
        Some(self.ancestors.highest_from(block, limit)).filter(|&dominator| dominator != block)
    }

    /// Requires that `contents`, found in `block`, be the value.
    fn expect(
        &mut self,
        value: VReg,
        contents: Contents,
        block: Block,
        serves: u32,
    ) -> Result<(), Failure> {
        let Some(location) = self.initial_location(value, contents, block, serves)? else {
            return Ok(());
        };
        let claim = Claim { location, block, serves };
        if value == self.value {
            self.claims.push(claim);
            return Ok(());
        }
        if self.waiting[value.index()].is_empty() {
            self.queue.push(value);
        }
        self.waiting[value.index()].push(claim);
        Ok(())
    }

    /// Requires that `contents`, found on an edge, be what its target knows as the value.
    fn expect_on_edge(
        &mut self,
        mut value: VReg,
        contents: Contents,
        (edge, source): (Edge, Block),
        serves: u32,
    ) -> Result<(), Failure> {
        let (function, param) = (self.subject.function, self.param(value));
        if param.block == function.edge_target(edge) {
            value = function.edge_args(edge)[param.position as usize];
        }
        let Some(location) = self.initial_location(value, contents, source, serves)? else {
            return Ok(());
        };
        let contents = self.history.after_block(source, location, function.class(value));
        if let Location::Slot(offset) = location {
            self.note_owner(offset, value, source, serves)?;
        }
        self.expect(value, contents, source, serves)
    }

    /// Where the value must have been when the block or edge began: nowhere, if it is made there.
    fn initial_location(
        &mut self,
        value: VReg,
        contents: Contents,
        block: Block,
        serves: u32,
    ) -> Result<Option<Location>, Failure> {
        if let Some(offset) = contents.spill_slot {
            self.note_owner(offset, value, block, serves)?;
            if self.stops_at_slots {
                return Ok(None);
            }
        }
        match contents.origin {
            Origin::Initial(location) => Ok(Some(location)),
            Origin::Value(found, _) if found == value => Ok(None),
            Origin::Value(_, site) | Origin::Lost(site) => Err(Failure { serves, site }),
        }
    }

    fn param(&self, value: VReg) -> &Param {
        &self.params[self.param_entries[value.index()] as usize]
    }

    /// Returns whether the claim is new for the value in hand.
    fn note_claim(&mut self, block: Block, location: Location) -> bool {
        let param = &mut self.params[self.param_entries[self.value.index()] as usize];
        let (value, mut locations) = (&mut self.claimed[block as usize], &mut param.claimed);
        // A value can have several turns. Those of a parameter's own block must outlast them.
        if param.block != block {
            if std::mem::replace(&mut value.0, self.value) != self.value {
                value.1.clear();
            }
            locations = &mut value.1;
        }
        let is_new = !locations.contains(&location);
        if is_new {
            locations.push(location);
        }
        is_new
    }

    /// In a function that returns twice, a slot that holds a second value counts as lost to it.
    fn note_owner(
        &mut self,
        offset: u32,
        value: VReg,
        block: Block,
        serves: u32,
    ) -> Result<(), Failure> {
        let function = self.subject.function;
        if function.returns_twice && *self.owners.entry(offset).or_insert(value) != value {
            return Err(Failure { serves, site: Site::Inst(function.insts(block).start) });
        }
        Ok(())
    }
}
