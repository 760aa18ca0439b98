//! Numbers a module's signatures, also while many threads build its bodies.

use std::sync::{Mutex, PoisonError};

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::entity::{Entity, SigId};
use crate::signature::Signature;

/// No look-up by number takes a lock.
#[derive(Debug, Default)]
pub(crate) struct SignatureTable {
    settled: IndexSet<Signature, FxBuildHasher>,
    /// Those that came through a shared reference. Their numbers follow the settled ones'.
    late: boxcar::Vec<Signature>,
    late_ids: Mutex<FxHashMap<Signature, SigId>>,
}

impl SignatureTable {
    pub(crate) fn add(&mut self, signature: Signature) -> SigId {
        if !self.late.is_empty() {
            self.settled.extend(std::mem::take(&mut self.late));
            self.late_ids = Mutex::default();
        }
        SigId::new(self.settled.insert_full(signature).0)
    }

    pub(crate) fn intern(&self, signature: Signature) -> SigId {
        if let Some(index) = self.settled.get_index_of(&signature) {
            return SigId::new(index);
        }
        let mut ids = self.late_ids.lock().unwrap_or_else(PoisonError::into_inner);
        let push = |new: &Signature| SigId::new(self.settled.len() + self.late.push(new.clone()));
        *ids.entry(signature).or_insert_with_key(push)
    }

    #[inline]
    pub(crate) fn get(&self, id: SigId) -> Option<&Signature> {
        self.settled.get_index(id.index()).or_else(|| self.get_late(id))
    }

    fn get_late(&self, id: SigId) -> Option<&Signature> {
        // A number that no module gave may be past what the vector can be asked for.
        let index = id.index() - self.settled.len();
        (index < self.late.count()).then(|| self.late.get(index))?
    }

    pub(crate) fn len(&self) -> usize {
        self.settled.len() + self.late.count()
    }
}

impl Clone for SignatureTable {
    fn clone(&self) -> Self {
        let mut settled = self.settled.clone();
        settled.extend(self.late.iter().map(|(_, signature)| signature.clone()));
        Self { settled, ..Self::default() }
    }
}
