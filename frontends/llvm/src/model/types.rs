//! LLVM's types. Equal ones have one number, whatever their names.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::error::{Error, OrMalformed, Result, require};
use crate::limits::MAX_NESTING;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct TypeId(pub(crate) u32);

impl TypeId {
    pub(crate) const VOID: Self = Self(0);
    pub(crate) const POINTER: Self = Self(1);
    pub(crate) const BOOL: Self = Self(2);
    pub(crate) const METADATA: Self = Self(3);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Float {
    Half,
    Brain,
    Single,
    Double,
    X87,
    Quad,
}

impl Float {
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Half | Self::Brain => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::X87 => 80,
            Self::Quad => 128,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FunctionType {
    pub(crate) result: TypeId,
    pub(crate) params: Box<[TypeId]>,
    pub(crate) is_variadic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    Void,
    Pointer,
    Int(u32),
    Float(Float),
    Vector(TypeId, u32),
    Array(TypeId, u64),
    Struct {
        fields: Box<[TypeId]>,
        is_packed: bool,
    },
    Function(FunctionType),
    Metadata,
    /// One that may be named, but of which we take no values.
    Other(&'static str),
}

impl Ty {
    pub(crate) const OPAQUE: Self = Self::Other("an opaque struct");
    pub(crate) const LABEL: Self = Self::Other("a label as a value");
    pub(crate) const TOKEN: Self = Self::Other("the type `token`");
    pub(crate) const FOREIGN: Self = Self::Other("a type of one target's own");
    pub(crate) const SCALABLE: Self = Self::Other("a scalable vector");

    pub(crate) fn pointer(address_space: u64) -> Self {
        if address_space == 0 { Self::Pointer } else { Self::Other("`addrspace`") }
    }
}

/// A type's members come before it.
#[derive(Debug)]
pub(crate) struct Types {
    all: IndexSet<Ty, FxBuildHasher>,
    depths: Vec<u32>,
}

impl Default for Types {
    fn default() -> Self {
        let all = IndexSet::from_iter([Ty::Void, Ty::Pointer, Ty::Int(1), Ty::Metadata]);
        Self { depths: vec![0; all.len()], all }
    }
}

impl Types {
    pub(crate) fn add(&mut self, ty: Ty) -> Result<TypeId> {
        let deepest = |members: &[TypeId]| {
            members.iter().map(|member| self.depths[member.0 as usize] + 1).max().unwrap_or(0)
        };
        let depth = match &ty {
            &Ty::Int(bits) => {
                require((1..=1 << 23).contains(&bits), "no integer has this width").map(|()| 0)?
            }
            &Ty::Vector(lane, count) => {
                let is_scalar =
                    matches!(self[lane], Ty::Int(_) | Ty::Float(_) | Ty::Pointer | Ty::Other(_));
                require(is_scalar && count > 0, "a vector must have one or more scalars")?;
                1
            }
            &Ty::Array(element, _) => deepest(&[element]),
            Ty::Struct { fields, .. } => deepest(fields),
            _ => 0,
        };
        if depth > MAX_NESTING {
            return Err(too_deep());
        }
        let (index, is_new) = self.all.insert_full(ty);
        self.depths.extend(is_new.then_some(depth));
        Ok(TypeId(index as u32))
    }

    pub(crate) fn find(&self, ty: &Ty) -> Option<TypeId> {
        self.all.get_index_of(ty).map(|index| TypeId(index as u32))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Ty> {
        self.all.iter()
    }

    /// A vector's lane, or else the type itself.
    #[inline]
    pub(crate) fn lane(&self, ty: TypeId) -> TypeId {
        if let Ty::Vector(lane, _) = self[ty] { lane } else { ty }
    }

    #[inline]
    pub(crate) fn lane_count(&self, ty: TypeId) -> Option<u32> {
        if let Ty::Vector(_, count) = self[ty] { Some(count) } else { None }
    }

    pub(crate) fn function(&self, ty: TypeId) -> Result<&FunctionType> {
        match &self[ty] {
            Ty::Function(function) => Ok(function),
            _ => Err(Error::malformed("expected a function's type")),
        }
    }

    pub(crate) fn member_count(&self, ty: TypeId) -> u64 {
        match self[ty] {
            Ty::Struct { ref fields, .. } => fields.len() as u64,
            Ty::Array(_, count) => count,
            Ty::Vector(_, count) => count.into(),
            _ => 0,
        }
    }

    pub(crate) fn member(&self, ty: TypeId, index: u64) -> Result<TypeId> {
        let member = match self[ty] {
            _ if index >= self.member_count(ty) => None,
            Ty::Struct { ref fields, .. } => Some(fields[index as usize]),
            Ty::Array(element, _) | Ty::Vector(element, _) => Some(element),
            _ => None,
        };
        member.or_malformed("the type has no such member")
    }

    pub(crate) fn nested_member(&self, ty: TypeId, path: &[u32]) -> Result<TypeId> {
        path.iter().try_fold(ty, |ty, &index| self.member(ty, index.into()))
    }
}

impl std::ops::Index<TypeId> for Types {
    type Output = Ty;

    #[inline]
    fn index(&self, id: TypeId) -> &Ty {
        &self.all[id.0 as usize]
    }
}

pub(crate) fn too_deep() -> Error {
    Error::unsupported(format_args!("nesting over {MAX_NESTING} deep"))
}
