//! The attributes of functions, calls, parameters and results.

use super::types::TypeId;
use crate::error::{Error, Result};

/// By their numbers in bitcode, from 1.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias",
    "nobuiltin", "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind",
    "noredzone", "noreturn", "nounwind", "optsize", "readnone", "readonly", "returned",
    "returns_twice", "signext", "alignstack", "ssp", "sspreq", "sspstrong", "sret",
    "sanitize_address", "sanitize_thread", "sanitize_memory", "uwtable", "zeroext", "builtin",
    "cold", "optnone", "inalloca", "nonnull", "jumptable", "dereferenceable",
    "dereferenceable_or_null", "convergent", "safestack", "argmemonly", "swiftself", "swifterror",
    "norecurse", "inaccessiblememonly", "inaccessiblemem_or_argmemonly", "allocsize", "writeonly",
    "speculatable", "strictfp", "sanitize_hwaddress", "nocf_check", "optforfuzzing",
    "shadowcallstack", "speculative_load_hardening", "immarg", "willreturn", "nofree", "nosync",
    "sanitize_memtag", "preallocated", "nomerge", "null_pointer_is_valid", "noundef", "byref",
    "mustprogress", "nocallback", "hot", "noprofile", "vscale_range", "swiftasync",
    "nosanitize_coverage", "elementtype", "disable_sanitizer_instrumentation", "nosanitize_bounds",
    "allocalign", "allocptr", "allockind", "presplitcoroutine", "fn_ret_thunk_extern",
    "skipprofile", "memory", "nofpclass", "optdebug", "writable", "coro_only_destroy_when_complete",
    "dead_on_unwind", "range", "sanitize_numerical_stability", "initializes", "hybrid_patchable",
    "sanitize_realtime", "sanitize_realtime_blocking", "coro_elide_safe", "noext",
    "nodivergencesource", "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token",
    "nocreateundeforpoison",
];

/// A set of the attributes that are words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Words(u128);

impl Words {
    /// For constants: a name that is not in the table stops the build.
    pub(crate) const fn of(names: &[&str]) -> Self {
        let [name, rest @ ..] = names else { return Self(0) };
        let mut index = 0;
        while !NAMES[index].eq_ignore_ascii_case(name) {
            index += 1;
        }
        Self(1 << index | Self::of(rest).0)
    }

    pub(crate) fn from_code(code: u64) -> Result<Self> {
        match code.checked_sub(1).filter(|&index| index < NAMES.len() as u64) {
            Some(index) => Ok(Self(1 << index)),
            None => Err(Error::unsupported(format_args!("attribute number {code}"))),
        }
    }

    pub(crate) fn from_word(word: &str) -> Option<Self> {
        NAMES.iter().position(|&name| name == word).map(|index| Self(1 << index))
    }

    pub(crate) fn is_typed(self) -> bool {
        self.0 & TYPED.0 != 0
    }

    /// The name of one that is in both.
    pub(crate) fn first_among(self, other: Self) -> Option<&'static str> {
        NAMES.get((self.0 & other.0).trailing_zeros() as usize).copied()
    }
}

pub(crate) const ALIGN: Words = Words::of(&["align"]);
pub(crate) const ALIGN_STACK: Words = Words::of(&["alignstack"]);
pub(crate) const BY_VALUE: Words = Words::of(&["byval"]);
pub(crate) const NO_UNWIND: Words = Words::of(&["nounwind"]);
/// Those that come with a type which we need.
const TYPED: Words = Words::of(&["byval", "elementtype"]);
/// Those that may change how a value is passed.
#[rustfmt::skip]
const PASSING: Words = Words::of(&[
    "alignstack", "byval", "inalloca", "inreg", "nest", "preallocated", "signext", "sret",
    "swiftasync", "swifterror", "swiftself", "zeroext",
]);

/// The attributes of one function, parameter or result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Set {
    pub(crate) words: Words,
    pub(crate) align: u32,
    pub(crate) stack_align: u32,
    /// What `byval` or `elementtype` names.
    pub(crate) pointee: TypeId,
    pub(crate) strings: Vec<(String, String)>,
}

impl Set {
    #[inline]
    pub(crate) fn has(&self, any: Words) -> bool {
        self.words.0 & any.0 != 0
    }

    pub(crate) fn add(&mut self, words: Words) {
        self.words.0 |= words.0;
    }

    /// Adds an attribute with its number.
    pub(crate) fn add_number(&mut self, word: Words, number: u64) {
        self.add(word);
        let number = number.try_into().unwrap_or(u32::MAX);
        match word {
            ALIGN => self.align = number,
            ALIGN_STACK => self.stack_align = number,
            _ => {}
        }
    }

    /// Adds the attributes of a function.
    pub(crate) fn merge(&mut self, other: &Self) {
        self.add(other.words);
        self.stack_align = self.stack_align.max(other.stack_align);
        self.strings.extend_from_slice(&other.strings);
    }

    pub(crate) fn string(&self, key: &str) -> Option<&str> {
        self.strings.iter().find(|it| it.0 == key).map(|it| &*it.1)
    }
}

/// The attributes of a function or a call, with those of its parameters and result. 0 has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ListId(pub(crate) u32);

/// The slot of the function itself. The result's is 0, and the parameters' follow that.
pub(crate) const FUNCTION_SLOT: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(crate) struct Attributes {
    pub(crate) sets: Vec<Set>,
    /// From list 1 on: slots in rising order, each with a position in `sets`.
    pub(crate) lists: Vec<Box<[(u32, u32)]>>,
}

impl Attributes {
    pub(crate) fn add_list(&mut self, mut slots: Vec<(u32, u32)>) -> ListId {
        slots.sort_unstable();
        self.lists.push(slots.into());
        ListId(self.lists.len() as u32)
    }

    pub(crate) fn has_list(&self, list: ListId) -> bool {
        list.0 as usize <= self.lists.len()
    }

    #[inline]
    fn at(&self, list: ListId, slot: u32) -> &Set {
        static NONE: Set = Set {
            words: Words(0),
            align: 0,
            stack_align: 0,
            pointee: TypeId::VOID,
            strings: Vec::new(),
        };
        let Some(slots) = self.lists.get((list.0 as usize).wrapping_sub(1)) else { return &NONE };
        let found = slots.binary_search_by_key(&slot, |it| it.0);
        found.map_or(&NONE, |at| &self.sets[slots[at].1 as usize])
    }

    #[inline]
    pub(crate) fn of_function(&self, list: ListId) -> &Set {
        self.at(list, FUNCTION_SLOT)
    }

    /// Whether a call says more than its callee of how a value is passed.
    #[inline]
    pub(crate) fn adds_to(&self, call: ListId, callee: ListId) -> bool {
        let slots = self.lists.get((call.0 as usize).wrapping_sub(1)).filter(|_| call != callee);
        slots.into_iter().flatten().any(|&(slot, set)| {
            let words = self.sets[set as usize].words.0 & PASSING.0;
            words != 0 && words & !self.at(callee, slot).words.0 != 0
        })
    }

    /// Those of a result or a parameter, from the first list that says how it is passed.
    pub(crate) fn passing(&self, [first, second]: [ListId; 2], slot: u32) -> &Set {
        Some(self.at(first, slot)).filter(|set| set.has(PASSING)).unwrap_or(self.at(second, slot))
    }

    pub(crate) fn of_param(&self, list: ListId, position: usize) -> &Set {
        self.at(list, position as u32 + 1)
    }
}
