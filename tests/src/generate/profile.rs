//! What a generated module may contain.

use std::str::FromStr;

use farrier_ir::Type;

/// Something that can be left out. Without any, there remain `i32` and pointer arithmetic, loads
/// and stores of data, branches and loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Feature {
    /// `i8` and `i16`.
    Narrow,
    /// `i64`, also where pointers are `i32`.
    I64,
    /// `i128`.
    I128,
    /// `f32` and `f64`.
    Floats,
    /// `v128`.
    Vectors,
    /// Atomic accesses and fences.
    Atomics,
    /// Direct and indirect calls.
    Calls,
    /// Tail calls.
    TailCalls,
    /// Dense and sparse switches.
    Switches,
    /// Trap codes, some of which are reached.
    Traps,
    /// Stack slots.
    Slots,
    /// Large and strongly aligned slots, and `stack_alloc`.
    OddFrames,
    /// `mem_copy` and `mem_fill`.
    Bulk,
    /// Loops with several entries.
    Irreducible,
    /// Landing pads. The module then has [imports](super::exceptions).
    Exceptions,
    /// The `fast` convention.
    Fast,
}

/// A set of [`Feature`]s. As text: `basic`, `scalar` or `all`, then any `,+feature` or `,-feature`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile(u32);

impl Profile {
    /// No feature.
    pub const BASIC: Self = Self(0);
    /// All but vectors, atomics and `i128`.
    pub const SCALAR: Self =
        Self::ALL.without(Feature::Vectors).without(Feature::Atomics).without(Feature::I128);
    /// Every feature that needs no import.
    pub const ALL: Self = Self(u32::MAX).without(Feature::Exceptions);

    /// The same with one more feature.
    pub const fn with(self, feature: Feature) -> Self {
        Self(self.0 | 1 << feature as u32)
    }

    /// The same with one feature less.
    pub const fn without(self, feature: Feature) -> Self {
        Self(self.0 & !(1 << feature as u32))
    }

    /// Whether it has the feature.
    pub const fn has(self, feature: Feature) -> bool {
        self.0 & 1 << feature as u32 != 0
    }

    /// What [`llvm_text`](crate::llvm_text) can write of it.
    pub const fn for_llvm(self) -> Self {
        use Feature::{Exceptions, Fast, Traps, Vectors};
        self.without(Exceptions).without(Fast).without(Traps).without(Vectors)
    }

    /// Whether values may have this type.
    pub fn allows(self, ty: Type, pointer: Type) -> bool {
        match ty {
            Type::Void => false,
            Type::I8 | Type::I16 => self.has(Feature::Narrow),
            Type::I32 => true,
            Type::I64 => ty == pointer || self.has(Feature::I64),
            Type::I128 => self.has(Feature::I128) && self.allows(Type::I64, pointer),
            Type::F32 | Type::F64 => self.has(Feature::Floats),
            Type::V128 => self.has(Feature::Vectors),
        }
    }

    /// Drops most features one time in four, which lets the others crowd together.
    pub(super) fn thinned(self, random: &mut fastrand::Rng) -> Self {
        let kept = Self(random.u32(..) | random.u32(..));
        Self(self.0 & kept.with(Feature::Exceptions).with(Feature::Fast).0)
    }
}

impl FromStr for Profile {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        use clap::ValueEnum;
        text.split(',').try_fold(Self::ALL, |profile, word| {
            let feature = Feature::from_str(word.trim_start_matches(['+', '-']), false);
            match (word, feature) {
                ("basic", _) => Ok(Self::BASIC),
                ("scalar", _) => Ok(Self::SCALAR),
                ("all", _) => Ok(Self::ALL),
                (_, Ok(feature)) if word.starts_with('-') => Ok(profile.without(feature)),
                (_, Ok(feature)) => Ok(profile.with(feature)),
                _ => {
                    let known =
                        Feature::value_variants().iter().filter_map(Feature::to_possible_value);
                    let names: Vec<_> = known.map(|value| value.get_name().to_owned()).collect();
                    Err(format!(
                        "`{word}` is not basic, scalar, all, or one of {}",
                        names.join(", ")
                    ))
                }
            }
        })
    }
}
