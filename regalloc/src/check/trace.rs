//! Follows each use backward, through copies and along every edge, to its value's definition.
//!
//! A claim says that a value is in a location at some moment. It is proved by the write that put it
//! there, or passed on to the block's predecessors. One value is followed at a time, so only that
//! value's claims are remembered.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use smallvec::SmallVec;

use super::history::{Contents, History, Read, Time};
use super::{CheckError, Site, Subject};
use crate::{Block, Edge, Function, Location, VReg};

#[derive(Clone, Copy)]
struct Claim {
    /// The use that the claim serves, as an index into the history's reads.
    origin: u32,
    location: Location,
    block: Block,
    time: Time,
}

struct Tracer<'a> {
    function: &'a Function,
    history: History<'a>,
    incoming: Vec<SmallVec<[(Edge, Block); 2]>>,
    /// For a parameter, its block and position.
    params: Vec<Option<(Block, usize)>>,
    /// For each block, the value last followed to its start, and the locations claimed there.
    claimed: Vec<(VReg, SmallVec<[Location; 2]>)>,
    claimed_params: HashSet<(VReg, Location)>,
    /// The claims on arguments, which wait for their value's turn.
    waiting: BTreeMap<VReg, Vec<Claim>>,
    claims: Vec<Claim>,
}

pub(super) fn prove(subject: Subject) -> Result<(), CheckError> {
    let mut tracer = Tracer::new(subject);
    let mut order: Vec<u32> = (0..tracer.history.reads.len() as u32).collect();
    order.sort_by_key(|&read| tracer.history.reads[read as usize].value);
    // Arguments are mostly older than their parameters, so the newest value goes first.
    loop {
        let read = order.last().map(|&read| tracer.history.reads[read as usize].value);
        let waiting = tracer.waiting.last_key_value().map(|(&value, _)| value);
        let Some(value) = read.max(waiting) else { return Ok(()) };
        tracer.claims.extend(tracer.waiting.remove(&value).unwrap_or_default());
        while let Some(origin) =
            order.pop_if(|&mut at| tracer.history.reads[at as usize].value == value)
        {
            let Read { location, block, time, .. } = tracer.history.reads[origin as usize];
            tracer.claims.push(Claim { origin, location, block, time });
        }
        while let Some(claim) = tracer.claims.pop() {
            tracer.follow(value, claim).map_err(|lost| {
                let Read { inst, value, location, .. } =
                    tracer.history.reads[claim.origin as usize];
                CheckError::WrongValue { inst, value, location, lost }
            })?;
        }
    }
}

impl<'a> Tracer<'a> {
    fn new(subject: Subject<'a>) -> Self {
        let function = subject.function;
        let mut incoming = vec![SmallVec::new(); function.block_count() as usize];
        let mut params = vec![None; function.value_count() as usize];
        for block in 0..function.block_count() {
            for edge in function.edges(block) {
                incoming[function.edge_target(edge) as usize].push((edge, block));
            }
            for (position, param) in function.params(block).iter().enumerate() {
                params[param.index()] = Some((block, position));
            }
        }
        Self {
            function,
            history: History::new(subject),
            claimed: vec![(VReg::NONE, SmallVec::new()); incoming.len()],
            incoming,
            params,
            claimed_params: HashSet::new(),
            waiting: BTreeMap::new(),
            claims: Vec::new(),
        }
    }

    /// Where the value must be at the start of `span` to be in `location` at its end: nowhere, if
    /// it is made on the way. The error is the place where it is overwritten.
    fn rewind(
        &self,
        value: VReg,
        mut location: Location,
        mut span: Range<Time>,
    ) -> Result<Option<Location>, Site> {
        let class = self.function.class(value);
        while let Some(time) = self.history.last_write(location, class, span.clone()) {
            let write = self.history.writes[time as usize];
            let is_whole = write.location == location && write.class == class;
            match write.contents {
                Contents::Value(made) if is_whole && made == value => return Ok(None),
                Contents::Copy(from) if is_whole => (location, span.end) = (from, time),
                _ => return Err(write.site),
            }
        }
        Ok(Some(location))
    }

    fn follow(&mut self, value: VReg, claim: Claim) -> Result<(), Site> {
        let block = claim.block as usize;
        let span = self.history.blocks[block].start..claim.time;
        let Some(location) = self.rewind(value, claim.location, span)? else { return Ok(()) };
        if block == 0 {
            return Err(Site::Inst(0));
        }
        let param = self.params[value.index()].filter(|&(home, _)| home == claim.block);
        let is_new = match param {
            Some(_) => self.claimed_params.insert((value, location)),
            None => self.claim_at_start(block, value, location),
        };
        if !is_new {
            return Ok(());
        }
        for &(edge, block) in &self.incoming[block] {
            let passed = param.map_or(value, |(_, at)| self.function.edge_args(edge)[at]);
            let span = self.history.edges[edge as usize].clone();
            let Some(location) = self.rewind(passed, location, span)? else { continue };
            let time = self.history.blocks[block as usize].end;
            let claim = Claim { origin: claim.origin, location, block, time };
            if passed == value {
                self.claims.push(claim);
            } else {
                self.waiting.entry(passed).or_default().push(claim);
            }
        }
        Ok(())
    }

    /// Returns whether the claim is new.
    fn claim_at_start(&mut self, block: usize, value: VReg, location: Location) -> bool {
        let (owner, locations) = &mut self.claimed[block];
        if std::mem::replace(owner, value) != value {
            locations.clear();
        }
        let is_new = !locations.contains(&location);
        if is_new {
            locations.push(location);
        }
        is_new
    }
}
